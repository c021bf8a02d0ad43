/*
 * The two encodings of a channel.
 */
import type { Backlog } from "./codec/backlog.js";
import { readValue } from "./codec/decode.js";
import { encodeBriefly } from "./codec/encode.js";
import { setInput, input, type Shape } from "./codec/input.js";
import { decodeJson } from "./codec/json_read.js";
import { encodeJson } from "./codec/json_write.js";
import type { EncodeOptions, Replacer } from "./codec/outline.js";
import type { Limits } from "./codec/values.js";

/** In JSON, `root` is the path that stands for the value. */
export interface Format {
  isText: boolean;
  /** The bytes are good until the next call. */
  write(value: unknown, root: string, options: EncodeOptions, replace?: Replacer): Uint8Array;
  /** Call `setInput()` when the backlog has been read. */
  read(
    from: Backlog,
    start: number,
    end: number,
    root: string,
    limits: Limits,
    shapes?: Shape[],
  ): unknown;
}

export const MSGPACK: Format = {
  isText: false,
  write: (value, _root, options, replace) => encodeBriefly(value, options, replace),
  read({ bytes, view }, start, end, _root, limits, shapes) {
    if (input.bytes !== bytes) setInput(bytes, view);
    return readValue(start, end, limits, shapes);
  },
};

export const JSON_TEXT: Format = {
  isText: true,
  write: encodeJson,
  read: ({ bytes }, start, end, root, limits) =>
    decodeJson(bytes.subarray(start, end), root, limits),
};
