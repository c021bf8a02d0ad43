/*
 * Calls that the server makes to the functions, objects and streams that we have passed it.
 *
 * - They start in the order that they came, and wait while too much output is unacknowledged.
 * - A tell's credit goes back when its handler has settled, so a slow one holds the server back.
 */
import type { Channel } from "./channel.js";
import { utf8 } from "./codec/text.js";
import { MAX_ITEMS, isObject, type Fields } from "./codec/values.js";
import { lateness, MOST_DELAY } from "./calls.js";
import { fault } from "./error.js";
import {
  CHANNEL_CREDIT,
  CHARGE,
  CREDIT,
  ERROR,
  ITEM,
  MOST_HANDLES,
  MOST_UNACKED,
  REFUSAL,
  REPLY,
  TARGET_CREDIT,
  WANTS_ITEMS,
  WHOLE_CHANNEL,
  violation,
  type Frame,
} from "./frames.js";
import { NO_METADATA, runWithMetadata } from "./metadata.js";
import { Queue } from "./queue.js";
import type { Export } from "./references.js";
import { UNKNOWN, type Method, type Typing } from "./schema.js";
import type { Metadata, Source } from "./types.js";

/** An ask that has not been answered. */
interface Debt {
  credit: number;
  metadata: Metadata;
  /** Tells it of more credit, or that it is over. */
  wake?: () => void;
  iterator?: Iterator<unknown> | AsyncIterator<unknown>;
  timer?: ReturnType<typeof setTimeout>;
}

type Handler = (...args: unknown[]) => unknown;

function isGenerator(value: unknown): boolean {
  return (
    isObject(value) &&
    (Symbol.asyncIterator in value || (Symbol.iterator in value && "next" in value))
  );
}

/** The server reaches nothing that every object or function has. */
function handlerOf(own: Export, name: string): Handler {
  const { value, methods, items, isOpen } = own;
  if (name === "rpc.watch") return () => new Promise(() => undefined);
  if (items && name === "rpc.read") return ((own.items = undefined), () => value);
  const isOffered =
    !(name in Object.prototype) && !/^(\$|rpc\.)/.test(name) && (isOpen || methods?.has(name));
  const handler = isOffered && (typeof value === "function" ? value : (value as Fields)[name]);
  if (typeof handler !== "function")
    throw fault("no_method", `there is no method ${JSON.stringify(name)}`);
  return (...args) => Reflect.apply(handler, value, args) as unknown;
}

export class Callee {
  readonly #channel: Channel;
  readonly #names: (string | undefined)[] = [];
  readonly #debts = new Map<number, Debt>();
  readonly #waiting = new Queue<() => unknown>();
  /** Streams that wait for the outbox to have room. */
  readonly #stalled = new Set<Debt>();
  readonly #account = { number: WHOLE_CHANNEL, credit: CHANNEL_CREDIT, owed: 0 };

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  define({ number }: Frame, name: Uint8Array): void {
    if (number > 4095 || !name.length || name.length > 255)
      throw violation("a method's definition");
    this.#names[number] = utf8.decode(name);
  }

  #repay(own: Export | undefined, cost: number): void {
    for (const account of own?.listings ? [own, this.#account] : [this.#account]) {
      if ((account.owed += cost) <= (account === own ? TARGET_CREDIT : CHANNEL_CREDIT) / 4)
        continue;
      this.#channel.put(CREDIT, account.number, [account.owed]);
      account.credit += account.owed;
      account.owed = 0;
    }
  }

  /** Else a server that never acknowledges could have us keep refusals without end. */
  #repayInTurn(own: Export | undefined, cost: number): void {
    this.#waiting.push(() => {
      this.#repay(own, cost);
    });
  }

  accept(frame: Frame): void {
    const { references, terms } = this.#channel;
    const { id, cost } = frame;
    const name = this.#names[frame.number];
    const own = references.exports.get(frame.subject);
    if (!name) throw violation(`method ${frame.number} is undefined`);
    if (this.#account.credit <= 0 || (own && own.credit <= 0))
      throw violation("a call came without credit");
    if (this.#debts.has(id) || this.#debts.size > MOST_HANDLES) throw violation("an ask too many");
    this.#account.credit -= cost;
    if (own) own.credit -= cost;

    const debt: Debt = { credit: terms.target_credit_bytes, metadata: NO_METADATA };
    if (id >= 0) this.#debts.set(id, debt);
    if (id >= 0 && frame.timeout)
      debt.timer = setTimeout(
        () => {
          this.refuse(id, lateness());
        },
        Math.min(frame.timeout, MOST_DELAY),
      );
    try {
      if (!own) throw fault("no_actor", `the number ${frame.subject} is not held`);
      const method = own.items
        ? { ...UNKNOWN, kind: "stream", result: own.items }
        : (own.methods?.get(name) ?? UNKNOWN);
      const handler = handlerOf(own, name);
      debt.metadata = this.#channel.metadataIn(frame);
      const args = references.read(frame, "$.params", method.params) ?? [];
      if (!Array.isArray(args)) throw fault("type", "the arguments are not a list");
      this.#waiting.push(() =>
        this.#run(frame, own, debt, method, () => handler(...(args as unknown[]))),
      );
    } catch (error) {
      this.#repayInTurn(own, cost);
      if (id >= 0) this.refuse(id, error);
      else this.#channel.putError(REFUSAL, 0, error);
    }
  }

  /** Runs what may run. No frame is being read meanwhile, so a handler may do anything. */
  advance(): void {
    const channel = this.#channel;
    const { outbox } = channel;
    while (
      this.#waiting.size > 0 &&
      !channel.hasEnded &&
      outbox.end - outbox.confirmed < MOST_UNACKED
    )
      this.#waiting.shift()?.();
    if (outbox.isFull) return;
    for (const debt of this.#stalled) debt.wake?.();
  }

  async #run(
    { id, flags, cost }: Frame,
    own: Export,
    debt: Debt,
    method: Method,
    handle: () => unknown,
  ): Promise<void> {
    const isOwed = () => this.#debts.get(id) === debt;
    if (id < 0) {
      try {
        await runWithMetadata(debt.metadata, handle);
      } catch (error) {
        this.#channel.owner.report(error);
      }
    }
    this.#repay(own, cost);
    try {
      let value = isOwed() && (await runWithMetadata(debt.metadata, handle));
      let typing = method.result;
      const isStream = method === UNKNOWN ? isGenerator(value) : method.kind === "stream";
      if (isOwed() && (flags & WANTS_ITEMS || isStream)) {
        const items = flags & WANTS_ITEMS ? undefined : [];
        await this.#pour(id, debt, value as Source<unknown>, typing, items);
        value = items;
        typing = typing.schema.typing(items ? typing.type && { list: typing.type } : "void");
      }
      if (!isOwed()) return;
      this.#put(REPLY, id, typing.type === "void" ? null : value, typing);
      this.#settle(id);
    } catch (error) {
      if (isOwed()) this.refuse(id, error);
    }
  }

  #put(kind: number, id: number, value: unknown, typing: Typing): number {
    const channel = this.#channel;
    return channel.putValue(kind, id, [], channel.references.write(value, "$.result", typing));
  }

  /** Into `items`, or else frame by frame. An item is asked for only when there is credit for it. */
  async #pour(
    id: number,
    debt: Debt,
    source: Source<unknown>,
    typing: Typing,
    items?: unknown[],
  ): Promise<void> {
    const iterator =
      Symbol.asyncIterator in source ? source[Symbol.asyncIterator]() : source[Symbol.iterator]();
    const isOwed = () => this.#debts.get(id) === debt;
    // A generator's code does not start before its first item is asked for.
    const step = () => iterator.next();
    debt.iterator = iterator;
    while (isOwed()) {
      if (debt.credit <= 0 || this.#channel.outbox.isFull) {
        if (debt.credit > 0) this.#stalled.add(debt);
        await new Promise<void>((resolve) => (debt.wake = resolve));
        this.#stalled.delete(debt);
        continue;
      }
      const next = await runWithMetadata(debt.metadata, step);
      if (next.done) debt.iterator = undefined;
      if (next.done || !isOwed()) return;
      if (!items) debt.credit -= this.#put(ITEM, id, next.value, typing) + CHARGE;
      else if (items.push(next.value) > MAX_ITEMS)
        throw fault("limit", "the stream is too long for one message");
    }
  }

  /** Ends an iterator that will not be read to its end. */
  abandon(source: object | undefined): void {
    const end = async () => (source as Partial<AsyncIterator<unknown>> | undefined)?.return?.();
    end().catch(this.#channel.owner.report);
  }

  #settle(id: number): boolean {
    const debt = this.#debts.get(id);
    if (!debt) return false;
    this.#debts.delete(id);
    clearTimeout(debt.timer);
    debt.wake?.();
    if (debt.iterator) this.abandon(debt.iterator);
    return true;
  }

  refuse(id: number, error: unknown): void {
    if (this.#settle(id)) this.#channel.putError(ERROR, id, error);
  }

  grant(id: number, amount: number): void {
    const debt = this.#debts.get(id);
    if (amount === 0) throw violation("a grant of no credit");
    if (debt) debt.credit += amount;
    debt?.wake?.();
  }

  end(): void {
    for (const id of this.#debts.keys()) this.#settle(id);
    const { references } = this.#channel;
    for (const own of references.exports.values()) references.release(own.number, own.listings);
  }
}
