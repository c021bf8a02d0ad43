// The server's end of the link: its socket, the greeting, and frames as bytes.
import assert from "node:assert/strict";
import { on, once } from "node:events";
import net from "node:net";
import { setImmediate as turn } from "node:timers/promises";
import { decode, encode } from "tellask";

export class Link {
  /** Bytes of whole frames; those received, as far as steps have read them. */
  sent = 0;
  received = 0;
  #attempt = 0;
  #sockets = [];
  #input;
  #output = [];
  #listener = net.createServer({ noDelay: true, allowHalfOpen: true }, (socket) => {
    // A client that has closed the channel need not take the rest.
    this.#sockets.push(socket.on("error", () => {}));
  });
  #connections = on(this.#listener, "connection");

  constructor(encoding, trickles) {
    this.isText = encoding === "json";
    this.trickles = trickles;
  }

  async listen() {
    await once(this.#listener.listen(0, "127.0.0.1"), "listening");
    return `tcp://127.0.0.1:${this.#listener.address().port}`;
  }

  close() {
    this.#listener.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  encode(value) {
    return Buffer.from(this.isText ? JSON.stringify(value) : encode(value));
  }

  decode(bytes) {
    return this.isText ? JSON.parse(bytes.toString()) : decode(bytes);
  }

  /** What is written gathers until the flush. */
  write(bytes) {
    this.#output.push(bytes);
  }

  async flush() {
    const bytes = Buffer.concat(this.#output.splice(0));
    for (let at = 0; at < bytes.length;) {
      const rest = bytes.length - at;
      const size = !this.trickles ? rest : rest > 4096 ? 1001 : 1;
      this.#input.socket.write(bytes.subarray(at, (at += size)));
      await turn();
    }
  }

  cut() {
    this.#input.socket.end();
  }

  /** Fewer bytes only if the link has ended. */
  async #read(size) {
    const input = this.#input;
    while (input.bytes.length < size && !input.hasEnded)
      await new Promise((resolve) => (input.wake = resolve));
    const bytes = input.bytes.subarray(0, size);
    input.bytes = input.bytes.subarray(size);
    return bytes;
  }

  /** Nothing if the link has ended. */
  async readFrame() {
    const header = await this.#read(12);
    if (header.length === 0) return undefined;
    const size = header.readUInt32LE(0);
    const frame = Buffer.concat([header, await this.#read(size - 12)]);
    assert.equal(frame.length, size, "the link ends in a frame");
    this.received += size;
    return frame;
  }

  async #readGreeting() {
    for (let bytes = Buffer.alloc(0); ;) {
      const next = await this.#read(1);
      assert.ok(next.length, "the link ends in the greeting");
      bytes = Buffer.concat([bytes, next]);
      if (this.isText && next[0] === 10) return this.decode(bytes);
      try {
        const [, id, method, params] = decode(bytes);
        if (!this.isText) return { id, method, params };
      } catch {
        // It is not whole yet.
      }
    }
  }

  /** Takes the next connection, and answers its greeting. `how` is "first", "resume" or "new". */
  async accept(terms, how) {
    const [socket] = (await this.#connections.next()).value;
    const input = (this.#input = { socket, bytes: Buffer.alloc(0) });
    const note = (change) => Object.assign(input, change).wake?.();
    socket.on("data", (bytes) => note({ bytes: Buffer.concat([input.bytes, bytes]) }));
    for (const event of ["end", "close"]) socket.on(event, () => note({ hasEnded: true }));

    const { id, method, params } = await this.#readGreeting();
    const [theirs] = params;
    assert.deepEqual([method, theirs.tellask >= 1], ["rpc.hello", true]);
    this.window = theirs.target_credit_bytes ?? 256 << 10;
    if (how !== "first") {
      assert.deepEqual([theirs.channel, theirs.received ?? 0], [terms.channel, this.sent]);
      assert.ok(theirs.attempt > this.#attempt, "the attempt is no higher");
    }
    const result = { tellask: 1, ...terms };
    if (how === "resume") {
      result.attempt = this.#attempt = theirs.attempt;
      result.received = this.received;
    } else {
      this.sent = this.received = this.#attempt = 0;
    }
    if (how === "new") result.lost = "the server has restarted";
    this.write(this.encode(this.isText ? { jsonrpc: "2.0", id, result } : [1, id, null, result]));
    if (this.isText) this.write(Buffer.from("\n"));
  }
}
