import { LitElement, css, html } from "lit";
import { repeat } from "lit/directives/repeat.js";

class TallyList extends LitElement {
  static properties = { label: {}, marks: { state: true } };
  static styles = css`
    li {
      color: darkgreen;
    }
  `;

  constructor() {
    super();
    this.marks = [];
  }

  add() {
    this.marks = [...this.marks, `mark ${this.marks.length + 1}`];
  }

  render() {
    const item = (mark) => html`<li>${mark}</li>`;
    return html`
      <!-- The picture is beside this file. -->
      <img src=${new URL("dot.svg", import.meta.url)} alt="" />
      <button @click=${this.add}>${this.label}</button>
      <ul>
        ${repeat(this.marks, item)}
      </ul>
    `;
  }
}
customElements.define("tally-list", TallyList);
