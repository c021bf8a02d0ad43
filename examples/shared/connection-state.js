// <connection-state> shows the state of tellask's connection.
import { setText, stamp } from "./dom.js";

const LABELS = { open: "Live", interrupted: "Reconnecting", lost: "Offline", closed: "Closed" };
/** A logout ends the connection, and the next opens at once. Only a longer loss is "Offline". */
const OFFLINE_AFTER_MS = 2000;

class ConnectionState extends HTMLElement {
  #timer;
  #unsubscribe;

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).append(stamp("connection-state"));
  }

  show(state) {
    clearTimeout(this.#timer);
    this.setAttribute("state", state);
    setText(this.shadowRoot.querySelector("span"), LABELS[state]);
  }

  /** Shows this connection from now on, in place of any other. */
  follow(connection) {
    this.#unsubscribe?.();
    this.show(connection.state);
    this.#unsubscribe = connection.subscribe((state) => {
      this.show(state === "lost" ? "interrupted" : state);
      if (state === "lost") this.#timer = setTimeout(() => this.show(state), OFFLINE_AFTER_MS);
    });
  }
}

customElements.define("connection-state", ConnectionState);
