/*
 * Tracks the key sequences (layouts) of maps, and generates a reader for each frequent one.
 *
 * Maps with the same size and a similar first key share a tree of readers. Each reader expects one
 * layout, and branches at the first key that differs. So no value is read twice.
 */
import { canCompile, compile } from "./compile.js";
import { input, type Reader } from "./input.js";
import type { Fields } from "./values.js";

const MAX_KEYS = 64;
const MAX_FORKS = 12;
const MAX_LAYOUTS = 512;
const COMPILE_AFTER = 16;

/** When the cache of layouts is full, it is cleared after this many misses. */
const RESET_AFTER = 1 << 20;

/** The readers that work for any input. */
export interface GeneralReader {
  read: Reader;
  readPairs: (object: Fields, count: number, depth: number) => unknown;
}

type Readers = (Reader | undefined)[];

const roots: Readers = new Array<undefined>(16 * MAX_KEYS).fill(undefined);
const hashes = new Int32Array(1024);
const counts = new Uint8Array(1024);
let layouts = 0;
let misses = 0;

/** Hashes the next key to one of 16 slots. */
function keySlot(): number {
  const { bytes, at } = input;
  return bytes[at] === 0xa0 ? 0 : (bytes[at] * 5 + bytes[at + 1]) & 15;
}

function isDue(hash: number): boolean {
  const slot = Math.imul(hash, 0x9e3779b1) >>> 22;
  if (layouts >= MAX_LAYOUTS) {
    if (++misses < RESET_AFTER) return false;
    layouts = misses = 0;
    roots.fill(undefined);
  }
  if (hashes[slot] !== hash) counts[slot] = 0;
  hashes[slot] = hash;
  return ++counts[slot] === COMPILE_AFTER;
}

/** Reads the rest of a map with the general reader, and may generate `readers[index]` for it. */
function learn(
  general: GeneralReader,
  readers: Readers,
  index: number,
  forks: number,
  begun: Fields,
  known: number,
  count: number,
  depth: number,
): unknown {
  const map = general.readPairs(begun, count - known, depth);
  if (map !== begun || forks > MAX_FORKS || !isDue((input.keyHash + index + (forks << 10)) | 0))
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
        return learn(general, others, fork, forks + 1, object, at, count, depth);
      })
    );
  };
  readers[index] = compile(keys, Object.values(begun), general.read, known, other);
  if (readers[index]) layouts++;
  return map;
}

export function readLayout(general: GeneralReader, count: number, depth: number): unknown {
  if (count > MAX_KEYS || !canCompile()) return general.readPairs({}, count, depth);
  const index = (count - 1) * 16 + keySlot();
  const reader = roots[index];
  return reader ? reader(depth) : learn(general, roots, index, 0, {}, 0, count, depth);
}
