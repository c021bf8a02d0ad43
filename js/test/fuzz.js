// fuzz.js SECONDS [SEED]: gives mutated input to each parser of the client.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { buildSync } from "esbuild";
import { TellaskError, allowEval, decode, decodeStream, encode } from "tellask/codec";
import { gather } from "./checks.js";
import { ROOT, hex, randomOf, unhex } from "./support.js";
import { assertAlike, draw } from "./values.js";

const [seconds, seed = Date.now() >>> 0] = process.argv.slice(2).map(Number);
const random = randomOf(seed);

// These are not exported, but a socket for each input would be too slow.
const contents = `export { connectOn } from "./connect.js"; export { FrameParser } from "./node/websocket.js";
  export { decodeJson } from "./codec/json_read.js"; export { encodeJson } from "./codec/json_write.js";`;
const outfile = `${ROOT}/build/fuzz/js.mjs`;
buildSync({
  stdin: { contents, resolveDir: `${ROOT}/js/src` },
  bundle: true,
  format: "esm",
  platform: "node",
  outfile,
});
const { connectOn, FrameParser, decodeJson, encodeJson } = await import(outfile);

function mutate(seedBytes) {
  const bytes = [...seedBytes];
  for (let left = random(4); left > 0; left--) {
    const at = random(bytes.length + 1);
    const from = random(bytes.length + 1);
    const inserted = [
      [],
      [random(256)],
      [bytes[from] ^ (1 << random(8))],
      bytes.slice(from, from + random(16)),
    ];
    bytes.splice(at, [0, 1, 1, 1, 9][random(5)], ...inserted[random(4)]);
  }
  return Uint8Array.from(bytes);
}

function* cut(bytes) {
  for (let at = 0; at < bytes.length;) yield bytes.subarray(at, (at += 1 + random(40)));
}

function attempt(read) {
  try {
    return { value: read() };
  } catch (error) {
    assert.match(error.name, /^tellask\./);
    assert.ok(error.offset >= 0, error);
    return { error: error.message };
  }
}

const drawn = (depth) => draw(random, depth, random(2) ? [] : undefined);
const word = (number) => [...new Uint8Array(Uint32Array.of(number).buffer)];

function frame(kind, flags, number, subject, words, body = []) {
  const rest = [kind, flags, number, 0, ...word(subject), ...words.flatMap(word), ...body];
  return [...word(rest.length + 4), ...rest];
}

const TYPES = [
  "any",
  "ref",
  "bytes",
  "object",
  { ref: "it" },
  { stream: "int8" },
  { type: "node" },
  { map: { ref: "it" }, key: "int8" },
  { list: { optional: { type: "node" } } },
];

function conversation() {
  const type = () => TYPES[random(TYPES.length)];
  const methods = [
    { name: "m", kind: "ask", params: [{ name: "p", type: { ref: "it" } }], result: type() },
  ];
  const description = {
    name: "it",
    methods,
    types: { node: { kind: "struct", fields: [{ name: "a", type: type() }] } },
  };
  const body = () =>
    [encode({ $actor: 2 }), encode({ a: { $stream: 2 } }), unhex("92d554000001"), encode(drawn(2))][
      random(4)
    ];
  const metadata = Buffer.from("k\0é\0__proto__\0\0");
  const frames = [
    frame(6, 0, 0, 0, [], encode(["a"])),
    frame(5, 0, 0, 0, [], [109]),
    frame(1, 1 + 32 * random(2), 0, 1, [9], [0x91, ...body()]),
    frame(1, 65, 0, 1, [8, metadata.length], [...metadata, 0x91, ...body()]),
    frame(10, 12, 0, 3, [1, 2], body()),
    frame(2, 12, 0, 2, [1, 2], body()),
    frame(3, 0, 0, 3, [], encode([-1, "a.b", "c"])),
    frame([4, 7, 11, 12, 13, 14][random(6)], 0, 0, random(3), [random(3)]),
    frame(8, 16, 0, 1, [12, 0]),
  ];
  return [
    ...encode([1, 0, null, { tellask: 1, max_metadata_bytes: 8192 }]),
    ...frame(2, 0, 0, 1, [], encode(description)),
    ...frames.flat(),
  ];
}

const jsonSeeds = process.env.TELLASK_TEST_DATA
  ? readdirSync(`${process.env.TELLASK_TEST_DATA}/json`).map((name) =>
      readFileSync(`${process.env.TELLASK_TEST_DATA}/json/${name}`).subarray(0, 2000),
    )
  : [];
jsonSeeds.push(
  Buffer.from(
    `{"a":[{"$ref":"$.b['c']"},{"$ref":"@"},18446744073709551615],"b":{"c":{"$$ref":".."},"__proto__":{"$ref":"$"}}}`,
  ),
);

/** Nothing if the value has a `Map` whose keys JSON would merge. */
function drawnJson() {
  try {
    return encodeJson(drawn(2), "$", {});
  } catch (error) {
    assert.match(error.message, /would come twice/);
  }
}

const TARGETS = {
  msgpack: [
    () => encode(drawn(3)),
    async (bytes) => {
      const [quick, plain] = [true, false].map(
        (mayEval) => (allowEval(mayEval), attempt(() => decode(bytes))),
      );
      assertAlike(quick, plain);
      const streamed = await gather(decodeStream(cut(bytes))).catch((error) =>
        assert.ok(error instanceof TellaskError),
      );
      if (quick.error) return;
      assertAlike(streamed, [quick.value]);
      const again = encode(quick.value);
      assert.equal(encode(decode(again)).length, again.length);
    },
  ],
  json: [
    () => (random(2) && drawnJson()) || jsonSeeds.at(-random(jsonSeeds.length)),
    (bytes) => {
      const { value, error } = attempt(() => decodeJson(bytes, "$", {}));
      if (error || /\\ud/i.test(Buffer.from(bytes).toString())) return;
      assertAlike(decodeJson(encodeJson(value, "$", {}), "$", {}), value);
    },
  ],
  websocket: [
    () => unhex("0102 6162 8901 07 8001 63 827e0003 010203 827f0000000000000001 04 8802 03e8"),
    (bytes) => {
      const hear = (pieces) => {
        let heard = "";
        const parser = new FrameParser({
          data: (data) => (heard += hex(data)),
          control: (code, data) => (heard += `<${code} ${hex(data)}>`),
        });
        try {
          for (const piece of pieces) parser.add(piece);
        } catch (error) {
          assert.match(error.message, /malformed/);
        }
        return heard;
      };
      assert.equal(hear(cut(bytes)), hear([bytes]));
    },
  ],
  // Whatever the server says, every call ends.
  channel: [
    conversation,
    async (bytes) => {
      const dial = (events) => {
        void (async () => {
          for (const piece of cut(bytes)) {
            for (let ticks = 0; ticks < 20; ticks++) await null;
            events.data(piece);
          }
          events.end(Object.assign(new Error(), { name: "tellask.denied" }));
        })();
        return { send() {}, close() {} };
      };
      const platform = { dialers: () => [{ transport: "socket", dial }], defer: queueMicrotask };
      const isOurs = (error) => assert.match(error.name, /\./, error);
      const api = await connectOn(platform, "fuzz:", { onError() {} }).catch(isOurs);
      const calls = api ? [api.$ask("m", () => [1]), gather(api.$stream("n")), api.$close()] : [];
      await Promise.allSettled(calls);
    },
  ],
};

const prototypes = () =>
  [Object, Array, Function].map((kind) => Reflect.ownKeys(kind.prototype).length).join();
const before = prototypes();
for (const [name, [make, check]] of Object.entries(TARGETS)) {
  let runs = 0;
  for (const end = performance.now() + seconds * 250; performance.now() < end; runs++) {
    const bytes = mutate(make());
    try {
      await check(bytes);
      assert.equal(prototypes(), before);
    } catch (error) {
      console.error(`${name} fails with the seed ${seed} on ${hex(bytes)}`);
      throw error;
    }
  }
  console.log(`fuzz js ${name}: ${runs} runs`);
}
