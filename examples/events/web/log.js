// The events that have come, and which of them pass the filter. Filtering is done a slice at a
// time, so that no frame waits for it.
import { cellsOf } from "./format.js";

const EVENTS_A_GLANCE = 500; // between two looks at the clock

/** A term is a word, or a key with its value. A number must match whole: 57 does not find 571. */
function patternsOf(text) {
  const terms = text.normalize().match(/([^\s:]+:\s*)?\S+/g) ?? [];
  return terms.map((term) => {
    const source = term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/:\s*/, ": ");
    return RegExp(/^(.+: )?\d+$/.test(source) ? `\\b${source}\\b` : source, "i");
  });
}

function hasAll(event, patterns) {
  const text = cellsOf(event).join(" ");
  const isTraceId = (pattern) => pattern.exec(event.trace_id)?.[0] === event.trace_id;
  return patterns.every((pattern) => pattern.test(text) || isTraceId(pattern));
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

  /** An event passes if each term of the text is in its row, or is its trace id. */
  filter({ text, level, kind }) {
    const patterns = patternsOf(text);
    this.#passes = (event) =>
      (!level || event.level === level) &&
      (!kind || event["@type"] === kind) &&
      (patterns.length === 0 || hasAll(event, patterns));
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
