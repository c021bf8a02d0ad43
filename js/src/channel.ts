/*
 * One conversation in the native dialect, on one link at a time: frames in, frames out, and
 * acknowledgements. A frame that breaks the protocol ends it; a wrong body fails only its own call.
 */
import { Callee } from "./callee.js";
import { Calls } from "./calls.js";
import type { Client } from "./client.js";
import { Backlog } from "./codec/backlog.js";
import { setInput, type Shape } from "./codec/input.js";
import { utf8 } from "./codec/text.js";
import { MAX_BYTES, viewOf } from "./codec/values.js";
import { TellaskError, fault, faultAt, messageOf } from "./error.js";
import type { Format } from "./format.js";
import * as F from "./frames.js";
import { DEFAULT_TERMS } from "./greeting.js";
import type { Link } from "./link.js";
import { decodeMetadata, NO_METADATA } from "./metadata.js";
import { Outbox } from "./outbox.js";
import { References, Target, type Body } from "./references.js";
import type { ConnectOptions, Metadata } from "./types.js";

const ACK_DELAY_MS = 50;
/** This much output leaves at once, so that the server can work on it meanwhile. */
const BATCH_BYTES = 1 << 16;
const MOST_SHAPE_BYTES = 1 << 18;
/** Either side takes a frame of this size, whatever its terms say. */
const LEAST_MESSAGE_BYTES = 1024;

/** What follows a call's deadline, if it has metadata. */
function joinParts(metadata: Uint8Array, handles: readonly number[], body: Uint8Array): Uint8Array {
  const list = handles.length > 0 ? [handles.length, ...handles] : F.NONE;
  let at = 4 + metadata.length;
  const bytes = new Uint8Array(at + 4 * list.length + body.length);
  const view = viewOf(bytes);
  view.setUint32(0, metadata.length, true);
  bytes.set(metadata, 4);
  for (const word of list) view.setUint32((at += 4) - 4, word, true);
  bytes.set(body, at);
  return bytes;
}

export class Channel {
  readonly format: Format;
  readonly options: ConnectOptions;
  readonly outbox = new Outbox();
  readonly root: Target = new Target(this, 0);
  readonly references: References = new References(this);
  readonly calls: Calls = new Calls(this);
  readonly callee: Callee = new Callee(this);
  readonly shapes: Shape[] = [];
  /** The server's. Until they have come there is no credit, so calls wait. */
  terms = { ...DEFAULT_TERMS, channel_credit_bytes: 0 };
  link: Link | undefined;
  received = 0;
  hasEnded = false;
  /** The server is leaving, and until its CLOSE it may refuse tells that it has acknowledged. */
  mayRefuseTells = false;
  /** Why it takes no more calls. */
  refusal: (() => TellaskError) | undefined;

  #input = new Backlog();
  #shapeBytes = 0;
  #reported = 0;
  #owesAck = false;
  #ackTimer: ReturnType<typeof setTimeout> | undefined;
  #isFlushDue = false;

  constructor(readonly owner: Client) {
    this.format = owner.format;
    this.options = owner.options;
  }

  // Output.

  put(
    kind: number,
    subject: number,
    words: readonly number[],
    body?: Uint8Array,
    flags = 0,
    number = 0,
  ): number {
    if (this.hasEnded) return 0;
    const { outbox } = this;
    const size = outbox.put(kind, flags, number, subject, words, body);
    if (outbox.end - outbox.sent >= BATCH_BYTES) this.#flush();
    this.#flushSoon();
    return size;
  }

  /** It takes over the body's handles, whether or not it throws. */
  putValue(
    kind: number,
    subject: number,
    words: number[],
    { bytes, handles }: Body,
    flags = 0,
    number = 0,
    metadata?: Uint8Array,
  ): number {
    if (metadata) bytes = joinParts(metadata, handles, bytes);
    else if (handles.length > 0) words = [...words, handles.length, ...handles];
    const most = Math.max(this.terms.max_message_bytes, LEAST_MESSAGE_BYTES);
    const fits = F.HEADER_BYTES + 4 * words.length + bytes.length <= most;
    const size = fits
      ? this.put(
          kind,
          subject,
          words,
          bytes,
          handles.length ? flags | F.HAS_HANDLES : flags,
          number,
        )
      : 0;
    this.references.letGo(handles, !fits);
    if (!fits)
      throw fault(
        "limit",
        `the message is over ${most} bytes (the server's limit max_message_bytes)`,
      );
    return size;
  }

  putError(kind: number, subject: number, thrown: unknown): void {
    const { code, name } = thrown instanceof TellaskError ? thrown : fault("failed", "");
    const clean = (text: string, most: number) =>
      text.slice(0, most).replace(/\p{Cs}|\0/gu, "\ufffd");
    const error = [
      code,
      clean(name, 80),
      clean(messageOf(thrown), Math.max(this.terms.max_message_bytes, LEAST_MESSAGE_BYTES) / 16),
    ];
    this.put(kind, subject, F.NONE, this.format.write(error, "$", {}));
  }

  acknowledge(flags = 0): void {
    this.#reported = this.received;
    this.#owesAck = false;
    this.put(F.ACK, 1, [this.received % 2 ** 32, this.received / 2 ** 32], undefined, flags);
  }

  #flushSoon(): void {
    if (this.#isFlushDue) return;
    this.#isFlushDue = true;
    this.owner.platform.defer(() => {
      if (this.#owesAck && !this.outbox.isFull) this.acknowledge();
      this.#isFlushDue = false;
      this.#flush();
    });
  }

  #flush(): void {
    if (this.outbox.sent < this.outbox.end) this.link?.send(this.outbox.takeUnsent());
  }

  // Links.

  /** False if the server claims to have what we never sent, or lacks what it has acknowledged. */
  attach(link: Link, received: number): boolean {
    const { outbox } = this;
    if (!(
      Number.isInteger(received) &&
      received >= outbox.confirmed &&
      received <= outbox.everSent
    ))
      return false;
    outbox.sent = outbox.confirmed = received;
    this.link = link;
    this.calls.advance();
    this.callee.advance();
    this.#flushSoon();
    return true;
  }

  detach(isGentle = false): void {
    this.link?.close(isGentle);
    this.link = undefined;
    this.#input = new Backlog();
  }

  /** With `isAgreed` the server has said CLOSE, so what it has not acknowledged will never run. */
  end(cause: TellaskError, isAgreed = false): void {
    const { outbox } = this;
    if (this.hasEnded) return;
    this.acknowledge();
    if (cause.name === "tellask.protocol" && !isAgreed) this.putError(F.CLOSE, 0, cause);
    else this.put(F.CLOSE, 0, F.NONE);
    this.#flush();
    this.detach(true);
    this.hasEnded = true;
    this.refusal = () => fault("not_sent", cause.message, { cause });
    clearTimeout(this.#ackTimer);
    this.calls.failAll(cause, isAgreed ? outbox.confirmed : outbox.everSent);
    this.callee.end();
  }

  // Input.

  /** Whether part of a frame has come. */
  get isReceiving(): boolean {
    return this.#input.size > 0;
  }

  body({ start, end }: F.Frame, root: string, shapes?: Shape[]): unknown {
    return this.format.read(this.#input, start, end, root, this.options, shapes);
  }

  metadataIn({ metadataAt }: F.Frame): Metadata {
    if (!metadataAt) return NO_METADATA;
    const { bytes, view } = this.#input;
    const start = metadataAt + 4;
    return decodeMetadata(bytes.subarray(start, start + view.getUint32(metadataAt, true)));
  }

  errorIn(frame: F.Frame): TellaskError {
    try {
      const [code, name, message] = this.body(frame, "$") as unknown[];
      if (typeof code === "number" && typeof name === "string" && typeof message === "string")
        return new TellaskError(name, message, code);
    } catch {
      // It is as malformed as any other that is not a list of three.
    }
    return F.violation("an error is not [code, name, message]");
  }

  #numberIn({ start, end }: F.Frame, size: number): number {
    const { view } = this.#input;
    if (end - start !== size) throw F.violation("a frame's body has the wrong size");
    return view.getUint32(start, true) + (size > 4 ? view.getUint32(start + 4, true) * 2 ** 32 : 0);
  }

  #learnShape(frame: F.Frame): void {
    const keys = this.body(frame, "$");
    if (!Array.isArray(keys) || !keys.every((key) => typeof key === "string"))
      throw F.violation("a shape is not a list of names");
    this.#shapeBytes += keys.join("").length + 16 * keys.length;
    if (
      frame.number !== this.shapes.length ||
      frame.number > 4095 ||
      keys.length > 255 ||
      this.#shapeBytes > MOST_SHAPE_BYTES
    )
      throw F.violation("a shape is out of order, or one too many");
    this.shapes.push({ keys, uses: 0, read: undefined });
  }

  #reportRefusal(frame: F.Frame): void {
    const { name, message, code } = this.errorIn(frame);
    const count = frame.subject + 1;
    const text = count > 1 ? `${count} tells did not run: ${message}` : message;
    this.owner.report(Object.assign(new TellaskError(name, text, code), { count }));
  }

  #control(frame: F.Frame): void {
    const { kind, subject } = frame;
    const bytes = this.#input.bytes.subarray(frame.start, frame.end);
    if (kind === F.ACK) {
      if (!this.outbox.confirm(this.#numberIn(frame, 8)))
        throw F.violation("it acknowledges more than was sent");
      this.terms.steady = subject % 2 > 0;
      if (frame.flags & F.WANTS_ACK) {
        this.#owesAck = true;
        this.#flushSoon();
      }
    } else if (kind === F.RELEASE) {
      if (!this.references.release(subject, this.#numberIn(frame, 4)))
        throw F.violation("it releases more than was sent");
    } else if (kind === F.CLOSE) {
      this.owner.lose(
        this,
        bytes.length ? this.errorIn(frame) : fault("lost", "the server has closed the channel"),
        true,
      );
    } else if (kind === F.CREDIT) this.calls.grant(subject, this.#numberIn(frame, 4));
    else if (kind === F.MORE) this.callee.grant(subject, this.#numberIn(frame, 4));
    else if (kind === F.CANCEL)
      this.callee.refuse(subject, fault("canceled", "the caller has canceled"));
    else if (kind === F.METHOD) this.callee.define(frame, bytes);
    else if (kind === F.SHAPE) this.#learnShape(frame);
    else if (kind === F.REFUSAL) this.#reportRefusal(frame);
    else if (kind === F.SESSION) this.owner.keepSession(this, subject > 0, utf8.decode(bytes));
    else if (kind === F.LEAVING) {
      this.mayRefuseTells = subject % 2 > 0;
      this.owner.moveOn(this);
    } else throw F.violation(`a frame has the unknown kind ${kind}`);
  }

  #readFrames(): void {
    const input = this.#input;
    const most = Math.max(this.options.maxBytes ?? MAX_BYTES, LEAST_MESSAGE_BYTES);
    while (input.size > 4 && input === this.#input) {
      const { at, view } = input;
      const size = view.getUint32(at, true);
      if (size < F.HEADER_BYTES) throw F.violation("a frame is shorter than its header");
      if (size > most && (input.bytes[at + 4] !== F.SHAPE || size > MOST_SHAPE_BYTES))
        throw faultAt("limit", `a frame claims ${size} bytes (limit maxBytes)`, this.received);
      if (size > input.size) return;
      const frame = F.readFrame(view, at, at + size, this.terms.max_metadata_bytes > 0);
      const { kind, handles } = frame;
      input.at += size;
      this.received += size;
      this.#owesAck ||= kind !== F.ACK;
      if (handles.length > 0) this.references.admit(handles);
      if (kind === F.REPLY || kind === F.ITEM || kind === F.ERROR) this.calls.answer(frame);
      else if (kind === F.CALL) this.callee.accept(frame);
      else this.#control(frame);
      if (handles.length > 0) this.references.letGo(handles);
    }
  }

  receive(bytes: Uint8Array): void {
    this.#input.add(bytes);
    try {
      this.#readFrames();
    } catch (error) {
      this.owner.lose(this, error instanceof TellaskError ? error : F.violation(messageOf(error)));
    }
    setInput();
    if (this.hasEnded) return;
    this.#input.keep();
    this.calls.advance();
    this.callee.advance();
    if (
      this.#owesAck &&
      !this.outbox.isFull &&
      this.received - this.#reported >= Math.min(this.terms.max_unacked_bytes / 2, BATCH_BYTES)
    )
      this.acknowledge();
    if (this.#owesAck)
      this.#ackTimer ??= setTimeout(() => {
        this.#ackTimer = undefined;
        this.#flushSoon();
      }, ACK_DELAY_MS);
  }
}
