/*
 * The tables of imports and exports: the numbers that name actors and streams on a connection.
 *
 * - Our exports are odd, and our imports are even. Each side counts the frames that listed a
 *   number.
 * - An import is released when no reference and no waiting call uses it.
 */
import type { Connection } from "../connection/connection.js";
import { fault } from "../error.js";
import { MAX_HANDLES, RELEASE, TARGET_CREDIT, violation } from "../frames.js";
import { Import, type CallEndpoint } from "./call.js";
import type { Composite, Interface, Typing } from "./schema.js";

/** A function, object or stream that we have passed to the server. */
export interface Export {
  number: number;
  value: object;
  wireCount: number;
  credit: number;
  /** The credit of its finished calls that has not been granted again. */
  unreturned: number;
  /** It was passed where no interface is known, so any method may be called. */
  isOpen: boolean;
  /** The methods of all the interfaces that it was passed as. */
  methods: Interface | undefined;
  /** The item type of a stream that has not been read yet. */
  items: Typing | undefined;
}

/** Ends an iterator that will not be read to its end. */
export function closeIterator(source: object, report: (error: unknown) => void): void {
  const end = async () => (source as Partial<AsyncIterator<unknown>>).return?.();
  end().catch(report);
}

export class References {
  readonly imports = new Map<number, Import>();
  readonly exports = new Map<number, Export>();
  readonly #exportsByValue = new Map<object, Export>();
  /** The actor that the server publishes. It is never released. */
  readonly root: Import;
  readonly #endpoint: CallEndpoint;
  readonly #connection: Connection;
  readonly #report: (error: unknown) => void;
  #next = 1;

  constructor(endpoint: CallEndpoint, report: (error: unknown) => void) {
    this.#endpoint = endpoint;
    this.#connection = endpoint.connection;
    this.#report = report;
    this.root = new Import(endpoint, 0);
    this.imports.set(0, this.root);
    this.root.refCount++;
  }

  /** Imports the handles that an incoming frame lists. The caller must `unref` them afterwards. */
  admit(handles: readonly number[]): void {
    for (const number of handles) {
      const exported = this.exports.get(number);
      if (number % 2 ? !exported : number === 0) throw violation(`it lists the number ${number}`);
      if (exported) continue;
      const target = this.imports.get(number) ?? new Import(this.#endpoint, number);
      this.imports.set(number, target);
      target.wireCount++;
      target.refCount++;
    }
    if (this.imports.size > MAX_HANDLES + 1) throw violation("too many references");
  }

  /** Drops one reference to each import. With `isUnsent`, it also takes back our exports. */
  unref(handles: readonly number[], isUnsent = false): void {
    for (const number of handles) {
      const target = this.imports.get(number);
      if (!target && isUnsent) this.release(number, 1);
      if (!target || --target.refCount > 0) continue;
      this.imports.delete(number);
      this.#connection.put(RELEASE, number, [target.wireCount]);
    }
  }

  /** Releases an export `count` times. Returns false if it was not sent that often. */
  release(number: number, count: number): boolean {
    const exported = this.exports.get(number);
    if (!exported || count > exported.wireCount) return false;
    if ((exported.wireCount -= count) > 0) return true;
    this.exports.delete(number);
    this.#exportsByValue.delete(exported.value);
    if (exported.items) closeIterator(exported.value, this.#report);
    return true;
  }

  export(value: object, { schema }: Typing, type: Composite): Export {
    const isStream = "stream" in type;
    if (isStream && !(Symbol.asyncIterator in value || Symbol.iterator in value))
      throw fault("type", "a stream must be iterable");
    let exported = isStream ? undefined : this.#exportsByValue.get(value);
    const methods = type.ref ? schema.interfaceOf(type.ref) : undefined;
    if (exported) {
      exported.wireCount++;
      if (!methods) exported.isOpen = true;
      else if (methods !== exported.methods)
        exported.methods = new Map([...(exported.methods ?? []), ...methods]);
      return exported;
    }
    if (this.exports.size >= this.#connection.terms.max_references)
      throw fault("limit", "the server holds too many references (limit max_references)");
    exported = {
      number: (this.#next += 2) - 2,
      value,
      wireCount: 1,
      credit: TARGET_CREDIT,
      unreturned: 0,
      isOpen: !isStream && !methods,
      methods,
      items: isStream ? schema.typing(type.stream) : undefined,
    };
    this.exports.set(exported.number, exported);
    if (!isStream) this.#exportsByValue.set(value, exported);
    return exported;
  }
}
