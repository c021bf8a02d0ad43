/*
 * Decodes one complete MessagePack value, and diagnoses malformed input.
 */
import { TellaskError, faultAt } from "../error.js";
import { readGraph } from "./graph.js";
import { input, refuse, setInput, type Shape } from "./input.js";
import { read } from "./read.js";
import { scan } from "./scan.js";
import {
  MAX_BYTES,
  MAX_DEPTH,
  MAX_ITEMS,
  TOO_DEEP,
  TOO_LARGE,
  hasEnvelope,
  viewOf,
  type Limits,
} from "./values.js";

export const CUT_OFF = "the input ends inside a value";

function readEnvelope(depth: number): unknown {
  const at = input.at + 6;
  if (input.bytes[at] !== 1) refuse("format", "the envelope is of a later version", at);
  input.at = at + 1;
  return readGraph(depth);
}

/** Reads from the bytes of `setInput`. An error's offset counts `start` as `offset`. */
export function readValue(
  start: number,
  end: number,
  limits: Limits,
  shapes?: Shape[],
  offset = 0,
): unknown {
  const depth = limits.maxDepth ?? MAX_DEPTH;
  input.at = start;
  input.end = end;
  input.origin = offset - start;
  input.items = Math.min(end - start, limits.maxItems ?? MAX_ITEMS);
  input.shapes = shapes;
  input.hasMarks = shapes !== undefined;
  let failure: unknown;
  try {
    const value = hasEnvelope(input.view, start, end) ? readEnvelope(depth) : read(depth);
    if (input.at === end) return value;
  } catch (error) {
    failure = error;
  }
  if (!scan({ at: start, remaining: 1 }, input.bytes, end, input.origin))
    refuse("format", CUT_OFF, end);
  if (!failure) refuse("format", "more follows the value", input.at);
  if ("offset" in (failure as Error)) throw failure as Error;
  if (failure instanceof TellaskError) refuse("type", failure.message, input.at);

  // The value is complete, so the RangeError was a stack overflow.
  refuse("limit", TOO_DEEP, input.at);
}

export function bytesOf(source: ArrayBufferView | ArrayBufferLike): Uint8Array {
  if (ArrayBuffer.isView(source))
    return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if ((source as Partial<ArrayBuffer> | null)?.byteLength === undefined)
    throw new TypeError("MessagePack is read from a Uint8Array or an ArrayBuffer");
  return new Uint8Array(source);
}

/**
 * Reads one MessagePack value. A map is an object if its keys are strings, and otherwise a Map; an
 * integer is a bigint only if a number would lose it. Bad input throws a TellaskError with an offset.
 */
export function decode(source: ArrayBufferView | ArrayBufferLike, limits: Limits = {}): unknown {
  const bytes = bytesOf(source);
  const max = limits.maxBytes ?? MAX_BYTES;
  if (bytes.length > max) throw faultAt("limit", TOO_LARGE, max);
  setInput(bytes, viewOf(bytes));
  try {
    return readValue(0, bytes.length, limits);
  } finally {
    setInput();
  }
}
