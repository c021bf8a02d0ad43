/*
 * Reads a stream from the server.
 *
 * - Credit is returned only for items that the program has taken.
 */
import { MORE, TARGET_CREDIT, violation } from "../frames.js";
import { Queue } from "../queue.js";
import type { CallOptions, Stream } from "../types.js";
import { Call } from "./call.js";
import { ASYNC_DISPOSE } from "./dispose.js";
import type { ImportRef } from "./import_ref.js";
import { UNKNOWN, type Typing } from "./schema.js";

type Result = IteratorResult<unknown>;

const DONE: Result = Object.freeze({ done: true, value: undefined });

export class StreamReader implements Stream<unknown> {
  /** Each item, and then its cost. */
  #items = new Queue<unknown>();
  readonly #readers = new Queue<(result: Result | Promise<Result>) => void>();
  #credit = TARGET_CREDIT;
  #taken = 0;
  #hasEnded = false;
  #error: Error | undefined;
  /** Starts the call. A lazy stream calls it at the first read. */
  #start: ((isWanted: boolean) => void) | undefined;
  readonly #call: Call;

  declare [Symbol.asyncDispose]: () => Promise<void>;

  constructor(typing: Typing, start: (call: Call | undefined) => void, isLazy = false) {
    this.#call = new Call(
      typing,
      () => {
        this.#end();
      },
      (error) => {
        this.#end(error);
      },
      this,
    );
    this.#start = (isWanted) => {
      this.#start = undefined;
      start(isWanted ? this.#call : undefined);
    };
    Object.defineProperty(this, ASYNC_DISPOSE, { value: this.return, configurable: true });
    if (!isLazy) this.#start(true);
  }

  charge(cost: number): void {
    if (this.#credit <= 0) throw violation("an item came without credit");
    this.#credit -= cost;
  }

  push(value: unknown, cost: number): void {
    const reader = this.#readers.shift();
    if (reader) {
      reader(this.#take(value, cost));
    } else {
      this.#items.push(value);
      this.#items.push(cost);
    }
  }

  /** Drops the buffered items, so that the reader sees the end next. */
  clear(): void {
    this.#items = new Queue();
  }

  #grant(): void {
    if (this.#taken === 0 || this.#hasEnded) return;
    this.#call.target?.endpoint.connection.put(MORE, this.#call.id, [this.#taken]);
    this.#credit += this.#taken;
    this.#taken = 0;
  }

  #take(value: unknown, cost: number): Result {
    if ((this.#taken += cost) > TARGET_CREDIT / 4) this.#grant();
    return { done: false, value };
  }

  #end(error?: Error): void {
    this.#hasEnded = true;
    this.#error = error;
    while (this.#readers.size > 0) this.#readers.shift()?.(this.next());
  }

  // These two are bound, because a framework may call them on a Proxy, which has no private fields.
  readonly next = (): Promise<Result> => {
    this.#start?.(true);
    const items = this.#items;
    if (items.size > 0) return Promise.resolve(this.#take(items.shift(), items.shift() as number));
    // A writer that sends only the latest value waits to hear that the reader has caught up.
    this.#grant();
    if (!this.#hasEnded)
      return new Promise((resolve) => {
        this.#readers.push(resolve);
      });
    const error = this.#error;
    this.#error = undefined;
    return error ? Promise.reject(error) : Promise.resolve(DONE);
  };

  readonly return = (): Promise<Result> => {
    this.#start?.(false);
    this.#call.cancel();
    this.clear();
    this.#end();
    return Promise.resolve(DONE);
  };

  [Symbol.asyncIterator](): this {
    return this;
  }
}

export function callStream(
  importRef: ImportRef,
  name: string,
  args: unknown[],
  options: CallOptions,
  { params, result } = UNKNOWN,
): StreamReader {
  return new StreamReader(result, (call) => call?.start(importRef, name, args, params, options));
}

/** Reads a stream that the server has passed to us as a value. */
export function readStream(importRef: ImportRef, items: Typing): StreamReader {
  const start = (call?: Call) => {
    call?.start(importRef, "rpc.read", [], UNKNOWN.params, {});
    importRef.unref();
  };
  return new StreamReader(items, start, true);
}
