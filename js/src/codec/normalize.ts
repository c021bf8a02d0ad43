/*
 * What both encoders share: the kinds of object that they accept, and errors with a path.
 */
import { fault, type Fault } from "../error.js";
import { Extension, type Limits } from "./values.js";

export interface EncodeOptions extends Omit<Limits, "maxItems"> {
  /** With `"expand"`, what is shared is repeated and a cycle is an error. That is faster. */
  refs?: "keep" | "expand" | undefined;
}

/** Returns what to write in place of an object or a function. Usually that is the value itself. */
export type Replacer = (value: object) => object;

/** Each enclosing container adds its step to `path` as this propagates. */
export class EncodeFailure extends Error {
  path = "";

  constructor(
    readonly fault: Fault,
    message: string,
  ) {
    super(message);
  }
}

export function under(thrown: unknown, step: unknown): unknown {
  if (thrown instanceof EncodeFailure && thrown.path.length < 200)
    thrown.path = (typeof step === "string" ? "." + step : `[${String(step)}]`) + thrown.path;
  return thrown;
}

export function explain(thrown: unknown): unknown {
  if (!(thrown instanceof EncodeFailure)) return thrown;
  return fault(
    thrown.fault,
    `$${thrown.path.length < 200 ? "" : "…"}${thrown.path}: ${thrown.message}`,
  );
}

export function cannotWrite(what: string): never {
  throw new EncodeFailure("type", `${what} cannot be encoded`);
}

export function checkInteger(value: bigint): void {
  if (value < -(2n ** 63n) || value >= 2n ** 64n) cannotWrite("an integer of over 64 bits");
}

export function checkText(text: string): void {
  if (/\p{Cs}/u.test(text)) cannotWrite("a string with half of a surrogate pair");
}

/**
 * Converts an object that is neither an array nor plain to one of the kinds that can be written.
 */
export function normalize(value: object): object {
  if (value instanceof Date && isNaN(value.getTime())) cannotWrite("an invalid Date");
  if ([Uint8Array, Date, Map, Extension].some((kind) => value instanceof kind)) return value;

  // An object from another frame or realm is not an instance of this realm's classes.
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (kind === "Object") return value;
  if (kind === "Uint8Array" || kind === "ArrayBuffer") return new Uint8Array(value as ArrayBuffer);
  if (kind === "Date") return normalize(new Date(value as Date));
  if (kind === "Map") return new Map(value as Map<unknown, unknown>);
  if (/^Set$|\d(Clamped)?Array$/.test(kind)) return [...(value as Iterable<unknown>)];
  return cannotWrite(`a value of the kind ${kind}`);
}
