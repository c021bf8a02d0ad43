/*
 * What both formats and both directions share: limits, and the values that JavaScript lacks.
 */
import { fault } from "../error.js";

/** A MessagePack extension other than a timestamp. */
export class Extension {
  constructor(
    readonly type: number,
    readonly data: Uint8Array,
  ) {}
}

export interface Limits {
  /** The largest value, encoded. The default is 64 MiB. */
  maxBytes?: number | undefined;
  /** The most list items and map entries in one decoded value. The default is 16,777,216. */
  maxItems?: number | undefined;
  /** The deepest nesting. The default is 1,024. */
  maxDepth?: number | undefined;
}

export const MAX_BYTES = 1 << 26;
export const MAX_ITEMS = 1 << 24;
export const MAX_DEPTH = 1024;
export const TOO_DEEP = "the nesting is too deep (limit maxDepth)";
export const TOO_MANY = "there are too many items (limit maxItems)";
export const TOO_LARGE = "the value is too large (limit maxBytes)";

/** The extension type of marks, and the zeros that pad an application's extension of that type. */
export const MARK = 84;
export const MARK_PADDING = 8;

export function hasEnvelope(view: DataView, at: number, end: number): boolean {
  return end - at > 6 && view.getUint32(at) === 0x92c70354 && view.getUint16(at + 4) === 0x5441;
}

export type Fields = Record<string, unknown>;

/**
 * A Date keeps sub-millisecond precision in a hidden property, so that it is written back exactly.
 */
export type Timestamp = Date & { nanoseconds?: number };

export function timestamp(seconds: number, nanoseconds: number): Timestamp {
  const date = new Date(seconds * 1000 + Math.floor(nanoseconds / 1e6));
  return nanoseconds % 1e6
    ? Object.defineProperty(date, "nanoseconds", { value: nanoseconds % 1e6 })
    : date;
}

export function integer(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null;
}

/** True for the keys that a plain assignment mishandles. */
export function isOddKey(key: string): boolean {
  return (key.charCodeAt(0) - 48) >>> 0 < 10 || key === "__proto__";
}

export function setField(object: Fields, key: string, value: unknown): void {
  if (!isOddKey(key)) {
    object[key] = value;
  } else if (key === "__proto__") {
    Object.defineProperty(object, key, {
      value,
      writable: true,
      enumerable: true,
      configurable: true,
    });
  } else {
    // An engine allocates every index below a small integer key: 12 kB for {"1023": 0}. An object
    // that once had a huge index stays sparse.
    if (key.length < 5 && !(key in object)) {
      object[SPARSE] = 0;
      Reflect.deleteProperty(object, SPARSE);
    }
    object[key] = value;
  }
}

const SPARSE = 2 ** 30 - 1;

/** 1 and 1.0 are two keys on the wire, and so are 0.0 and −0.0, but a Map would keep only one. */
export function setEntry(map: Map<unknown, unknown>, key: unknown, value: unknown): void {
  if (typeof key === "number" && map.has(key))
    throw fault("type", `two keys of a map are the number ${key} in JavaScript`);
  map.set(key, value);
}
