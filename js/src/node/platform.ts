/*
 * The transports in Node: sockets, WebSocket and long polling. All take the same TLS options.
 */
import { createHash, randomBytes } from "node:crypto";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import tls from "node:tls";
import { bytesOf } from "../codec/decode.js";
import { fault, type TellaskError } from "../error.js";
import {
  MAX_PIECE,
  addressOf,
  bearer,
  isWeb,
  httpError,
  type Pipe,
  type PipeEvents,
  type Platform,
} from "../transport/pipe.js";
import { Poller, type Request } from "../transport/poll.js";
import type { ConnectOptions } from "../types.js";
import { BINARY, CLOSE, PING, PONG, TEXT, FrameParser, frame } from "./websocket.js";

const LINGER_MS = 2000;

function causeOf(error: Error & { code?: string }): TellaskError {
  const isUntrusted = /CERT|UNABLE_TO_VERIFY|UNKNOWN_CA/.test(error.code ?? "");
  return fault(isUntrusted ? "denied" : "lost", error.message.trim() || String(error.code), {
    cause: error,
  });
}

function watch(socket: net.Socket, events: PipeEvents, onData: (bytes: Uint8Array) => void): void {
  socket.setNoDelay(true);
  socket.on("data", (bytes) => {
    onData(bytesOf(bytes));
  });
  socket.on("error", (error) => {
    events.end(causeOf(error));
  });
  socket.on("close", () => {
    events.end(fault("lost", "the server has closed the link"));
  });
}

function closeSocket(socket: net.Socket, isGraceful?: boolean): void {
  if (!isGraceful) socket.destroy();
  else setTimeout(() => socket.destroy(), LINGER_MS).unref();
  if (isGraceful) socket.end();
}

/** Any user can take an abstract name, and Node cannot ask who did. So the URL must accept that. */
function unixPath(url: URL): string {
  if (!url.pathname.startsWith("@")) return decodeURIComponent(url.pathname);
  if (url.searchParams.get("owner") !== "*")
    throw fault("invalid", "Node cannot check who listens at an abstract socket; add ?owner=*");
  return `\0${decodeURIComponent(url.pathname.slice(1))}`;
}

function plainSocket(url: URL, options: ConnectOptions, events: PipeEvents): Pipe {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const place = { host, port: +url.port };
  const socket =
    url.protocol === "unix:"
      ? net.connect(unixPath(url))
      : url.protocol === "tcp:"
        ? net.connect(place)
        : tls.connect({ ...place, servername: net.isIP(host) ? undefined : host, ...options.tls });
  watch(socket, events, (bytes) => {
    events.data(bytes);
  });
  return {
    send: (bytes) => socket.write(bytes),
    close: (isGraceful) => {
      closeSocket(socket, isGraceful);
    },
    source: () => (url.protocol === "unix:" ? process.pid : socket.localPort),
  };
}

function request(url: URL, options: ConnectOptions, more: http.RequestOptions): http.ClientRequest {
  const address = addressOf(url, "http");
  const headers = { ...bearer(options), ...(more.headers as Record<string, string>) };
  return (address.startsWith("https") ? https : http).request(address, {
    ...options.tls,
    ...more,
    headers,
  });
}

function webSocket(url: URL, options: ConnectOptions, events: PipeEvents): Pipe {
  const key = randomBytes(16).toString("base64");
  const accept = createHash("sha1")
    .update(key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11")
    .digest("base64");
  const headers = {
    Connection: "Upgrade",
    Upgrade: "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": key,
  };
  const upgrade = request(url, options, { headers, agent: false }).end();
  let socket: net.Socket | undefined;
  let hello: Uint8Array | undefined;

  const parser = new FrameParser({
    data: (bytes) => {
      events.data(bytes);
    },
    control(opcode, payload) {
      if (opcode === PING && !socket?.writableNeedDrain) socket?.write(frame(PONG, payload));
      if (opcode === CLOSE) events.end(fault("lost", "the server has closed the WebSocket"));
    },
  });
  const onData = (bytes: Uint8Array) => {
    try {
      parser.add(bytes);
    } catch (error) {
      events.end(causeOf(error as Error));
    }
  };
  upgrade.on("error", (error) => {
    events.end(causeOf(error));
  });
  upgrade.on("response", ({ statusCode = 0, statusMessage = "" }) => {
    events.end(httpError(statusCode, statusMessage));
  });
  upgrade.on("upgrade", (response, opened, rest) => {
    watch((socket = opened), events, onData);
    if (response.headers["sec-websocket-accept"] !== accept)
      events.end(fault("lost", "the upgrade is malformed"));
    else if (hello) socket.write(hello);
    onData(bytesOf(rest));
  });
  return {
    send(bytes) {
      if (!socket) hello = frame(options.encoding === "json" ? TEXT : BINARY, bytes);
      else
        for (let at = 0; at < bytes.length; at += MAX_PIECE)
          socket.write(frame(BINARY, bytes.subarray(at, at + MAX_PIECE)));
    },
    close(isGraceful) {
      if (isGraceful) socket?.write(frame(CLOSE, Uint8Array.of(3, 232)));
      if (socket) closeSocket(socket, isGraceful);
      else upgrade.destroy();
    },
    source: () => socket?.localPort,
  };
}

function requester(url: URL, options: ConnectOptions): Request {
  return (method, headers, signal, body) =>
    new Promise((resolve, reject) => {
      const made = request(url, options, { method, headers });
      // Given the signal itself, Node 20 may raise the abort on a socket that has no listener.
      signal.onabort = () => made.destroy();
      made
        .on("error", (error) => {
          reject(causeOf(error));
        })
        .on("response", (response) => {
          const linkId = response.headers["tellask-link"] as string | undefined;
          const source = response.socket.localPort;
          resolve({ status: response.statusCode ?? 0, linkId, source, pieces: piecesOf(response) });
        })
        .end(body);
    });
}

async function* piecesOf(response: AsyncIterable<Buffer>): AsyncGenerator<Uint8Array> {
  for await (const piece of response) yield bytesOf(piece);
}

export const NODE: Platform = {
  isBrowser: false,
  dialers(url, options) {
    if (isWeb(url))
      return [
        { transport: "websocket", dial: (events) => webSocket(url, options, events) },
        { transport: "poll", dial: (events) => new Poller(requester(url, options), events) },
      ];
    if (url.protocol === "unix:") unixPath(url);
    const isSocket = url.protocol === "unix:" || (/^(tcp|tls):$/.test(url.protocol) && url.port);
    return isSocket
      ? [{ transport: "socket", dial: (events) => plainSocket(url, options, events) }]
      : [];
  },
  isRefused: ({ cause }) =>
    /^(ECONNREFUSED|ENOENT)$/.test((cause as NodeJS.ErrnoException | undefined)?.code ?? ""),
  defer: (task) => setImmediate(task),
};
