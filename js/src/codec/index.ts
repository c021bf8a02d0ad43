/*
 * The entry point "tellask/codec". Nothing in this folder depends on the client.
 */
export { TellaskError } from "../error.js";
export { allowEval } from "./compile.js";
export { decode } from "./decode.js";
export { encode } from "./encode.js";
export type { EncodeOptions } from "./normalize.js";
export { decodeStream, type StreamOptions } from "./stream.js";
export { Extension, type Limits } from "./values.js";
