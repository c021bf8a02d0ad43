/*
 * 64-bit integers as plain numbers.
 *
 * - An integer that a number cannot hold is an error, and is never rounded.
 */
import { fault } from "./error.js";
import type { Int64 } from "./types.js";

function tooLarge(place: string, value: Int64): Error {
  return fault("type", `${place}: ${value} is not an integer that a number holds exactly`);
}

/** Returns the integer as a number. Beyond ±(2^53 − 1), it throws `tellask.type`. */
export function toNumber(value: Int64): number {
  if (!Number.isSafeInteger(Number(value))) throw tooLarge("toNumber", value);
  return Number(value);
}

/** For the option `int64`. The value may be cyclic, or deeper than the stack. */
export function refuseBigints(whole: unknown, method: string): void {
  const containers = new Set<object>();
  const check = (value: unknown, key?: unknown) => {
    if (typeof value === "bigint")
      throw tooLarge(
        `${method}: ${typeof key === "string" ? key : "result"} (option int64)`,
        value,
      );
    if (value && typeof value === "object" && !ArrayBuffer.isView(value)) containers.add(value);
  };
  check(whole);
  for (const container of containers) {
    if (Array.isArray(container)) container.forEach(check);
    else
      for (const [key, value] of container instanceof Map ? container : Object.entries(container)) {
        check(key);
        check(value, key);
      }
  }
}
