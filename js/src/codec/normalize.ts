/*
 * How both formats see a JavaScript object, and how they say where in a value a fault is.
 */
import { fault, type Fault } from "../error.js";
import { Extension, type Limits } from "./values.js";

export interface EncodeOptions extends Omit<Limits, "maxItems"> {
  /** With `"expand"`, what is shared is repeated and a cycle is an error. That is faster. */
  refs?: "keep" | "expand" | undefined;
}

/** Gives what is written in place of an object or a function; mostly, that itself. */
export type Replacer = (value: object) => object;

/** It passes through the levels of a value, and each adds its step. */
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

/** Any object but an array or a plain one, as one of the kinds that are written. */
export function normalize(value: object): object {
  if (value instanceof Date && isNaN(value.getTime())) cannotWrite("an invalid Date");
  if ([Uint8Array, Date, Map, Extension].some((kind) => value instanceof kind)) return value;

  // What comes from a frame or a test runner's sandbox is no instance of our classes.
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (kind === "Object") return value;
  if (kind === "Uint8Array" || kind === "ArrayBuffer") return new Uint8Array(value as ArrayBuffer);
  if (kind === "Date") return normalize(new Date(value as Date));
  if (kind === "Map") return new Map(value as Map<unknown, unknown>);
  if (/^Set$|\d(Clamped)?Array$/.test(kind)) return [...(value as Iterable<unknown>)];
  return cannotWrite(`a value of the kind ${kind}`);
}
