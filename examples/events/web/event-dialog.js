// <event-dialog> shows all the fields of one event.
import { stamp } from "./dom.js";
import { formatField } from "./format.js";

const make = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

class EventDialog extends HTMLElement {
  connectedCallback() {
    this.replaceChildren(stamp("event-dialog"));
  }

  show({ "@type": kind, number, ...fields }) {
    const lines = Object.entries(fields).map(([key, value]) => [
      make("dt", key),
      make("dd", formatField(key, value)),
    ]);
    this.querySelector("h2").textContent = `No. ${formatField("number", number)}: ${kind}`;
    this.querySelector("dl").replaceChildren(...lines.flat());
    this.querySelector("dialog").showModal();
  }
}

customElements.define("event-dialog", EventDialog);
