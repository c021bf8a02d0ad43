/*
 * The transports in a page or a worker: WebSocket and long polling.
 */
import { piecesOf } from "../codec/stream.js";
import { utf8 } from "../codec/text.js";
import { fault } from "../error.js";
import type { ConnectOptions } from "../types.js";
import {
  addressOf,
  bearer,
  isWeb,
  MAX_PIECE,
  type Dialer,
  type Pipe,
  type PipeEvents,
  type Platform,
} from "./pipe.js";
import { Poller, type Request } from "./poll.js";

function webSocket(url: URL, isText: boolean, events: PipeEvents): Pipe {
  const socket = new WebSocket(addressOf(url, "ws"));
  let isFirst = true;
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
    events.data(
      typeof data === "string"
        ? new TextEncoder().encode(data.trim() + "\n")
        : new Uint8Array(data),
    );
  };
  socket.onclose = ({ code, reason }) => {
    events.end(fault("lost", `the WebSocket has closed (${code} ${reason}`.trim() + ")"));
  };
  return {
    send(bytes) {
      if (isFirst)
        socket.onopen = () => {
          socket.send(isText ? utf8.decode(bytes) : bytes);
        };
      else
        for (let at = 0; at < bytes.length; at += MAX_PIECE)
          socket.send(bytes.subarray(at, at + MAX_PIECE));
      isFirst = false;
    },
    close: () => {
      socket.close();
    },
  };
}

function fetcher(url: URL, options: ConnectOptions, credentials: RequestCredentials): Request {
  return async (method, headers, signal, body) => {
    const response = await fetch(addressOf(url, "http"), {
      method,
      headers: { ...headers, ...bearer(options) },
      body,
      signal,
      credentials,
      cache: "no-store",
    });
    return {
      status: response.status,
      linkId: response.headers.get("Tellask-Link"),
      pieces: response.body ? piecesOf(response.body) : [],
    };
  };
}

const tasks: (() => void)[] = [];
let port: MessagePort | undefined;

export const BROWSER: Platform = {
  isBrowser: true,
  dialers(url, options) {
    if (!isWeb(url)) return [];
    const polling = (credentials: RequestCredentials): Dialer => ({
      transport: "poll",
      dial: (events) => new Poller(fetcher(url, options, credentials), events),
    });
    // A listener that is open to every origin takes no cookies.
    const isForeign = url.host !== (globalThis.location as Location | undefined)?.host;
    return [
      {
        transport: "websocket",
        dial: (events) => webSocket(url, options.encoding === "json", events),
      },
      polling("include"),
      ...(isForeign ? [polling("omit")] : []),
    ];
  },

  // A timer would wait 4 ms, and a second in a hidden tab.
  defer(task) {
    if (!port) {
      const channel = new MessageChannel();
      channel.port1.onmessage = () => tasks.shift()?.();
      port = channel.port2;
    }
    tasks.push(task);
    port.postMessage(0);
  },
};
