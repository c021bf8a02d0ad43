/*
 * A link is one pipe of bytes to the server.
 */
import { fault, type TellaskError } from "../error.js";
import type { Connection, ConnectOptions } from "../types.js";

export interface Pipe {
  /** It may keep the bytes. The first are the greeting, which in JSON is text. */
  send(bytes: Uint8Array): void;
  /** With `isGentle`, what has been sent still goes out. */
  close(isGraceful?: boolean): void;
  /** As the greeting's term, but as we see it. A browser cannot tell. */
  source?(): number | undefined;
}

/** Neither is called during the dial itself. The bytes are good until `data` returns, and `end` may come more than once. */
export interface PipeEvents {
  data(bytes: Uint8Array): void;
  end(cause: TellaskError): void;
}

export interface Dialer {
  transport: Connection["transport"];
  dial(events: PipeEvents): Pipe;
}

/** What a browser and Node do differently. */
export interface Platform {
  isBrowser: boolean;
  /** The ways to reach a URL, best first. */
  dialers(url: URL, options: ConnectOptions): Dialer[];
  /** Whether a dial failed because nothing listens at the address. A browser cannot tell. */
  isRefused?(cause: TellaskError): boolean;
  /** Runs it after the present tick, and the promises that it settles. */
  defer(task: () => void): void;
}

/** The most in one WebSocket message or one POST. */
export const MAX_PIECE = 1 << 18;

export function isWeb(url: URL): boolean {
  return /^(http|ws)s?:$/.test(url.protocol);
}

/** `scheme` is "http" or "ws". */
export function addressOf(url: URL, scheme: string): string {
  return url.href.replace(/^(http|ws)/, scheme).replace(/#.*/, "");
}

export function bearer({ token }: ConnectOptions): Record<string, string> {
  return token ? { Authorization: "Bearer " + token } : {};
}

/** Trying again is of no use after `denied`, and at first after `invalid`. */
export function httpError(status: number, text: string): TellaskError {
  const name =
    status === 401 || status === 403
      ? "denied"
      : status === 404 || status === 405
        ? "invalid"
        : "lost";
  return fault(name, `HTTP ${status}: ${JSON.stringify(text.trim().slice(0, 200))}`);
}
