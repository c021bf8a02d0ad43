/*
 * Detects whether any object was written twice. It mostly avoids a Set, which would cost more than
 * the writing. An object has the same bytes each time, so only objects with equal hashes are
 * compared.
 */

/**
 * At this count all objects are checked. At each doubling, the latest eighth is. That stops a value
 * that doubles at each level before its output is large.
 */
const FIRST_CHECK = 512;

/** It reuses its arrays from one value to the next. */
export class RepeatDetector {
  readonly #objects: unknown[] = [];
  #hashes = new Int32Array(2 * FIRST_CHECK);
  #firsts = new Int32Array(4 * FIRST_CHECK);
  #count = 0;

  /** Adds an object that was written from `start` to `end`. Returns false if it finds a repeat. */
  add(object: object, view: DataView, start: number, end: number): boolean {
    const step = (end - start - 4) >> 2;
    let hash = Math.imul(end - start, 0x85ebca6b);
    for (let i = step < 0 ? 0 : 4, at = end - 4; i > 0; i--, at -= step)
      hash = Math.imul(hash ^ (hash >>> 15) ^ view.getInt32(at, true), 0x9e3779b1);
    const count = this.#count++;
    if (count === this.#hashes.length) {
      const old = this.#hashes;
      (this.#hashes = new Int32Array(2 * count)).set(old);
      this.#firsts = new Int32Array(4 * count);
    }
    this.#objects[count] = object;
    this.#hashes[count] = hash;
    return (
      (count & (count - 1)) !== 0 ||
      count < FIRST_CHECK ||
      this.areDistinct(count > FIRST_CHECK ? count - (count >> 3) : 0)
    );
  }

  areDistinct(from = 0): boolean {
    const count = this.#count;
    const objects = this.#objects;
    const hashes = this.#hashes;
    if (count < 2) return true;
    const shift = Math.clz32(count - from - 1) - 1;
    const mask = -1 >>> shift;
    const firsts = this.#firsts.fill(-1, 0, mask + 1);
    let alike: Set<unknown> | undefined;
    for (let i = from; i < count; i++) {
      let slot = hashes[i] >>> shift;
      // Colliding input must not take quadratic time.
      for (
        let left = 8;
        left > 0 && firsts[slot] >= 0 && hashes[firsts[slot]] !== hashes[i];
        left--
      )
        slot = (slot + 1) & mask;
      if (firsts[slot] < 0) firsts[slot] = i;
      else if (
        objects[firsts[slot]] === objects[i] ||
        (alike ??= new Set()).size === alike.add(objects[i]).size
      )
        return false;
    }
    return true;
  }

  clear(): void {
    const objects = this.#objects;
    while (this.#count > 0) objects[--this.#count] = undefined;
  }
}
