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

  /**
   * `name` is undefined for a guest. If the login has ended by itself, the field for a word stays
   * while it is in use. Otherwise the rest of the word would be typed into the field for a name.
   */
  show(name, isOwnDoing) {
    const [member, guest] = this.children;
    const [greeting, farewell, logout] = member.querySelector(".heading").children;
    const word = member.querySelector("input");
    const hadFocus = this.contains(document.activeElement);
    const isInUse = word === document.activeElement || word.value !== "";
    member.hidden = !name && (isOwnDoing || member.hidden || !isInUse);
    greeting.hidden = logout.hidden = !name;
    guest.hidden = farewell.hidden = Boolean(name);
    setText(this.querySelector("bdi"), name ?? "");
    if (hadFocus && isOwnDoing) this.focus();
  }

  focus() {
    this.querySelector(this.querySelector(".guest").hidden ? "#word" : "#name").focus();
  }

  /** The next word may be half typed by now, and then it stays. */
  clearWord(word) {
    const input = this.querySelector("#word");
    if (input.value === word) input.value = "";
  }
}

customElements.define("member-panel", MemberPanel);
