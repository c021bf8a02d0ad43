/*
 * A subscription reads a stream, and opens it again after a lost connection or a passing error.
 *
 * - At most one attempt is current. An attempt that has been aborted calls none of the callbacks.
 * - `onStart` comes before the first item of each attempt.
 * - No callback runs before `$subscribe` has returned.
 * - A subscription that has stopped holds no timer and no listener.
 */
import { fault, TellaskError } from "../error.js";
import type { Timer } from "../timers.js";
import type { Awaitable, SubscribeOptions, Subscription, SubscriptionState } from "../types.js";
import { DISPOSE } from "./dispose.js";
import type { ImportRef } from "./import_ref.js";

const MIN_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 5000;

/** Whether opening the stream again may help. */
function isTransient(error: unknown, isRoot: boolean, hadItems: boolean): boolean {
  const name = error instanceof TellaskError ? error.name : "";
  // Only the first reference outlives its connection, and can give new references.
  if (/^tellask\.(lost|not_sent|stale|no_actor)$/.test(name)) return isRoot;
  // A topic drops a reader that has fallen behind with this error.
  if (name === "tellask.limit") return hadItems;
  return /^tellask\.(full|no_memory|deadline|canceled)$/.test(name);
}

class Subscriber<Item> {
  state: SubscriptionState = "connecting";
  /** It is set from the start of an attempt to the end of the backoff that follows it. */
  #attempt: AbortController | undefined;
  #isReading = false;
  #backoff = 0;
  #timer: Timer | undefined;
  /** It is set until the subscription stops. */
  #unlisten: (() => void) | undefined;

  constructor(
    readonly ref: ImportRef,
    readonly open: (signal: AbortSignal) => Awaitable<AsyncIterable<Item>>,
    readonly options: SubscribeOptions<Item>,
    readonly signals: (AbortSignal | undefined)[],
  ) {}

  #setState(state: SubscriptionState, error?: unknown): void {
    if (state === this.state) return;
    this.state = state;
    const { options } = this;
    const { report } = this.ref.client;
    if (state === "failed" && !options.onState) report(error);
    try {
      options.onState?.(state, error as Error | undefined);
    } catch (thrown) {
      report(thrown);
    }
  }

  #abortAttempt(): void {
    clearTimeout(this.#timer);
    this.#attempt?.abort();
    this.#attempt = undefined;
    this.#isReading = false;
  }

  #stop(state: SubscriptionState, error?: unknown): void {
    this.#abortAttempt();
    this.#unlisten?.();
    this.#unlisten = undefined;
    this.#setState(state, error);
  }

  readonly close = (): void => {
    this.#stop("closed");
  };

  readonly restart = (): void => {
    if (this.state === "closed") return;
    this.#abortAttempt();
    this.#backoff = 0;
    this.#unlisten ??= this.#listen();
    queueMicrotask(this.#advance);
    if (this.state !== "reconnecting") this.#setState("connecting");
  };

  #listen(): () => void {
    const unsubscribe = this.ref.client.subscribe((state, cause) => {
      if (!this.#unlisten) return;
      if (state === "lost" && !this.ref.isRoot) this.#stop("failed", cause);
      else if (state === "lost") {
        // A server that is leaving may keep the stream open, but new items come from the next one.
        this.#abortAttempt();
        this.#setState("reconnecting", cause);
      }
      this.#advance();
    });
    for (const signal of this.signals) signal?.addEventListener("abort", this.close);
    return () => {
      unsubscribe();
      for (const signal of this.signals) signal?.removeEventListener("abort", this.close);
    };
  }

  /** Does what the connection's state calls for. */
  readonly #advance = (): void => {
    const { client } = this.ref;
    if (!this.#unlisten) return;
    if (client.isClosing || this.signals.some((signal) => signal?.aborted)) this.close();
    else if (client.state === "closed") this.#stop("failed", client.cause);
    else if (client.state !== "open") this.#setState("reconnecting", client.cause);
    else if (this.#isReading) this.#setState("live");
    else if (!this.#attempt) void this.#read((this.#attempt = new AbortController()).signal);
  };

  async #read(signal: AbortSignal): Promise<void> {
    const startedAt = performance.now();
    const isCurrent = () => !signal.aborted;
    let hadItems = false;
    try {
      const stream = (await this.open(signal)) as Partial<AsyncIterable<Item>> | undefined;
      const items = stream?.[Symbol.asyncIterator]?.();
      if (!items) throw fault("invalid", "the function given to $subscribe must return a stream");
      const cancel = () => void items.return?.().catch(() => undefined);
      signal.addEventListener("abort", cancel);
      if (isCurrent()) this.options.onStart?.();
      else cancel();
      if (!isCurrent()) return;
      this.#isReading = true;
      this.#advance();
      while (isCurrent()) {
        const next = await items.next();
        if (!isCurrent()) return;
        hadItems = true;
        if (next.done) this.#stop("ended");
        else await this.options.onItem(next.value);
      }
    } catch (error) {
      if (!isCurrent()) return;
      if (performance.now() - startedAt > MAX_BACKOFF_MS) this.#backoff = 0;
      if (this.ref.client.isClosing) this.close();
      else if (isTransient(error, this.ref.isRoot, hadItems)) this.#retryLater(error);
      else this.#stop("failed", error);
    }
  }

  /** The backoff has jitter, so that an actor's subscribers do not all return at once. */
  #retryLater(error: unknown): void {
    this.#attempt?.abort();
    this.#isReading = false;
    this.#backoff = Math.min(2 * this.#backoff || MIN_BACKOFF_MS, MAX_BACKOFF_MS);
    this.#timer = setTimeout(
      () => {
        this.#attempt = undefined;
        this.#advance();
      },
      this.#backoff * (0.5 + Math.random() / 2),
    );
    this.#setState("reconnecting", error);
  }
}

/** The result is a plain object, because a framework's Proxy cannot reach private fields. */
export function subscribe<Item>(
  ref: ImportRef,
  open: (signal: AbortSignal) => Awaitable<AsyncIterable<Item>>,
  options: SubscribeOptions<Item>,
  signal: AbortSignal | undefined,
): Subscription {
  const subscriber = new Subscriber(ref, open, options, [options.signal, signal]);
  const { restart, close } = subscriber;
  restart();
  return {
    get state() {
      return subscriber.state;
    },
    restart,
    close,
    [DISPOSE]: close,
  } as unknown as Subscription;
}
