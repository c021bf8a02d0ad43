/*
 * Dispatches the server's calls to our exports: the functions, objects and streams that we passed
 * it.
 *
 * - Calls start in the order of their arrival. They wait while too much output is unacknowledged.
 * - A tell's credit is returned when its handler has settled, so a slow handler slows the server.
 */
import { utf8 } from "../codec/text.js";
import { isObject, MAX_ITEMS, type Fields } from "../codec/values.js";
import type { Connection } from "../connection/connection.js";
import { deadlineError, fault } from "../error.js";
import {
  CHARGE,
  CONNECTION_CREDIT,
  CREDIT,
  ERROR,
  ITEM,
  MAX_HANDLES,
  MAX_UNACKED,
  REFUSAL,
  REPLY,
  TARGET_CREDIT,
  violation,
  WANTS_ITEMS,
  WHOLE_CONNECTION,
  type Frame,
} from "../frames.js";
import { NO_METADATA, runWithMetadata } from "../metadata.js";
import { Queue } from "../queue.js";
import { MAX_DELAY, type Timer } from "../timers.js";
import type { Metadata, Source } from "../types.js";
import type { HandleCodec } from "./handle_codec.js";
import { closeIterator, type Export, type References } from "./references.js";
import { UNKNOWN, type Method, type Typing } from "./schema.js";

/** An ask that has not been answered. */
interface PendingReply {
  credit: number;
  metadata: Metadata;
  /** Wakes a stream when it gets credit, or when the ask ends. */
  wake?: () => void;
  iterator?: Iterator<unknown> | AsyncIterator<unknown>;
  timer?: Timer;
}

type Handler = (...args: unknown[]) => unknown;

function isGenerator(value: unknown): boolean {
  return (
    isObject(value) &&
    (Symbol.asyncIterator in value || (Symbol.iterator in value && "next" in value))
  );
}

/** The server cannot call the members that all objects or functions inherit. */
function handlerOf(exported: Export, name: string): Handler {
  const { value, methods, items, isOpen } = exported;
  if (name === "rpc.watch") return () => new Promise(() => undefined);
  if (items && name === "rpc.read") return ((exported.items = undefined), () => value);
  const isOffered =
    !(name in Object.prototype) && !/^(\$|rpc\.)/.test(name) && (isOpen || methods?.has(name));
  const handler = isOffered && (typeof value === "function" ? value : (value as Fields)[name]);
  if (typeof handler !== "function")
    throw fault("no_method", `there is no method ${JSON.stringify(name)}`);
  return (...args) => Reflect.apply(handler, value, args) as unknown;
}

export class Dispatcher {
  readonly #connection: Connection;
  readonly #references: References;
  readonly #codec: HandleCodec;
  readonly #report: (error: unknown) => void;
  readonly #names: (string | undefined)[] = [];
  readonly #pendingReplies = new Map<number, PendingReply>();
  readonly #waiting = new Queue<() => unknown>();
  /** Streams that wait for room in the send buffer. */
  readonly #stalled = new Set<PendingReply>();
  readonly #account = { number: WHOLE_CONNECTION, credit: CONNECTION_CREDIT, unreturned: 0 };

  constructor(
    connection: Connection,
    references: References,
    codec: HandleCodec,
    report: (error: unknown) => void,
  ) {
    this.#connection = connection;
    this.#references = references;
    this.#codec = codec;
    this.#report = report;
  }

  define({ number }: Frame, name: Uint8Array): void {
    if (number > 4095 || !name.length || name.length > 255)
      throw violation("a method's definition");
    this.#names[number] = utf8.decode(name);
  }

  #returnCredit(exported: Export | undefined, cost: number): void {
    for (const account of exported?.wireCount ? [exported, this.#account] : [this.#account]) {
      if (
        (account.unreturned += cost) <=
        (account === exported ? TARGET_CREDIT : CONNECTION_CREDIT) / 4
      )
        continue;
      this.#connection.put(CREDIT, account.number, [account.unreturned]);
      account.credit += account.unreturned;
      account.unreturned = 0;
    }
  }

  /** This waits in the queue. Otherwise a server that never acknowledges could pile up refusals. */
  #queueCreditReturn(exported: Export | undefined, cost: number): void {
    this.#waiting.push(() => {
      this.#returnCredit(exported, cost);
    });
  }

  accept(frame: Frame): void {
    const { terms } = this.#connection;
    const { id, cost } = frame;
    const name = this.#names[frame.number];
    const exported = this.#references.exports.get(frame.subject);
    if (!name) throw violation(`method ${frame.number} is undefined`);
    if (this.#account.credit <= 0 || (exported && exported.credit <= 0))
      throw violation("a call came without credit");
    if (this.#pendingReplies.has(id) || this.#pendingReplies.size > MAX_HANDLES)
      throw violation("an ask too many");
    this.#account.credit -= cost;
    if (exported) exported.credit -= cost;

    const reply: PendingReply = { credit: terms.target_credit_bytes, metadata: NO_METADATA };
    if (id >= 0) this.#pendingReplies.set(id, reply);
    if (id >= 0 && frame.timeout)
      reply.timer = setTimeout(
        () => {
          this.refuse(id, deadlineError());
        },
        Math.min(frame.timeout, MAX_DELAY),
      );
    try {
      if (!exported) throw fault("no_actor", `the number ${frame.subject} is not held`);
      const method = exported.items
        ? { ...UNKNOWN, kind: "stream", result: exported.items }
        : (exported.methods?.get(name) ?? UNKNOWN);
      const handler = handlerOf(exported, name);
      reply.metadata = this.#connection.metadataIn(frame);
      const args = this.#codec.read(frame, "$.params", method.params) ?? [];
      if (!Array.isArray(args)) throw fault("type", "the arguments are not a list");
      this.#waiting.push(() =>
        this.#run(frame, exported, reply, method, () => handler(...(args as unknown[]))),
      );
    } catch (error) {
      this.#queueCreditReturn(exported, cost);
      if (id >= 0) this.refuse(id, error);
      else this.#connection.putError(REFUSAL, 0, error);
    }
  }

  /** Starts the waiting calls. No frame is being read meanwhile, so a handler may do anything. */
  advance(): void {
    const connection = this.#connection;
    const { output } = connection;
    while (
      this.#waiting.size > 0 &&
      !connection.hasEnded &&
      output.end - output.confirmed < MAX_UNACKED
    )
      this.#waiting.shift()?.();
    if (output.isFull) return;
    for (const reply of this.#stalled) reply.wake?.();
  }

  async #run(
    { id, flags, cost }: Frame,
    exported: Export,
    reply: PendingReply,
    method: Method,
    handle: () => unknown,
  ): Promise<void> {
    const isPending = () => this.#pendingReplies.get(id) === reply;
    if (id < 0) {
      try {
        await runWithMetadata(reply.metadata, handle);
      } catch (error) {
        this.#report(error);
      }
    }
    this.#returnCredit(exported, cost);
    try {
      let value = isPending() && (await runWithMetadata(reply.metadata, handle));
      let typing = method.result;
      const isStream = method === UNKNOWN ? isGenerator(value) : method.kind === "stream";
      if (isPending() && (flags & WANTS_ITEMS || isStream)) {
        const items = flags & WANTS_ITEMS ? undefined : [];
        await this.#sendItems(id, reply, value as Source<unknown>, typing, items);
        value = items;
        typing = typing.schema.typing(items ? typing.type && { list: typing.type } : "void");
      }
      if (!isPending()) return;
      this.#put(REPLY, id, typing.type === "void" ? null : value, typing);
      this.#finish(id);
    } catch (error) {
      if (isPending()) this.refuse(id, error);
    }
  }

  #put(kind: number, id: number, value: unknown, typing: Typing): number {
    return this.#codec.send(kind, id, [], this.#codec.write(value, "$.result", typing));
  }

  /**
   * Sends a stream's items, or collects them in `items`. It pulls an item only if there is credit.
   */
  async #sendItems(
    id: number,
    reply: PendingReply,
    source: Source<unknown>,
    typing: Typing,
    items?: unknown[],
  ): Promise<void> {
    const iterator =
      Symbol.asyncIterator in source ? source[Symbol.asyncIterator]() : source[Symbol.iterator]();
    const isPending = () => this.#pendingReplies.get(id) === reply;
    // A generator's code does not start before its first item is asked for.
    const step = () => iterator.next();
    reply.iterator = iterator;
    while (isPending()) {
      if (reply.credit <= 0 || this.#connection.output.isFull) {
        if (reply.credit > 0) this.#stalled.add(reply);
        await new Promise<void>((resolve) => (reply.wake = resolve));
        this.#stalled.delete(reply);
        continue;
      }
      const next = await runWithMetadata(reply.metadata, step);
      if (next.done) reply.iterator = undefined;
      if (next.done || !isPending()) return;
      if (!items) reply.credit -= this.#put(ITEM, id, next.value, typing) + CHARGE;
      else if (items.push(next.value) > MAX_ITEMS)
        throw fault("limit", "the stream is too long for one message");
    }
  }

  #finish(id: number): boolean {
    const reply = this.#pendingReplies.get(id);
    if (!reply) return false;
    this.#pendingReplies.delete(id);
    clearTimeout(reply.timer);
    reply.wake?.();
    if (reply.iterator) closeIterator(reply.iterator, this.#report);
    return true;
  }

  refuse(id: number, error: unknown): void {
    if (this.#finish(id)) this.#connection.putError(ERROR, id, error);
  }

  grant(id: number, amount: number): void {
    const reply = this.#pendingReplies.get(id);
    if (amount === 0) throw violation("a grant of no credit");
    if (reply) reply.credit += amount;
    reply?.wake?.();
  }

  end(): void {
    for (const id of this.#pendingReplies.keys()) this.#finish(id);
    const references = this.#references;
    for (const exported of references.exports.values())
      references.release(exported.number, exported.wireCount);
  }
}
