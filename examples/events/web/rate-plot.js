// <rate-plot> is told a running total, and plots how fast that grows. The longer the run, the
// wider its samples, so their number is bounded.
import { setText, stamp } from "./dom.js";

const FIRST_SAMPLE_MS = 80;
const MOST_SAMPLES = 80;

const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
const rateBetween = (from, to) => ((to.total - from.total) * 1000) / (to.ms - from.ms || 1);

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value)) / 2;
  return Math.ceil(value / unit) * unit;
}

class RatePlot extends HTMLElement {
  #start;
  #samples;
  #sampleMs;
  #isOver;

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).append(stamp("rate-plot"));
    this.restart();
  }

  restart() {
    this.#start = performance.now();
    this.#samples = [{ ms: 0, total: 0 }];
    this.#sampleMs = FIRST_SAMPLE_MS;
    this.#isOver = false;
  }

  /** Of late; and once it is over, of the whole run. */
  get rate() {
    const samples = this.#samples;
    return rateBetween((!this.#isOver && samples.at(-5)) || samples[0], samples.at(-1));
  }

  record(total, isLast) {
    const ms = performance.now() - this.#start;
    const isEarly = ms < this.#samples.at(-1).ms + this.#sampleMs;
    if (this.#isOver || (isEarly && !isLast)) return;
    if (isEarly && this.#samples.length > 1) this.#samples.pop();
    this.#isOver = isLast;
    if (this.#samples.push({ ms, total }) > MOST_SAMPLES) {
      this.#samples = this.#samples.filter((_, i) => i % 2 === 0);
      this.#sampleMs *= 2;
    }
    this.#draw();
  }

  #draw() {
    const part = (id) => this.shadowRoot.getElementById(id);
    const [, ...ends] = this.#samples;
    const rates = ends.map((end, i) => rateBetween(this.#samples[i], end));
    const top = roundUp(Math.max(1, ...rates));
    const { ms } = ends.at(-1);
    const heights = rates.map((rate) => 100 - (100 * rate) / top);
    const points = ends.map((end, i) => `L${(100 * end.ms) / ms} ${heights[i]}`);
    const line = `M0 ${heights[0]}${points.join("")}`;
    part("line").setAttribute("d", line);
    part("area").setAttribute("d", `${line}V100H0Z`);
    setText(part("top"), compact(top));
    setText(part("end"), `${(ms / 1000).toFixed(1)} s`);
    const label = `Events a second over time, at most ${compact(Math.max(...rates))}`;
    this.shadowRoot.querySelector("svg").setAttribute("aria-label", label);
  }
}

customElements.define("rate-plot", RatePlot);
