// The messages at the foot of the page.

const line = (textContent) => Object.assign(document.createElement("p"), { textContent });
const byId = (id) => document.getElementById(id);

/** Shows an error for a few seconds. */
export function complain(text) {
  const shown = line(text);
  byId("problem").replaceChildren(shown);
  setTimeout(() => shown.remove(), 8000);
}

/** Shows a change that the user did not make. It stays, since the window may be out of sight. */
export function notify(text) {
  byId("notice").replaceChildren(line(text));
}

export function clearMessages() {
  byId("problem").replaceChildren();
  byId("notice").replaceChildren();
}

/** Shows the oldest of the actions that wait for the server. */
export function showProgress([oldest, ...others]) {
  const box = byId("progress");
  if (!oldest) return box.replaceChildren();
  const more = others.length > 0 ? `, and ${others.length} more` : "";
  (box.firstChild ?? box.appendChild(line(""))).textContent =
    `Waiting for the server to ${oldest}${more}…`;
}
