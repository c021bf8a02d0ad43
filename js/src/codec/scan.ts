/*
 * Finds where a MessagePack value ends, without building it, in input that may come in pieces.
 */
import { faultAt } from "../error.js";

/** For the tags from 0xc4: the size of the length field, and the fixed bytes that follow it. */
const LENGTH_BYTES = "1241240000000000000001242424";
const MORE_BYTES = [0, 0, 0, 1, 1, 1, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 2, 3, 5, 9, 17];

export interface Scan {
  /** The offset of the next header. It may be past the bytes that have arrived. */
  at: number;
  /** The number of values that have not begun. */
  remaining: number;
}

/** Scans as far as the bytes allow. Returns true if the value is complete. */
export function scan(state: Scan, bytes: Uint8Array, end: number, origin: number): boolean {
  let { at, remaining } = state;
  while (remaining > 0 && at < end) {
    const type = bytes[at];
    if (type === 0xc1) throw faultAt("format", "0xc1 is no MessagePack type", at + origin);
    let size = 1;
    if (type >= 0xc4 && type < 0xe0) {
      size += +LENGTH_BYTES[type - 0xc4];
      if (at + size > end) break;
      let length = 0;
      for (let i = 1; i < size; i++) length = length * 256 + bytes[at + i];
      if (type < 0xdc) size += length + (MORE_BYTES[type - 0xc4] ?? 0);
      else remaining += type < 0xde ? length : 2 * length;
    } else if (type >= 0x80 && type < 0xc0) {
      if (type >= 0xa0) size += type & 31;
      else remaining += type < 0x90 ? 2 * (type & 15) : type & 15;
    }
    at += size;
    remaining--;
  }
  state.at = at;
  state.remaining = remaining;
  return remaining === 0 && at <= end;
}
