/*
 * Reads MessagePack in which nothing is shared. `depth` is the remaining nesting depth.
 */
import { compile } from "./compile.js";
import { input, refuse, take, type Shape } from "./input.js";
import { readLayout } from "./layouts.js";
import { keyAt, textAt } from "./text.js";
import {
  Extension,
  MARK,
  MARK_PADDING,
  TOO_DEEP,
  TOO_MANY,
  integer,
  setEntry,
  setField,
  timestamp,
  type Fields,
} from "./values.js";

/** A shape gets a generated reader after this many uses. */
const SHAPE_USES = 16;

/** Checks the limits after a container's header. Returns the depth inside the container. */
export function enter(count: number, depth: number): number {
  if (depth <= 0) refuse("limit", TOO_DEEP, input.at - 1);
  if ((input.items -= count) < 0) refuse("limit", TOO_MANY, input.at - 1);
  return depth - 1;
}

/** A length of 1, 2 or 4 bytes, for the `step` 0, 1 or 2. */
export function readLength(step: number): number {
  const { view } = input;
  const at = take(1 << step);
  return step === 0 ? view.getUint8(at) : step === 1 ? view.getUint16(at) : view.getUint32(at);
}

function copyOf(size: number): Uint8Array {
  const at = take(size);
  return new Uint8Array(input.bytes.subarray(at, at + size));
}

function readTimestamp(size: number): Date | Extension {
  const { view } = input;
  const at = take(size);
  if (size !== 4 && size !== 8 && size !== 12) refuse("format", "a timestamp is malformed", at);
  const first = view.getUint32(at);
  const high = size === 12 ? view.getInt32(at + 4) : size === 8 ? first & 3 : 0;
  const nanoseconds = size === 12 ? first : size === 8 ? first >>> 2 : 0;
  if (nanoseconds >= 1e9) refuse("format", "a timestamp is malformed", at);
  const date = timestamp(high * 2 ** 32 + view.getUint32(at + size - 4), nanoseconds);
  if (!isNaN(date.getTime())) return date;
  input.at = at;
  return new Extension(-1, copyOf(size));
}

function readExtension(size: number): Date | Extension {
  const at = take(1);
  const type = input.view.getInt8(at);
  if (type === -1) return readTimestamp(size);
  if (type === MARK && input.hasMarks) {
    size -= MARK_PADDING;
    if (size < 0 || copyOf(MARK_PADDING).some(Boolean))
      refuse("format", "a mark stands out of place", at - 1);
  }
  return new Extension(type, copyOf(size));
}

/** After a list's header: if the list is a shaped struct, skips its mark and returns its shape. */
export function readMark(count: number): Shape | undefined {
  const { bytes, at, shapes } = input;
  if (!shapes || bytes[at] !== 0xd5 || bytes[at + 1] !== MARK) return undefined;
  const shape = shapes[input.view.getUint16(at + 2)] as Shape | undefined;
  if (shape?.keys.length !== count - 1)
    refuse("format", "a struct has an unknown shape, or too few or many values,", at);
  input.at = at + 4;
  return shape;
}

function readShaped(shape: Shape, depth: number): Fields {
  const object: Fields = {};
  const { keys } = shape;
  for (const key of keys) setField(object, key, read(depth));
  if (++shape.uses === SHAPE_USES) shape.read = compile(keys, Object.values(object), read);
  return object;
}

/*
 * Lists of small integers, of numbers and of other values each have their own allocation site. The
 * engine learns from the site what a list will hold, and keeps numbers unboxed.
 */

/** Continues in a more general list. `last` has been read, and follows `from` items of `begun`. */
function widenList(begun: unknown[], from: number, last: unknown, depth: number): unknown[] {
  const count = begun.length;
  if (typeof last === "number") {
    const numbers = new Array<number>(count);
    for (let i = 0; i < from; i++) numbers[i] = begun[i] as number;
    numbers[from] = last;
    return readNumbers(numbers, from + 1, depth);
  }
  const list = new Array<unknown>(count);
  for (let i = 0; i < from; i++) list[i] = begun[i];
  list[from] = last;
  return readItems(list, from + 1, depth);
}

function readIntegers(count: number, depth: number): unknown[] {
  const list = new Array<number>(count);
  const { bytes } = input;
  let at = input.at;
  for (let i = 0; i < count; i++) {
    const type = bytes[at];
    if (type < 0x80) {
      list[i] = type;
      at++;
    } else if (type === 0xcd) {
      list[i] = (bytes[at + 1] << 8) | bytes[at + 2];
      at += 3;
    } else {
      input.at = at;
      const value = read(depth);
      if (typeof value !== "number" || !Object.is((value << 1) >> 1, value))
        return widenList(list, i, value, depth);
      list[i] = value | 0;
      at = input.at;
    }
  }
  input.at = at;
  return list;
}

function readNumbers(list: number[], from: number, depth: number): unknown[] {
  const { bytes, view } = input;
  let at = input.at;
  for (let i = from; i < list.length; i++) {
    if (bytes[at] === 0xcb) {
      list[i] = view.getFloat64(at + 1);
      at += 9;
    } else {
      input.at = at;
      const value = read(depth);
      if (typeof value !== "number") return widenList(list, i, value, depth);
      list[i] = value;
      at = input.at;
    }
  }
  input.at = at;
  return list;
}

function readItems(list: unknown[], from: number, depth: number): unknown[] {
  for (let i = from; i < list.length; i++) list[i] = read(depth);
  return list;
}

function readList(count: number, depth: number): unknown {
  depth = enter(count, depth);
  if (count === 0) return [];
  const { bytes, view, at } = input;
  const first = bytes[at];
  if (first === 0xcb && count === 2 && bytes[at + 9] === 0xcb) {
    input.at = at + 18;
    return [view.getFloat64(at + 1), view.getFloat64(at + 10)];
  }
  if (first === 0xcb) return readNumbers(new Array<number>(count), 0, depth);
  if (first < 0x80 || first >= 0xe0 || (first >= 0xca && first <= 0xd3))
    return readIntegers(count, depth);
  const shape = first === 0xd5 ? readMark(count) : undefined;
  if (shape) return shape.read ? shape.read(depth) : readShaped(shape, depth);
  return readItems(new Array<unknown>(count), 0, depth);
}

/** Adds pairs to the object, and sets `keyHash`. A key that is not a string turns it into a Map. */
export function readPairs(object: Fields, count: number, depth: number): unknown {
  let hash = 0;
  for (let i = 0; i < count; i++) {
    const size = input.bytes[input.at] ^ 0xa0;
    const key = size < 32 ? keyAt(take(size + 1) + 1, size) : read(depth);
    if (typeof key !== "string") {
      const map = new Map<unknown, unknown>(Object.entries(object)).set(key, read(depth));
      while (++i < count) setEntry(map, read(depth), read(depth));
      return map;
    }
    hash = Math.imul(hash + size, 0x01000193) ^ input.view.getUint16(input.at - 2);
    setField(object, key, read(depth));
  }
  input.keyHash = hash;
  return object;
}

const GENERAL = { read, readPairs };

function readMap(count: number, depth: number): unknown {
  depth = enter(count, depth);
  return count === 0 ? {} : readLayout(GENERAL, count, depth);
}

function readLong(isSigned: boolean): number | bigint {
  const { view } = input;
  const at = take(8);
  const high = isSigned ? view.getInt32(at) : view.getUint32(at);
  if (Math.abs(high) < 2 ** 21) return high * 2 ** 32 + view.getUint32(at + 4);
  return integer(isSigned ? view.getBigInt64(at) : view.getBigUint64(at));
}

function readRare(type: number, depth: number): unknown {
  if (type >= 0xde) return readMap(readLength(type - 0xdd), depth);
  if (type >= 0xdc) return readList(readLength(type - 0xdb), depth);
  if (type >= 0xd9) {
    const size = readLength(type - 0xd9);
    return textAt(take(size), size);
  }
  if (type >= 0xd4) return readExtension(1 << (type - 0xd4));
  if (type >= 0xcf) return readLong(type === 0xd3);
  if (type >= 0xc7) return readExtension(readLength(type - 0xc7));
  if (type >= 0xc4) return copyOf(readLength(type - 0xc4));
  throw new RangeError();
}

export function read(depth: number): unknown {
  const { view } = input;
  const type = input.bytes[input.at++];
  const at = input.at;
  if (type < 0x80) return type;
  if (type < 0x90) return readMap(type - 0x80, depth);
  if (type < 0xa0) return readList(type - 0x90, depth);
  if (type < 0xc0) {
    input.at = at + type - 0xa0;
    return textAt(at, type - 0xa0);
  }
  if (type >= 0xe0) return type - 256;
  switch (type) {
    case 0xc0:
      return null;
    case 0xc2:
      return false;
    case 0xc3:
      return true;
    case 0xca:
      input.at = at + 4;
      return view.getFloat32(at);
    case 0xcb:
      input.at = at + 8;
      return view.getFloat64(at);
    case 0xcc:
      input.at = at + 1;
      return view.getUint8(at);
    case 0xcd:
      input.at = at + 2;
      return view.getUint16(at);
    case 0xce:
      input.at = at + 4;
      return view.getUint32(at);
    case 0xd0:
      input.at = at + 1;
      return view.getInt8(at);
    case 0xd1:
      input.at = at + 2;
      return view.getInt16(at);
    case 0xd2:
      input.at = at + 4;
      return view.getInt32(at);
    default:
      return readRare(type, depth);
  }
}
