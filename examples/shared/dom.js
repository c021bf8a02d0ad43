// Making elements. Text only ever becomes text nodes, never markup.

/** A copy of what is in the template of this id. */
export function stamp(id) {
  return document.importNode(document.getElementById(id).content, true);
}

/** Leaves a text that is the same alone, so that a screen reader does not say it again. */
export function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

export function emit(element, name, detail) {
  element.dispatchEvent(new CustomEvent(name, { detail, bubbles: true }));
}

/**
 * Gives `parent` one child for each key, in order, and returns them. A child whose key stays is kept
 * and, if the order stays too, is not moved: that would take its focus.
 */
export function keepChildren(parent, keys, make) {
  const wanted = new Set(keys);
  for (const child of [...parent.children]) if (!wanted.has(child.dataset.key)) child.remove();
  const kept = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  return keys.map((key, i) => {
    const child = kept.get(key) ?? make(key);
    child.dataset.key = key;
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
    return child;
  });
}

/**
 * Drops the later clicks of a double click on a button or a row. The first click has acted, and may
 * have moved another control under the pointer. A button with `data-repeats` takes each click, if
 * it took the first.
 */
export function ignoreDoubleClicks() {
  let first;
  const check = (event) => {
    const control = event.composedPath().find((node) => node.matches?.("button, [role=row]"));
    if (event.detail <= 1) first = control;
    else if (first && !(control === first && "repeats" in first.dataset)) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  for (const type of ["mousedown", "click"]) addEventListener(type, check, { capture: true });
}

/** A colour that is always the same for a text. */
export function colourOf(text) {
  let hash = 0;
  for (const letter of text) hash = (hash * 31 + letter.codePointAt(0)) % 9973;
  return `oklch(var(--ink) 0.14 ${[285, 250, 200, 155, 50, 10, 330][hash % 7]})`;
}
