/*
 * Writes JSON as docs/formats.md specifies: with exact integers, and paths for shared values.
 */
import { PATH, REFERENCE_KEY } from "./json_read.js";
import {
  EncodeFailure,
  cannotWrite,
  checkInteger,
  checkText,
  explain,
  normalize,
  under,
  type EncodeOptions,
  type Replacer,
} from "./normalize.js";
import {
  Extension,
  MAX_BYTES,
  MAX_DEPTH,
  TOO_DEEP,
  TOO_LARGE,
  isObject,
  type Timestamp,
} from "./values.js";

function base64(bytes: Uint8Array): string {
  let text = "";
  for (let at = 0; at < bytes.length; at += 8192)
    text += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(text);
}

function leaf(value: unknown): string {
  if (typeof value === "bigint") return (checkInteger(value), String(value));
  if (typeof value === "symbol") cannotWrite("a symbol");
  if (typeof value === "string") checkText(value);
  if (typeof value !== "number") return JSON.stringify(value ?? null);
  if (!isFinite(value)) return `"${value}"`;
  if (Object.is(value, -0)) return "-0.0";
  return Math.abs(value) < 2 ** 53 ? String(value) : value.toExponential();
}

/** Converts a value that JSON represents as a string to that string. */
function toTextForm(value: unknown): unknown {
  if (value instanceof Uint8Array) return base64(value);
  if (value instanceof Extension) return { ext: value.type, data: value.data };
  if (!(value instanceof Date)) return value;
  const finer = String((value as Timestamp).nanoseconds ?? 0).padStart(6, "0");
  return value.toISOString().replace("Z", +finer ? finer + "Z" : "Z");
}

function stepTo(key: string): string {
  return /^[a-z_]\w*$/i.test(key) ? "." + key : `['${key.replace(/['\\]/g, "\\$&")}']`;
}

/** A container's keys or indexes with their values, and its brackets. */
function partsOf(value: object): [[string | number, unknown][], string] {
  if (Array.isArray(value)) return [[...(value as unknown[]).entries()], "[]"];
  const entries: [unknown, unknown][] =
    value instanceof Map
      ? [...value]
      : Object.entries(value).filter((pair) => pair[1] !== undefined);
  if (entries.some(([key]) => isObject(toTextForm(key))))
    return partsOf(entries.map(([key, item]) => ({ key, value: item })));
  const pairs = entries.map(([key, item]): [string, unknown] => [String(toTextForm(key)), item]);
  if (value instanceof Map && new Set(pairs.map(([key]) => key)).size < pairs.length)
    throw new EncodeFailure("type", "in JSON a key would come twice; use MessagePack");
  const [key, item] = pairs.length === 1 ? pairs[0] : [""];
  if (typeof item === "string" && REFERENCE_KEY.test(key) && PATH.test(item))
    pairs[0][0] = "$" + key;
  return [pairs, "{}"];
}

/** `root` is the path of the value itself. */
export function encodeJson(
  whole: unknown,
  root: string,
  options: EncodeOptions,
  replace?: Replacer,
): Uint8Array {
  const max = options.maxBytes ?? MAX_BYTES;
  const paths = new Map<object, string>();
  let text = "";

  function writeContainer(value: object, path: string, depth: number): void {
    if (depth <= 0) throw new EncodeFailure("limit", TOO_DEEP);
    const [pairs, brackets] = partsOf(value);
    text += brackets[0];
    pairs.forEach(([key, value], i) => {
      try {
        const isField = typeof key === "string";
        text += (i > 0 ? "," : "") + (isField ? leaf(key) + ":" : "");
        write(value, path + (isField ? stepTo(key) : `[${key}]`), depth - 1);
      } catch (error) {
        throw under(error, key);
      }
    });
    text += brackets[1];
  }

  function write(value: unknown, path: string, depth: number): void {
    if (text.length > max) throw new EncodeFailure("limit", TOO_LARGE);
    if (!isObject(value) && typeof value !== "function") {
      text += leaf(value);
      return;
    }
    const object = replace ? replace(value) : value;
    const first = paths.get(object);
    const spelled = first
      ? undefined
      : toTextForm(Array.isArray(object) ? object : normalize(object));
    if (!isObject(spelled)) {
      text += first ? `{"$ref":${leaf(first)}}` : leaf(spelled);
      return;
    }
    if (options.refs !== "expand") paths.set(object, path);
    writeContainer(spelled, path, depth);
  }

  try {
    write(whole, root, options.maxDepth ?? MAX_DEPTH);
    const bytes = new TextEncoder().encode(text);
    if (bytes.length > max) throw new EncodeFailure("limit", TOO_LARGE);
    return bytes;
  } catch (error) {
    throw explain(error);
  }
}
