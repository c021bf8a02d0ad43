// <member-panel> has a form to log in, or one to add a word. It emits login, logout and add.
import { emit, setText, stamp } from "./dom.js";

class MemberPanel extends HTMLElement {
  connectedCallback() {
    this.replaceChildren(stamp("member-panel"));
    this.querySelector("[type=button]").onclick = () => emit(this, "logout");
    this.onsubmit = (event) => {
      const form = event.target;
      event.preventDefault();
      emit(this, form.matches(".guest") ? "login" : "add", form.querySelector("input").value);
    };
  }

  /** Undefined for a guest. */
  set name(name) {
    const [guest, member] = this.children;
    const losesFocus = (name ? guest : member).contains(document.activeElement);
    guest.hidden = Boolean(name);
    member.hidden = !name;
    setText(this.querySelector("bdi"), name ?? "");
    if (losesFocus) this.focus();
  }

  focus() {
    this.querySelector("form:not([hidden]) input")?.focus();
  }

  /** The next word may be half typed by now, and then it stays. */
  clearWord(word) {
    const input = this.querySelector("#word");
    if (input.value === word) input.value = "";
  }
}

customElements.define("member-panel", MemberPanel);
