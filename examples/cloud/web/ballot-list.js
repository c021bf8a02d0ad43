// <ballot-list> shows where one's own votes have gone, and emits retract.
import { emit, keepChildren, setText, stamp } from "./dom.js";

class BallotList extends HTMLElement {
  connectedCallback() {
    this.replaceChildren(stamp("ballot-list"));
  }

  #makeItem(text) {
    const item = stamp("ballot-word").firstElementChild;
    item.querySelector("bdi").textContent = text;
    item.querySelector("button").onclick = () => emit(this, "retract", text);
    return item;
  }

  /** Undefined for a guest. */
  set ballot(ballot) {
    this.hidden = !ballot;
    if (!ballot) return;
    const { words, votes_left: left } = ballot;
    const cast = words.reduce((sum, word) => sum + word.votes, 0);
    setText(this.querySelector("span"), `${left} left`);
    Object.assign(this.querySelector("progress"), { max: cast + left, value: cast });
    this.querySelector("p").hidden = cast > 0;

    const hadFocus = this.contains(document.activeElement);
    const texts = words.map((word) => word.text);
    const items = keepChildren(this.querySelector("ul"), texts, (text) => this.#makeItem(text));
    words.forEach(({ text, votes }, i) => {
      const button = items[i].querySelector("button");
      setText(button.querySelector("b"), votes);
      button.setAttribute(
        "aria-label",
        `Take a vote back from ${text}, which has ${votes} of yours`,
      );
    });
    if (hadFocus && !this.contains(document.activeElement)) this.querySelector("button")?.focus();
  }
}

customElements.define("ballot-list", BallotList);
