/*
 * Reads strings.
 *
 * - A short string is looked up by its bytes in a fixed-size cache, so a repeated one is created
 *   once.
 * - An ASCII string is sliced from a window of the input that was decoded in one call. A slice may
 *   keep its window alive, so windows are small.
 * - Any other string goes to TextDecoder, which validates it.
 */
import { input, refuse } from "./input.js";

const SLOT_BITS = 12;
const MAX_WINDOW = 8192;
const MAX_SLICE = 512;

export const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

const strings = new Array<string>(1 << SLOT_BITS).fill("");
const spellings = new Int32Array(4 << SLOT_BITS);
const longKeys = new Array<string>(256).fill("");

const windowBytes = new Uint8Array(MAX_WINDOW + 4);
const windowWords = new Int32Array(windowBytes.buffer);

/** The window grows while strings follow each other closely. */
function moveWindow(at: number, end: number): void {
  const isDense = at - input.textEnd < 256;
  const wanted = isDense ? 4 * (input.textEnd - input.textAt) : 0;
  const size = Math.min(Math.max(wanted, end - at + 512), MAX_WINDOW, input.bytes.length - at);
  windowBytes.set(input.bytes.subarray(at, at + size));
  for (let i = size >> 2; i >= 0; i--) windowWords[i] &= 0x7f7f7f7f;
  input.text = utf8.decode(windowBytes.subarray(0, size));
  input.textAt = at;
  input.textEnd = at + size;
}

function make(at: number, end: number, isAscii: boolean): string {
  if (end > input.end) throw new RangeError();
  if (isAscii) {
    if (end > input.textEnd || at < input.textAt) moveWindow(at, end);
    return input.text.substring(at - input.textAt, end - input.textAt);
  }
  try {
    return utf8.decode(input.bytes.subarray(at, end));
  } catch {
    return refuse("format", "a string is not UTF-8", at);
  }
}

function longText(at: number, end: number): string {
  const { view } = input;
  let bits = end - at > MAX_SLICE ? -1 : view.getInt32(end - 4, true);
  if (bits !== -1) for (let i = at; i < end - 4; i += 4) bits |= view.getInt32(i, true);
  return make(at, end, !(bits & 0x80808080));
}

export function textAt(at: number, size: number): string {
  const end = at + size;
  if (size > 12) return longText(at, end);

  // Three words, which may overlap, cover the whole string.
  const { bytes, view } = input;
  let first = 0;
  let middle = 0;
  let last = 0;
  if (size > 3) {
    first = view.getInt32(at, true);
    middle = view.getInt32(at + (size >> 1) - 2, true);
    last = view.getInt32(end - 4, true);
  } else if (size > 0) {
    first = bytes[at] | (bytes[at + (size >> 1)] << 8) | (bytes[end - 1] << 16);
  }
  const hash = Math.imul(first ^ Math.imul(last + size, 0x85ebca6b) ^ (middle << 5), 0x9e3779b1);
  const slot = hash >>> (32 - SLOT_BITS);
  const row = slot * 4;
  if (
    spellings[row] === first &&
    spellings[row + 1] === middle &&
    spellings[row + 2] === last &&
    spellings[row + 3] === size
  )
    return strings[slot];

  const text = make(at, end, !((first | middle | last) & 0x80808080));
  spellings[row] = first;
  spellings[row + 1] = middle;
  spellings[row + 2] = last;
  spellings[row + 3] = size;
  return (strings[slot] = text);
}

/** A new key costs more than a new value, because the engine must then intern it. */
export function keyAt(at: number, size: number): string {
  if (size <= 12) return textAt(at, size);
  const { bytes, view } = input;
  const hash = Math.imul(view.getInt32(at + size - 4) + size, 0x85ebca6b) ^ view.getInt32(at + 4);
  const slot = Math.imul(hash, 0x9e3779b1) >>> 24;
  const known = longKeys[slot];
  let same = known.length === size ? 0 : -1;
  while (same >= 0 && same < size)
    same = known.charCodeAt(same) === bytes[at + same] ? same + 1 : -1;
  if (same > 0) return known;
  const key = textAt(at, size);
  return key.length === size ? (longKeys[slot] = key) : key;
}
