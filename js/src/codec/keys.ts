/*
 * A cache of encoded keys. Each entry also predicts the key that comes next.
 */
import { viewOf } from "./values.js";

const MAX_KEYS = 4096;

export class Key {
  /** The encoded key with its header, padded. It is empty for a long or non-ASCII key. */
  readonly words: number[] = [];
  readonly size: number;
  /** The key that followed this one last time, and the first key in its value. */
  next: Key = this;
  first: Key = this;

  constructor(readonly text: string) {
    this.size = text.length + 1;
    if (!/^[ -~]{0,31}$/.test(text)) return;
    const view = viewOf(new Uint8Array(32));
    view.setUint8(0, 0xa0 + text.length);
    for (let i = 0; i < text.length; i++) view.setUint8(i + 1, text.charCodeAt(i));
    for (let at = 0; at < this.size; at += 4) this.words.push(view.getInt32(at, true));
  }
}

const keys = new Map<string, Key>();
let misses = 0;

/** Represents every key that is not in the cache. */
export const UNCACHED_KEY = new Key("\0");

/** A full cache accepts no more keys. It is cleared after many misses. */
export function keyOf(text: string): Key {
  let key = keys.get(text);
  if (key) return key;
  if (text.length > 31) return UNCACHED_KEY;
  if (keys.size >= MAX_KEYS) {
    if (++misses < 256 * MAX_KEYS) return UNCACHED_KEY;
    misses = 0;
    keys.clear();
    UNCACHED_KEY.next = UNCACHED_KEY.first = UNCACHED_KEY;
  }
  keys.set(text, (key = new Key(text)));
  return key;
}
