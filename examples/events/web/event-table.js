// <event-table> has elements only for the rows in and near its view. It emits open.
import { emit, keepChildren, stamp } from "./dom.js";
import { cellsOf } from "./format.js";

const SPARE_ROWS = 8; // above and below the view
/** A browser cannot lay out much more. A taller table scrolls more than a pixel for each. */
const MOST_HEIGHT = 8_000_000;

const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

function makeRow(event, index) {
  const row = Object.assign(document.createElement("div"), { id: `row-${index}` });
  row.setAttribute("role", "row");
  row.setAttribute("aria-rowindex", index + 2);
  row.dataset.level = event.level;
  for (const textContent of cellsOf(event))
    row
      .appendChild(Object.assign(document.createElement("span"), { textContent }))
      .setAttribute("role", "gridcell");
  return row;
}

class EventTable extends HTMLElement {
  #grid;
  #body;
  #events = [];
  #selected = 0;
  #rowHeight = 32;
  #viewHeight = 0;

  connectedCallback() {
    this.replaceChildren(stamp("event-table"));
    this.#grid = this.querySelector("[role=grid]");
    this.#body = this.querySelector(".body");
    this.#grid.onscroll = () => this.#render();
    this.#grid.onkeydown = (event) => this.#press(event);
    this.#body.onclick = ({ target }) => {
      const row = target.closest("[role=row]");
      if (!row) return;
      this.#select(Number(row.dataset.key));
      emit(this, "open", this.#events[this.#selected]);
    };
    new ResizeObserver(() => {
      this.#rowHeight = this.querySelector(".head").offsetHeight || this.#rowHeight;
      this.#viewHeight = this.#grid.clientHeight - this.#rowHeight;
      this.#render();
    }).observe(this);
  }

  /** Call it again when the array has grown. Another array is shown from its top. */
  show(events, isBusy) {
    if (events !== this.#events) {
      this.#events = events;
      this.#selected = this.#grid.scrollTop = 0;
      this.#body.replaceChildren();
    }
    this.#grid.setAttribute("aria-rowcount", events.length + 1);
    this.querySelector("p").hidden = isBusy || events.length > 0;
    this.#render();
  }

  /** Pixels of rows for each pixel of scrolling. */
  get #scale() {
    const height = this.#events.length * this.#rowHeight;
    return Math.max(1, (height - this.#viewHeight) / (MOST_HEIGHT - this.#viewHeight));
  }

  #render() {
    const events = this.#events;
    const rowHeight = this.#rowHeight;
    const { scrollTop } = this.#grid;
    const offset = Math.round(scrollTop * this.#scale);
    const first = Math.max(0, Math.floor(offset / rowHeight) - SPARE_ROWS);
    const count = Math.ceil(this.#viewHeight / rowHeight) + 2 * SPARE_ROWS;
    const keys = events.slice(first, first + count).map((_, i) => String(first + i));

    this.#body.style.height = `${Math.min(events.length * rowHeight, MOST_HEIGHT)}px`;
    const rows = keepChildren(this.#body, keys, (key) => makeRow(events[key], Number(key)));
    rows.forEach((row, i) => {
      row.style.top = `${scrollTop + (first + i) * rowHeight - offset}px`;
      row.setAttribute("aria-selected", first + i === this.#selected);
    });
    this.#grid.setAttribute("aria-activedescendant", rows[this.#selected - first]?.id ?? "");
  }

  #select(index) {
    this.#selected = clamp(index, 0, this.#events.length - 1);
    const top = this.#selected * this.#rowHeight;
    const least = Math.ceil((top + this.#rowHeight - this.#viewHeight) / this.#scale);
    this.#grid.scrollTop = clamp(this.#grid.scrollTop, least, Math.floor(top / this.#scale));
    this.#render();
  }

  #press(event) {
    const page = Math.max(1, Math.floor(this.#viewHeight / this.#rowHeight));
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page };
    const step = { ...steps, Home: -Infinity, End: Infinity, Enter: 0 }[event.key];
    if (step === undefined || this.#events.length === 0) return;
    event.preventDefault();

    // After scrolling by other means, the keys go on from what is in view.
    const first = Math.floor((this.#grid.scrollTop * this.#scale) / this.#rowHeight);
    this.#select(clamp(this.#selected, first, first + page + 1) + step);
    if (event.key === "Enter") emit(this, "open", this.#events[this.#selected]);
  }
}

customElements.define("event-table", EventTable);
