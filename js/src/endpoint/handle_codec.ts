/*
 * The handle codec: encodes and decodes bodies, with a number in place of each actor or stream.
 *
 * - An encoded body holds a reference to each of its handles, until it is sent or dropped.
 */
import type { Replacer } from "../codec/normalize.js";
import { TOO_DEEP, type Fields } from "../codec/values.js";
import type { Body, Connection } from "../connection/connection.js";
import { fault, messageOf } from "../error.js";
import { HAS_MARKS, NONE, type Frame } from "../frames.js";
import { ImportRef, type RefOwner } from "./import_ref.js";
import type { References } from "./references.js";
import { importRefOf, makeRemote } from "./remote.js";
import type { Composite, Typing, Visitor } from "./schema.js";
import { readStream } from "./stream.js";

/** Guesses whether a value of unknown type is an actor. */
function looksLikeActor(value: object): boolean {
  if (typeof value === "function" || importRefOf(value)) return true;
  return (
    !(Symbol.iterator in value) && Object.values(value).some((part) => typeof part === "function")
  );
}

export class HandleCodec {
  readonly #connection: Connection;
  readonly #references: References;
  readonly #owner: RefOwner;

  constructor(connection: Connection, references: References, owner: RefOwner) {
    this.#connection = connection;
    this.#references = references;
    this.#owner = owner;
  }

  /** Sends a body from `write`, and returns the frame's size. It consumes the body even if it throws. */
  send(
    kind: number,
    subject: number,
    words: number[],
    body: Body,
    flags = 0,
    number = 0,
    metadata?: Uint8Array,
  ): number {
    let isUnsent = true;
    try {
      const size = this.#connection.putValue(kind, subject, words, body, flags, number, metadata);
      isUnsent = false;
      return size;
    } finally {
      this.#references.unref(body.handles, isUnsent);
    }
  }

  #numberOf(value: object, typing: Typing, type: Composite, handles: number[]): number {
    const target = importRefOf(value)?.target();
    const isPeers = target?.endpoint.connection === this.#connection && target.number > 0;
    const number = isPeers ? target.number : this.#references.export(value, typing, type).number;
    if (isPeers && handles.includes(number)) return number;
    if (isPeers) target.refCount++;
    handles.push(number);
    return number;
  }

  write(value: unknown, root: string, typing: Typing): Body {
    const { format, options } = this.#connection;
    if (typing.isPlain) return { bytes: format.write(value, root, options), handles: NONE };

    const handles: number[] = [];
    const numbers = new Map<object, Fields>();
    const note = (part: object, type?: Composite): void => {
      type ??=
        Symbol.asyncIterator in part
          ? { stream: undefined }
          : looksLikeActor(part)
            ? {}
            : undefined;
      if (!type || numbers.has(part)) return;
      const key = "stream" in type ? "$stream" : "$actor";
      numbers.set(part, { [key]: this.#numberOf(part, typing, type, handles) });
    };
    const replace: Replacer = (part) => {
      if (!typing.type) note(part);
      return numbers.has(part) ? { ...numbers.get(part) } : part;
    };
    try {
      if (typing.type) typing.schema.walk(value, typing.type, false, note);
      return { bytes: format.write(value, root, options, replace), handles };
    } catch (error) {
      this.#references.unref(handles, true);
      const isOverflow = /call stack|recursion/.test(messageOf(error));
      throw isOverflow ? fault("limit", TOO_DEEP, { cause: error }) : error;
    }
  }

  read(frame: Frame, root: string, { schema, type, isPlain }: Typing): unknown {
    const connection = this.#connection;
    const { handles } = frame;
    const value = connection.body(
      frame,
      root,
      frame.flags & HAS_MARKS ? connection.shapes : undefined,
    );
    if (isPlain || (!type && handles.length === 0)) return value;

    const listed = new Set<unknown>(handles);
    const refs: ImportRef[] = [];
    const visit: Visitor = (part, type) => {
      const { $actor, $stream } = part as Fields;
      const number = ($actor ?? $stream) as number;
      if (!listed.has(number) || (!type && Object.keys(part).length > 1)) {
        if (!type || (type.stream && Array.isArray(part))) return part;
        throw fault("no_actor", "a reference names a number that its frame does not list");
      }
      const target = this.#references.imports.get(number);
      if (!target) return this.#references.exports.get(number)?.value;
      const importRef = new ImportRef(this.#owner, target);
      refs.push(importRef);
      if ($actor === undefined) return readStream(importRef, schema.typing(type?.stream));
      return makeRemote(importRef, type?.ref ? schema.interfaceOf(type.ref) : undefined);
    };
    try {
      return schema.walk(value, type, true, visit);
    } catch (error) {
      for (const importRef of refs) importRef.unref();
      throw error;
    }
  }
}
