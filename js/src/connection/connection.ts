/*
 * A connection in the native dialect: it reads and writes frames, and acknowledges them. It runs on
 * one pipe at a time, and can resume on another.
 *
 * - A frame that breaks the protocol ends the connection. A malformed body fails only its own call.
 */
import { setInput, type Shape } from "../codec/input.js";
import { InputBuffer } from "../codec/input_buffer.js";
import { MAX_BYTES, viewOf } from "../codec/values.js";
import { fault, faultAt, messageOf, TellaskError } from "../error.js";
import * as F from "../frames.js";
import { decodeMetadata, NO_METADATA } from "../metadata.js";
import type { Timer } from "../timers.js";
import type { Pipe, Platform } from "../transport/pipe.js";
import type { ConnectOptions, Metadata } from "../types.js";
import type { Format } from "./format.js";
import { DEFAULT_TERMS } from "./handshake.js";
import { SendBuffer } from "./send_buffer.js";

const ACK_DELAY_MS = 50;
/** This much output is sent at once, so that the server can work on it meanwhile. */
const BATCH_BYTES = 1 << 16;
const MAX_SHAPE_BYTES = 1 << 18;
/** Either side takes a frame of this size, whatever its terms say. */
const MIN_MESSAGE_BYTES = 1024;

/** Joins the metadata, the handles and the body, which follow a call's deadline. */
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

export interface Body {
  bytes: Uint8Array;
  /** Each holds a reference until `unref`. An export's lasts until the server releases it. */
  handles: readonly number[];
}

export interface ConnectionSettings {
  readonly format: Format;
  readonly options: ConnectOptions;
  readonly platform: Platform;
}

/** What a connection calls in its endpoint. */
export interface FrameHandler {
  /** The frame's body is readable only during this call. Throwing ends the connection. */
  handle(frame: F.Frame): void;
  /** No frame is being read, and there may be new credit or room for output. */
  advance(): void;
  /** No call with a lower sequence number will be retried. */
  readonly settled: number;
  /** The input broke the protocol or a limit. */
  fail(cause: TellaskError): void;
}

export class Connection {
  readonly format: Format;
  readonly options: ConnectOptions;
  readonly output = new SendBuffer();
  readonly shapes: Shape[] = [];
  /** The server's terms. There is no credit until they arrive, so calls wait. */
  terms = { ...DEFAULT_TERMS, channel_credit_bytes: 0 };
  pipe: Pipe | undefined;
  received = 0;
  hasEnded = false;

  readonly #handler: FrameHandler;
  readonly #platform: Platform;
  #input = new InputBuffer();
  #shapeBytes = 0;
  #reported = 0;
  #settled = 0;
  #isAckDue = false;
  #ackTimer: Timer | undefined;
  #isFlushDue = false;

  constructor({ format, options, platform }: ConnectionSettings, handler: FrameHandler) {
    this.format = format;
    this.options = options;
    this.#platform = platform;
    this.#handler = handler;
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
    const { output } = this;
    const size = output.put(kind, flags, number, subject, words, body);
    if (output.end - output.sent >= BATCH_BYTES) this.#flush();
    this.#flushSoon();
    return size;
  }

  /** Writes a frame with an encoded body, and returns its size. Throws if it is over the limit. */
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
    const max = Math.max(this.terms.max_message_bytes, MIN_MESSAGE_BYTES);
    if (F.HEADER_BYTES + 4 * words.length + bytes.length > max)
      throw fault(
        "limit",
        `the message is over ${max} bytes (the server's limit max_message_bytes)`,
      );
    return this.put(
      kind,
      subject,
      words,
      bytes,
      handles.length ? flags | F.HAS_HANDLES : flags,
      number,
    );
  }

  putError(kind: number, subject: number, thrown: unknown): void {
    const { code, name } = thrown instanceof TellaskError ? thrown : fault("failed", "");
    const clean = (text: string, max: number) =>
      text.slice(0, max).replace(/\p{Cs}|\0/gu, "\ufffd");
    const error = [
      code,
      clean(name, 80),
      clean(messageOf(thrown), Math.max(this.terms.max_message_bytes, MIN_MESSAGE_BYTES) / 16),
    ];
    this.put(kind, subject, F.NONE, this.format.write(error, "$", {}));
  }

  acknowledge(flags = 0): void {
    this.#reported = this.received;
    this.#isAckDue = false;
    const settled = this.terms.client_id ? this.#handler.settled : 0;
    if (settled > this.#settled) this.put(F.SETTLED, 0, [settled % 2 ** 32, settled / 2 ** 32]);
    this.#settled = settled;
    this.put(F.ACK, 1, [this.received % 2 ** 32, this.received / 2 ** 32], undefined, flags);
  }

  #flushSoon(): void {
    if (this.#isFlushDue) return;
    this.#isFlushDue = true;
    this.#platform.defer(() => {
      if (this.#isAckDue && !this.output.isFull) this.acknowledge();
      this.#isFlushDue = false;
      this.#flush();
    });
  }

  #flush(): void {
    if (this.output.sent < this.output.end) this.pipe?.send(this.output.takeUnsent());
  }

  // Pipes.

  /** Returns false if the server claims bytes that we never sent, or lacks some it acknowledged. */
  attach(pipe: Pipe, received: number): boolean {
    const { output } = this;
    if (!(
      Number.isInteger(received) &&
      received >= output.confirmed &&
      received <= output.everSent
    ))
      return false;
    output.sent = output.confirmed = received;
    this.pipe = pipe;
    this.#handler.advance();
    this.#flushSoon();
    return true;
  }

  detach(isGraceful = false): void {
    this.pipe?.close(isGraceful);
    this.pipe = undefined;
    this.#input = new InputBuffer();
  }

  /** Sends CLOSE and closes the pipe. `isAgreed` means that the server sent CLOSE first. */
  end(cause: TellaskError, isAgreed: boolean): void {
    this.acknowledge();
    if (cause.name === "tellask.protocol" && !isAgreed) this.putError(F.CLOSE, 0, cause);
    else this.put(F.CLOSE, 0, F.NONE);
    this.#flush();
    this.detach(true);
    this.hasEnded = true;
    clearTimeout(this.#ackTimer);
  }

  // Input.

  /** Whether part of a frame has arrived. */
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
      // A body that does not decode is reported below.
    }
    return F.violation("an error is not [code, name, message]");
  }

  bytesIn({ start, end }: F.Frame): Uint8Array {
    return this.#input.bytes.subarray(start, end);
  }

  numberIn({ start, end }: F.Frame, size: number): number {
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
      this.#shapeBytes > MAX_SHAPE_BYTES
    )
      throw F.violation("a shape is out of order, or one too many");
    this.shapes.push({ keys, uses: 0, read: undefined });
  }

  #handleAck(frame: F.Frame): void {
    if (!this.output.confirm(this.numberIn(frame, 8)))
      throw F.violation("it acknowledges more than was sent");
    this.terms.steady = frame.subject % 2 > 0;
    if (frame.flags & F.WANTS_ACK) {
      this.#isAckDue = true;
      this.#flushSoon();
    }
  }

  /** Handles the frames that concern only the connection. The handler passes them back here. */
  handleOwn(frame: F.Frame): void {
    if (frame.kind === F.ACK) this.#handleAck(frame);
    else if (frame.kind === F.SHAPE) this.#learnShape(frame);
    else throw F.violation(`a frame has the unknown kind ${frame.kind}`);
  }

  #readFrames(): void {
    const input = this.#input;
    const max = Math.max(this.options.maxBytes ?? MAX_BYTES, MIN_MESSAGE_BYTES);
    while (input.size > 4 && input === this.#input) {
      const { at, view } = input;
      const size = view.getUint32(at, true);
      if (size < F.HEADER_BYTES) throw F.violation("a frame is shorter than its header");
      if (size > max && (input.bytes[at + 4] !== F.SHAPE || size > MAX_SHAPE_BYTES))
        throw faultAt("limit", `a frame claims ${size} bytes (limit maxBytes)`, this.received);
      if (size > input.size) return;
      const frame = F.readFrame(view, at, at + size, this.terms.max_metadata_bytes > 0);
      input.at += size;
      this.received += size;
      this.#isAckDue ||= frame.kind !== F.ACK;
      this.#handler.handle(frame);
    }
  }

  receive(bytes: Uint8Array): void {
    this.#input.add(bytes);
    try {
      this.#readFrames();
    } catch (error) {
      this.#handler.fail(error instanceof TellaskError ? error : F.violation(messageOf(error)));
    }
    setInput();
    if (this.hasEnded) return;
    this.#input.keep();
    this.#handler.advance();
    if (
      this.#isAckDue &&
      !this.output.isFull &&
      this.received - this.#reported >= Math.min(this.terms.max_unacked_bytes / 2, BATCH_BYTES)
    )
      this.acknowledge();
    if (this.#isAckDue)
      this.#ackTimer ??= setTimeout(() => {
        this.#ackTimer = undefined;
        this.#flushSoon();
      }, ACK_DELAY_MS);
  }
}
