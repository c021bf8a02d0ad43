/*
 * Remembers which keys maps have, and reads a layout that keeps coming with a function of its own.
 *
 * Maps of one size whose first keys look alike share a tree. Each function in it expects one
 * layout, and forks at the first key that differs; so no value is read twice.
 */
import { canCompile, compile } from "./compile.js";
import { input, type Reader } from "./input.js";
import { read, readPairs } from "./read.js";
import type { Fields } from "./values.js";

const MOST_KEYS = 64;
const MOST_FORKS = 12;
const MOST_LAYOUTS = 512;
const SIGHTINGS = 16;

/** When no more layouts fit, all are forgotten after this many maps that had none. */
const PATIENCE = 1 << 20;

type Readers = (Reader | undefined)[];

const roots: Readers = new Array<undefined>(16 * MOST_KEYS).fill(undefined);
const hashes = new Int32Array(1024);
const sightings = new Uint8Array(1024);
let layouts = 0;
let strangers = 0;

/** One of 16, by the look of the key at hand. */
function keySlot(): number {
  const { bytes, at } = input;
  return bytes[at] === 0xa0 ? 0 : (bytes[at] * 5 + bytes[at + 1]) & 15;
}

function isDue(hash: number): boolean {
  const slot = Math.imul(hash, 0x9e3779b1) >>> 22;
  if (layouts >= MOST_LAYOUTS) {
    if (++strangers < PATIENCE) return false;
    layouts = strangers = 0;
    roots.fill(undefined);
  }
  if (hashes[slot] !== hash) sightings[slot] = 0;
  hashes[slot] = hash;
  return ++sightings[slot] === SIGHTINGS;
}

/** Reads the rest of a map by hand, and may put a function for it at `readers[index]`. */
function learn(
  readers: Readers,
  index: number,
  forks: number,
  begun: Fields,
  known: number,
  count: number,
  depth: number,
): unknown {
  const map = readPairs(begun, count - known, depth);
  if (map !== begun || forks > MOST_FORKS || !isDue((input.keyHash + index + (forks << 10)) | 0))
    return map;
  const keys = Object.keys(begun);
  if (keys.length < count || readers[index]) return map;

  const others: Readers = [];
  const other = (at: number): Reader => {
    const fork = at * 16 + keySlot();
    return (
      others[fork] ??
      ((depth, ...values) => {
        const object: Fields = {};
        for (let i = 0; i < at; i++) object[keys[i]] = values[i];
        return learn(others, fork, forks + 1, object, at, count, depth);
      })
    );
  };
  readers[index] = compile(keys, Object.values(begun), read, known, other);
  if (readers[index]) layouts++;
  return map;
}

export function readLayout(count: number, depth: number): unknown {
  if (count > MOST_KEYS || !canCompile()) return readPairs({}, count, depth);
  const index = (count - 1) * 16 + keySlot();
  const reader = roots[index];
  return reader ? reader(depth) : learn(roots, index, 0, {}, 0, count, depth);
}
