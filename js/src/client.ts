/*
 * A connection: it keeps a channel on a link. When the link breaks it dials again and resumes; when
 * the channel is lost, or its server is leaving, it opens another.
 */
import { abortion, MOST_DELAY, type Call } from "./calls.js";
import { Channel } from "./channel.js";
import { MAX_BYTES } from "./codec/values.js";
import { fault, type TellaskError } from "./error.js";
import { JSON_TEXT, MSGPACK, type Format } from "./format.js";
import { WANTS_ACK } from "./frames.js";
import { greet, type Terms } from "./greeting.js";
import { addressOf, bearer, type Link, type LinkEvents, type Platform, type Way } from "./link.js";
import { MAX_METADATA_BYTES } from "./metadata.js";
import { describe, Hold, makeRemote } from "./remote.js";
import type { ConnectOptions, Connection, Remote, State, Untyped } from "./types.js";

const CLOSING_MS = 5000;
const MOST_PAUSE_MS = 2000;
const REFUSED_MS = 1000;

type Timer = ReturnType<typeof setTimeout>;

/** An option as the greeting can state it. */
const wholeOf = (amount: number) => Math.min(Math.max(amount, 0), MOST_DELAY) | 0;

const LEAVING = "the server is leaving";

const isDelivered = ({ calls, outbox }: Channel) => calls.lastTell <= outbox.confirmed;
const awaitsClose = ({ calls, mayRefuseTells }: Channel) => mayRefuseTells && calls.lastTell > 0;
const isDone = (channel: Channel) =>
  channel.calls.isIdle && isDelivered(channel) && !awaitsClose(channel);

export class Client implements Connection {
  readonly format: Format;
  channel: Channel;
  state: State = "lost";
  transport: Connection["transport"] = "websocket";
  session: string | undefined;

  readonly #url: URL;
  readonly #ways: Way[];
  readonly #listeners = new Set<(state: State, cause?: TellaskError) => void>();
  /** Earlier channels that are finishing their calls, with their heartbeats. */
  readonly #leavers = new Map<Channel, Timer | undefined>();
  readonly #beat: number;
  #attempts = 0;
  #hasOpened = false;
  #cause = fault("lost", "the server did not answer in time");
  /** Ends the attempt or the pause that is under way. While it is set, one loop is dialing. */
  #dialing: AbortController | undefined;
  #pause = 0;
  #linkedAt = 0;
  /** Whether the channel's first link reached the server through no proxy. */
  #isDirect = false;
  #refusedSince: number | undefined;
  #patience: Timer | undefined;
  /** How far each direction had got at the last cut, and since when links have got no further. */
  #lastCut: { confirmed: number; received: number; stuckSince: number | undefined } | undefined;
  #heartbeat: Timer | undefined;
  /** While a page's cookie is being set, answers wait; else it could leave before it has one. */
  #ticket: Promise<void> | undefined;
  #closing: Promise<void> | undefined;
  #checkClosing: (() => void) | undefined;

  constructor(
    url: URL,
    readonly options: ConnectOptions,
    readonly platform: Platform,
  ) {
    const { encoding = "msgpack", transport } = options;
    this.#url = url;
    this.#ways = platform
      .ways(url, options)
      .filter((way) => way.transport === (transport ?? way.transport));
    if (this.#ways.length === 0)
      throw fault(
        "invalid",
        `there is no way from here to ${url.protocol} ${transport ?? ""}`.trim(),
      );
    if (!/^(json|msgpack)$/.test(encoding))
      throw fault("invalid", "the encoding is msgpack or json");
    for (const name of ["heartbeat", "maxBytes"] as const)
      if (!((options[name] ?? 1) > 0)) throw fault("invalid", `the option ${name} must be over 0`);
    this.#beat = Math.min(options.heartbeat ?? 5000, MOST_DELAY / 3) | 0;
    this.format = encoding === "json" ? JSON_TEXT : MSGPACK;
    this.session = options.session ?? undefined;
    this.channel = new Channel(this);
    this.#awaitChannel();
    if (platform.isBrowser) addEventListener("pagehide", this.#leave);
  }

  /** Without a goodbye, the server would keep the channel in case its link came back. */
  readonly #leave = ({ persisted }: PageTransitionEvent): void => {
    if (persisted) return;
    const cause = fault("canceled", "the page is going");
    this.#closing ??= Promise.resolve();
    this.channel.calls.cancelStreams();
    this.#shut(cause);
  };

  readonly subscribe: Connection["subscribe"] = (listener) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  /** The program's code never runs while a frame is being read. */
  readonly report = (error: unknown): void => {
    queueMicrotask(() => {
      (this.options.onError ?? console.error)(error);
    });
  };

  #become(state: State, cause?: TellaskError): void {
    if (state === this.state) return;
    this.state = state;
    for (const listener of this.#listeners)
      queueMicrotask(() => {
        listener(state, cause);
      });
    this.#checkClosing?.();
  }

  // Dialing.

  #bePatient(delay: number, then: () => void): void {
    clearTimeout(this.#patience);
    this.#patience = setTimeout(then, Math.min(delay, MOST_DELAY));
    if (!this.#dialing) void this.#dial();
  }

  #awaitChannel(): void {
    this.#bePatient(this.options.connectTimeout ?? 10000, () => {
      if (this.#hasOpened) this.lose(this.channel, this.#cause);
      else this.#shut(this.#cause);
    });
  }

  #needsLink(): boolean {
    return this.state !== "closed" && !this.channel.link;
  }

  /** Runs the task with a signal that is aborted after the delay, or when the channel changes. */
  async #within(delay: number, task: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    const controller = (this.#dialing = new AbortController());
    const timer = setTimeout(() => {
      controller.abort();
    }, delay);
    await task(controller.signal).finally(() => {
      clearTimeout(timer);
    });
  }

  async #dial(): Promise<void> {
    const ways = this.#ways;
    for (let i = 0; this.#needsLink(); i = (i + 1) % ways.length) {
      // The pause is uneven, so that a server's clients do not all come back at once.
      if (i === 0 && this.#pause > 0)
        await this.#within(
          this.#pause * (0.5 + Math.random() / 2),
          (signal) => new Promise((resolve) => (signal.onabort = resolve)),
        );
      if (i === 0) this.#pause = Math.min(2 * this.#pause || 20, MOST_PAUSE_MS);
      if (!this.#needsLink()) break;
      const isLast = i === ways.length - 1;
      try {
        await this.#within(this.#beat * (isLast ? 3 : 1), (signal) => this.#greet(ways[i], signal));
        i = -1;
      } catch (error) {
        const { name } = (this.#cause = error as TellaskError);
        const isFinal = name === "tellask.denied" || (!this.#hasOpened && name !== "tellask.lost");
        // A proxy may refuse a WebSocket with any status.
        if (isFinal && (isLast || ways[i].transport === "poll")) this.#shut(this.#cause);
        else this.#checkForDeadServer();
      }
    }
    this.#dialing = undefined;
  }

  /**
   * A channel does not outlive its listener. So if the server's own port refuses connections, there
   * is nothing to resume. A proxy's port says nothing about the server behind it.
   */
  #checkForDeadServer(): void {
    const now = performance.now();
    const isRefused =
      this.state === "interrupted" && this.#isDirect && this.platform.isRefused?.(this.#cause);
    this.#refusedSince = isRefused ? (this.#refusedSince ?? now) : undefined;
    if (now - (this.#refusedSince ?? now) >= REFUSED_MS)
      this.lose(
        this.channel,
        fault("lost", "the server has gone, and nothing listens at its address"),
      );
  }

  #greet(way: Way, signal: AbortSignal): Promise<void> {
    const { channel, options } = this;
    const key = channel.terms.channel;
    const attempt = ++this.#attempts;
    const offer = {
      tellask: 1,
      steady: true,
      max_message_bytes: wholeOf(options.maxBytes ?? MAX_BYTES),
      max_metadata_bytes: MAX_METADATA_BYTES,
      resume_ms: wholeOf(options.resumeTimeout ?? 30000),
      token: options.token ?? undefined,
      session: this.session,
      ...(key && { channel: key, attempt, received: channel.received }),
    };
    return greet(way, this.format, offer, signal, (link, terms) => {
      this.transport = way.transport;
      return this.#adopt(link, terms, !!key && terms.attempt === attempt);
    });
  }

  #adopt(link: Link, terms: Terms, hasResumed: boolean): LinkEvents {
    if (!hasResumed) {
      if (this.state === "interrupted")
        this.lose(this.channel, fault("lost", "the channel cannot resume: " + terms.lost));
      if (this.state === "closed") throw this.#cause;
      if (!terms.in_session) this.session = undefined;
      this.channel.terms = terms;
      this.#isDirect = terms.source > 0 && terms.source === link.source?.();
    }
    const { channel } = this;
    if (!channel.attach(link, hasResumed ? terms.received : 0)) {
      this.lose(
        this.channel,
        fault("lost", "the channel cannot resume: the two sides disagree on what has arrived"),
      );
      throw this.#cause;
    }
    // The probe and its answer show whether both directions work, even if the channel is idle.
    if (this.#lastCut?.stuckSince !== undefined) channel.acknowledge(WANTS_ACK);
    clearTimeout(this.#patience);
    this.#hasOpened = true;
    this.#refusedSince = undefined;
    this.#become("open");

    let silence = 0;
    this.#linkedAt = performance.now();
    const end = (cause: TellaskError) => {
      if (channel.link !== link) return;
      if (channel === this.channel) this.#cut(cause);
      else this.lose(channel, cause);
    };
    clearInterval(this.#heartbeat);
    this.#heartbeat = setInterval(() => {
      if (++silence > 3 && channel.terms.steady)
        end(fault("lost", "the server has fallen silent (option heartbeat)"));
      else if (silence === 2 || channel.isReceiving)
        channel.acknowledge(silence === 2 ? WANTS_ACK : 0);
    }, this.#beat);
    return {
      data: (bytes) => {
        silence = 0;
        if (channel.link === link) channel.receive(bytes);
        if (this.#leavers.has(channel) && isDone(channel))
          this.lose(channel, fault("lost", LEAVING));
        this.#checkClosing?.();
      },
      end,
    };
  }

  // Losing a link or a channel.

  /** Only links that end at once make the pauses grow. */
  #reviewPause(): void {
    if (performance.now() - this.#linkedAt > MOST_PAUSE_MS / 20) this.#pause = 0;
  }

  /**
   * A proxy may let each greeting through, and then break the link at the same message. Such links
   * use up the time for resuming. Gives how much of it has gone.
   */
  #noteCut(): number {
    const { received, outbox } = this.channel;
    const { confirmed } = outbox;
    const last = this.#lastCut;
    const now = performance.now();
    const isStuck = confirmed === last?.confirmed || received === last?.received;
    const stuckSince = isStuck ? (last.stuckSince ?? now) : undefined;
    this.#lastCut = { confirmed, received, stuckSince };
    return now - (stuckSince ?? now);
  }

  #cut(cause: TellaskError): void {
    this.#reviewPause();
    const patience = (this.options.resumeTimeout ?? 30000) - this.#noteCut();
    clearInterval(this.#heartbeat);
    this.#cause = cause;
    this.channel.detach();
    if (!this.channel.terms.channel || patience <= 0) {
      this.lose(this.channel, cause);
      return;
    }
    this.#become("interrupted", cause);
    this.#bePatient(patience, () => {
      this.lose(
        this.channel,
        fault("lost", `${cause.message}, and no new link came in time (option resumeTimeout)`),
      );
    });
  }

  /** Gives why a tell may be lost, if one may. */
  #endChannel(channel: Channel, cause: TellaskError, isAgreed?: boolean): TellaskError | undefined {
    if (channel === this.channel) {
      this.#cause = cause;
      clearInterval(this.#heartbeat);
      clearTimeout(this.#patience);
    }
    clearInterval(this.#leavers.get(channel));
    this.#leavers.delete(channel);
    channel.end(cause, isAgreed);
    if (isDelivered(channel)) return undefined;
    return fault("lost", "the last tells may not have arrived: " + cause.message, { cause });
  }

  #replaceChannel(cause: TellaskError): void {
    // A greeting that is under way would resume the old channel.
    if (this.state === "interrupted") this.#dialing?.abort();
    this.channel = new Channel(this);
    this.#lastCut = undefined;
    this.#become("lost", cause);
    this.#awaitChannel();
  }

  lose(channel: Channel, cause: TellaskError, isAgreed?: boolean): void {
    const isCurrent = channel === this.channel;
    if (isCurrent && (this.#closing || this.state === "closed")) {
      this.#shut(cause, isAgreed);
      return;
    }
    const loss = this.#endChannel(channel, cause, isAgreed);
    if (loss) this.report(loss);
    if (isCurrent) this.#replaceChannel(cause);
    else this.#checkClosing?.();
  }

  moveOn(channel: Channel): void {
    if (channel !== this.channel || this.#closing) return;
    this.#leavers.set(channel, this.#heartbeat);
    this.#heartbeat = undefined;
    this.#reviewPause();
    this.#replaceChannel((this.#cause = fault("lost", LEAVING)));
  }

  #shut(cause: TellaskError, isAgreed?: boolean): void {
    if (this.state === "closed") return;
    for (const leaver of this.#leavers.keys()) this.lose(leaver, cause);
    const loss = this.#endChannel(this.channel, cause, isAgreed);
    if (loss && !this.#closing) this.report(loss);
    if (this.platform.isBrowser) removeEventListener("pagehide", this.#leave);
    this.#become("closed", cause);
    this.#dialing?.abort();
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#drain());
  }

  async #drain(): Promise<void> {
    const { channel } = this;
    const { calls } = channel;
    const cause = fault("canceled", "the connection was closed");
    if (this.state === "closed") return;
    channel.refusal = () => fault("not_sent", cause.message);
    for (const each of [channel, ...this.#leavers.keys()]) each.calls.cancelStreams();
    let timer: Timer | undefined;
    let probed = 0;
    await new Promise<void>((resolve) => {
      timer = setTimeout(resolve, CLOSING_MS);
      this.#checkClosing = () => {
        if (channel.hasEnded || (isDone(channel) && this.#leavers.size === 0)) resolve();
        else if (probed < (probed = calls.lastTell)) channel.acknowledge(WANTS_ACK);
      };
      this.#checkClosing();
    });
    clearTimeout(timer);
    this.#shut(cause);
    if (!isDelivered(channel))
      throw fault("lost", "the last tells may not have arrived", { cause: this.#cause });
  }

  // Sessions.

  keepSession(channel: Channel, isLoggedIn: boolean, id: string): void {
    if (channel !== this.channel) return;
    this.session = id || undefined;
    if (!isLoggedIn || !this.platform.isBrowser) return;
    const earlier = this.#ticket;
    const timeout = (this.options.resumeTimeout ?? 30000) + 3 * this.#beat;
    const ticket = makeRemote(new Hold(this), undefined, { timeout })
      .$ask<string>("rpc.ticket")
      .then(async (ticket) => {
        await earlier;
        const response = await fetch(addressOf(this.#url, "http"), {
          method: "POST",
          headers: { "Tellask-Ticket": ticket, ...bearer(this.options) },
          credentials: "include",
          signal: AbortSignal.timeout(3 * this.#beat),
        });
        if (!response.ok) throw fault("denied", await response.text());
      })
      .catch((cause: unknown) => {
        // A page of another origin is given the id, and its listener may take no cookies.
        if (!id) this.report(fault("failed", "the session's cookie was not set", { cause }));
      })
      .then(() => {
        if (this.#ticket === ticket) this.#ticket = undefined;
      });
    this.#ticket = ticket;
  }

  deliver(call: Call, value: unknown): void {
    if (this.#ticket && call.name !== "rpc.ticket")
      void this.#ticket.then(() => {
        call.resolve(value);
      });
    else call.resolve(value);
  }
}

export async function connectOn(
  platform: Platform,
  address: string | URL,
  given: ConnectOptions,
): Promise<Remote<Untyped>> {
  let url: URL;
  try {
    url = new URL(address, (globalThis.location as Location | undefined)?.href);
  } catch {
    throw fault("invalid", `${JSON.stringify(address)} is not a URL`);
  }
  const option = (name: "encoding" | "transport" | "refs") =>
    given[name] ?? url.searchParams.get(name) ?? undefined;
  const options = {
    ...given,
    encoding: option("encoding"),
    transport: option("transport"),
    refs: option("refs"),
  } as ConnectOptions;
  const { signal, token } = options;
  if (token && !/^[!-~]+$/.test(token)) throw fault("invalid", "a token is visible ASCII");
  if (signal?.aborted) throw abortion(signal);
  const client = new Client(url, options, platform);
  const abort = () => void client.close();
  signal?.addEventListener("abort", abort);
  try {
    await new Promise<void>((resolve, reject) => {
      const stop = client.subscribe((state, cause) => {
        stop();
        if (state === "open") resolve();
        else if (signal?.aborted) reject(abortion(signal));
        else
          reject(
            fault(
              cause?.name === "tellask.denied" ? "denied" : "not_sent",
              `cannot connect to ${url.protocol}//${url.host}${url.pathname}: ${cause?.message}`,
              { cause },
            ),
          );
      });
    });
    return await describe(new Hold(client), { signal, timeout: options.connectTimeout ?? 10000 });
  } catch (error) {
    abort();
    throw error;
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}
