/*
 * Our outgoing calls: queuing for credit, matching replies, and canceling.
 *
 * - A call is encoded when it is made, so later changes to its arguments do not affect it.
 * - Calls to one target are sent in order. A target without credit delays no other target.
 * - A canceled ask keeps its id until the server has answered, but no other memory.
 */
import type { Body, Connection } from "../connection/connection.js";
import { fault, type TellaskError } from "../error.js";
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
  violation,
  WANTS_ITEMS,
  WHOLE_CONNECTION,
  type Frame,
} from "../frames.js";
import { refuseBigints } from "../int64.js";
import type { ConnectOptions } from "../types.js";
import { Call, type Import } from "./call.js";
import type { HandleCodec } from "./handle_codec.js";
import type { References } from "./references.js";
import { finalError, RetryLog } from "./retry_log.js";
import type { Typing } from "./schema.js";

const MAX_METHODS = 4096;
/** The most unanswered asks, even if the server would accept more. */
const MAX_ASKS = 1 << 20;

/** The most bytes of calls that wait for credit. Each adds WAITING_CHARGE for its objects. */
const MAX_WAITING = 1 << 27;
const WAITING_CHARGE = 128;

function weightOf({ metadata }: Call, { bytes }: Body): number {
  return bytes.length + (metadata?.length ?? 0) + WAITING_CHARGE;
}

/** Replaces a canceled ask, so that its promise and its error can be garbage collected. */
const ABANDONED = new Call(
  undefined,
  () => undefined,
  () => undefined,
);
ABANDONED.finish();

/** Resolves an ask with its value, now or later. */
export interface ReplySink {
  readonly options: ConnectOptions;
  deliver(call: Call, value: unknown): void;
}

export class OutgoingCalls {
  readonly retryLog: RetryLog;
  readonly #connection: Connection;
  readonly #references: References;
  readonly #codec: HandleCodec;
  readonly #owner: ReplySink;
  readonly #asks = new Map<number, Call>();
  readonly #methods = new Map<string, number>();
  /** The targets that have calls waiting. */
  readonly #blocked = new Set<Import>();
  #waitingBytes = 0;
  #spent = 0;
  #nextId = 0;
  /** The offset of the last tell's end. */
  lastTell = 0;
  /** Once this is set, new calls fail with the error that it returns. */
  refusal: (() => TellaskError) | undefined;

  constructor(
    connection: Connection,
    references: References,
    codec: HandleCodec,
    owner: ReplySink,
  ) {
    this.#connection = connection;
    this.#references = references;
    this.#codec = codec;
    this.#owner = owner;
    this.retryLog = new RetryLog(connection);
  }

  get isIdle(): boolean {
    return this.#blocked.size === 0 && [...this.#asks.values()].every((call) => call.isOver);
  }

  #define(name: string): number {
    const number = this.#methods.size;
    const bytes = new TextEncoder().encode(name);
    if (!bytes.length || bytes.length > 255)
      throw fault("invalid", "a method's name has 1 to 255 bytes");
    if (number === MAX_METHODS) throw fault("limit", "a channel can call 4,096 names of methods");
    this.#connection.put(METHOD, 0, NONE, bytes, 0, number);
    this.#methods.set(name, number);
    return number;
  }

  #hasRoom(call: Call, target: Import): boolean {
    const { terms, output } = this.#connection;
    return (
      !output.isFull &&
      target.spent < terms.target_credit_bytes &&
      this.#spent < terms.channel_credit_bytes &&
      (!call.result || this.#asks.size < Math.min(terms.max_asks, MAX_ASKS))
    );
  }

  add(call: Call, target: Import, name: string, args: unknown[], params: Typing): void {
    if (this.refusal) throw this.refusal();
    call.name = name;
    call.method = this.#methods.get(name) ?? this.#define(name);
    const body = this.#codec.write(args, "$.params", params);
    if (target.waiting.size === 0 && this.#hasRoom(call, target)) {
      this.#send(call, target, body);
      return;
    }
    if (this.#waitingBytes > MAX_WAITING) {
      this.#references.unref(body.handles, true);
      throw fault("full", "too many calls wait to be sent; await them");
    }
    this.#wait(call, target, { bytes: body.bytes.slice(), handles: body.handles });
  }

  /** Takes a call from the retry log of an endpoint that has ended. */
  retry(call: Call, root: Import): void {
    try {
      call.target = root;
      call.end = Infinity;
      call.method = this.#methods.get(call.name) ?? this.#define(call.name);
      if (call.attempt) this.#wait(call, root, call.attempt.body);
    } catch (error) {
      call.fail(finalError(call, error as TellaskError));
    }
  }

  #wait(call: Call, target: Import, body: Body): void {
    call.body = body;
    this.#waitingBytes += weightOf(call, body);
    target.refCount++;
    target.waiting.push(call);
    this.#blocked.add(target);
  }

  /** Returns undefined if the server accepts no metadata. Before it throws, it drops the body. */
  #metadataToSend(metadata: Uint8Array, body: Body): Uint8Array | undefined {
    const max = this.#connection.terms.max_metadata_bytes;
    if (!(max > 0 && metadata.length > 0)) return undefined;
    if (metadata.length <= max) return metadata;
    this.#references.unref(body.handles, true);
    throw fault(
      "limit",
      `the metadata is over ${max} bytes (the server's limit max_metadata_bytes)`,
    );
  }

  #send(call: Call, target: Import, body: Body): void {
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
      this.retryLog.check(call);
      const metadata = call.metadata && this.#metadataToSend(call.metadata, body);
      if (metadata) flags |= HAS_METADATA;
      const cost =
        this.#codec.send(CALL, target.number, words, body, flags, call.method, metadata) + CHARGE;
      target.spent += cost;
      this.#spent += cost;
    } catch (error) {
      call.fail(finalError(call, error as TellaskError));
      return;
    }
    this.retryLog.add(call, body);
    call.end = this.#connection.output.end;
    if (call.result) {
      this.#asks.set(call.id, call);
    } else {
      this.lastTell = call.end;
      call.finish();
      call.resolve(undefined);
    }
  }

  #stopWaiting(call: Call, target: Import, isSent: boolean): void {
    const { body } = call;
    if (!body) return;
    call.body = undefined;
    this.#waitingBytes -= weightOf(call, body);
    if (isSent) this.#send(call, target, body);
    else this.#references.unref(body.handles, true);
    this.#references.unref([target.number]);
  }

  /** Sends the waiting calls that now have credit. */
  advance(): void {
    for (const target of this.#blocked) {
      const { waiting } = target;
      for (
        let call;
        (call = waiting.first) && (call.isOver || this.#hasRoom(call, target));
        waiting.shift()
      )
        this.#stopWaiting(call, target, true);
      if (waiting.size === 0) this.#blocked.delete(target);
    }
  }

  withdraw(call: Call, target: Import): void {
    this.retryLog.remove(call);
    if (this.#asks.get(call.id) === call) {
      this.#connection.put(CANCEL, call.id, NONE);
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
    const target = this.#references.imports.get(subject);
    if (subject === WHOLE_CONNECTION) this.#spent -= amount;
    // Credit may still arrive for a number that has since been released and imported again.
    else if (target) target.spent = Math.max(target.spent - amount, subject ? 0 : -Infinity);
  }

  answer(frame: Frame): void {
    const call = this.#asks.get(frame.subject);
    const isItem = frame.kind === ITEM;
    if (!call || (isItem && !call.stream))
      throw violation(`it answers ${frame.subject}, which was not asked so`);
    if (isItem) call.stream?.charge(frame.cost);
    else this.#asks.delete(frame.subject);
    this.retryLog.remove(call);
    if (call.isOver || !call.result) return;
    if (frame.kind === ERROR) {
      call.fail(finalError(call, this.#connection.errorIn(frame)));
      return;
    }
    try {
      const isVoid = call.result.type === "void" || (call.stream && !isItem);
      const value = isVoid ? undefined : this.#codec.read(frame, "$.result", call.result);
      if (this.#owner.options.int64 && call.name !== "rpc.describe")
        refuseBigints(value, call.name);
      if (isItem) call.stream?.push(value, frame.cost);
      else if (call.finish()) this.#owner.deliver(call, value);
    } catch (error) {
      call.cancel(error as Error, true);
    }
  }

  cancelStreams(): void {
    for (const call of this.#asks.values())
      if (call.stream) call.cancel(fault("canceled", "the connection was closed"), true);
  }

  /** Takes out the asks that are to be sent again. `reach` is as in failAll. */
  takeRetries(reach: number): Call[] {
    const calls = this.retryLog.take(reach);
    for (const call of calls) this.#asks.delete(call.id);
    return calls;
  }

  /** Fails every call. Those whose frames end by the offset `reach` may have run. */
  failAll(cause: TellaskError, reach: number): void {
    const fail = (call: Call) => {
      const error = fault(call.end <= reach ? "lost" : "not_sent", cause.message, { cause });
      call.fail(finalError(call, error));
    };
    this.#asks.forEach(fail);
    for (const { waiting } of this.#blocked) for (let call; (call = waiting.shift());) fail(call);
    this.#asks.clear();
    this.#blocked.clear();
  }
}
