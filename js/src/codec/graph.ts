/*
 * Reads the MessagePack inside an envelope, where values may be shared.
 *
 * - A container is created before its items, because they may refer back to it.
 */
import { input, refuse } from "./input.js";
import { enter, read, readLength, readMark } from "./read.js";
import { MARK, setEntry, setField, type Fields } from "./values.js";

const DEFINITION = 0x92c70054;

class GraphReader {
  readonly #definitions: unknown[] = [];

  /** `maps` has the offsets of the maps that are known to have a key that is not a string. */
  constructor(readonly maps: Set<number>) {}

  #isAt(word: number, at = input.at): boolean {
    return at + 4 <= input.end && input.view.getUint32(at) === word;
  }

  #follow(number: unknown, at: number): unknown {
    const value = this.#definitions[number as number];
    if (value === undefined) refuse("format", "a reference leads to no definition", at);
    return value;
  }

  read(depth: number, isLink = false): unknown {
    const definitions = this.#definitions;
    const first = definitions.length;
    for (; this.#isAt(DEFINITION); input.at += 4) definitions.push(undefined);
    const define = <T>(value: T): T => (definitions.fill(value, first), value);

    const { at, bytes } = input;
    const type = bytes[at];
    if ((type === 0xd4 || type === 0xd6) && bytes[at + 1] === MARK) {
      input.at += 2;
      return define(this.#follow(readLength(type - 0xd4), at));
    }
    const isShort = type >> 5 === 4;
    if (!isShort && type >> 2 !== 0x37) {
      const isBare = isLink && first === definitions.length;
      const isInteger = type < 0x80 || type >= 0xe0 || (type >= 0xcc && type <= 0xd3);
      return isBare && isInteger ? this.#follow(read(depth), at) : define(read(depth));
    }
    input.at++;
    const count = isShort ? type & 15 : readLength(1 + (type & 1));
    depth = enter(count, depth);
    if (isShort ? type < 0x90 : type > 0xdd)
      return this.#readPairs(define(this.maps.has(at) ? new Map() : {}), at, count, depth);

    const shape = count > 0 && readMark(count);
    if (!shape) return this.#readItems(define([]), count, depth);
    const object = define({});
    for (const key of shape.keys) setField(object, key, this.read(depth));
    return object;
  }

  #readItems(list: unknown[], count: number, depth: number): unknown[] {
    const hasLinks = count > 0 && this.#isAt(0xc7035472) && this.#isAt(0x54726566, input.at + 2);
    if (hasLinks) input.at += 6;
    for (let i = +hasLinks; i < count; i++) list.push(this.read(depth, hasLinks));
    return list;
  }

  #readPairs(
    map: Fields | Map<unknown, unknown>,
    at: number,
    count: number,
    depth: number,
  ): unknown {
    while (count-- > 0) {
      const key = this.read(depth);
      const value = this.read(depth);
      if (map instanceof Map) setEntry(map, key, value);
      else if (typeof key === "string") setField(map, key, value);
      else this.maps.add(at);
    }
    return map;
  }
}

/** If some objects turn out to be Maps, the whole value is read a second time. */
export function readGraph(depth: number): unknown {
  const { at, items } = input;
  const maps = new Set<number>();
  input.hasMarks = true;
  const value = new GraphReader(maps).read(depth);
  if (maps.size === 0) return value;
  input.at = at;
  input.items = items;
  return new GraphReader(maps).read(depth);
}
