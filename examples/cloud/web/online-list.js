// <online-list> shows who is here.
import { colourOf, keepChildren, setText, stamp } from "./dom.js";

function makeItem(name) {
  const item = stamp("online-name").firstElementChild;
  const [initial, text] = item.children;
  initial.textContent = [...name][0];
  initial.style.background = colourOf(name);
  text.textContent = name;
  return item;
}

class OnlineList extends HTMLElement {
  ownName;

  connectedCallback() {
    this.replaceChildren(stamp("online-list"));
  }

  /** In a crowd, `names` has only some of the `count`. */
  show(names, count) {
    const people = ["Nobody yet", "1 person"][count] ?? `${count} people`;
    const shown = count > names.length ? `, ${names.length} shown` : "";
    setText(this.querySelector("[role=status]"), people + shown);
    const sorted = names.toSorted((a, b) => a.localeCompare(b));
    for (const item of keepChildren(this.querySelector("ul"), sorted, makeItem))
      item.classList.toggle("own", item.dataset.key === this.ownName);
  }
}

customElements.define("online-list", OnlineList);
