import { PolymerElement, html } from "@polymer/polymer";
import "@polymer/polymer/lib/elements/dom-repeat.js";

class TallyList extends PolymerElement {
  static properties = { label: String, marks: { type: Array, value: () => [] } };
  static template = html`
    <style>
      li {
        color: darkgreen;
      }
    </style>
    <img src="dot.svg" alt="" />
    <button on-click="add">[[label]]</button>
    <ul>
      <template is="dom-repeat" items="[[marks]]"><li>[[item]]</li></template>
    </ul>
  `;

  add() {
    this.push("marks", `mark ${this.marks.length + 1}`);
  }
}
customElements.define("tally-list", TallyList);
