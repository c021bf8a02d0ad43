/*
 * A connection's output, kept until it is acknowledged. Offsets count from the first frame.
 *
 * - A byte never changes once it is written, so a pipe may keep the bytes that it is given.
 */
import { NO_BYTES } from "../codec/input.js";
import { viewOf } from "../codec/values.js";
import { HEADER_BYTES } from "../frames.js";

const MIN_CAPACITY = 1 << 16;
const MAX_RETAINED = 1 << 25;

export class SendBuffer {
  #bytes = NO_BYTES;
  #view = viewOf(NO_BYTES);
  /** The offset of `#bytes[0]`. */
  #base = 0;
  confirmed = 0;
  /** `sent` counts for the current pipe, and `everSent` for any pipe. */
  sent = 0;
  everSent = 0;
  end = 0;

  /** While it is full, calls and items wait for an acknowledgement, even if they have credit. */
  get isFull(): boolean {
    return this.end - this.confirmed >= MAX_RETAINED;
  }

  /** Appends a frame, and returns its size. `words` follow the header. */
  put(
    kind: number,
    flags: number,
    number: number,
    subject: number,
    words: readonly number[],
    body = NO_BYTES,
  ): number {
    const size = HEADER_BYTES + 4 * words.length + body.length;
    if (this.end - this.#base + size > this.#bytes.length) this.#renew(size);
    const view = this.#view;
    let at = this.end - this.#base;
    view.setUint32(at, size, true);
    view.setUint32(at + 4, kind | (flags << 8) | (number << 16), true);
    view.setUint32(at + 8, subject, true);
    at += HEADER_BYTES;
    for (const word of words) view.setUint32((at += 4) - 4, word, true);
    this.#bytes.set(body, at);
    this.end += size;
    return size;
  }

  #renew(size: number): void {
    const kept = this.#from(this.confirmed);
    this.#bytes = new Uint8Array(2 * kept.length + size + MIN_CAPACITY);
    this.#bytes.set(kept);
    this.#view = viewOf(this.#bytes);
    this.#base = this.confirmed;
  }

  #from(offset: number): Uint8Array {
    return this.#bytes.subarray(offset - this.#base, this.end - this.#base);
  }

  takeUnsent(): Uint8Array {
    const bytes = this.#from(this.sent);
    this.sent = this.everSent = this.end;
    return bytes;
  }

  /** Records an acknowledgement. Returns false if it is for more than was sent. */
  confirm(offset: number): boolean {
    if (offset > this.sent) return false;
    this.confirmed = Math.max(this.confirmed, offset);
    if (this.#bytes.length > 16 * MIN_CAPACITY + 8 * (this.end - this.confirmed)) this.#renew(0);
    return true;
  }
}
