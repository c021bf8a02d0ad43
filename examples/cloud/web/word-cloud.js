// <word-cloud> shows words in the order of the alphabet, sized by their votes, and emits vote.
// It is one stop for the Tab key, and the arrow keys move inside it.
import { colourOf, emit, keepChildren, setText, stamp } from "./dom.js";

/** With fewer votes than this, even the leading word has room to grow. */
const FULL_SIZE_VOTES = 12;
/** After a click the sizes stay for so long, so that the next click finds the same word. */
const STILL_MS = 600;

function makeButton(text) {
  const button = stamp("cloud-word").firstElementChild;
  button.querySelector("bdi").textContent = text;
  button.style.color = colourOf(text);
  return button;
}

/** The nearest button on a line above (-1) or below (1). */
function nearest(buttons, from, direction) {
  const origin = from.getBoundingClientRect();
  let best;
  let least = Infinity;
  for (const button of buttons) {
    const box = button.getBoundingClientRect();
    const down = (box.top + box.bottom - origin.top - origin.bottom) * direction;
    const distance = down * 100 + Math.abs(box.left + box.right - origin.left - origin.right);
    if (down > origin.height && distance < least) [best, least] = [button, distance];
  }
  return best;
}

class WordCloud extends HTMLElement {
  #list;
  #words = [];
  #own = new Set();
  #current;
  #stillness;

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).append(stamp("word-cloud"));
    this.#list = this.shadowRoot.querySelector("div");
    this.#list.onclick = ({ target, detail: clicks }) => {
      const button = target.closest("button");
      if (!button) return;
      if (clicks > 0) this.#holdStill();
      emit(this, "vote", button.dataset.key);
    };
    this.#list.onkeydown = (event) => this.#move(event);
    this.#list.addEventListener("focusin", ({ target }) => this.#makeCurrent(target));
  }

  set words(words) {
    this.#words = words.toSorted((a, b) => a.text.localeCompare(b.text));
    this.#render();
  }

  set ownWords(words) {
    this.#own = new Set(words.map((word) => word.text));
    this.#render();
  }

  #holdStill() {
    clearTimeout(this.#stillness);
    this.#stillness = setTimeout(() => {
      this.#stillness = undefined;
      this.#render();
    }, STILL_MS);
  }

  #render() {
    const hadFocus = this.shadowRoot.activeElement;
    const most = Math.max(FULL_SIZE_VOTES, ...this.#words.map((word) => word.votes));
    const texts = this.#words.map((word) => word.text);
    const buttons = keepChildren(this.#list, texts, makeButton);
    this.#words.forEach(({ text, votes }, i) => {
      const button = buttons[i];
      if (!this.#stillness) button.style.setProperty("--weight", (votes / most) ** 0.8);
      button.classList.toggle("own", this.#own.has(text));
      button.setAttribute("aria-label", `${text}, ${votes} ${votes === 1 ? "vote" : "votes"}`);
      setText(button.querySelector("small"), votes || "");
    });
    if (buttons.length > 0 && !this.#current?.isConnected) this.#makeCurrent(buttons[0]);
    if (hadFocus && !this.shadowRoot.activeElement) this.#current.focus();
  }

  #makeCurrent(button) {
    if (this.#current) this.#current.tabIndex = -1;
    this.#current = button;
    button.tabIndex = 0;
  }

  #move(event) {
    const buttons = [...this.#list.children];
    const from = event.target;
    const find = {
      ArrowLeft: () => from.previousElementSibling,
      ArrowRight: () => from.nextElementSibling,
      ArrowUp: () => nearest(buttons, from, -1),
      ArrowDown: () => nearest(buttons, from, 1),
      Home: () => buttons[0],
      End: () => buttons.at(-1),
    }[event.key];
    if (!find || event.altKey || event.metaKey) return;
    event.preventDefault();
    find()?.focus();
  }
}

customElements.define("word-cloud", WordCloud);
