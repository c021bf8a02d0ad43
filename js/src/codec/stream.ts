/*
 * Decodes MessagePack as it arrives.
 */
import { faultAt } from "../error.js";
import { InputBuffer } from "./input_buffer.js";
import { CUT_OFF, bytesOf, readValue } from "./decode.js";
import { setInput } from "./input.js";
import { scan } from "./scan.js";
import { MAX_BYTES, TOO_LARGE, hasEnvelope, type Limits } from "./values.js";

export interface StreamOptions extends Limits {
  /** Each value is a list, and its items are given one by one. The limits then hold for an item. */
  items?: boolean | undefined;
}

type Piece = ArrayBufferView | ArrayBufferLike;

/** Not every browser can iterate over a ReadableStream. */
export async function* piecesOf<T>(stream: ReadableStream<T>): AsyncGenerator<T> {
  const reader = stream.getReader();
  try {
    for (let next; !(next = await reader.read()).done;) yield next.value;
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

class Splitter {
  readonly #buffer = new InputBuffer();
  #scan = { at: 0, remaining: 1 };
  /** The items left in the list that is being yielded item by item. */
  #itemsLeft = 0;
  /** The offset of the buffer's unread bytes in the whole input. */
  #offset = 0;

  constructor(readonly options: StreamOptions) {}

  #pass(size: number): void {
    this.#buffer.at += size;
    this.#offset += size;
    this.#scan = { at: 0, remaining: 1 };
  }

  /** Skips a list's header. It does not if the header is incomplete or the list is an envelope. */
  #openList(): boolean {
    const { bytes, view, at, size } = this.#buffer;
    const type = bytes[at];
    const head = type >> 4 === 9 ? 1 : type === 0xdc ? 3 : type === 0xdd ? 5 : 0;
    if (!head) throw faultAt("type", "a value is not a list", this.#offset);
    const needed = type === 0x92 && (size < 2 || bytes[at + 1] === 0xc7) ? 7 : head;
    if ((size < needed && !this.#isWhole()) || hasEnvelope(view, at, at + size)) return false;
    this.#itemsLeft =
      head > 3 ? view.getUint32(at + 1) : head > 1 ? view.getUint16(at + 1) : type & 15;
    this.#pass(head);
    return true;
  }

  #isWhole(): boolean {
    const { bytes, at } = this.#buffer;
    const state = this.#scan;
    state.at += at;
    const isWhole = scan(state, bytes, bytes.length, this.#offset - at);
    state.at -= at;
    if (state.at + state.remaining > (this.options.maxBytes ?? MAX_BYTES))
      throw faultAt("limit", TOO_LARGE, this.#offset);
    return isWhole;
  }

  /** Adds the values that this piece completes. */
  add(piece: Uint8Array, values: unknown[]): void {
    const buffer = this.#buffer;
    buffer.add(piece);
    setInput(buffer.bytes, buffer.view);
    while (buffer.size > 0) {
      if (this.options.items && this.#itemsLeft === 0 && this.#openList()) continue;
      if (!this.#isWhole()) break;
      const end = buffer.at + this.#scan.at;
      const value = readValue(buffer.at, end, this.options, undefined, this.#offset);
      if (!this.options.items || this.#itemsLeft > 0) values.push(value);
      else if (Array.isArray(value)) for (const item of value) values.push(item);
      else throw faultAt("type", "a value is not a list", this.#offset);
      if (this.#itemsLeft > 0) this.#itemsLeft--;
      this.#pass(this.#scan.at);
    }
    buffer.keep();
  }

  end(): void {
    const { size } = this.#buffer;
    if (size > 0 || this.#itemsLeft > 0) throw faultAt("format", CUT_OFF, this.#offset + size);
  }
}

/** Gives each value of a stream of MessagePack as soon as it is whole. Leaving early cancels it. */
export async function* decodeStream(
  source: ReadableStream<Piece> | AsyncIterable<Piece> | Iterable<Piece>,
  options: StreamOptions = {},
): AsyncGenerator<unknown, void, undefined> {
  const splitter = new Splitter(options);
  for await (const piece of "getReader" in source ? piecesOf(source) : source) {
    const values: unknown[] = [];
    let failure: Error | undefined;
    try {
      splitter.add(bytesOf(piece), values);
    } catch (error) {
      failure = error as Error;
    }
    setInput();
    for (const value of values) yield value;
    if (failure) throw failure;
  }
  splitter.end();
}
