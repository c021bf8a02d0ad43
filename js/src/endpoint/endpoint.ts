/*
 * The endpoint: our references, calls and handlers for one connection. It routes each frame to the
 * part that it concerns.
 *
 * - An endpoint ends with its connection. The client then makes a new one.
 */
import { utf8 } from "../codec/text.js";
import {
  Connection,
  type ConnectionSettings,
  type FrameHandler,
} from "../connection/connection.js";
import { fault, TellaskError } from "../error.js";
import * as F from "../frames.js";
import type { Call, CallEndpoint, Import } from "./call.js";
import { Dispatcher } from "./dispatch.js";
import { HandleCodec } from "./handle_codec.js";
import type { RefOwner } from "./import_ref.js";
import { OutgoingCalls, type ReplySink } from "./outgoing.js";
import { References } from "./references.js";

/** What an endpoint needs from the client. */
export interface EndpointOwner extends RefOwner, ConnectionSettings, ReplySink {
  /** The connection has failed. `isAgreed` means that the server sent CLOSE. */
  lose(endpoint: Endpoint, cause: TellaskError, isAgreed?: boolean): void;
  /** The server is shutting down, and new calls should go elsewhere. */
  failOver(endpoint: Endpoint): void;
  setSession(endpoint: Endpoint, isLoggedIn: boolean, id: string): void;
}

export class Endpoint implements CallEndpoint, FrameHandler {
  readonly connection: Connection;
  readonly references: References;
  readonly calls: OutgoingCalls;
  readonly root: Import;
  /** The server is leaving, and until its CLOSE it may refuse tells that it has acknowledged. */
  mayRefuseTells = false;

  readonly #dispatcher: Dispatcher;
  readonly #owner: EndpointOwner;

  constructor(owner: EndpointOwner) {
    const connection = (this.connection = new Connection(owner, this));
    const references = (this.references = new References(this, owner.report));
    const codec = new HandleCodec(connection, references, owner);
    this.root = references.root;
    this.calls = new OutgoingCalls(connection, references, codec, owner);
    this.#dispatcher = new Dispatcher(connection, references, codec, owner.report);
    this.#owner = owner;
  }

  handle(frame: F.Frame): void {
    const { kind, handles } = frame;
    if (handles.length > 0) this.references.admit(handles);
    if (kind === F.REPLY || kind === F.ITEM || kind === F.ERROR) this.calls.answer(frame);
    else if (kind === F.CALL) this.#dispatcher.accept(frame);
    else this.#handleControl(frame);
    if (handles.length > 0) this.references.unref(handles);
  }

  #handleControl(frame: F.Frame): void {
    const { kind, subject } = frame;
    const { connection } = this;
    const bytes = connection.bytesIn(frame);
    if (kind === F.RELEASE) {
      if (!this.references.release(subject, connection.numberIn(frame, 4)))
        throw F.violation("it releases more than was sent");
    } else if (kind === F.CLOSE) {
      this.#owner.lose(
        this,
        bytes.length
          ? connection.errorIn(frame)
          : fault("lost", "the server has closed the channel"),
        true,
      );
    } else if (kind === F.CREDIT) this.calls.grant(subject, connection.numberIn(frame, 4));
    else if (kind === F.MORE) this.#dispatcher.grant(subject, connection.numberIn(frame, 4));
    else if (kind === F.CANCEL)
      this.#dispatcher.refuse(subject, fault("canceled", "the caller has canceled"));
    else if (kind === F.METHOD) this.#dispatcher.define(frame, bytes);
    else if (kind === F.REFUSAL) this.#reportRefusal(frame);
    else if (kind === F.SESSION) this.#owner.setSession(this, subject > 0, utf8.decode(bytes));
    else if (kind === F.LEAVING) {
      this.mayRefuseTells = subject % 2 > 0;
      this.#owner.failOver(this);
    } else connection.handleOwn(frame);
  }

  #reportRefusal(frame: F.Frame): void {
    const { name, message, code } = this.connection.errorIn(frame);
    const count = frame.subject + 1;
    const text = count > 1 ? `${count} tells did not run: ${message}` : message;
    this.#owner.report(Object.assign(new TellaskError(name, text, code), { count }));
  }

  advance(): void {
    this.calls.advance();
    this.#dispatcher.advance();
  }

  fail(cause: TellaskError): void {
    this.#owner.lose(this, cause);
  }

  get settled(): number {
    return this.calls.retryLog.settled;
  }

  /** With `isAgreed` the server has sent CLOSE, so what it has not acknowledged will never run. */
  #reach(isAgreed: boolean): number {
    const { output } = this.connection;
    return isAgreed ? output.confirmed : output.everSent;
  }

  /** Call this before `end`, which may still send what was written. */
  takeRetries(isAgreed = false): Call[] {
    const { pipe, output } = this.connection;
    return this.calls.takeRetries(pipe && !isAgreed ? output.end : this.#reach(isAgreed));
  }

  retry(calls: Call[]): void {
    for (const call of calls) this.calls.retry(call, this.root);
    this.calls.advance();
  }

  end(cause: TellaskError, isAgreed = false): void {
    const { connection, calls } = this;
    if (connection.hasEnded) return;
    connection.end(cause, isAgreed);
    calls.refusal = () => fault("not_sent", cause.message, { cause });
    calls.failAll(cause, this.#reach(isAgreed));
    this.#dispatcher.end();
  }
}
