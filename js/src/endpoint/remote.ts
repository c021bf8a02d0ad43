/*
 * The proxy that the program sees for a reference: an object with a function for each method.
 */
import { setField, type Fields } from "../codec/values.js";
import type { TellaskError } from "../error.js";
import { mergeMetadata } from "../metadata.js";
import type { CallOptions, Reference, Remote, Untyped } from "../types.js";
import { Call } from "./call.js";
import { ASYNC_DISPOSE, DISPOSE } from "./dispose.js";
import { ImportRef, type RefOwner } from "./import_ref.js";
import { Schema, UNKNOWN, type Description, type Interface, type Method } from "./schema.js";
import { callStream } from "./stream.js";
import { subscribe } from "./subscription.js";

const refs = new WeakMap<object, ImportRef>();

export function importRefOf(value: object): ImportRef | undefined {
  return refs.get(value);
}

/** Returns a proxy with the actor's methods, or an untyped one if they are hidden. */
export async function describe(
  importRef: ImportRef,
  options: CallOptions = {},
): Promise<Remote<Untyped>> {
  const { client } = importRef;
  const bare = makeRemote(importRef);
  if (client.options.describe === false) return bare;
  try {
    const description = await bare.$with(options).$ask<Description>("rpc.describe");
    return makeRemote(importRef, new Schema(description, client.format.isText).interfaceOf());
  } catch (error) {
    // An interceptor may refuse it with any name of its own.
    if (/^tellask\.(lost|not_sent|canceled|deadline)$/.test((error as TellaskError).name))
      throw error;
    return bare;
  }
}

/** A proxy must not have `then`, or `await` would treat it as a promise. */
function isFree(name: string): boolean {
  return name !== "then" && name[0] !== "$";
}

async function sessionOf(client: RefOwner, options: CallOptions): Promise<Remote<Untyped> | null> {
  const root = makeRemote(new ImportRef(client), undefined, options);
  const actor = await root.$ask<object | null>("rpc.session");
  const importRef = actor && importRefOf(actor);
  return importRef ? describe(importRef, options) : null;
}

function mergeOptions(earlier: CallOptions, later: CallOptions | undefined): CallOptions {
  const metadata = later?.metadata
    ? mergeMetadata(earlier.metadata, later.metadata)
    : earlier.metadata;
  return { ...earlier, ...later, metadata };
}

export function makeRemote(
  importRef: ImportRef,
  methods?: Interface,
  options: CallOptions = {},
): Remote<Untyped> {
  const { client } = importRef;
  const askOptions = { ...options, timeout: options.timeout ?? client.options.timeout };

  const call = (name: string, args: unknown[], isAsk: boolean, given?: Method) =>
    new Promise((resolve, reject) => {
      const { params, result } = given ?? methods?.get(name) ?? UNKNOWN;
      const made = new Call(isAsk ? result : undefined, resolve, reject);
      made.start(importRef, name, args, params, isAsk ? askOptions : options);
    });
  const stream = (name: string, args: unknown[]) =>
    callStream(importRef, name, args, options, methods?.get(name));
  const close = async () => {
    if (importRef.isRoot) await client.close();
    importRef.unref();
  };
  const $with = (more: CallOptions) => makeRemote(importRef, methods, mergeOptions(options, more));
  const $subscribe: Reference<Untyped>["$subscribe"] = (open, given) =>
    subscribe(importRef, (signal) => open($with({ signal }), signal), given, options.signal);

  let remote: Fields = {};
  const own: Record<PropertyKey, unknown> = {
    $with,
    $subscribe,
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
  refs.set(remote, importRef);
  return remote as Remote<Untyped>;
}
