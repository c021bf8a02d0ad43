/*
 * The interfaces of a transport. A pipe is one byte stream to the server, and a dialer opens one.
 */
import { fault, type TellaskError } from "../error.js";
import type { Connection, ConnectOptions } from "../types.js";

export interface Pipe {
  /** It may keep the bytes. The first call sends the handshake, which is text in JSON. */
  send(bytes: Uint8Array): void;
  /** With `isGraceful`, pending output is still delivered. */
  close(isGraceful?: boolean): void;
  /** Our port or process id, to compare with the server's term `source`. A browser cannot tell. */
  source?(): number | undefined;
}

/**
 * Neither is called during `dial` itself. The bytes are valid until `data` returns. `end` may be
 * called more than once.
 */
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
  /** Returns the dialers for a URL, best first. */
  dialers(url: URL, options: ConnectOptions): Dialer[];
  /** Whether a dial failed because nothing listens at the address. A browser cannot tell. */
  isRefused?(cause: TellaskError): boolean;
  /** Runs the task after the current tick and its microtasks. */
  defer(task: () => void): void;
}

/** The most bytes in one WebSocket message or one POST. */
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

/** The client never retries after `denied`. It retries after `invalid` only if it was once open. */
export function httpError(status: number, text: string): TellaskError {
  const name =
    status === 401 || status === 403
      ? "denied"
      : status === 404 || status === 405
        ? "invalid"
        : "lost";
  return fault(name, `HTTP ${status}: ${JSON.stringify(text.trim().slice(0, 200))}`);
}
