/*
 * The numbers under which actors and streams cross a channel, and the bodies that name them.
 *
 * - Ours are odd and the server's even. Each side counts the frames that have listed a number.
 * - A number of the server's is released when nothing holds it: no reference, no call that waits.
 */
import type { Channel } from "./channel.js";
import type { Replacer } from "./codec/outline.js";
import { TOO_DEEP, type Fields } from "./codec/values.js";
import { fault, messageOf } from "./error.js";
import {
  HAS_MARKS,
  MOST_HANDLES,
  NONE,
  RELEASE,
  TARGET_CREDIT,
  violation,
  type Frame,
} from "./frames.js";
import { Queue } from "./queue.js";
import { Hold, holdOf, makeRemote } from "./remote.js";
import type { Composite, Interface, Typing, Visitor } from "./schema.js";
import type { Call } from "./calls.js";
import { readStream } from "./stream.js";

/** An actor or a stream of the server's. */
export class Target {
  listings = 0;
  holds = 0;
  /** Credit that has been used and not yet given back. */
  spent = 0;
  readonly waiting = new Queue<Call>();
  /** How many were given up since `waiting` was last swept. */
  withdrawn = 0;

  constructor(
    readonly channel: Channel,
    readonly number: number,
  ) {}
}

/** One of ours. */
export interface Export {
  number: number;
  value: object;
  listings: number;
  credit: number;
  /** Of its calls that are done, what has not been granted again. */
  owed: number;
  /** It was passed where no interface is known, so any method may be called. */
  isOpen: boolean;
  /** Of all the interfaces that it was passed as. */
  methods: Interface | undefined;
  /** For a stream that has not been read. */
  items: Typing | undefined;
}

export interface Body {
  bytes: Uint8Array;
  /** Each is held until `letGo`, or for one of ours until the server releases it. */
  handles: readonly number[];
}

/** Where no type says so. */
function looksLikeActor(value: object): boolean {
  if (typeof value === "function" || holdOf(value)) return true;
  return (
    !(Symbol.iterator in value) && Object.values(value).some((part) => typeof part === "function")
  );
}

export class References {
  readonly targets = new Map<number, Target>();
  readonly exports = new Map<number, Export>();
  readonly #exportsByValue = new Map<object, Export>();
  readonly #channel: Channel;
  #next = 1;

  constructor(channel: Channel) {
    this.#channel = channel;
    this.targets.set(0, channel.root);
    channel.root.holds++;
  }

  /** For a frame that has come. */
  admit(handles: readonly number[]): void {
    for (const number of handles) {
      const own = this.exports.get(number);
      if (number % 2 ? !own : number === 0) throw violation(`it lists the number ${number}`);
      if (own) continue;
      const target = this.targets.get(number) ?? new Target(this.#channel, number);
      this.targets.set(number, target);
      target.listings++;
      target.holds++;
    }
    if (this.targets.size > MOST_HANDLES + 1) throw violation("too many references");
  }

  /** With `isUnsent`, our own numbers are taken back too. */
  letGo(handles: readonly number[], isUnsent = false): void {
    for (const number of handles) {
      const target = this.targets.get(number);
      if (!target && isUnsent) this.release(number, 1);
      if (!target || --target.holds > 0) continue;
      this.targets.delete(number);
      this.#channel.put(RELEASE, number, [target.listings]);
    }
  }

  /** False if it is for more than was sent. */
  release(number: number, count: number): boolean {
    const own = this.exports.get(number);
    if (!own || count > own.listings) return false;
    if ((own.listings -= count) > 0) return true;
    this.exports.delete(number);
    this.#exportsByValue.delete(own.value);
    if (own.items) this.#channel.callee.abandon(own.value);
    return true;
  }

  #export(value: object, { schema }: Typing, type: Composite): Export {
    const isStream = "stream" in type;
    if (isStream && !(Symbol.asyncIterator in value || Symbol.iterator in value))
      throw fault("type", "a stream must be iterable");
    let own = isStream ? undefined : this.#exportsByValue.get(value);
    const methods = type.ref ? schema.interfaceOf(type.ref) : undefined;
    if (own) {
      own.listings++;
      if (!methods) own.isOpen = true;
      else if (methods !== own.methods) own.methods = new Map([...(own.methods ?? []), ...methods]);
      return own;
    }
    if (this.exports.size >= this.#channel.terms.max_references)
      throw fault("limit", "the server holds too many references (limit max_references)");
    own = {
      number: (this.#next += 2) - 2,
      value,
      listings: 1,
      credit: TARGET_CREDIT,
      owed: 0,
      isOpen: !isStream && !methods,
      methods,
      items: isStream ? schema.typing(type.stream) : undefined,
    };
    this.exports.set(own.number, own);
    if (!isStream) this.#exportsByValue.set(value, own);
    return own;
  }

  #numberOf(value: object, typing: Typing, type: Composite, handles: number[]): number {
    const target = holdOf(value)?.target();
    const isPeers = target?.channel === this.#channel && target.number > 0;
    const number = isPeers ? target.number : this.#export(value, typing, type).number;
    if (isPeers && handles.includes(number)) return number;
    if (isPeers) target.holds++;
    handles.push(number);
    return number;
  }

  write(value: unknown, root: string, typing: Typing): Body {
    const { format, options } = this.#channel;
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
      this.letGo(handles, true);
      const isOverflow = /call stack|recursion/.test(messageOf(error));
      throw isOverflow ? fault("limit", TOO_DEEP, { cause: error }) : error;
    }
  }

  read(frame: Frame, root: string, { schema, type, isPlain }: Typing): unknown {
    const channel = this.#channel;
    const { handles } = frame;
    const value = channel.body(frame, root, frame.flags & HAS_MARKS ? channel.shapes : undefined);
    if (isPlain || (!type && handles.length === 0)) return value;

    const listed = new Set<unknown>(handles);
    const holds: Hold[] = [];
    const visit: Visitor = (part, type) => {
      const { $actor, $stream } = part as Fields;
      const number = ($actor ?? $stream) as number;
      if (!listed.has(number) || (!type && Object.keys(part).length > 1)) {
        if (!type || (type.stream && Array.isArray(part))) return part;
        throw fault("no_actor", "a reference names a number that its frame does not list");
      }
      const target = this.targets.get(number);
      if (!target) return this.exports.get(number)?.value;
      const hold = new Hold(channel.owner, target);
      holds.push(hold);
      if ($actor === undefined) return readStream(hold, schema.typing(type?.stream));
      return makeRemote(hold, type?.ref ? schema.interfaceOf(type.ref) : undefined);
    };
    try {
      return schema.walk(value, type, true, visit);
    } catch (error) {
      for (const hold of holds) hold.letGo();
      throw error;
    }
  }
}
