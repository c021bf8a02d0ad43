// The events that have come, and which of them pass the filter. Filtering is done a slice at a
// time, so that no frame waits for it.
import { cellsOf } from "./format.js";

const EVENTS_A_GLANCE = 500; // between two looks at the clock

function hasTerms(event, terms) {
  const text = cellsOf(event).join(" ").toLowerCase();
  return terms.every((term) => text.includes(term) || term === event.trace_id);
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

  /**
   * An event passes if each term of the text is in its row, or is its trace id. A term is a word,
   * or a key with its value, such as "stars: 5".
   */
  filter({ text, level, kind }) {
    const tidy = text.normalize().toLowerCase().replace(/:\s*/g, ": ").replace(/\s+/g, " ");
    const terms = tidy.match(/(\S+: )?\S+/g) ?? [];
    this.#passes = (event) =>
      (!level || event.level === level) &&
      (!kind || event["@type"] === kind) &&
      (terms.length === 0 || hasTerms(event, terms));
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
