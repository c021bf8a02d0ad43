/*
 * One outgoing call, and the import that it is made to.
 *
 * - A call ends exactly once: by its reply, its deadline, its signal or the end of its endpoint.
 */
import type { Body, Connection } from "../connection/connection.js";
import { abortError, deadlineError, fault } from "../error.js";
import { encodeMetadata } from "../metadata.js";
import { Queue } from "../queue.js";
import { MAX_DELAY, type Timer } from "../timers.js";
import type { CallOptions } from "../types.js";
import type { Typing } from "./schema.js";

/** What a call or an import needs from its endpoint. */
export interface CallEndpoint {
  readonly connection: Connection;
  readonly calls: {
    add(call: Call, target: Import, name: string, args: unknown[], params: Typing): void;
    withdraw(call: Call, target: Import): void;
  };
  readonly references: { unref(handles: readonly number[]): void };
}

/** Receives the items of a call that is a stream. */
export interface ItemSink {
  charge(cost: number): void;
  push(value: unknown, cost: number): void;
  clear(): void;
}

/** An actor or a stream that the server has passed to us. */
export class Import {
  wireCount = 0;
  refCount = 0;
  /** Credit that has been used and not yet returned. */
  spent = 0;
  readonly waiting = new Queue<Call>();
  /** How many calls were canceled since `waiting` was last compacted. */
  withdrawn = 0;

  constructor(
    readonly endpoint: CallEndpoint,
    readonly number: number,
  ) {}
}

/** What a call keeps while it can be retried, and once it has been. */
export interface Attempt {
  body: Body;
  /** The client id, the sequence number and the date of the first attempt. */
  client: string;
  sequence: number;
  sentAt: number;
  retries: number;
  mayHaveRun: boolean;
}

/** A signal gets one listener, however many calls it serves. */
const callsBySignal = new WeakMap<AbortSignal, Set<Call>>();

function callsOf(signal: AbortSignal): Set<Call> {
  const calls = callsBySignal.get(signal) ?? new Set();
  if (!callsBySignal.has(signal))
    signal.addEventListener("abort", () => {
      for (const call of calls) call.cancel(abortError(signal));
    });
  callsBySignal.set(signal, calls);
  return calls;
}

export class Call {
  target: Import | undefined;
  name = "";
  method = 0;
  id = -1;
  /** The encoded arguments, while the call waits for credit. */
  body: Body | undefined;
  /** The output offset of its frame's end, once it has been written. */
  end = Infinity;
  deadline = 0;
  metadata: Uint8Array | undefined;
  attempt: Attempt | undefined;
  isOver = false;
  #timer: Timer | undefined;
  #signalCalls: Set<Call> | undefined;

  /** A tell has no `result`. */
  constructor(
    readonly result: Typing | undefined,
    readonly resolve: (value: unknown) => void,
    readonly reject: (error: Error) => void,
    readonly stream?: ItemSink,
  ) {}

  start(
    ref: { target(): Import },
    name: string,
    args: unknown[],
    params: Typing,
    { signal, timeout, metadata }: CallOptions,
  ): void {
    try {
      if (signal?.aborted) throw abortError(signal);
      if (timeout !== undefined && !(timeout > 0)) throw deadlineError();
      if (metadata) this.metadata = encodeMetadata(metadata);
      const { endpoint } = (this.target = ref.target());
      if (timeout && timeout < MAX_DELAY) {
        this.deadline = performance.now() + timeout;
        this.#timer = setTimeout(() => {
          this.cancel(deadlineError());
        }, timeout);
      }
      if (signal) this.#signalCalls = callsOf(signal).add(this);
      while (args.length > 0 && args.at(-1) === undefined) args.pop();
      endpoint.calls.add(this, this.target, name, args, params);
    } catch (error) {
      this.fail(error as Error);
    }
  }

  /** Marks the call as ended. Returns true only the first time. */
  finish(): boolean {
    if (this.isOver) return false;
    if (this.#timer) clearTimeout(this.#timer);
    this.#signalCalls?.delete(this);
    return (this.isOver = true);
  }

  fail(error: Error): void {
    if (this.finish()) this.reject(error);
  }

  /** With `keepsItems`, a stream still delivers the items that have arrived. */
  cancel(error: Error = fault("canceled", "the call was canceled"), keepsItems = false): void {
    if (this.isOver) return;
    if (!keepsItems) this.stream?.clear();
    this.fail(error);
    this.target?.endpoint.calls.withdraw(this, this.target);
  }
}
