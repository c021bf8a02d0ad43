/*
 * A reference as the program has it: an object with a function for each method of the actor.
 */
import { Call } from "./calls.js";
import { setField, type Fields } from "./codec/values.js";
import type { Client } from "./client.js";
import { fault, type TellaskError } from "./error.js";
import { mergeMetadata } from "./metadata.js";
import type { Target } from "./references.js";
import { Schema, UNKNOWN, type Description, type Interface, type Method } from "./schema.js";
import { callStream } from "./stream.js";
import type { CallOptions, Remote, Untyped } from "./types.js";

// Where the engine lacks them, these are the symbols that compilers and polyfills use.
const symbols = Symbol as Partial<SymbolConstructor>;
const DISPOSE = symbols.dispose ?? Symbol.for("Symbol.dispose");
export const ASYNC_DISPOSE = symbols.asyncDispose ?? Symbol.for("Symbol.asyncDispose");

const holds = new WeakMap<object, Hold>();
const forgotten = new FinalizationRegistry(letGo);

function letGo({ channel, number }: Target): void {
  channel.references.letGo([number]);
}

/** One claim on a target. Without a target it is on the published actor, whatever the channel. */
export class Hold {
  #target: Target | undefined;
  readonly isRoot: boolean;

  constructor(
    readonly client: Client,
    target?: Target,
  ) {
    this.#target = target;
    this.isRoot = !target;
    if (!target) return;
    target.holds++;
    forgotten.register(this, target, this);
  }

  target(): Target {
    if (this.isRoot) return this.client.channel.root;
    if (!this.#target) throw fault("stale", "the reference has been closed");
    if (this.#target.channel.hasEnded) throw fault("stale", "the reference's channel has ended");
    return this.#target;
  }

  letGo(): void {
    forgotten.unregister(this);
    if (this.#target) letGo(this.#target);
    this.#target = undefined;
  }
}

export function holdOf(value: object): Hold | undefined {
  return holds.get(value);
}

/** Gives the reference with its methods, unless its publisher hides them. */
export async function describe(hold: Hold, options: CallOptions = {}): Promise<Remote<Untyped>> {
  const { client } = hold;
  const bare = makeRemote(hold);
  if (client.options.describe === false) return bare;
  try {
    const description = await bare.$with(options).$ask<Description>("rpc.describe");
    return makeRemote(hold, new Schema(description, client.format.isText).interfaceOf());
  } catch (error) {
    // An interceptor may refuse it with any name of its own.
    if (/^tellask\.(lost|not_sent|canceled|deadline)$/.test((error as TellaskError).name))
      throw error;
    return bare;
  }
}

/** With a `then`, an `await` would take a reference for a promise. */
function isFree(name: string): boolean {
  return name !== "then" && name[0] !== "$";
}

async function sessionOf(client: Client, options: CallOptions): Promise<Remote<Untyped> | null> {
  const root = makeRemote(new Hold(client), undefined, options);
  const actor = await root.$ask<object | null>("rpc.session");
  const hold = actor && holdOf(actor);
  return hold ? describe(hold, options) : null;
}

function mergeOptions(earlier: CallOptions, later: CallOptions | undefined): CallOptions {
  const metadata = later?.metadata
    ? mergeMetadata(earlier.metadata, later.metadata)
    : earlier.metadata;
  return { ...earlier, ...later, metadata };
}

export function makeRemote(
  hold: Hold,
  methods?: Interface,
  options: CallOptions = {},
): Remote<Untyped> {
  const { client } = hold;
  const askOptions = { ...options, timeout: options.timeout ?? client.options.timeout };

  const call = (name: string, args: unknown[], isAsk: boolean, given?: Method) =>
    new Promise((resolve, reject) => {
      const { params, result } = given ?? methods?.get(name) ?? UNKNOWN;
      const made = new Call(isAsk ? result : undefined, resolve, reject);
      made.start(hold, name, args, params, isAsk ? askOptions : options);
    });
  const stream = (name: string, args: unknown[]) =>
    callStream(hold, name, args, options, methods?.get(name));
  const close = async () => {
    if (hold.isRoot) await client.close();
    hold.letGo();
  };

  let remote: Fields = {};
  const own: Record<PropertyKey, unknown> = {
    $with: (more: CallOptions) => makeRemote(hold, methods, mergeOptions(options, more)),
    $ask: (name: string, ...args: unknown[]) =>
      call(name, args, true, methods?.get(name)?.kind === "stream" ? UNKNOWN : undefined),
    $tell: (name: string, ...args: unknown[]) => call(name, args, false),
    $stream: (name: string, ...args: unknown[]) => stream(name, args),
    $session: () => sessionOf(client, options),
    $close: close,
    $connection: client,
    [ASYNC_DISPOSE]: close,
    [DISPOSE]: () => void close().catch(client.report),
    [Symbol.toStringTag]: "Remote",
  };
  Object.setPrototypeOf(remote, own);

  for (const [name, method] of methods ?? []) {
    const isAsk = method.kind !== "tell";
    if (isFree(name))
      setField(
        remote,
        name,
        method.kind === "stream"
          ? (...args: unknown[]) => stream(name, args)
          : (...args: unknown[]) => call(name, args, isAsk, method),
      );
  }
  if (!methods)
    remote = new Proxy(remote, {
      get: (target, name): unknown =>
        typeof name === "string" && isFree(name) && name !== "toJSON" && !(name in target)
          ? (...args: unknown[]) => call(name, args, true)
          : Reflect.get(target, name),
    });
  holds.set(remote, hold);
  return remote as Remote<Untyped>;
}
