// Asks for sums over WebSocket, as bench/web/socket_io.js does. Peers come from NODE_PATH.
//
//     asks.js capnweb-server                          prints its port, and serves
//     asks.js tellask|capnweb PORT SECONDS WINDOW     prints asks a second
import { createRequire } from "node:module";
import { connect } from "../../js/dist/node/index.js";

const require = createRequire(import.meta.url);
const ADDEND = 7;

function capnWeb() {
  globalThis.WebSocket = require("ws").WebSocket;
  return require("capnweb");
}

function serve() {
  const { RpcTarget, newWebSocketRpcSession } = capnWeb();
  class Adder extends RpcTarget {
    sum(a, b) {
      return a + b;
    }
  }
  const server = new (require("ws").WebSocketServer)({ host: "127.0.0.1", port: 0 });
  server.on("connection", (socket) => newWebSocketRpcSession(socket, new Adder()));
  server.on("listening", () => console.log(String(server.address().port)));
}

/** Gives asks a second, with so many in flight. */
async function load(api, seconds, window) {
  const began = performance.now();
  let isOver = false;
  let sent = 0;
  setTimeout(() => (isOver = true), seconds * 1000);
  async function askOn() {
    while (!isOver) {
      const n = sent++;
      const sum = await api.sum(n, ADDEND);
      if (sum !== n + ADDEND) throw new Error(`the answer to ${n} is ${sum}`);
    }
  }
  await Promise.all(Array.from({ length: window }, askOn));
  return (1000 * sent) / (performance.now() - began);
}

const [who, port, seconds, window] = process.argv.slice(2);
if (who === "capnweb-server") {
  serve();
} else {
  const url = `ws://127.0.0.1:${port}`;
  const api = who === "tellask" ? await connect(url) : capnWeb().newWebSocketRpcSession(url);
  await load(api, +seconds, +window);
  console.log(String(await load(api, +seconds, +window)));
  process.exit();
}
