/*
 * WebSocket framing for a client (RFC 6455), which Node 20 lacks.
 *
 * - Native frames may be split anywhere, so payload is passed on as it arrives. Only headers and
 *   control frames are buffered.
 */
import { randomFillSync } from "node:crypto";
import { InputBuffer } from "../codec/input_buffer.js";

export const TEXT = 1;
export const BINARY = 2;
export const CLOSE = 8;
export const PING = 9;
export const PONG = 10;

const masks = new Uint32Array(256);
let masksLeft = 0;

export function frame(opcode: number, payload: Uint8Array): Uint8Array {
  const size = payload.length;
  const lengthBytes = size < 126 ? 0 : size < 65536 ? 2 : 8;
  // The payload begins at 16, so that it can be masked by words.
  const room = Buffer.allocUnsafe(16 + size + 3);
  const start = 10 - lengthBytes;
  room.fill(0, 0, 12);
  room[start] = 0x80 | opcode;
  room[start + 1] = 0x80 | (size < 126 ? size : size < 65536 ? 126 : 127);
  if (lengthBytes) room.writeUIntBE(size, 12 - Math.min(lengthBytes, 6), Math.min(lengthBytes, 6));
  room.set(payload, 16);

  if (masksLeft === 0) masksLeft = randomFillSync(masks).length;
  const words = new Int32Array(room.buffer, room.byteOffset + 12, 1 + ((size + 3) >> 2));
  const mask = (words[0] = masks[--masksLeft] | 0);
  for (let i = 1; i < words.length; i++) words[i] ^= mask;
  return room.subarray(start, 16 + size);
}

export interface FrameListener {
  /** A text message is the answer to the handshake, and is delivered as one line. */
  data(bytes: Uint8Array): void;
  control(opcode: number, payload: Uint8Array): void;
}

export class FrameParser {
  readonly #input = new InputBuffer();
  /** The bytes left in the current data frame. */
  #left = 0;
  #isLast = false;
  /** The opcode of the current message, or 0. */
  #opcode = 0;
  #lastByte = 0;

  constructor(readonly listener: FrameListener) {}

  /** Starts a frame. Returns false if its header, or a control frame's payload, is incomplete. */
  #begin(): boolean {
    const input = this.#input;
    const { bytes, view, at, size } = input;
    if (size < 2) return false;
    const opcode = bytes[at] & 0x7f;
    const isLast = bytes[at] > 0x7f;
    const short = bytes[at + 1];
    const isControl = opcode >= CLOSE && opcode <= PONG;
    const isSound = isControl
      ? isLast && short < 126
      : short < 128 && opcode <= BINARY && !opcode !== !this.#opcode;
    if (!isSound) throw new Error("a WebSocket frame is malformed");

    const head = short < 126 ? 2 : short === 126 ? 4 : 10;
    if (size < head + (isControl ? short : 0)) return false;
    input.at += head;
    if (isControl) {
      this.listener.control(opcode, bytes.slice(input.at, (input.at += short)));
      return true;
    }
    this.#left =
      short < 126
        ? short
        : short === 126
          ? view.getUint16(at + 2)
          : Number(view.getBigUint64(at + 2));
    this.#opcode ||= opcode;
    this.#isLast = isLast;
    this.#pass();
    return true;
  }

  #pass(): void {
    const input = this.#input;
    const size = Math.min(this.#left, input.size);
    const piece = input.bytes.subarray(input.at, (input.at += size));
    this.#left -= size;
    if (size > 0) {
      this.#lastByte = piece[size - 1];
      this.listener.data(piece);
    }
    if (this.#left > 0 || !this.#isLast) return;
    if (this.#opcode === TEXT && this.#lastByte !== 10) this.listener.data(Uint8Array.of(10));
    this.#opcode = 0;
  }

  /** The listener's bytes are valid only until it returns. Throws on a malformed frame. */
  add(bytes: Uint8Array): void {
    const input = this.#input;
    input.add(bytes);
    while (input.size > 0) {
      if (this.#left > 0) this.#pass();
      else if (!this.#begin()) break;
    }
    input.keep();
  }
}
