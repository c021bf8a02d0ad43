/*
 * The MessagePack being read. There is one at a time, since reading runs none of a user's code.
 *
 * Readers do not look for the end: past it they meet `undefined`, a RangeError or the next frame,
 * and `readValue` then finds out what was wrong. Only what allocates by a length checks first.
 */
import { faultAt, type Fault } from "../error.js";
import { viewOf } from "./values.js";

export type Reader = (depth: number, ...values: unknown[]) => unknown;

/** The names of a struct that travels without them. */
export interface Shape {
  keys: string[];
  uses: number;
  read: Reader | undefined;
}

export const NO_BYTES: Uint8Array = new Uint8Array(0);
const NO_VIEW = viewOf(NO_BYTES);

export const input = {
  bytes: NO_BYTES,
  view: NO_VIEW,
  at: 0,
  end: 0,
  /** What errors add to `at`. */
  origin: 0,
  /** Items that may yet be claimed. Each takes a byte, so false lengths cannot add up. */
  items: 0,
  shapes: undefined as Shape[] | undefined,
  hasMarks: false,
  /** A stretch of the bytes as a string, from which ASCII strings are cut. */
  text: "",
  textAt: 0,
  textEnd: 0,
  keyHash: 0,
};

/** The bytes must not change until `setInput` is called again. Without any, it lets go of them. */
export function setInput(bytes = NO_BYTES, view = NO_VIEW): void {
  input.bytes = bytes;
  input.view = view;
  input.text = "";
  input.textAt = input.textEnd = 0;
}

export function refuse(name: Fault, message: string, at: number): never {
  throw faultAt(name, message, at + input.origin);
}

/** Passes over so many bytes, and gives where they begin. */
export function take(size: number): number {
  const at = input.at;
  if (at + size > input.end) throw new RangeError();
  input.at = at + size;
  return at;
}
