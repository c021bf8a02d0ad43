// The values that a vector spells.
import assert from "node:assert/strict";
import { Extension } from "tellask";

export const unhex = (digits) => Buffer.from(digits.replaceAll(" ", ""), "hex");

const LEAVES = {
  $int: BigInt,
  $float: Number,
  $bytes: (digits) => new Uint8Array(unhex(digits)),
  $ext: ([type, digits]) => new Extension(type, new Uint8Array(unhex(digits))),
  $time: ([seconds, nanoseconds]) => new Date(seconds * 1000 + nanoseconds / 1e6),
  $repeat: ([letter, count]) => letter.repeat(count),
};

/** `special` has a function for each key that the caller gives a meaning. */
export function valueOf(whole, special = {}) {
  const leaves = { ...LEAVES, ...special };
  const shared = new Map();
  const read = (notation, name) => {
    if (typeof notation !== "object" || notation === null) return notation;
    const [tag] = Object.keys(notation);
    if (Object.hasOwn(leaves, tag)) return leaves[tag](notation[tag]);
    if (tag === "$same") return shared.get(notation.$same);
    if (tag === "$share") return read(notation.$share[1], notation.$share[0]);

    const entries = notation.$map ?? Object.entries(notation);
    const isMap = entries.some(([key]) => typeof key !== "string");
    const value = isMap ? new Map() : Array.isArray(notation) ? [] : {};
    if (name) shared.set(name, value);
    for (const [key, item] of entries) {
      const property = { value: read(item), enumerable: true, writable: true, configurable: true };
      if (isMap) value.set(key, property.value);
      else Object.defineProperty(value, key, property);
    }
    return value;
  };
  return read(whole);
}

/** For each list or object, as a walk meets it, its place among those met before. */
function sharingOf(value, seen = []) {
  if (!Array.isArray(value) && !(value && Object.getPrototypeOf(value) === Object.prototype))
    return [];
  if (seen.includes(value)) return [seen.indexOf(value)];
  return [
    seen.push(value) - 1,
    ...Object.keys(value)
      .sort()
      .flatMap((key) => sharingOf(value[key], seen)),
  ];
}

export function assertSame(value, expected) {
  assert.deepEqual(value, expected);
  assert.deepEqual(sharingOf(value), sharingOf(expected), "other parts are shared");
}
