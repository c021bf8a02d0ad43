/*
 * Reads JSON with JSON.parse, and adds what that lacks: limits, exact integers and references.
 */
import { faultAt, messageOf } from "../error.js";
import { CUT_OFF } from "./decode.js";
import { utf8 } from "./text.js";
import {
  MAX_DEPTH,
  MAX_ITEMS,
  TOO_DEEP,
  TOO_MANY,
  integer,
  isObject,
  setField,
  type Fields,
  type Limits,
} from "./values.js";

const STEP = /\.((?:[^.[\\]|\\.)*)|\[(?:(\d+)|'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")\]/gs;

/** "$..a" and "$.*" are queries, and do not name a single value. */
export const PATH = RegExp(`^(@|\\.\\.|\\$((?!\\.(\\*$|\\*?[.[]))(${STEP.source}))*)$`, "s");
export const REFERENCE_KEY = /^\$+ref$/;

/**
 * A long integer passes through JSON.parse as a string with this prefix, which valid text lacks.
 */
const LONG = "\udead";

/** Checks the limits, and returns the text with its long integers quoted. */
function prepare(bytes: Uint8Array, limits: Limits): string {
  let depth = 0;
  let items = 0;
  let text = "";
  let copied = 0;
  let at = 0;
  for (; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === 34) {
      while (++at < bytes.length && bytes[at] !== 34) if (bytes[at] === 92) at++;
    } else if ((byte | 32) === 123) {
      if (++depth > (limits.maxDepth ?? MAX_DEPTH)) throw faultAt("limit", TOO_DEEP, at);
      items++;
    } else if ((byte | 32) === 125) {
      depth--;
    } else if (byte === 44) {
      if (++items > (limits.maxItems ?? MAX_ITEMS)) throw faultAt("limit", TOO_MANY, at);
    } else if (byte > 44 && byte < 58) {
      const start = at;
      let hasExponent = false;
      for (
        let next;
        ((next = bytes[at + 1]) > 42 && next < 58 && next !== 44) || (next | 32) === 101;
        at++
      )
        hasExponent ||= next > 57;
      const mayBeLarge = hasExponent || at - start > 14;
      const number = mayBeLarge && utf8.decode(bytes.subarray(start, at + 1));
      if (Math.abs(+number) === Infinity) throw faultAt("format", "a number is too large", start);
      if (!number || !/^-?[1-9]\d{15,19}$/.test(number)) continue;
      text += `${utf8.decode(bytes.subarray(copied, start))}"${LONG}${number}"`;
      copied = at + 1;
    }
  }
  if (depth > 0 || at > bytes.length) throw faultAt("format", CUT_OFF, bytes.length);
  return text + utf8.decode(bytes.subarray(copied));
}

interface Reference {
  path: string;
  holder: Fields;
  key: string;
  /** The holder's own container. */
  outer: Fields | undefined;
  state?: "sought" | "found";
}

/** Resolves the references in `top.value`. `root` is that value's path. */
function link(top: Fields, root: string): void {
  const references = new Map<unknown, Reference>();

  function gather(holder: Fields, outer?: Fields): void {
    for (const [key, value] of Object.entries(holder)) {
      if (typeof value === "string" && value[0] === LONG) {
        const long = BigInt(value.slice(1));
        setField(
          holder,
          key,
          long < -(2n ** 63n) || long >= 2n ** 64n ? Number(long) : integer(long),
        );
      }
      if (!isObject(value)) continue;
      const [name, second] = Object.keys(value) as (string | undefined)[];
      const path = name && second === undefined && REFERENCE_KEY.test(name) && value[name];
      if (typeof path !== "string" || !PATH.test(path)) gather(value, holder);
      else if (name === "$ref") references.set(value, { path, holder, key, outer });
      else setField(holder, key, { [String(name).slice(1)]: path });
    }
  }

  function follow(value: unknown): unknown {
    const reference = references.get(value);
    if (!reference) return value;
    const { path, holder, key, state } = reference;
    if (state === "found") return holder[key];
    reference.state = "sought";
    let target: unknown = state
      ? undefined
      : path === "@"
        ? holder
        : path === ".."
          ? reference.outer
          : follow(top.value);
    const isRooted = path.startsWith(root) && /^($|[.[])/.test(path.slice(root.length));
    for (const step of path[0] === "$"
      ? path.slice(isRooted ? root.length : 1).matchAll(STEP)
      : []) {
      const name = step.slice(1).join("").replace(/\\(.)/gs, "$1");
      const has = isObject(target) && Object.prototype.propertyIsEnumerable.call(target, name);
      target = has ? follow((target as Fields)[name]) : undefined;
    }
    if (target === undefined || target === top) throw new Error("a reference leads nowhere");
    reference.state = "found";
    setField(holder, key, target);
    return target;
  }

  gather(top);
  for (const value of references.keys()) follow(value);
}

export function decodeJson(bytes: Uint8Array, root: string, limits: Limits): unknown {
  let text = "";
  try {
    text = prepare(bytes, limits);
    const top = { value: JSON.parse(text) as unknown };
    if (text.includes(LONG) || /\$ref"|\\u00[267]/.test(text)) link(top, root);
    return top.value;
  } catch (error) {
    if ("offset" in (error as Error)) throw error;
    const position = Number(/ at position (\d+)/.exec(messageOf(error))?.[1] ?? 0);
    const offset = new TextEncoder().encode(text.slice(0, position)).length;
    throw faultAt("format", `the JSON is malformed (${messageOf(error)})`, offset);
  }
}
