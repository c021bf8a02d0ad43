/*
 * The handshake: opens a pipe, sends rpc.hello, and reads the server's terms.
 */
import { decode } from "../codec/decode.js";
import { InputBuffer } from "../codec/input_buffer.js";
import { decodeJson } from "../codec/json_read.js";
import { scan } from "../codec/scan.js";
import { isObject, MAX_BYTES, type Fields } from "../codec/values.js";
import { fault, messageOf, TellaskError } from "../error.js";
import { CONNECTION_CREDIT, MAX_HANDLES, MAX_UNACKED, TARGET_CREDIT } from "../frames.js";
import type { Dialer, Pipe, PipeEvents } from "../transport/pipe.js";
import type { Format } from "./format.js";

export const DEFAULT_TERMS = {
  max_message_bytes: MAX_BYTES,
  target_credit_bytes: TARGET_CREDIT,
  channel_credit_bytes: CONNECTION_CREDIT,
  max_asks: MAX_HANDLES,
  max_references: MAX_HANDLES,
  max_unacked_bytes: MAX_UNACKED,
  max_metadata_bytes: 0,
  steady: false,
  in_session: false,
  source: 0,
  channel: "",
  attempt: 0,
  received: 0,
  lost: "",
  client_id: "",
};

export type Terms = typeof DEFAULT_TERMS;

const MAX_ANSWER_BYTES = 1 << 16;

/** Consumes the server's answer. Returns undefined while it is incomplete. */
function readAnswer(input: InputBuffer, isText: boolean): Terms | undefined {
  const { bytes } = input;
  const state = { at: isText ? bytes.indexOf(10) + 1 : 0, remaining: 1 };
  const isWhole = isText ? state.at > 0 : scan(state, bytes, bytes.length, 0);
  if (!isWhole && bytes.length < MAX_ANSWER_BYTES) return undefined;
  const message = bytes.subarray(0, (input.at = state.at));
  const answer = (isText ? decodeJson(message, "$", {}) : decode(message)) as Fields | null;
  const [error, result] = isText ? [answer?.error, answer?.result] : [answer?.[2], answer?.[3]];
  const why = isObject(error)
    ? String(error.message ?? error[1]).replace("tellask.denied: ", "")
    : "";
  if (isObject(error) && /"tellask\.denied/.test(JSON.stringify(error))) throw fault("denied", why);
  if (!isObject(result) || result.tellask !== 1)
    throw fault("invalid", `the server does not speak the native dialect${why && ": " + why}`);

  const terms: Fields = { ...DEFAULT_TERMS };
  for (const name in terms) {
    const value = typeof result[name] === "bigint" ? Number(result[name]) : result[name];
    if (typeof value === typeof terms[name]) terms[name] = value;
  }
  return terms as Terms;
}

/**
 * Settles when the server has answered, or when the signal is aborted. `attach` is called in the
 * same event that brings the answer. It takes over the pipe, and returns the receiver of its later
 * events.
 */
export function handshake(
  dialer: Dialer,
  format: Format,
  offer: Fields,
  signal: AbortSignal,
  attach: (pipe: Pipe, terms: Terms) => PipeEvents,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const input = new InputBuffer();
    const fail = (error: unknown) => {
      events = { data: () => undefined, end: () => undefined };
      pipe.close();
      reject(error instanceof TellaskError ? error : fault("lost", messageOf(error)));
    };
    let events: PipeEvents = {
      data(bytes) {
        try {
          input.add(bytes);
          const terms = readAnswer(input, format.isText);
          if (!terms) {
            input.keep();
            return;
          }
          signal.onabort = null;
          events = attach(pipe, terms);
        } catch (error) {
          fail(error);
          return;
        }
        resolve();
        events.data(input.bytes.subarray(input.at));
      },
      end: fail,
    };
    const pipe = dialer.dial({
      data: (bytes) => {
        events.data(bytes);
      },
      end: (cause) => {
        events.end(cause);
      },
    });
    signal.onabort = () => {
      fail("the server did not answer in time");
    };

    const [method, params] = ["rpc.hello", [offer]];
    const hello = format.isText
      ? new TextEncoder().encode(JSON.stringify({ jsonrpc: "2.0", id: 0, method, params }) + "\n")
      : format.write([0, 0, method, params], "$", {}).slice();
    pipe.send(hello);
  });
}
