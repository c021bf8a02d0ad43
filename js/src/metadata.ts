/*
 * The metadata of a call. In a frame, each key and each value is followed by a NUL.
 *
 * - Keys are stored only in a Map or in an object without a prototype, so no key is special.
 * - A handler sees its call's metadata only until its first `await`, so it never sees another
 *   call's.
 */
import { utf8 } from "./codec/text.js";
import { fault } from "./error.js";
import type { CallOptions, Metadata } from "./types.js";

/** Our term max_metadata_bytes. */
export const MAX_METADATA_BYTES = 8192;
const MAX_ENTRIES = 64;

const KEY = /^[a-z\d._-]{1,64}$/;
const BAD_VALUE = /[^ -~\x80-\u{10ffff}]|\p{Cs}|^ | $/u;

type Given = NonNullable<CallOptions["metadata"]>;
type Entries = Iterable<[string, string | null | undefined]>;

const emptyMetadata = () => Object.create(null) as Record<string, string>;
export const NO_METADATA: Metadata = /* @__PURE__ */ Object.freeze(/* @__PURE__ */ emptyMetadata());

const encodings = new WeakMap<Given, Uint8Array>();
let current: Metadata | undefined;

const entriesOf = (given: Given): Entries =>
  Symbol.iterator in given ? given : Object.entries(given);

function checkEntry(name: "invalid" | "format", key: string, value: unknown): void {
  const rule = !KEY.test(key)
    ? "a key has 1 to 64 lower-case letters, digits, '-', '_' or '.'"
    : (typeof value !== "string" || BAD_VALUE.test(value)) &&
      "a value is a string, with no control character and no space at either end";
  if (rule) throw fault(name, `metadata ${JSON.stringify(key.slice(0, 80))}: ${rule}`);
}

function checkCount(entries: number): void {
  if (entries > MAX_ENTRIES) throw fault("limit", `the metadata has over ${MAX_ENTRIES} entries`);
}

/**
 * Returns a copy. Its entries are checked when a call is made, so that a bad one fails that call.
 */
export function mergeMetadata(earlier: Given = NO_METADATA, later: Given): Given {
  const merged = new Map(entriesOf(earlier));
  for (const [given, value] of entriesOf(later)) {
    // toLowerCase alone would turn some non-ASCII letters into ASCII.
    const key = given.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
    if (value === undefined || value === null) merged.delete(key);
    else merged.set(key, value);
  }
  return merged;
}

/** Takes a result of mergeMetadata. That never changes, so it is encoded once for all its calls. */
export function encodeMetadata(metadata: Given): Uint8Array {
  let bytes = encodings.get(metadata);
  if (bytes) return bytes;
  const entries = [...entriesOf(metadata)];
  checkCount(entries.length);
  for (const [key, value] of entries) checkEntry("invalid", key, value);
  bytes = new TextEncoder().encode([...entries.flat(), ""].join("\0"));
  encodings.set(metadata, bytes);
  return bytes;
}

export function decodeMetadata(bytes: Uint8Array): Metadata {
  if (bytes.length > MAX_METADATA_BYTES)
    throw fault("limit", "the metadata is over 8 KiB (limit max_metadata_bytes)");
  let texts: string[];
  try {
    texts = utf8.decode(bytes).split("\0");
  } catch {
    throw fault("format", "the metadata is not UTF-8");
  }
  if (texts.pop() || texts.length % 2) throw fault("format", "the metadata ends inside an entry");
  checkCount(texts.length / 2);
  const metadata = emptyMetadata();
  for (let i = 0; i < texts.length; i += 2) {
    const key = texts[i];
    checkEntry("format", key, texts[i + 1]);
    if (key in metadata) throw fault("format", `metadata "${key}": the key stands twice`);
    metadata[key] = texts[i + 1];
  }
  return Object.freeze(metadata);
}

/** Runs a handler, or one step of its generator. */
export function runWithMetadata<T>(metadata: Metadata, run: () => T): T {
  const outer = current;
  current = metadata;
  try {
    return run();
  } finally {
    current = outer;
  }
}

/**
 * The metadata of the server's call that this handler serves. Call it before the handler's first
 * `await`; anywhere else it throws `tellask.invalid`.
 */
export function callMetadata(): Metadata {
  if (!current) throw fault("invalid", "call callMetadata() in a handler, before its first await");
  return current;
}
