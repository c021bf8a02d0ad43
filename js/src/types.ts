/*
 * The types that a user of the client sees.
 */
/// <reference lib="esnext.disposable" preserve="true" />
import type { EncodeOptions } from "./codec/normalize.js";
import type { Limits } from "./codec/values.js";
import type { TellaskError } from "./error.js";

/** A 64-bit integer arrives as a number if that is exact, and otherwise as a bigint. */
export type Int64 = number | bigint;

export type Awaitable<T> = T | PromiseLike<T>;

/** What can be sent as a stream. It is read only as fast as the peer takes it. */
export type Source<T> = AsyncIterable<T> | Iterable<T>;

/** Leaving a loop over it, or disposing of it, cancels it. */
export interface Stream<T> extends AsyncIterableIterator<T>, AsyncDisposable {
  return(): Promise<IteratorResult<T>>;
}

/** What came with a call beside its arguments. The keys are in lower case. */
export type Metadata = Readonly<Record<string, string | undefined>>;

export interface CallOptions {
  /** Cancels the call, here and at the server. */
  signal?: AbortSignal | undefined;
  /** Milliseconds after which an ask, or a whole stream, fails with `tellask.deadline`. */
  timeout?: number | undefined;
  /**
   * Strings that go with each call, such as a trace id. They are copied, and added to those of an
   * earlier `$with`; a value of `null` or `undefined` removes its key.
   */
  metadata?:
    | Readonly<Record<string, string | null | undefined>>
    | ReadonlyMap<string, string | null | undefined>
    | undefined;
}

/** What every reference has, besides the methods of its actor. */
export interface Reference<T> extends Disposable, AsyncDisposable {
  /** The same reference, with these options on each call. Closing either closes both. */
  $with(options: CallOptions): Remote<T>;
  $ask<Result = unknown>(method: string, ...args: unknown[]): Promise<Result>;
  /** It is settled once the call is queued to be sent; so awaiting it holds a sender back. */
  $tell(method: string, ...args: unknown[]): Promise<void>;
  $stream<Item = unknown>(method: string, ...args: unknown[]): Stream<Item>;
  /**
   * Reads the stream that `open` returns, and calls `open` again after a lost connection. Call it
   * on the reference that `connect` gave, and obtain any other reference inside `open`. The signal
   * is aborted when that opening is given up, and `actor` is this reference with that signal.
   */
  $subscribe<Item>(
    open: (actor: Remote<T>, signal: AbortSignal) => Awaitable<AsyncIterable<Item>>,
    options: SubscribeOptions<Item>,
  ): Subscription;
  /** The actor of this caller's login, such as one from before the page was loaded. */
  $session<Actor = Untyped>(): Promise<Remote<Actor> | null>;
  /**
   * Lets go of the actor. The reference that `connect` gave closes the connection instead: that
   * cancels streams, waits up to 5 s for other calls, and fails if a tell may not have arrived.
   */
  $close(): Promise<void>;
  readonly $connection: Connection;
}

export type Remote<T> = T & Reference<T>;

/** An actor whose types are not known. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Untyped = Record<string, (...args: any[]) => any>;

/**
 * - `open`: there is a link.
 * - `interrupted`: it broke. If another comes in time, all goes on with nothing lost.
 * - `lost`: none did, or the server ended the channel. Calls under way have failed, and references
 *   but the first are stale. A new channel is being opened. If the server has only said that it
 *   is leaving, the calls under way can still finish.
 * - `closed`: by `$close`, or because the server turned the client away.
 */
export type State = "open" | "interrupted" | "lost" | "closed";

export interface Connection {
  readonly state: State;
  /** Of the last link. */
  readonly transport: "websocket" | "poll" | "socket";
  /** The id of the session, to give to another `connect`. A page of the server's has only a cookie. */
  readonly session: string | undefined;
  /** Calls the listener at each change of state, until the function that it gives is called. */
  subscribe(listener: (state: State, cause?: TellaskError) => void): () => void;
}

/**
 * - `connecting`: the stream is being opened for the first time, or after `restart`.
 * - `live`: the stream is open.
 * - `reconnecting`: the connection is down, or the stream has failed with an error that may pass.
 * - `ended`: the server has ended the stream.
 * - `failed`: an error that a retry would not mend, such as an application's, has stopped it.
 * - `closed`: the program has closed the subscription or its connection.
 */
export type SubscriptionState =
  "connecting" | "live" | "reconnecting" | "ended" | "failed" | "closed";

export interface SubscribeOptions<Item> {
  /** Gets each item. If it returns a promise, the next item waits for that promise. */
  onItem: (item: Item) => unknown;
  /** Runs each time that the stream starts from its beginning. Clear the view here. */
  onStart?: (() => void) | undefined;
  /**
   * Gets each change of state. `reconnecting` and `failed` come with their cause. Without this
   * callback, a failure goes to the connection's `onError`.
   */
  onState?: ((state: SubscriptionState, error?: Error) => void) | undefined;
  /** Closes the subscription. */
  signal?: AbortSignal | undefined;
}

/** Disposing of a subscription closes it. */
export interface Subscription extends Disposable {
  readonly state: SubscriptionState;
  /** Cancels the stream and opens it again, as after a login. It does nothing once closed. */
  restart(): void;
  /** Cancels the stream for good. */
  close(): void;
}

export interface ConnectOptions extends Limits, EncodeOptions {
  /** The default is the URL's `?encoding=`, or MessagePack. */
  encoding?: "msgpack" | "json" | undefined;
  /** The default is the URL's `?transport=`, or WebSocket with long polling to fall back on. */
  transport?: "websocket" | "poll" | undefined;
  /** The listener's token. */
  token?: string | null | undefined;
  /** The id of a session to go on with. */
  session?: string | null | undefined;
  /** With `false` the interface is not asked for, as if its publisher had hidden it. */
  describe?: boolean | undefined;
  /** Gives up connecting. */
  signal?: AbortSignal | undefined;
  /** The deadline of each ask that has no other, in milliseconds. There is none by default. */
  timeout?: number | undefined;
  /** How long `connect`, or a call after a loss, waits for a channel. The default is 10,000. */
  connectTimeout?: number | undefined;
  /** How long a broken channel waits for a link. The default is 30,000, and 0 never resumes. */
  resumeTimeout?: number | undefined;
  /** A link that is silent this long is probed, and is dead after three times that. The default is 5,000. */
  heartbeat?: number | undefined;
  /** Gets what no call can report, such as a refused tell. The default is `console.error`. */
  onError?: ((error: unknown) => void) | undefined;
  /** In Node, options of `tls.connect`, such as `ca`, `cert` and `key`. */
  tls?: object | undefined;
}
