/*
 * Writes MessagePack. Every value takes its shortest form, as it does from C.
 *
 * The first pass assumes that the value is a tree. If it may not be, a second pass finds the
 * objects that occur twice. If there are any, a third pass writes the value in an envelope.
 */
import { UNCACHED_KEY, keyOf, type Key } from "./keys.js";
import {
  EncodeFailure,
  cannotWrite,
  checkInteger,
  checkText,
  explain,
  normalize,
  under,
  type EncodeOptions,
  type Replacer,
} from "./normalize.js";
import { RepeatDetector } from "./sharing.js";
import {
  Extension,
  MARK,
  MARK_PADDING,
  MAX_BYTES,
  MAX_DEPTH,
  TOO_DEEP,
  TOO_LARGE,
  hasEnvelope,
  viewOf,
  type Timestamp,
} from "./values.js";

/** `write` may write this many bytes beyond the room that it checks for. */
const SLACK = 64;
/** A deeper value is suspected of having a cycle. */
const TREE_DEPTH = 24;
const FIRST_ROOM = 1 << 14;
const MAX_KEPT_BYTES = 1 << 22;

const utf8 = new TextEncoder();

/** Each method writes at `at`, and returns the end. */
class Writer {
  bytes = new Uint8Array(FIRST_ROOM);
  view = viewOf(this.bytes);
  /** Below this there is SLACK to spare. */
  limit = 0;
  max = 0;
  replace: Replacer | undefined;
  keepsSharing = true;
  readonly repeats = new RepeatDetector();
  seen: Set<object> | undefined;
  /** The objects that occur twice. In the third pass, each maps to its definition's number. */
  shared = new Map<object, number>();
  /** The number of definitions in the third pass, and −1 before it. */
  definitions = -1;

  room(end: number): void {
    if (end > this.max + SLACK) throw new EncodeFailure("limit", TOO_LARGE);
    if (end + SLACK > this.bytes.length) {
      const old = this.bytes;
      this.bytes = new Uint8Array(
        Math.min(Math.max(end, 2 * old.length), this.max + SLACK) + SLACK,
      );
      this.bytes.set(old);
      this.view = viewOf(this.bytes);
    }
    this.limit = Math.min(this.bytes.length - SLACK, this.max);
  }

  /** `type` is the tag for a one-byte length. The tags for two and four bytes follow it. */
  head(type: number, size: number, at: number, least = 0): number {
    const step = size > 0xffff ? 2 : size > 0xff ? 1 : least;
    this.bytes[at] = type + step;
    this.view.setUint32(at + 1, size << (32 - (8 << step)));
    return at + 1 + (1 << step);
  }

  long(value: bigint, at: number): number {
    checkInteger(value);
    if (Number.isSafeInteger(Number(value))) return this.integer(Number(value), at);
    this.bytes[at] = value < 0 ? 0xd3 : 0xcf;
    this.view.setBigUint64(at + 1, value);
    return at + 9;
  }

  number(value: number, at: number): number {
    const { bytes, view } = this;
    if (Math.floor(value) === value && Math.abs(value) < 2 ** 53 && !Object.is(value, -0))
      return this.integer(value, at);
    if (Math.fround(value) === value) {
      bytes[at] = 0xca;
      view.setFloat32(at + 1, value);
      return at + 5;
    }
    bytes[at] = 0xcb;
    view.setFloat64(at + 1, value);
    return at + 9;
  }

  integer(value: number, at: number): number {
    const { bytes, view } = this;
    if (value >= -32 && value < 0x80) {
      bytes[at] = value;
      return at + 1;
    }
    if (value > 0 && value < 2 ** 32) return this.head(0xcc, value >>> 0, at);
    if (value < 0 && value >= -(2 ** 31))
      return this.head(0xd0, value | 0, at, value < -0x8000 ? 2 : value < -0x80 ? 1 : 0);
    bytes[at] = value < 0 ? 0xd3 : 0xcf;
    view.setInt32(at + 1, Math.floor(value / 2 ** 32));
    view.setUint32(at + 5, value);
    return at + 9;
  }

  string(text: string, at: number): number {
    const { length } = text;
    if (at + length > this.limit) this.room(at + length);
    if (length < 80) {
      const { bytes } = this;
      const start = at + (length < 32 ? 1 : 2);
      let bits = 0;
      for (let i = 0; i < length; i++) bits |= bytes[start + i] = text.charCodeAt(i);
      if (bits < 0x80) {
        bytes[at] = 0xd9;
        bytes[start - 1] = length < 32 ? 0xa0 + length : length;
        return start + length;
      }
    }
    return this.anyString(text, at);
  }

  anyString(text: string, at: number): number {
    this.room(Math.min(at + 3 * text.length, this.max));
    const { bytes } = this;
    const guess = stringHead(text.length);
    const { read, written } = utf8.encodeInto(text, bytes.subarray(at + guess, -8));
    if (read < text.length) throw new EncodeFailure("limit", TOO_LARGE);
    if (written > read) checkText(text);
    const start = at + stringHead(written);
    if (start > at + guess) bytes.copyWithin(start, at + guess, at + guess + written);
    for (let i = start - 1, size = written; i > at; i--, size >>>= 8) bytes[i] = size;
    bytes[at] = written < 32 ? 0xa0 + written : 0xd9 + ((start - at - 1) >> 1);
    return start + written;
  }

  payload(data: Uint8Array, at: number): number {
    this.room(at + data.length);
    this.bytes.set(data, at);
    return at + data.length;
  }

  extensionHead(type: number, size: number, at: number): number {
    const step = [1, 2, 4, 8, 16].indexOf(size);
    if (step < 0) at = this.head(0xc7, size, at);
    else this.bytes[at++] = 0xd4 + step;
    this.bytes[at] = type;
    return at + 1;
  }

  extension({ type, data }: Extension, at: number): number {
    if ((type << 24) >> 24 !== type) cannotWrite("an extension whose type is not −128 to 127");
    const padding = type === MARK && this.definitions >= 0 ? MARK_PADDING : 0;
    at = this.extensionHead(type, padding + data.length, at);
    this.bytes.fill(0, at, at + padding);
    return this.payload(data, at + padding);
  }

  date(date: Timestamp, at: number): number {
    const { view } = this;
    const seconds = Math.floor(date.getTime() / 1000);
    const nanoseconds = (date.getTime() - seconds * 1000) * 1e6 + (date.nanoseconds ?? 0);
    const high = Math.floor(seconds / 2 ** 32);
    const size = high < 0 || high > 3 ? 12 : high || nanoseconds ? 8 : 4;
    at = this.extensionHead(-1, size, at);
    view.setUint32(at, size > 8 ? nanoseconds : nanoseconds * 4 + high);
    view.setInt32(at + 4, high);
    view.setUint32(at + size - 4, seconds);
    return at + size;
  }

  /** `type` is that of an empty list or map. */
  open(type: number, count: number, at: number): number {
    if (count > 15) return this.head(type === 0x90 ? 0xdb : 0xdd, count, at, 1);
    this.bytes[at] = type + count;
    return at + 1;
  }

  list(list: unknown[], at: number, depth: number, key: Key): number {
    const { length } = list;
    let i = 0;
    at = this.open(0x90, length, at);
    try {
      for (; i < length; i++) {
        const item = list[i];
        at =
          typeof item === "number" && at < this.limit
            ? this.number(item, at)
            : this.write(item, at, depth, key);
      }
    } catch (error) {
      throw under(error, i);
    }
    return at;
  }

  map(map: Map<unknown, unknown>, at: number, depth: number): number {
    at = this.open(0x80, map.size, at);
    for (const [key, value] of map) {
      try {
        at = this.write(value, this.write(key, at, depth, UNCACHED_KEY), depth, UNCACHED_KEY);
      } catch (error) {
        throw under(error, typeof key === "object" ? "?" : key);
      }
    }
    return at;
  }

  fields(object: object, at: number, depth: number, parent: Key): number {
    // These two stay fast whatever objects came before, unlike for-in.
    let names = Object.keys(object);
    let values: unknown[] = Object.values(object);
    if (values.includes(undefined)) {
      names = names.filter((_, i) => values[i] !== undefined);
      values = values.filter((value) => value !== undefined);
    }
    at = this.open(0x80, names.length, at);
    let last = parent;
    let i = 0;
    try {
      for (; i < names.length; i++) {
        const name = names[i];
        let key = i > 0 ? last.next : last.first;
        if (key.text !== name) {
          key = keyOf(name);
          if (i > 0) last.next = key;
          else last.first = key;
        }
        at = this.write(values[i], this.key(key, name, at), depth, (last = key));
      }
    } catch (error) {
      throw under(error, names[i]);
    }
    return at;
  }

  key({ words, size }: Key, name: string, at: number): number {
    if (words.length === 0 || at > this.limit) return this.string(name, at);
    const { view } = this;
    for (let i = 0; i < words.length; i++) view.setInt32(at + 4 * i, words[i], true);
    return at + size;
  }

  object(value: object, at: number, depth: number, key: Key): number {
    if (!Array.isArray(value) && Object.getPrototypeOf(value) !== Object.prototype) {
      value = normalize(value);
      if (value instanceof Uint8Array)
        return this.payload(value, this.head(0xc4, value.length, at));
      if (value instanceof Date) return this.date(value, at);
      if (value instanceof Extension) return this.extension(value, at);
      if (value instanceof Map && depth > 0) return this.map(value, at, depth - 1);
    }
    if (depth <= 0) throw new EncodeFailure("limit", TOO_DEEP);
    return Array.isArray(value)
      ? this.list(value, at, depth - 1, key)
      : this.fields(value, at, depth - 1, key);
  }

  trackedObject(seen: Set<object>, value: object, at: number, depth: number, key: Key): number {
    if (this.definitions < 0 && seen.size === seen.add(value).size) {
      this.shared.set(value, -1);
      return at;
    }
    const number = this.shared.get(value);
    if (number === undefined) return this.object(value, at, depth, key);
    if (number < 0) {
      this.shared.set(value, this.definitions++);
      this.view.setUint32(at, 0x92c70054);
      return this.object(value, at + 4, depth, key);
    }
    const size = number > 0xff ? 4 : 1;
    at = this.extensionHead(MARK, size, at);
    this.view.setUint32(at, number << (32 - 8 * size));
    return at + size;
  }

  write(value: unknown, at: number, depth: number, key: Key): number {
    if (at > this.limit) this.room(at);
    if (typeof value === "string") return this.string(value, at);
    if (typeof value === "number") return this.number(value, at);
    if (typeof value === "object" ? value !== null : typeof value === "function") {
      const object = this.replace ? this.replace(value as object) : (value as object);
      if (this.seen) return this.trackedObject(this.seen, object, at, depth, key);
      const end = this.object(object, at, depth, key);
      if (this.keepsSharing && !this.repeats.add(object, this.view, at, end))
        throw new EncodeFailure("limit", "an object comes twice");
      return end;
    }
    if (typeof value === "bigint") return this.long(value, at);
    if (typeof value === "symbol") cannotWrite("a symbol");
    this.bytes[at] = value === true ? 0xc3 : value === false ? 0xc2 : 0xc0;
    return at + 1;
  }

  /** Returns −1 if the value may not be a tree. */
  tree(value: unknown, depth: number): number {
    try {
      const end = this.write(value, 0, Math.min(depth, TREE_DEPTH), UNCACHED_KEY);
      return this.repeats.areDistinct() ? end : -1;
    } catch (error) {
      if (error instanceof EncodeFailure && error.fault === "limit") return -1;
      throw error;
    }
  }

  whole(value: unknown, depth: number): number {
    this.room(0);
    let end = this.keepsSharing
      ? this.tree(value, depth)
      : this.write(value, 0, depth, UNCACHED_KEY);
    if (end < 0) {
      this.seen = new Set();
      end = this.write(value, 0, depth, UNCACHED_KEY);
    }
    if (this.shared.size === 0 && !hasEnvelope(this.view, 0, end)) return end;
    this.definitions = 0;
    this.bytes.set([0x92, 0xc7, 3, MARK, 0x54, 0x41, 1]);
    return this.write(value, 7, depth, UNCACHED_KEY);
  }
}

function stringHead(size: number): number {
  return size < 32 ? 1 : size <= 0xff ? 2 : size <= 0xffff ? 3 : 5;
}

/** A getter may encode while a value is being written, and then gets a writer of its own. */
let idle: Writer | undefined;

/** The result is valid until the next call. */
export function encodeBorrowed(
  value: unknown,
  options: EncodeOptions,
  replace?: Replacer,
): Uint8Array {
  const writer = idle ?? new Writer();
  idle = undefined;
  writer.max = options.maxBytes ?? MAX_BYTES;
  writer.replace = replace;
  writer.keepsSharing = options.refs !== "expand";
  try {
    const end = writer.whole(value, options.maxDepth ?? MAX_DEPTH);
    if (end > writer.max) throw new EncodeFailure("limit", TOO_LARGE);
    return writer.bytes.subarray(0, end);
  } catch (error) {
    throw explain(error);
  } finally {
    writer.replace = writer.seen = undefined;
    writer.repeats.clear();
    writer.definitions = -1;
    if (writer.shared.size > 0) writer.shared.clear();
    if (writer.bytes.length <= MAX_KEPT_BYTES) idle = writer;
  }
}

/**
 * Writes one value as MessagePack, sharing and cycles included. A field that is `undefined` is left
 * out. What has no encoding throws a TellaskError that says where it is.
 */
export function encode(value: unknown, options: EncodeOptions = {}): Uint8Array<ArrayBuffer> {
  return encodeBorrowed(value, options).slice();
}
