/*
 * The result of `rpc.describe`, and a walk over a value by its type. The encoding alone does not
 * say which values are references, or which JSON strings are bytes or times.
 */
import { integer, isObject, setEntry, setField, timestamp, type Fields } from "../codec/values.js";

/** `undefined` is a type that is not known. */
export type Type = string | Composite | undefined;

export interface Composite {
  list?: Type;
  set?: Type;
  optional?: Type;
  pointer?: Type;
  map?: Type;
  key?: Type;
  stream?: Type;
  type?: string;
  ref?: string;
  /** A call's parameters. This is not part of the protocol. */
  params?: Field[];
}

interface Field {
  name: string;
  type?: Type;
}

interface Definition {
  kind?: string;
  fields?: Field[];
  alternatives?: Field[];
  methods?: { name: string; kind: string; params?: Field[]; result?: Type; alias?: string }[];
}

export interface Description extends Definition {
  name?: string;
  types?: Record<string, Definition | undefined>;
  interfaces?: Record<string, Definition | undefined>;
}

/** A type, with the schema that resolves its names. */
export interface Typing {
  schema: Schema;
  type: Type;
  /** Its values need no walk. */
  isPlain: boolean;
}

export interface Method {
  kind: string;
  params: Typing;
  result: Typing;
}

export type Interface = Map<string, Method>;

/** It is called for each reference or stream, and for each object of unknown type. */
export type Visitor = (value: object, type: Composite | undefined) => unknown;

const innerOf = (type: Composite): Type => type.list ?? type.set ?? type.optional ?? type.pointer;

function parseString(text: string, type: string): unknown {
  if (type === "bytes") return Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  if (type === "timestamp") {
    const [, sign, year, rest, fraction] = /^([+-]?)(\d+)([^.Z]*)\.?(\d*)/.exec(text) ?? [""];
    const seconds = Date.parse(`${sign || "+"}${year.padStart(6, "0")}${rest}Z`) / 1000;
    return isNaN(seconds) ? text : timestamp(seconds, +fraction.padEnd(9, "0"));
  }
  if (type === "bool") return text === "true";
  if (type.includes("int")) return integer(BigInt(text));
  return type === "float" || type === "double" ? +text : text;
}

export class Schema {
  readonly #interfaces = new Map<string | undefined, Interface | undefined>();
  readonly #description: Description;
  readonly #isText: boolean;

  constructor(description: Description, isText: boolean) {
    this.#description = description;
    this.#isText = isText;
  }

  /** Without a name, it returns the interface of the described actor. */
  interfaceOf(name?: string): Interface | undefined {
    if (this.#interfaces.has(name)) return this.#interfaces.get(name);
    const all = this.#description;
    const methods = (name === undefined || name === all.name ? all : all.interfaces?.[name])
      ?.methods;
    const found: Interface | undefined = methods && new Map();
    for (const { name, kind, params, result } of methods ?? [])
      found?.set(name, {
        kind,
        params: this.typing({ params: params ?? [] }),
        result: this.typing(result ?? "void"),
      });
    this.#interfaces.set(name, found);
    return found;
  }

  typing(type: Type): Typing {
    return { schema: this, type, isPlain: this.#isPlain(type, new Set()) };
  }

  #isName(type: Type): boolean {
    return (
      type === "string" ||
      this.#description.types?.[(type as Composite).type ?? ""]?.kind === "enum"
    );
  }

  #isPlain(type: Type, seen: Set<unknown>): boolean {
    if (typeof type !== "object")
      return (
        !!type && !(this.#isText ? /ref|object|bytes|time|float|double/ : /ref|object/).test(type)
      );
    const { params, map, key, type: name } = type;
    if (map) return this.#isName(key) && this.#isPlain(map, seen);
    if (!params && name === undefined) return this.#isPlain(innerOf(type), seen);
    if (seen.size === seen.add(name).size) return true;
    const definition = this.#description.types?.[name ?? ""];
    const fields = params ?? definition?.fields ?? definition?.alternatives ?? [];
    return fields.every((field) => this.#isPlain(field.type, seen));
  }

  /** Converts a received value in place. A value that is being sent is only visited. */
  walk(whole: unknown, wholeType: Type, hasArrived: boolean, visit: Visitor): unknown {
    const { types } = this.#description;
    const seen = new Map<object, unknown>();

    const walkField = (holder: Fields, key: string | number, type: Type): void => {
      const value = holder[key];
      const result = walk(value, type);
      if (hasArrived && result !== value) setField(holder, String(key), result);
    };

    const walkMap = (value: Fields, { key, map }: Composite): unknown => {
      const result = new Map<unknown, unknown>();
      seen.set(value, result);
      const pairs = Array.isArray(value)
        ? (value as Fields[]).map((pair) => [pair.key, pair.value])
        : value instanceof Map
          ? (value as Map<unknown, unknown>)
          : Object.entries(value);
      for (const [name, item] of pairs) setEntry(result, walk(name, key), walk(item, map));
      return result;
    };

    const walk = (value: unknown, type: Type): unknown => {
      if (typeof type === "string") {
        if (typeof value === "string" && hasArrived && this.#isText)
          return parseString(value, type);
        if (type !== "ref" && type !== "object") return value;
        type = type === "ref" ? { ref: "" } : { type: "" };
      }
      const inner = type && innerOf(type);
      if (type?.optional ?? type?.pointer) return walk(value, inner);
      if (!isObject(value) && typeof value !== "function") return value;
      const object = value as Fields;
      if (type?.ref !== undefined || type?.stream) return visit(object, type);
      if (seen.has(object)) return seen.get(object);
      const result = type ? object : visit(object, type);
      seen.set(object, result);
      if (result !== object || ArrayBuffer.isView(object)) return result;

      if (type?.map && (object instanceof Map || !this.#isName(type.key)))
        return walkMap(object, type);
      if (object instanceof Map && !hasArrived) {
        // This Map represents a struct.
        walk(Object.fromEntries(object), type);
      } else if (object instanceof Map) {
        for (const [key, item] of object as Map<unknown, unknown>)
          object.set(key, walk(item, undefined));
      } else if (object instanceof Set) {
        for (const item of object) walk(item, inner);
      } else if (type?.params) {
        type.params.forEach((param, i) => {
          walkField(object, i, param.type);
        });
      } else if (type?.type !== undefined) {
        const fields = types?.[type.type]?.fields ?? types?.[String(object["@type"])]?.fields;
        for (const field of fields ?? [])
          if (Object.hasOwn(object, field.name)) walkField(object, field.name, field.type);
      } else {
        for (const key of Object.keys(object)) walkField(object, key, type?.map ?? inner);
      }
      return object;
    };

    return walk(whole, wholeType);
  }
}

const untyped = new Schema({}, false).typing(undefined);

/** Used for a method that is not described. */
export const UNKNOWN: Method = { kind: "ask", params: untyped, result: untyped };
