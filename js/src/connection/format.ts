/*
 * The two encodings of a connection's bodies: MessagePack and JSON.
 */
import { readValue } from "../codec/decode.js";
import { encodeBorrowed } from "../codec/encode.js";
import { input, setInput, type Shape } from "../codec/input.js";
import type { InputBuffer } from "../codec/input_buffer.js";
import { decodeJson } from "../codec/json_read.js";
import { encodeJson } from "../codec/json_write.js";
import type { EncodeOptions, Replacer } from "../codec/normalize.js";
import type { Limits } from "../codec/values.js";

/** In JSON, `root` is the path that stands for the value. */
export interface Format {
  isText: boolean;
  /** The result is valid until the next call. */
  write(value: unknown, root: string, options: EncodeOptions, replace?: Replacer): Uint8Array;
  /** Call `setInput()` after the last read from the buffer. */
  read(
    from: InputBuffer,
    start: number,
    end: number,
    root: string,
    limits: Limits,
    shapes?: Shape[],
  ): unknown;
}

export const MSGPACK: Format = {
  isText: false,
  write: (value, _root, options, replace) => encodeBorrowed(value, options, replace),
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
