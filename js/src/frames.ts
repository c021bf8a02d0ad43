/*
 * The frames of the native dialect; see docs/protocol.md.
 */
import { fault, type TellaskError } from "./error.js";

export const CALL = 1;
export const REPLY = 2;
export const ERROR = 3;
export const REFUSAL = 4;
export const METHOD = 5;
export const SHAPE = 6;
export const CREDIT = 7;
export const ACK = 8;
export const CLOSE = 9;
export const ITEM = 10;
export const MORE = 11;
export const CANCEL = 12;
export const RELEASE = 13;
export const SESSION = 14;
export const LEAVING = 15;
export const SETTLED = 16;

export const HAS_ID = 1;
export const HAS_DEADLINE = 2;
export const HAS_HANDLES = 4;
export const HAS_MARKS = 8;
export const WANTS_ACK = 16;
export const WANTS_ITEMS = 32;
export const HAS_METADATA = 64;

export const HEADER_BYTES = 12;
/** What a call or an item costs besides its size. */
export const CHARGE = 4;
export const WHOLE_CONNECTION = 0xffffffff;

/** The protocol's defaults, which are also our terms. */
export const TARGET_CREDIT = 1 << 18;
export const CONNECTION_CREDIT = 1 << 24;
export const MAX_UNACKED = 1 << 22;
export const MAX_HANDLES = 1 << 16;

export const NONE: readonly number[] = [];

/** A received frame. Its body is from `start` to `end` of the connection's input. */
export interface Frame {
  kind: number;
  flags: number;
  number: number;
  subject: number;
  id: number;
  timeout: number;
  /** The input offset of its metadata's size, or 0 if it has none. */
  metadataAt: number;
  handles: readonly number[];
  start: number;
  end: number;
  cost: number;
}

export function violation(message: string): TellaskError {
  return fault("protocol", "the server broke the protocol: " + message);
}

/** Metadata is valid only on a call, and only if the server has offered to accept it too. */
export function readFrame(view: DataView, at: number, end: number, knowsMetadata: boolean): Frame {
  const kind = view.getUint8(at + 4);
  const flags = view.getUint8(at + 5);
  let start = at + HEADER_BYTES;
  const next = () => {
    if (start + 4 > end) throw violation("a frame is shorter than its header");
    return view.getUint32((start += 4) - 4, true);
  };
  if (flags > 63 && (flags > 127 || kind !== CALL || !knowsMetadata))
    throw violation("a frame has an unknown flag");
  const id = flags & HAS_ID ? next() : -1;
  const timeout = flags & HAS_DEADLINE ? next() : 0;
  const metadataAt = flags & HAS_METADATA ? start : 0;
  if (metadataAt) {
    const size = next();
    if ((start += size) > end) throw violation("a frame is shorter than its header");
  }
  let handles = NONE;
  if (flags & HAS_HANDLES) {
    const numbers = (handles = [] as number[]);
    for (let count = next(); count > 0; count--) numbers.push(next());
  }
  return {
    kind,
    flags,
    number: view.getUint16(at + 6, true),
    subject: view.getUint32(at + 8, true),
    id,
    timeout,
    metadataAt,
    handles,
    start,
    end,
    cost: end - at + CHARGE,
  };
}
