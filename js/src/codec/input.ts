/*
 * The state of the MessagePack reader. It is global, which is safe because reading runs no user
 * code.
 *
 * Readers do not check for the end of input. Past it they get `undefined`, a RangeError or the next
 * frame, and `readValue` then diagnoses the error. Only a reader that allocates by a length checks
 * first.
 */
import { faultAt, type Fault } from "../error.js";
import { viewOf } from "./values.js";

export type Reader = (depth: number, ...values: unknown[]) => unknown;

/** The field names of a struct that is sent without them. */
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
  /** Errors add this to `at`. */
  origin: 0,
  /** How many more items lengths may declare. Each takes a byte, so false lengths cannot add up. */
  items: 0,
  shapes: undefined as Shape[] | undefined,
  hasMarks: false,
  /** A window of the bytes as a string, from which ASCII strings are sliced. */
  text: "",
  textAt: 0,
  textEnd: 0,
  keyHash: 0,
};

/** The bytes must not change until the next `setInput`. Without arguments, it releases them. */
export function setInput(bytes = NO_BYTES, view = NO_VIEW): void {
  input.bytes = bytes;
  input.view = view;
  input.text = "";
  input.textAt = input.textEnd = 0;
}

export function refuse(name: Fault, message: string, at: number): never {
  throw faultAt(name, message, at + input.origin);
}

/** Consumes `size` bytes, and returns their offset. */
export function take(size: number): number {
  const at = input.at;
  if (at + size > input.end) throw new RangeError();
  input.at = at + size;
  return at;
}
