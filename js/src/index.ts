/*
 * The package, for browsers and workers. Node gets node/index.ts, whose types are the same.
 */
import { BROWSER } from "./transport/browser.js";
import { connectOn } from "./connect.js";
import type { ConnectOptions, Remote, Untyped } from "./types.js";

export * from "./codec/index.js";
export { callMetadata } from "./metadata.js";
export * from "./spore.js";
export type {
  Awaitable,
  CallOptions,
  ConnectOptions,
  Connection,
  Int64,
  Metadata,
  Reference,
  Remote,
  Source,
  State,
  Stream,
  SubscribeOptions,
  Subscription,
  SubscriptionState,
  Untyped,
} from "./types.js";

/**
 * Connects to the actor at a URL, which in a page may be relative. `T` is the type that
 * `tellask describe --format ts` writes for it.
 */
export function connect<T = Untyped>(
  url: string | URL,
  options: ConnectOptions = {},
): Promise<Remote<T>> {
  return connectOn(BROWSER, url, options) as Promise<Remote<T>>;
}
