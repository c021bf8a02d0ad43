/*
 * The package, for Node.
 */
import { connectOn } from "../connect.js";
import type { connect as declared } from "../index.js";
import { NODE } from "./platform.js";

export * from "../codec/index.js";
export { callMetadata } from "../metadata.js";
export * from "../spore.js";

export const connect = ((url, options) => connectOn(NODE, url, options ?? {})) as typeof declared;
