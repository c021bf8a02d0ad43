/*
 * The package, for Node.
 */
import { connectOn } from "../connect.js";
import type { connect as declared } from "../index.js";
import type { ConnectOptions } from "../types.js";
import { NODE } from "./platform.js";

export * from "../codec/index.js";
export { toNumber } from "../int64.js";
export { callMetadata } from "../metadata.js";
export * from "../spore.js";

export const connect = ((url: string | URL, options?: ConnectOptions) =>
  connectOn(NODE, url, options ?? {})) as typeof declared;
