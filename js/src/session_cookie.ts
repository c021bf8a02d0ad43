/*
 * Sets a page's session cookie. A WebSocket message cannot set one, so the page gets a ticket over
 * its connection and POSTs it.
 *
 * - Tickets are redeemed in order, so the last login's cookie wins.
 */
import { fault } from "./error.js";
import { addressOf, bearer } from "./transport/pipe.js";
import type { ConnectOptions } from "./types.js";

export class SessionCookie {
  /** Set while a ticket is being redeemed. Replies wait for it, or the page could unload too early. */
  pending: Promise<void> | undefined;

  redeem(
    ticket: Promise<string>,
    url: URL,
    options: ConnectOptions,
    timeout: number,
    onError: (cause: unknown) => void,
  ): void {
    const earlier = this.pending;
    const pending = ticket
      .then(async (text) => {
        await earlier;
        const response = await fetch(addressOf(url, "http"), {
          method: "POST",
          headers: { "Tellask-Ticket": text, ...bearer(options) },
          credentials: "include",
          signal: AbortSignal.timeout(timeout),
        });
        if (!response.ok) throw fault("denied", await response.text());
      })
      .catch(onError)
      .then(() => {
        if (this.pending === pending) this.pending = undefined;
      });
    this.pending = pending;
  }
}
