// <connection-state state="open"> shows a state of tellask's connection.
import { setText, stamp } from "./dom.js";

const LABELS = { open: "Live", interrupted: "Reconnecting", lost: "Offline", closed: "Closed" };

class ConnectionState extends HTMLElement {
  static observedAttributes = ["state"];

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).append(stamp("connection-state"));
  }

  attributeChangedCallback(name, old, state) {
    setText(this.shadowRoot.querySelector("span"), LABELS[state]);
  }
}

customElements.define("connection-state", ConnectionState);
