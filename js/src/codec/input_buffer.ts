/*
 * A buffer for input that arrives in pieces.
 */
import { NO_BYTES } from "./input.js";
import { viewOf } from "./values.js";

/** Its capacity is proportional to the bytes that have arrived. */
export class InputBuffer {
  /** The unread bytes are from `at` to the end. They do not change until the next `add`. */
  bytes = NO_BYTES;
  view = viewOf(NO_BYTES);
  at = 0;
  #room = NO_BYTES;

  get size(): number {
    return this.bytes.length - this.at;
  }

  /** The piece is not copied if the buffer was empty, so call `keep` before the piece changes. */
  add(piece: Uint8Array): void {
    if (this.size === 0) {
      this.bytes = piece;
      this.#room = NO_BYTES;
    } else {
      const { size } = this;
      this.keep(piece.length);
      this.#room.set(piece, size);
      this.bytes = this.#room.subarray(0, size + piece.length);
    }
    this.at = 0;
    this.view = viewOf(this.bytes);
  }

  /**
   * Moves the unread bytes to the start of the buffer's own memory, with `spare` bytes after them.
   */
  keep(spare = 0): void {
    const { size, bytes, at } = this;
    const needed = size + spare;
    if (needed > this.#room.length || (at > 0 && needed * 4 < this.#room.length))
      this.#room = needed > 0 ? new Uint8Array(needed * 2) : NO_BYTES;
    if (at > 0 || bytes.buffer !== this.#room.buffer) this.#room.set(bytes.subarray(at));
    this.bytes = this.#room.subarray(0, size);
    this.at = 0;
  }
}
