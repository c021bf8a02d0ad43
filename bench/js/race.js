// The codecs' races, for Node and for a page. Each gives seconds a run, for each contestant and round.
import * as official from "@msgpack/msgpack";
import { Packr } from "msgpackr";
import { readValue } from "../../js/src/codec/decode.js";
import { decode, encode } from "../../js/src/codec/index.js";
import { setInput } from "../../js/src/codec/input.js";
import { viewOf } from "../../js/src/codec/values.js";
import { HAS_MARKS, ITEM, SHAPE, readFrame } from "../../js/src/frames.js";

const LEAST_SECONDS = 0.12;
const PLAIN = { useRecords: false, variableMapSize: true, int64AsType: "number" };

let copies = 0;
const copyOfDigest = async () =>
  (await import(new URL(`digest.mjs?${copies++}`, import.meta.url).href)).digest;

/** Gives the seconds that making a result takes, and those that reading it takes. */
function time(make, read) {
  let runs = 0;
  let making = 0;
  let reading = 0;
  globalThis.gc();
  do {
    const began = performance.now();
    const result = make();
    const made = performance.now();
    read(result);
    making += made - began;
    reading += performance.now() - made;
    runs++;
  } while (making + reading < LEAST_SECONDS * 1000);
  return [making / runs / 1000, reading / runs / 1000];
}

/** The first two rounds warm up. */
function race(contestants, rounds, readerOf) {
  const names = Object.keys(contestants);
  const figures = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = -2; round < rounds; round++) {
    for (const name of round % 2 ? names.toReversed() : names) {
      const seconds = time(contestants[name], readerOf(name));
      if (round >= 0) figures[name].push(seconds);
    }
  }
  return figures;
}

/** What a channel does with these frames, but for handing each item to the program. */
function framesReader(bytes) {
  const view = viewOf(bytes);
  const shapes = [];
  const limits = {};
  return () => {
    const items = [];
    setInput(bytes, view);
    for (let at = 0; at < bytes.length;) {
      const { kind, flags, number, start, end } = readFrame(
        view,
        at,
        at + view.getUint32(at, true),
      );
      if (kind === ITEM)
        items.push(readValue(start, end, limits, flags & HAS_MARKS ? shapes : undefined));
      if (kind === SHAPE)
        shapes[number] ??= { keys: readValue(start, end, limits), uses: 0, read: undefined };
      at = end;
    }
    setInput();
    return items;
  };
}

function check(name, value, text) {
  if (JSON.stringify(value) !== text) throw new Error(`${name} has a wrong result`);
}

export async function raceDecoders(json, frames, rounds) {
  const utf8 = new TextDecoder();
  const text = JSON.stringify(JSON.parse(utf8.decode(json)));
  const compact = new TextEncoder().encode(text);
  const wanted = (await copyOfDigest())(JSON.parse(text));
  const bytes = encode(JSON.parse(text));
  const native = globalThis.Buffer?.from(bytes.buffer) ?? bytes;
  const [packr, decoder] = [new Packr(PLAIN), new official.Decoder()];
  const contestants = {
    tellask: () => decode(bytes),
    official: () => decoder.decode(bytes),
    msgpackr: () => packr.unpack(native),
    json: () => JSON.parse(utf8.decode(compact)),
  };
  if (frames) {
    const recorder = new Packr({ structures: [] });
    const records = recorder.pack(JSON.parse(text));
    contestants.native = framesReader(frames);
    contestants.records = () => recorder.unpack(records);
  }
  const digests = {};
  for (const [name, make] of Object.entries(contestants)) {
    check(name, make(), text);
    digests[name] = await copyOfDigest();
  }
  return race(contestants, rounds, (name) => (value) => {
    if (digests[name](value) !== wanted) throw new Error("a result has changed");
  });
}

export function raceEncoders(json, rounds) {
  const value = JSON.parse(new TextDecoder().decode(json));
  const [packr, cloner] = [new Packr(PLAIN), new Packr({ ...PLAIN, structuredClone: true })];
  const contestants = {
    tellask: () => encode(value),
    expanding: () => encode(value, { refs: "expand" }),
    msgpackr: () => packr.pack(value),
    cloning: () => cloner.pack(value),
  };
  const text = JSON.stringify(value);
  for (const [name, make] of Object.entries(contestants))
    check(name, official.decode(make()), text);
  return race(contestants, rounds, () => (bytes) => {
    if (bytes.length < text.length / 4) throw new Error("a result has changed");
  });
}

/** `load` gives a file's bytes. */
export async function raceAll(load, names, rounds, withEncoders) {
  const figures = { decode: {}, encode: {} };
  for (const name of names) {
    const frames = name === "events" ? await load("events.frames") : undefined;
    figures.decode[name] = await raceDecoders(await load(`${name}.json`), frames, rounds);
  }
  for (const name of withEncoders ? names : [])
    figures.encode[name] = raceEncoders(await load(`${name}.json`), rounds);
  return figures;
}
