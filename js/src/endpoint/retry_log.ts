/*
 * The retry log: the asks to a durable kind that are in flight, with copies of their arguments. If
 * the connection is lost, the client sends them again on the next one. See docs/protocol.md.
 */
import type { Body, Connection } from "../connection/connection.js";
import { fault, faultNamed, type TellaskError } from "../error.js";
import { CONNECTION_CREDIT, NONE } from "../frames.js";
import { decodeMetadata, encodeMetadata, MAX_METADATA_BYTES, mergeMetadata } from "../metadata.js";
import type { Call } from "./call.js";

const MAX_RETRIES = 3;
const RETRIED_MS = 600_000;
const STORE_ID_DIGITS = 16;
const TAG = "tellask-retry";

/** A call with a key or a tag of its own is its caller's to retry. */
function mayRetry({ result, stream, target, name, metadata }: Call, { handles }: Body): boolean {
  if (!result || stream || target?.number || handles.length > 0 || /^(rpc|\d+)\./.test(name))
    return false;
  if (!metadata) return true;
  const entries = metadata.length <= MAX_METADATA_BYTES && decodeMetadata(metadata);
  return entries && !("idempotency-key" in entries || TAG in entries);
}

/** Returns the error that the program gets for a call's last attempt. */
export function finalError({ attempt }: Call, error: TellaskError): TellaskError {
  if (!attempt?.retries) return error;
  const outcome = error.name === "tellask.outcome" && /^(.*?): ([^]*)$/.exec(error.message);
  if (outcome) return faultNamed(outcome[1], outcome[2]);
  if (!attempt.mayHaveRun || error.name === "tellask.deadline") return error;
  const message = "the server went before it answered, and a retry failed: " + error.message;
  return fault("lost", message, { cause: error });
}

export class RetryLog {
  readonly #connection: Connection;
  /** The sequence number of each call on this connection, in order. */
  readonly #calls = new Map<Call, number>();
  #bytes = 0;
  #lastSequence = 0;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** No call with a lower sequence number will be retried. */
  get settled(): number {
    for (const sequence of this.#calls.values()) return sequence;
    return this.#lastSequence + 1;
  }

  /** Throws for a retry that this connection's server must not get. */
  check({ attempt }: Call): void {
    if (!attempt) return;
    const { client_id, max_metadata_bytes } = this.#connection.terms;
    if (!max_metadata_bytes || !client_id.startsWith(attempt.client.slice(0, STORE_ID_DIGITS)))
      throw fault("not_sent", "the server does not have the store of the first attempt");
    if (Date.now() - attempt.sentAt > RETRIED_MS)
      throw fault("not_sent", "the first attempt was over 10 minutes ago");
  }

  /** Call this for each call that has been written, while its body is still valid. */
  add(call: Call, body: Body): void {
    const sequence = ++this.#lastSequence;
    const client = this.#connection.terms.client_id;
    if (!client || this.#bytes >= CONNECTION_CREDIT) return;
    if (call.attempt ? call.attempt.retries === MAX_RETRIES : !mayRetry(call, body)) return;
    call.attempt ??= {
      body: { bytes: body.bytes.slice(), handles: NONE },
      client,
      sequence,
      sentAt: Date.now(),
      retries: 0,
      mayHaveRun: false,
    };
    this.#calls.set(call, sequence);
    this.#bytes += body.bytes.length;
  }

  remove(call: Call): void {
    if (call.attempt && this.#calls.delete(call)) this.#bytes -= call.attempt.body.bytes.length;
  }

  /**
   * Returns the calls, each with its tag. Those whose frames end by the offset `reach` may have
   * run. The server must keep their outcomes, so the connection settles nothing more.
   */
  take(reach: number): Call[] {
    this.#connection.terms.client_id = "";
    const taken = [...this.#calls.keys()].filter((call) => {
      const { attempt, metadata } = call;
      if (!attempt) return false;
      const tag = { [TAG]: `${attempt.client}.${attempt.sequence}.${attempt.sentAt}` };
      try {
        call.metadata = encodeMetadata(mergeMetadata(metadata && decodeMetadata(metadata), tag));
      } catch {
        return false; // Its metadata has no room for the tag.
      }
      attempt.retries++;
      attempt.mayHaveRun ||= call.end <= reach;
      return true;
    });
    this.#calls.clear();
    return taken;
  }
}
