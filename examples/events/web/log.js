// The events that have come, and which of them pass the filter. Filtering is done a slice at a
// time, so that no frame waits for it.

const EVENTS_A_GLANCE = 500; // between two looks at the clock

function hasText(event, pattern) {
  for (const key in event) if (pattern.test(event[key])) return true;
  return false;
}

export class Log {
  events = [];
  kinds = new Set();
  #matches = [];
  #scanned = 0;
  #passes = () => true;

  add(event) {
    this.events.push(event);
    this.kinds.add(event["@type"]);
  }

  /** An event passes if each word of the text is in one of its values. */
  filter({ text, level, kind }) {
    const words = text.match(/\S+/g) ?? [];
    const patterns = words.map((word) => RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
    this.#passes = (event) =>
      (!level || event.level === level) &&
      (!kind || event["@type"] === kind) &&
      patterns.every((pattern) => hasText(event, pattern));
    this.#matches = [];
    this.#scanned = 0;
  }

  get isScanned() {
    return this.#scanned === this.events.length;
  }

  scanFor(ms) {
    const deadline = performance.now() + ms;
    while (!this.isScanned && performance.now() < deadline) {
      const end = Math.min(this.#scanned + EVENTS_A_GLANCE, this.events.length);
      this.#matches.push(...this.events.slice(this.#scanned, end).filter(this.#passes));
      this.#scanned = end;
    }
  }

  /** Those that have passed so far. The array grows until the filter changes. */
  get matches() {
    return this.#matches;
  }
}
