// Socket.IO on its WebSocket transport, asking for sums:
//
//     socket_io.js server                        prints its port, and serves
//     socket_io.js client PORT SECONDS WINDOW    prints asks a second
"use strict";

const ADDEND = 7;

function serve() {
  const http = require("http").createServer();
  const io = require("socket.io")(http, { transports: ["websocket"] });
  io.on("connection", (socket) => socket.on("sum", (a, b, reply) => reply(a + b)));
  http.listen(0, "127.0.0.1", () => console.log(String(http.address().port)));
}

function ask(port, seconds, window) {
  const { io } = require("socket.io-client");
  const socket = io(`http://127.0.0.1:${port}`, { transports: ["websocket"] });
  // The first half warms up. The second is timed until its last answer.
  let sent = 0;
  let answered = 0;
  let began, timed;
  function send() {
    const n = sent++;
    socket.emit("sum", n, ADDEND, (sum) => {
      if (sum !== n + ADDEND) throw new Error(`the answer to ${n} is ${sum}`);
      answered++;
      const now = performance.now() / 1000;
      if (!timed && now - began > seconds) timed = { now, answered };
      if (!timed || now - timed.now < seconds) return send();
      if (answered < sent) return;
      console.log(String((answered - timed.answered) / (now - timed.now)));
      socket.close();
    });
  }
  socket.once("connect", () => {
    began = performance.now() / 1000;
    while (sent < window) send();
  });
}

if (process.argv[2] === "server") serve();
else ask(...process.argv.slice(3).map(Number));
