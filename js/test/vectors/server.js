// The steps of a vector that play the server, for one channel. They share no code with the
// product's frames.
import assert from "node:assert/strict";
import { assertSame, unhex, valueOf } from "./notation.js";

const KINDS =
  "END CALL REPLY ERROR REFUSAL METHOD SHAPE CREDIT ACK CLOSE ITEM MORE CANCEL RELEASE SESSION LEAVING".split(
    " ",
  );
const SIGNALS = ["CREDIT", "MORE", "CANCEL", "RELEASE"];
const UNORDERED = [...SIGNALS, "ACK", "METHOD", "SHAPE"];
const [HAS_ID, HAS_DEADLINE, HAS_LIST, HAS_MARKS, WANTS_ACK, WANTS_ITEMS] = [1, 2, 4, 8, 16, 32];
const HAS_METADATA = 64;

const words = (...numbers) => Buffer.from(new Uint32Array(numbers).buffer);
const metadataOf = (texts) => Buffer.from([...valueOf(texts), ""].join("\0"));

function parse(bytes) {
  let at = 8;
  const word = () => bytes.readUInt32LE((at += 4) - 4);
  const take = (size) => bytes.subarray(at, (at += size));
  const flags = bytes[5];
  assert.ok(bytes[4] >= 1 && bytes[4] <= 13 && flags < 128, "the kind or a flag is unknown");
  return {
    kind: KINDS[bytes[4]],
    flags,
    number: bytes.readUInt16LE(6),
    subject: word(),
    id: flags & HAS_ID ? word() : undefined,
    deadline: flags & HAS_DEADLINE ? word() : 0,
    metadata: flags & HAS_METADATA ? take(word()) : undefined,
    list: flags & HAS_LIST ? Array.from({ length: word() }, word) : [],
    body: bytes.subarray(at),
  };
}

export class Server {
  #link;
  #labels = new Map();
  #methods = new Map();
  #signals = [];
  #lastKind;
  /** What an ACK must cover: all that was sent but for ACKs at the end. */
  #owed = 0;

  constructor(link) {
    this.#link = link;
  }

  #number = (given = 0) => {
    assert.ok(typeof given === "number" || this.#labels.has(given), "the label has no number");
    return this.#labels.get(given) ?? given;
  };

  #bind(given, number) {
    if (typeof given === "string" && !this.#labels.has(given)) this.#labels.set(given, number);
    assert.equal(number, this.#number(given));
  }

  #value(notation) {
    return valueOf(notation, {
      $actor: (given) => ({ $actor: this.#number(given) }),
      $stream: (given) => ({ $stream: this.#number(given) }),
    });
  }

  #body(step) {
    if ("hex" in step) return unhex(step.hex);
    if ("body" in step) return this.#link.encode(this.#value(step.body));
    if ("amount" in step) return words(step.amount);
    return step.send === "ACK" ? words(this.#link.received, 0) : Buffer.from(step.text ?? "");
  }

  send(step) {
    const link = this.#link;
    if (step.send === "BYTES") return link.write(unhex(step.hex));
    const kind = typeof step.send === "number" ? step.send : KINDS.indexOf(step.send);
    const { id, deadline, lists } = step;
    const flags =
      (step.flags ?? 0) |
      ("id" in step && HAS_ID) |
      (deadline && HAS_DEADLINE) |
      (step.metadata && HAS_METADATA) |
      (lists && HAS_LIST);
    const metadata = step.metadata && metadataOf(step.metadata);
    const extras = [id, deadline, metadata?.length].filter((n) => n !== undefined);
    const head = [0, kind | (flags << 8) | (step.number << 16), step.subject, ...extras];
    const frame = Buffer.concat([
      words(...head.map(this.#number)),
      metadata ?? words(),
      lists ? words(lists.length, ...lists.map(this.#number)) : words(),
      this.#body(step),
    ]);
    frame.writeUInt32LE(frame.length);
    link.write(frame.subarray(0, step.part));
    if (!step.part) link.sent += frame.length;
    if (step.send !== "ACK") this.#owed = link.sent;
  }

  /** This client sends no shapes, so the runner need not learn them. */
  async #read() {
    const bytes = await this.#link.readFrame();
    const frame = bytes ? parse(bytes) : { kind: "END", subject: 0, list: [] };
    const { kind, body } = frame;
    if (kind === "CLOSE") assert.equal(this.#lastKind, "ACK", "CLOSE follows no ACK");
    this.#lastKind = kind;
    if (kind === "METHOD") {
      assert.ok(frame.number < 4096);
      this.#methods.set(frame.number, body.toString());
    } else if (kind === "ACK") {
      assert.ok(body.length === 8 && body.readBigUInt64LE() <= this.#link.sent, "an ACK is wrong");
    } else if (SIGNALS.includes(kind)) {
      assert.equal(body.length, kind === "CANCEL" ? 0 : 4);
      this.#signals.push(frame);
    }
    return frame;
  }

  async #readUnordered() {
    const frame = await this.#read();
    assert.ok(UNORDERED.includes(frame.kind), `got ${frame.kind}`);
    return frame;
  }

  async #awaitAck(least) {
    for (;;) {
      const { kind, body } = await this.#readUnordered();
      if (kind === "ACK" && body.readBigUInt64LE() >= least) return;
    }
  }

  /** What the client would send after the first probe comes before its answer to the third. */
  async #expectNothing() {
    for (let i = 0; i < 3; i++) {
      const least = this.#link.sent;
      this.send({ send: "ACK", flags: WANTS_ACK });
      await this.#link.flush();
      await this.#awaitAck(least);
    }
    assert.ok(!this.#signals.some(({ kind }) => kind === "RELEASE"), "got RELEASE");
  }

  async #expectSignal(step) {
    const fits = ({ kind, subject }) =>
      kind === step.expect && subject === this.#number(step.subject);
    while (!this.#signals.some(fits)) await this.#readUnordered();
    const [{ body }] = this.#signals.splice(this.#signals.findIndex(fits), 1);
    if ("amount" in step) assert.equal(body.readUInt32LE(), step.amount);
    else if (step.expect !== "CANCEL") assert.ok(body.readUInt32LE() > 0);
  }

  #checkCall(step, { number, flags, id, deadline }) {
    assert.equal(this.#methods.get(number), step.method);
    assert.deepEqual([id !== undefined, !!(flags & WANTS_ITEMS)], ["id" in step, "items" in step]);
    if ("id" in step) this.#bind(step.id, id);
    if (step.deadline) assert.ok(deadline > 0 && deadline <= step.deadline, `${deadline} ms`);
  }

  #checkBody(step, { flags, body }) {
    if (step.marked && flags & HAS_MARKS) assert.deepEqual(body, unhex(step.marked));
    else if ("hex" in step) assert.deepEqual(body, unhex(step.hex));
    else if ("text" in step) assert.equal(body.toString(), step.text);
    else if ("body" in step) assertSame(this.#link.decode(body), this.#value(step.body));
    else if ("error" in step) assert.equal(this.#link.decode(body)[1], step.error);
  }

  async #expectInOrder(step) {
    let frame = await this.#read();
    while (UNORDERED.includes(frame.kind) || (step.expect === "END" && frame.kind === "CLOSE"))
      frame = await this.#read();
    assert.deepEqual([frame.kind, frame.subject], [step.expect, this.#number(step.subject)]);
    if (frame.kind === "CALL") this.#checkCall(step, frame);
    assert.deepEqual(frame.metadata, step.metadata && metadataOf(step.metadata));
    assert.equal(frame.list.length, step.lists?.length ?? 0, "it lists other numbers");
    for (const [i, number] of frame.list.entries()) {
      this.#bind(step.lists[i], number);
      if (typeof step.lists[i] === "string") assert.equal(number % 2, 1);
    }
    this.#checkBody(step, frame);
    if (frame.kind === "CLOSE") this.#link.cut();
  }

  expect(step) {
    if (step.expect === "NOTHING") return this.#expectNothing();
    if (step.expect === "ACK") return this.#awaitAck(this.#owed);
    return SIGNALS.includes(step.expect) ? this.#expectSignal(step) : this.#expectInOrder(step);
  }
}
