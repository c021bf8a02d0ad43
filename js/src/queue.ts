/**
 * A FIFO queue. An array's `shift` is slow once the array is long.
 */
export class Queue<T> {
  #items: (T | undefined)[] = [];
  #head = 0;

  get size(): number {
    return this.#items.length - this.#head;
  }

  get first(): T | undefined {
    return this.#items.at(this.#head);
  }

  push(item: T): void {
    this.#items.push(item);
  }

  /** Drops the items that are not wanted. */
  keep(isWanted: (item: T) => boolean): void {
    this.#items = (this.#items.slice(this.#head) as T[]).filter(isWanted);
    this.#head = 0;
  }

  shift(): T | undefined {
    const item = this.first;
    if (this.size === 0) return item;
    this.#items[this.#head++] = undefined;
    if (this.#head > 32 + this.size) {
      this.#items = this.#items.slice(this.#head);
      this.#head = 0;
    }
    return item;
  }
}
