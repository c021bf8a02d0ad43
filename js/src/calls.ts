/*
 * Calls that we make: waiting for credit, being answered, being given up.
 *
 * - A call is encoded when it is made, so later changes to its arguments do not reach it.
 * - Calls to one target leave in order, and a target without credit holds up no other.
 * - An ask that is given up keeps its id until the server has answered, but nothing else.
 */
import type { Channel } from "./channel.js";
import { fault, type TellaskError } from "./error.js";
import {
  CALL,
  CANCEL,
  CHARGE,
  ERROR,
  HAS_DEADLINE,
  HAS_ID,
  HAS_METADATA,
  ITEM,
  METHOD,
  NONE,
  WANTS_ITEMS,
  WHOLE_CHANNEL,
  violation,
  type Frame,
} from "./frames.js";
import { encodeMetadata } from "./metadata.js";
import type { Body, Target } from "./references.js";
import type { Hold } from "./remote.js";
import type { Typing } from "./schema.js";
import type { Inflow } from "./stream.js";
import type { CallOptions } from "./types.js";

const MOST_METHODS = 4096;
/** Of unanswered asks, whatever the server would take. */
const MOST_ASKS = 1 << 20;

/** Of calls that wait for credit. Each counts for at least WAITING_CHARGE, which its objects take. */
const MOST_WAITING = 1 << 27;
const WAITING_CHARGE = 128;

function weightOf({ metadata }: Call, { bytes }: Body): number {
  return bytes.length + (metadata?.length ?? 0) + WAITING_CHARGE;
}

/** A signal gets one listener, however many calls it serves. */
const watchers = new WeakMap<AbortSignal, Set<Call>>();

function watchersOf(signal: AbortSignal): Set<Call> {
  const calls = watchers.get(signal) ?? new Set();
  if (!watchers.has(signal))
    signal.addEventListener("abort", () => {
      for (const call of calls) call.cancel(abortion(signal));
    });
  watchers.set(signal, calls);
  return calls;
}

export function abortion(signal: AbortSignal): TellaskError {
  const cause = signal.reason as Error | undefined;
  return cause?.name === "TimeoutError"
    ? lateness()
    : fault("canceled", "the signal was aborted", { cause });
}

export function lateness(): TellaskError {
  return fault("deadline", "the deadline has passed");
}

/** setTimeout fires at once for more. */
export const MOST_DELAY = 2 ** 31 - 1;

export class Call {
  target: Target | undefined;
  name = "";
  method = 0;
  id = -1;
  /** While it waits. */
  body: Body | undefined;
  /** The offset of its frame's end, once it has one. */
  end = Infinity;
  deadline = 0;
  metadata: Uint8Array | undefined;
  isOver = false;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #watchers: Set<Call> | undefined;

  /** A tell has no `result`. */
  constructor(
    readonly result: Typing | undefined,
    readonly resolve: (value: unknown) => void,
    readonly reject: (error: Error) => void,
    readonly stream?: Inflow,
  ) {}

  start(
    hold: Hold,
    name: string,
    args: unknown[],
    params: Typing,
    { signal, timeout, metadata }: CallOptions,
  ): void {
    try {
      if (signal?.aborted) throw abortion(signal);
      if (timeout !== undefined && !(timeout > 0)) throw lateness();
      if (metadata) this.metadata = encodeMetadata(metadata);
      const { channel } = (this.target = hold.target());
      if (timeout && timeout < MOST_DELAY) {
        this.deadline = performance.now() + timeout;
        this.#timer = setTimeout(() => {
          this.cancel(lateness());
        }, timeout);
      }
      if (signal) this.#watchers = watchersOf(signal).add(this);
      while (args.length > 0 && args.at(-1) === undefined) args.pop();
      channel.calls.add(this, this.target, name, args, params);
    } catch (error) {
      this.fail(error as Error);
    }
  }

  /** True the first time. */
  finish(): boolean {
    if (this.isOver) return false;
    if (this.#timer) clearTimeout(this.#timer);
    this.#watchers?.delete(this);
    return (this.isOver = true);
  }

  fail(error: Error): void {
    if (this.finish()) this.reject(error);
  }

  /** `keepsItems` is for a stream that fails where it has got to. */
  cancel(error: Error = fault("canceled", "the call was canceled"), keepsItems = false): void {
    if (this.isOver) return;
    if (!keepsItems) this.stream?.clear();
    this.fail(error);
    this.target?.channel.calls.withdraw(this, this.target);
  }
}

/** Stands for an ask that was given up, so that its promise and its error can be collected. */
const ABANDONED = new Call(
  undefined,
  () => undefined,
  () => undefined,
);
ABANDONED.finish();

export class Calls {
  readonly #channel: Channel;
  readonly #asks = new Map<number, Call>();
  readonly #methods = new Map<string, number>();
  /** Those that have calls waiting. */
  readonly #held = new Set<Target>();
  #waitingBytes = 0;
  #spent = 0;
  #nextId = 0;
  /** The offset of the last tell's end. */
  lastTell = 0;

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  get isIdle(): boolean {
    return this.#held.size === 0 && [...this.#asks.values()].every((call) => call.isOver);
  }

  #define(name: string): number {
    const number = this.#methods.size;
    const bytes = new TextEncoder().encode(name);
    if (!bytes.length || bytes.length > 255)
      throw fault("invalid", "a method's name has 1 to 255 bytes");
    if (number === MOST_METHODS) throw fault("limit", "a channel can call 4,096 names of methods");
    this.#channel.put(METHOD, 0, NONE, bytes, 0, number);
    this.#methods.set(name, number);
    return number;
  }

  #hasRoom(call: Call, target: Target): boolean {
    const { terms, outbox } = this.#channel;
    return (
      !outbox.isFull &&
      target.spent < terms.target_credit_bytes &&
      this.#spent < terms.channel_credit_bytes &&
      (!call.result || this.#asks.size < Math.min(terms.max_asks, MOST_ASKS))
    );
  }

  add(call: Call, target: Target, name: string, args: unknown[], params: Typing): void {
    const { references, refusal } = this.#channel;
    if (refusal) throw refusal();
    call.name = name;
    call.method = this.#methods.get(name) ?? this.#define(name);
    const body = references.write(args, "$.params", params);
    if (target.waiting.size === 0 && this.#hasRoom(call, target)) {
      this.#send(call, target, body);
      return;
    }
    if (this.#waitingBytes > MOST_WAITING) {
      references.letGo(body.handles, true);
      throw fault("full", "too many calls wait to be sent; await them");
    }
    call.body = { bytes: body.bytes.slice(), handles: body.handles };
    this.#waitingBytes += weightOf(call, body);
    target.holds++;
    target.waiting.push(call);
    this.#held.add(target);
  }

  /** Nothing if the server takes none. If it throws, it has let go of the body's handles. */
  #metadataToSend(metadata: Uint8Array, body: Body): Uint8Array | undefined {
    const { terms, references } = this.#channel;
    const most = terms.max_metadata_bytes;
    if (!(most > 0 && metadata.length > 0)) return undefined;
    if (metadata.length <= most) return metadata;
    references.letGo(body.handles, true);
    throw fault(
      "limit",
      `the metadata is over ${most} bytes (the server's limit max_metadata_bytes)`,
    );
  }

  #send(call: Call, target: Target, body: Body): void {
    const channel = this.#channel;
    const words: number[] = [];
    let flags = call.stream ? WANTS_ITEMS : 0;
    if (call.result) {
      do call.id = this.#nextId = (this.#nextId + 1) & 0x3fffffff;
      while (this.#asks.has(call.id));
      flags |= call.deadline ? HAS_ID | HAS_DEADLINE : HAS_ID;
      words.push(call.id);
      if (call.deadline) words.push(Math.max(Math.ceil(call.deadline - performance.now()), 1));
    }
    try {
      const metadata = call.metadata && this.#metadataToSend(call.metadata, body);
      if (metadata) flags |= HAS_METADATA;
      const cost =
        channel.putValue(CALL, target.number, words, body, flags, call.method, metadata) + CHARGE;
      target.spent += cost;
      this.#spent += cost;
    } catch (error) {
      call.fail(error as Error);
      return;
    }
    call.end = channel.outbox.end;
    if (call.result) {
      this.#asks.set(call.id, call);
    } else {
      this.lastTell = call.end;
      call.finish();
      call.resolve(undefined);
    }
  }

  #stopWaiting(call: Call, target: Target, isSent: boolean): void {
    const { body } = call;
    if (!body) return;
    const { references } = this.#channel;
    call.body = undefined;
    this.#waitingBytes -= weightOf(call, body);
    if (isSent) this.#send(call, target, body);
    else references.letGo(body.handles, true);
    references.letGo([target.number]);
  }

  /** Sends what there is room for. */
  advance(): void {
    for (const target of this.#held) {
      const { waiting } = target;
      for (
        let call;
        (call = waiting.first) && (call.isOver || this.#hasRoom(call, target));
        waiting.shift()
      )
        this.#stopWaiting(call, target, true);
      if (waiting.size === 0) this.#held.delete(target);
    }
  }

  withdraw(call: Call, target: Target): void {
    if (this.#asks.get(call.id) === call) {
      this.#channel.put(CANCEL, call.id, NONE);
      if (!call.stream) this.#asks.set(call.id, ABANDONED);
    }
    if (call.body && ++target.withdrawn > target.waiting.size / 2 + 16) {
      target.waiting.keep((each) => each === call || !each.isOver);
      target.withdrawn = 0;
    }
    this.#stopWaiting(call, target, false);
    if (target.waiting.first === call) this.advance();
  }

  grant(subject: number, amount: number): void {
    const target = this.#channel.references.targets.get(subject);
    if (subject === WHOLE_CHANNEL) this.#spent -= amount;
    // Credit may still come for a number that has since been released, and made anew.
    else if (target) target.spent = Math.max(target.spent - amount, subject ? 0 : -Infinity);
  }

  answer(frame: Frame): void {
    const channel = this.#channel;
    const call = this.#asks.get(frame.subject);
    const isItem = frame.kind === ITEM;
    if (!call || (isItem && !call.stream))
      throw violation(`it answers ${frame.subject}, which was not asked so`);
    if (isItem) call.stream?.charge(frame.cost);
    else this.#asks.delete(frame.subject);
    if (call.isOver || !call.result) return;
    if (frame.kind === ERROR) {
      call.fail(channel.errorIn(frame));
      return;
    }
    try {
      const isVoid = call.result.type === "void" || (call.stream && !isItem);
      const value = isVoid ? undefined : channel.references.read(frame, "$.result", call.result);
      if (isItem) call.stream?.push(value, frame.cost);
      else if (call.finish()) channel.owner.deliver(call, value);
    } catch (error) {
      call.cancel(error as Error, true);
    }
  }

  cancelStreams(): void {
    for (const call of this.#asks.values())
      if (call.stream) call.cancel(fault("canceled", "the connection was closed"), true);
  }

  /** Calls whose frames end by `reach` may have run. */
  failAll(cause: TellaskError, reach: number): void {
    const fail = (call: Call) => {
      call.fail(fault(call.end <= reach ? "lost" : "not_sent", cause.message, { cause }));
    };
    this.#asks.forEach(fail);
    for (const { waiting } of this.#held) for (let call; (call = waiting.shift());) fail(call);
    this.#asks.clear();
    this.#held.clear();
  }
}
