/*
 * The client keeps a connection open. When the pipe breaks, it dials again and resumes. When the
 * connection is lost or the server is leaving, it opens a new connection with a new endpoint.
 *
 * - At most one loop is dialing at any time.
 * - The program's callbacks never run while a frame is being read.
 */
import { MAX_BYTES } from "./codec/values.js";
import { JSON_TEXT, MSGPACK, type Format } from "./connection/format.js";
import { handshake, type Terms } from "./connection/handshake.js";
import type { Call } from "./endpoint/call.js";
import { Endpoint, type EndpointOwner } from "./endpoint/endpoint.js";
import { ImportRef } from "./endpoint/import_ref.js";
import { makeRemote } from "./endpoint/remote.js";
import { fault, type TellaskError } from "./error.js";
import { WANTS_ACK } from "./frames.js";
import { MAX_METADATA_BYTES } from "./metadata.js";
import { SessionCookie } from "./session_cookie.js";
import { MAX_DELAY, type Timer } from "./timers.js";
import type { Dialer, Pipe, PipeEvents, Platform } from "./transport/pipe.js";
import type { ConnectOptions, Connection as PublicConnection, State } from "./types.js";

const CLOSING_MS = 5000;
const MAX_BACKOFF_MS = 2000;
const REFUSED_MS = 1000;

/** Clamps an option to an integer that the handshake can carry. */
const clampOption = (amount: number) => Math.min(Math.max(amount, 0), MAX_DELAY) | 0;

const LEAVING = "the server is leaving";

const isDelivered = ({ calls, connection }: Endpoint) =>
  calls.lastTell <= connection.output.confirmed;
const awaitsClose = ({ calls, mayRefuseTells }: Endpoint) => mayRefuseTells && calls.lastTell > 0;
const isDone = (endpoint: Endpoint) =>
  endpoint.calls.isIdle && isDelivered(endpoint) && !awaitsClose(endpoint);

export class Client implements EndpointOwner {
  readonly format: Format;
  endpoint: Endpoint;
  state: State = "lost";
  transport: PublicConnection["transport"] = "websocket";
  session: string | undefined;

  readonly #url: URL;
  readonly #dialers: Dialer[];
  readonly #listeners = new Set<(state: State, cause?: TellaskError) => void>();
  /** Earlier endpoints that are finishing their calls, with their heartbeat timers. */
  readonly #draining = new Map<Endpoint, Timer | undefined>();
  readonly #heartbeatMs: number;
  #attempts = 0;
  #hasOpened = false;
  #cause = fault("lost", "the server did not answer in time");
  /** Aborts the current attempt or backoff. It is set while the dial loop runs. */
  #dialing: AbortController | undefined;
  #backoff = 0;
  #attachedAt = 0;
  /** Whether the connection's first pipe reached the server without a proxy. */
  #isDirect = false;
  #refusedSince: number | undefined;
  #giveUpTimer: Timer | undefined;
  /** The offsets in both directions at the last break, and since when they have not advanced. */
  #lastBreak: { confirmed: number; received: number; stuckSince: number | undefined } | undefined;
  #heartbeat: Timer | undefined;
  readonly #cookie = new SessionCookie();
  #closing: Promise<void> | undefined;
  #checkClosing: (() => void) | undefined;

  constructor(
    url: URL,
    readonly options: ConnectOptions,
    readonly platform: Platform,
  ) {
    const { encoding = "msgpack", transport } = options;
    this.#url = url;
    this.#dialers = platform
      .dialers(url, options)
      .filter((dialer) => dialer.transport === (transport ?? dialer.transport));
    if (this.#dialers.length === 0)
      throw fault(
        "invalid",
        `there is no way from here to ${url.protocol} ${transport ?? ""}`.trim(),
      );
    if (!/^(json|msgpack)$/.test(encoding))
      throw fault("invalid", "the encoding is msgpack or json");
    if (!/^number$/.test(options.int64 ?? "number"))
      throw fault("invalid", 'the option int64 is "number" or absent');
    for (const name of ["heartbeat", "maxBytes"] as const)
      if (!((options[name] ?? 1) > 0)) throw fault("invalid", `the option ${name} must be over 0`);
    this.#heartbeatMs = Math.min(options.heartbeat ?? 5000, MAX_DELAY / 3) | 0;
    this.format = encoding === "json" ? JSON_TEXT : MSGPACK;
    this.session = options.session ?? undefined;
    this.endpoint = new Endpoint(this);
    this.#awaitConnection();
    if (platform.isBrowser) addEventListener("pagehide", this.#onPageHide);
  }

  get cause(): TellaskError {
    return this.#cause;
  }

  get isClosing(): boolean {
    return !!this.#closing;
  }

  /** Without a CLOSE, the server would keep the connection in case it resumed. */
  readonly #onPageHide = ({ persisted }: PageTransitionEvent): void => {
    if (persisted) return;
    const cause = fault("canceled", "the page is going");
    this.#closing ??= Promise.resolve();
    this.endpoint.calls.cancelStreams();
    this.#shutDown(cause);
  };

  readonly subscribe: PublicConnection["subscribe"] = (listener) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  /** This is deferred, so that the program's code never runs while a frame is being read. */
  readonly report = (error: unknown): void => {
    queueMicrotask(() => {
      (this.options.onError ?? console.error)(error);
    });
  };

  #setState(state: State, cause?: TellaskError): void {
    if (state === this.state) return;
    this.state = state;
    for (const listener of this.#listeners)
      queueMicrotask(() => {
        listener(state, cause);
      });
    this.#checkClosing?.();
  }

  // Dialing.

  #dialFor(delay: number, giveUp: () => void): void {
    clearTimeout(this.#giveUpTimer);
    this.#giveUpTimer = setTimeout(giveUp, Math.min(delay, MAX_DELAY));
    if (!this.#dialing) void this.#dial();
  }

  #awaitConnection(): void {
    this.#dialFor(this.options.connectTimeout ?? 10000, () => {
      if (this.#hasOpened) this.lose(this.endpoint, this.#cause);
      else this.#shutDown(this.#cause);
    });
  }

  #needsPipe(): boolean {
    return this.state !== "closed" && !this.endpoint.connection.pipe;
  }

  /**
   * Runs the task with a signal that is aborted after the delay, or when the endpoint is replaced.
   */
  async #withTimeout(
    delay: number,
    task: (signal: AbortSignal) => Promise<unknown>,
  ): Promise<void> {
    const controller = (this.#dialing = new AbortController());
    const timer = setTimeout(() => {
      controller.abort();
    }, delay);
    await task(controller.signal).finally(() => {
      clearTimeout(timer);
    });
  }

  async #dial(): Promise<void> {
    const dialers = this.#dialers;
    for (let i = 0; this.#needsPipe(); i = (i + 1) % dialers.length) {
      // The backoff has jitter, so that a server's clients do not all return at once.
      if (i === 0 && this.#backoff > 0)
        await this.#withTimeout(
          this.#backoff * (0.5 + Math.random() / 2),
          (signal) => new Promise((resolve) => (signal.onabort = resolve)),
        );
      if (i === 0) this.#backoff = Math.min(2 * this.#backoff || 20, MAX_BACKOFF_MS);
      if (!this.#needsPipe()) break;
      const isLast = i === dialers.length - 1;
      try {
        await this.#withTimeout(this.#heartbeatMs * (isLast ? 3 : 1), (signal) =>
          this.#handshake(dialers[i], signal),
        );
        i = -1;
      } catch (error) {
        const { name } = (this.#cause = error as TellaskError);
        const isFinal = name === "tellask.denied" || (!this.#hasOpened && name !== "tellask.lost");
        // A proxy may refuse a WebSocket with any status.
        if (isFinal && (isLast || dialers[i].transport === "poll")) this.#shutDown(this.#cause);
        else this.#checkForDeadServer();
      }
    }
    this.#dialing = undefined;
  }

  /**
   * A connection does not outlive its listener. So if the server's own port refuses to connect,
   * there is nothing to resume. A proxy's port says nothing about the server behind it.
   */
  #checkForDeadServer(): void {
    const now = performance.now();
    const isRefused =
      this.state === "interrupted" && this.#isDirect && this.platform.isRefused?.(this.#cause);
    this.#refusedSince = isRefused ? (this.#refusedSince ?? now) : undefined;
    if (now - (this.#refusedSince ?? now) >= REFUSED_MS)
      this.lose(
        this.endpoint,
        fault("lost", "the server has gone, and nothing listens at its address"),
      );
  }

  #handshake(dialer: Dialer, signal: AbortSignal): Promise<void> {
    const { options } = this;
    const { connection } = this.endpoint;
    const key = connection.terms.channel;
    const attempt = ++this.#attempts;
    const offer = {
      tellask: 1,
      steady: true,
      max_message_bytes: clampOption(options.maxBytes ?? MAX_BYTES),
      max_metadata_bytes: MAX_METADATA_BYTES,
      resume_ms: clampOption(options.resumeTimeout ?? 30000),
      retries: (options.resumeTimeout ?? 1) > 0,
      token: options.token ?? undefined,
      session: this.session,
      ...(key && { channel: key, attempt, received: connection.received }),
    };
    return handshake(dialer, this.format, offer, signal, (pipe, terms) => {
      this.transport = dialer.transport;
      return this.#attach(pipe, terms, !!key && terms.attempt === attempt);
    });
  }

  #attach(pipe: Pipe, terms: Terms, hasResumed: boolean): PipeEvents {
    if (!hasResumed) {
      if (this.state === "interrupted")
        this.lose(this.endpoint, fault("lost", "the channel cannot resume: " + terms.lost));
      if (this.state === "closed") throw this.#cause;
      if (!terms.in_session) this.session = undefined;
      this.endpoint.connection.terms = terms;
      this.#isDirect = terms.source > 0 && terms.source === pipe.source?.();
    }
    const { endpoint } = this;
    const { connection } = endpoint;
    if (!connection.attach(pipe, hasResumed ? terms.received : 0)) {
      this.lose(
        this.endpoint,
        fault("lost", "the channel cannot resume: the two sides disagree on what has arrived"),
      );
      throw this.#cause;
    }
    // The probe and its answer show whether both directions work, even on an idle connection.
    if (this.#lastBreak?.stuckSince !== undefined) connection.acknowledge(WANTS_ACK);
    clearTimeout(this.#giveUpTimer);
    this.#hasOpened = true;
    this.#refusedSince = undefined;
    this.#setState("open");

    let silence = 0;
    this.#attachedAt = performance.now();
    const end = (cause: TellaskError) => {
      if (connection.pipe !== pipe) return;
      if (endpoint === this.endpoint) this.#interrupt(cause);
      else this.lose(endpoint, cause);
    };
    clearInterval(this.#heartbeat);
    this.#heartbeat = setInterval(() => {
      if (++silence > 3 && connection.terms.steady)
        end(fault("lost", "the server has fallen silent (option heartbeat)"));
      else if (silence === 2 || connection.isReceiving)
        connection.acknowledge(silence === 2 ? WANTS_ACK : 0);
    }, this.#heartbeatMs);
    return {
      data: (bytes) => {
        silence = 0;
        if (connection.pipe === pipe) connection.receive(bytes);
        if (this.#draining.has(endpoint) && isDone(endpoint))
          this.lose(endpoint, fault("lost", LEAVING));
        this.#checkClosing?.();
      },
      end,
    };
  }

  // Losing a pipe or a connection.

  /** The backoff keeps growing only while pipes break at once. */
  #resetBackoff(): void {
    if (performance.now() - this.#attachedAt > MAX_BACKOFF_MS / 20) this.#backoff = 0;
  }

  /**
   * A proxy may allow each handshake, and then break the pipe at the same message. Such pipes count
   * toward resumeTimeout. Returns how much of it they have used.
   */
  #recordBreak(): number {
    const { received, output } = this.endpoint.connection;
    const { confirmed } = output;
    const last = this.#lastBreak;
    const now = performance.now();
    const isStuck = confirmed === last?.confirmed || received === last?.received;
    const stuckSince = isStuck ? (last.stuckSince ?? now) : undefined;
    this.#lastBreak = { confirmed, received, stuckSince };
    return now - (stuckSince ?? now);
  }

  #interrupt(cause: TellaskError): void {
    this.#resetBackoff();
    const timeLeft = (this.options.resumeTimeout ?? 30000) - this.#recordBreak();
    clearInterval(this.#heartbeat);
    this.#cause = cause;
    this.endpoint.connection.detach();
    if (!this.endpoint.connection.terms.channel || timeLeft <= 0) {
      this.lose(this.endpoint, cause);
      return;
    }
    this.#setState("interrupted", cause);
    this.#dialFor(timeLeft, () => {
      this.lose(
        this.endpoint,
        fault("lost", `${cause.message}, and no new link came in time (option resumeTimeout)`),
      );
    });
  }

  /** Returns an error if a tell may have been lost. */
  #endEndpoint(
    endpoint: Endpoint,
    cause: TellaskError,
    isAgreed?: boolean,
  ): TellaskError | undefined {
    if (endpoint === this.endpoint) {
      this.#cause = cause;
      clearInterval(this.#heartbeat);
      clearTimeout(this.#giveUpTimer);
    }
    clearInterval(this.#draining.get(endpoint));
    this.#draining.delete(endpoint);
    endpoint.end(cause, isAgreed);
    if (isDelivered(endpoint)) return undefined;
    return fault("lost", "the last tells may not have arrived: " + cause.message, { cause });
  }

  #replaceEndpoint(cause: TellaskError): void {
    // A handshake in progress would resume the old connection.
    if (this.state === "interrupted") this.#dialing?.abort();
    this.endpoint = new Endpoint(this);
    this.#lastBreak = undefined;
    this.#setState("lost", cause);
    this.#awaitConnection();
  }

  lose(endpoint: Endpoint, cause: TellaskError, isAgreed?: boolean): void {
    const isCurrent = endpoint === this.endpoint;
    if (isCurrent && (this.#closing || this.state === "closed")) {
      this.#shutDown(cause, isAgreed);
      return;
    }
    const retries = this.#closing || this.state === "closed" ? [] : endpoint.takeRetries(isAgreed);
    const loss = this.#endEndpoint(endpoint, cause, isAgreed);
    if (loss) this.report(loss);
    if (isCurrent) this.#replaceEndpoint(cause);
    else this.#checkClosing?.();
    this.endpoint.retry(retries);
  }

  failOver(endpoint: Endpoint): void {
    if (endpoint !== this.endpoint || this.#closing) return;
    this.#draining.set(endpoint, this.#heartbeat);
    this.#heartbeat = undefined;
    this.#resetBackoff();
    this.#replaceEndpoint((this.#cause = fault("lost", LEAVING)));
  }

  #shutDown(cause: TellaskError, isAgreed?: boolean): void {
    if (this.state === "closed") return;
    for (const old of this.#draining.keys()) this.lose(old, cause);
    const loss = this.#endEndpoint(this.endpoint, cause, isAgreed);
    if (loss && !this.#closing) this.report(loss);
    if (this.platform.isBrowser) removeEventListener("pagehide", this.#onPageHide);
    this.#setState("closed", cause);
    this.#dialing?.abort();
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#drain());
  }

  async #drain(): Promise<void> {
    const { endpoint } = this;
    const { calls } = endpoint;
    const cause = fault("canceled", "the connection was closed");
    if (this.state === "closed") return;
    calls.refusal = () => fault("not_sent", cause.message);
    for (const each of [endpoint, ...this.#draining.keys()]) each.calls.cancelStreams();
    let timer: Timer | undefined;
    let probed = 0;
    await new Promise<void>((resolve) => {
      timer = setTimeout(resolve, CLOSING_MS);
      this.#checkClosing = () => {
        if (endpoint.connection.hasEnded || (isDone(endpoint) && this.#draining.size === 0))
          resolve();
        else if (probed < (probed = calls.lastTell)) endpoint.connection.acknowledge(WANTS_ACK);
      };
      this.#checkClosing();
    });
    clearTimeout(timer);
    this.#shutDown(cause);
    if (!isDelivered(endpoint))
      throw fault("lost", "the last tells may not have arrived", { cause: this.#cause });
  }

  // Sessions.

  setSession(endpoint: Endpoint, isLoggedIn: boolean, id: string): void {
    if (endpoint !== this.endpoint) return;
    this.session = id || undefined;
    if (!isLoggedIn || !this.platform.isBrowser) return;
    const timeout = (this.options.resumeTimeout ?? 30000) + 3 * this.#heartbeatMs;
    const ticket = makeRemote(new ImportRef(this), undefined, { timeout }).$ask<string>(
      "rpc.ticket",
    );
    this.#cookie.redeem(ticket, this.#url, this.options, 3 * this.#heartbeatMs, (cause) => {
      // A page of another origin is given the id, and its listener may take no cookies.
      if (!id) this.report(fault("failed", "the session's cookie was not set", { cause }));
    });
  }

  deliver(call: Call, value: unknown): void {
    const { pending } = this.#cookie;
    if (pending && call.name !== "rpc.ticket")
      void pending.then(() => {
        call.resolve(value);
      });
    else call.resolve(value);
  }
}
