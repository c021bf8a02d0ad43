// The codec alone, with and without the functions that it writes for itself.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import test from "node:test";
import { runInNewContext } from "node:vm";
import { Extension, TellaskError, allowEval, decode, decodeStream, encode } from "tellask/codec";
import { gather } from "./checks.js";
import { BUILD, DATA, hex, randomOf, unhex } from "./support.js";
import { assertAlike, draw } from "./values.js";

const needsData = { skip: !DATA && "TELLASK_TEST_DATA is not set" };
const refused = (name, offset, message = /./) => ({ name: `tellask.${name}`, offset, message });
const convert = (input, to) =>
  execFileSync(`${BUILD}/tellask`, ["convert", "--to", to], { input, maxBuffer: 1 << 26 });

/** Runs a script in a Node of its own, and gives what it prints. */
function inNode(flags, script) {
  const source = `import * as codec from "tellask/codec"; const { decode, encode } = codec; ${script}`;
  const words = [...flags, "--input-type=module", "-e", source];
  return execFileSync(process.execPath, words, {
    cwd: new URL(".", import.meta.url),
    encoding: "utf8",
  }).trim();
}

function valueOf(vector) {
  const [kind, value] = Object.entries(vector)[0];
  if ("bignum" in vector)
    return Number.isSafeInteger(+vector.bignum) ? +vector.bignum : BigInt(vector.bignum);
  if (kind === "binary") return unhex(value);
  if (kind === "ext") return new Extension(value[0], unhex(value[1]));
  return kind === "timestamp" ? new Date(value[0] * 1000 + Math.floor(value[1] / 1e6)) : value;
}

test("the public vectors are read in every form, and written in the shortest", needsData, () => {
  const vectors = Object.values(
    JSON.parse(readFileSync(`${DATA}/msgpack/msgpack-test-suite.json`)),
  ).flat();
  assert.equal(vectors.flatMap((vector) => vector.msgpack).length, 233);
  for (const vector of vectors) {
    const forms = vector.msgpack.map((form) => hex(unhex(form)));
    for (const form of forms) {
      const value = decode(unhex(form));
      assert.deepEqual(value, valueOf(vector), form);
      if (vector.timestamp) assert.equal(value.nanoseconds ?? 0, vector.timestamp[1] % 1e6);
      const written = hex(encode(value));
      assert.ok(forms.includes(written), `${form} became ${written}`);
      assert.ok(written.length <= form.length || form.startsWith("ca"), form);
      for (let cut = 0; cut < form.length; cut += 2)
        assert.throws(
          () => decode(unhex(form.slice(0, cut))),
          refused("format", cut / 2, /ends inside/),
        );
    }
  }
});

test("the documents have the bytes that C gives them, but for whole doubles", needsData, () => {
  for (const name of readdirSync(`${DATA}/documents`)) {
    const value = JSON.parse(readFileSync(`${DATA}/documents/${name}`));
    const bytes = convert(JSON.stringify(value), "msgpack");
    assert.ok(bytes.equals(encode(value)), name);
    assert.equal(JSON.stringify(decode(bytes)), JSON.stringify(value));
  }
});

test("integers are exact", () => {
  assert.equal(decode(unhex("cf ff ff 02 04 00 00 d8 2c")), 18446464814936021036n);
  assert.equal(hex(encode(2n ** 63n)), "cf8000000000000000");
  assert.equal(hex(encode([5n, -(2n ** 63n)])), "9205d38000000000000000");
  assert.deepEqual(decode(encode([2 ** 53 - 1, 1 - 2 ** 53, 2n ** 53n])), [
    2 ** 53 - 1,
    1 - 2 ** 53,
    2n ** 53n,
  ]);
  for (const value of [2n ** 64n, -(2n ** 63n) - 1n])
    assert.throws(() => encode(value), /over 64 bits/);
});

test("a map whose keys are not all strings is a Map", () => {
  assert.deepEqual(
    decode(unhex("83 a161 01 02 03 c0 04")),
    new Map([
      ["a", 1],
      [2, 3],
      [null, 4],
    ]),
  );
  assert.deepEqual(decode(encode(new Map([["a", 1]]))), { a: 1 });
  const map = new Map([["first", null]]);
  map.set("first", map).set(2, map);
  assertAlike(decode(encode(map)), map);
});

test("no key changes a prototype, however often it comes", () => {
  const hostile = JSON.parse('{"__proto__": {"is": 1}, "constructor": {"prototype": {"is": 1}}}');
  const copies = Array.from({ length: 100 }, () => structuredClone(hostile));
  for (const value of [...decode(encode(copies)), ...decode(encode([hostile, hostile]))]) {
    assert.deepEqual(Object.keys(value), ["__proto__", "constructor"]);
    assert.equal(Object.getPrototypeOf(value), Object.prototype);
    assert.equal(value.is, undefined);
  }
});

test("what JavaScript has is written as the nearest kind, or refused with its place", () => {
  class Point {
    x = 1;
    y = undefined;
  }
  const kinds = [
    new Set([1]),
    new Float32Array([0.5]),
    Uint8Array.of(1).buffer,
    Buffer.of(2),
    new Point(),
    Object.create(null),
    undefined,
  ];
  assert.deepEqual(decode(encode(kinds)), [
    [1],
    [0.5],
    Uint8Array.of(1),
    Uint8Array.of(2),
    { x: 1 },
    {},
    null,
  ]);
  for (const value of [
    () => 1,
    Symbol(),
    Promise.resolve(),
    /a/,
    new Error(),
    new Date(NaN),
    "\ud800",
    "a".repeat(200) + "\udc00",
    new Extension(128, Uint8Array.of()),
  ])
    assert.throws(() => encode({ a: [0, value] }), {
      name: "tellask.type",
      message: /^\$\.a\[1\]: /,
    });
  const nested = {
    get inner() {
      return encode([1, "two"]);
    },
  };
  assert.deepEqual(decode(decode(encode(["outer", nested]))[1].inner), [1, "two"]);
  assert.throws(() => decode("text"), TypeError);
});

test("a result shares no memory with its input or with the next", () => {
  const bytes = Buffer.from(encode([Uint8Array.of(1), "a string that is rather long"]));
  const [first, value] = [encode("one"), decode(bytes)];
  encode("two");
  bytes.fill(0);
  assert.deepEqual(
    [decode(first.buffer), ...value],
    ["one", Uint8Array.of(1), "a string that is rather long"],
  );
});

for (const mayEval of [true, false]) {
  test(`random trees and graphs come back whole ${mayEval ? "with" : "without"} eval`, (t) => {
    allowEval(mayEval);
    t.after(() => allowEval(true));
    for (let seed = 0; seed < 6000; seed++) {
      const value = draw(randomOf(seed), 4, seed % 3 ? undefined : []);
      assertAlike(decode(encode(value)), value);
    }
  });
}

test("C reads the graphs, and writes them again alike", () => {
  const values = Array.from({ length: 300 }, (_, seed) => draw(randomOf(seed), 3, []));
  const bytes = convert(Buffer.concat(values.map((value) => encode(value))), "msgpack");
  return gather(decodeStream([bytes])).then((got) => assert.deepEqual(got, values));
});

test("one shared object is found among many that are alike", () => {
  for (const count of [0, 3, 600, 5000]) {
    const many = Array.from({ length: count }, (_, i) => (i % 2 ? [] : { n: i % 7 ? i : 0 }));
    assert.equal(hex(encode(many)), hex(encode(many, { refs: "expand" })));
    for (const shared of [[], { n: 0 }, { only: "this" }]) {
      const value = [[], shared, ...many, shared];
      assertAlike(decode(encode(value)), value);
    }
  }
  let doubling = [];
  for (let i = 0; i < 200; i++) doubling = [doubling, doubling];
  assert.ok(encode(doubling).length < 2000);
  assert.throws(() => encode(doubling, { refs: "expand", maxBytes: 1e5 }), /limit maxBytes/);
  doubling.unshift(doubling);
  assert.throws(() => encode(doubling, { refs: "expand" }), /limit maxDepth/);
});

test("data that looks like an envelope comes back as data", () => {
  const value = [new Extension(84, unhex("544101")), [new Extension(84, unhex("")), 1]];
  assert.deepEqual(decode(encode(value)), value);
});

test("bad input is an Error with its offset", () => {
  for (const [form, name, offset, message] of [
    ["92 01 c1", "format", 2, /0xc1/],
    ["01 02", "format", 1, /more follows/],
    ["91 a2 c3 28", "format", 2, /UTF-8/],
    ["a3 ed a0 80", "format", 1, /UTF-8/],
    ["d7 ff ff ff ff ff 00 00 00 00", "format", 2, /timestamp/],
    ["92 c70354544102 c0", "format", 6, /later version/],
    ["92 c70354544101 d45400", "format", 7, /no definition/],
    ["91".repeat(1025) + "c0", "limit", 1024, /maxDepth/],
    ["92 c70354544101" + "91".repeat(1025) + "c0", "limit", 1031, /maxDepth/],
    ["81a161".repeat(1025) + "c0", "limit", 3072, /maxDepth/],
  ]) {
    assert.throws(() => decode(unhex(form)), refused(name, offset, message), form);
    assert.throws(() => decode(unhex(form)), TellaskError);
  }
  assert.equal(decode(unhex("91".repeat(1024) + "07")).flat(Infinity)[0], 7);
  assert.throws(() => decode(unhex("91".repeat(1e5) + "c0"), { maxDepth: 1e6 }), /too deep/);
  assert.throws(() => decode(unhex("a3616263"), { maxBytes: 3 }), refused("limit", 3, /maxBytes/));
  assert.throws(
    () => decode(unhex("92 90 920102"), { maxItems: 3 }),
    refused("limit", 2, /maxItems/),
  );
  assert.equal(encode("a".repeat(997), { maxBytes: 1000 }).length, 1000);
  assert.equal(encode("é".repeat(498), { maxBytes: 1000 }).length, 999);
  for (const large of ["a".repeat(998), "é".repeat(499), new Uint8Array(998), Array(998).fill(0)])
    assert.throws(() => encode(large, { maxBytes: 1000 }), /limit maxBytes/);
});

test("false lengths, sparse keys and endless layouts fit in a small heap", () => {
  const printed = inNode(
    ["--max-old-space-size=48"],
    `
    const names = new Set();
    const attempt = (bytes) => { try { decode(bytes); } catch (error) { names.add(error.name); } };
    for (const type of [0xc6, 0xc9, 0xdb, 0xdd, 0xdf]) attempt(Uint8Array.of(type, 0x7f, 255, 255, 255, 0));
    const nested = new Uint8Array(1 << 20);
    for (let at = 0; at < 5000; at += 5) nested.set([0xdd, 0, 0x0f, 0, 0], at);
    attempt(nested);
    const sparse = decode(Buffer.from("dc7530" + "81a43130323300".repeat(30000), "hex"));
    for (let i = 0; i < 30000; i++)
      decode(encode(Array.from({ length: 17 }, () => ({ ["key" + i]: 1, ["a rather long key " + i]: "v" + i }))));
    console.log([...names].join(), sparse.length, process.memoryUsage().arrayBuffers < 3e7);`,
  );
  assert.equal(printed, "tellask.format 30000 true");
});

test("it works where eval is forbidden", () => {
  const script =
    "console.log(decode(encode(Array.from({ length: 99 }, (_, n) => ({ n })))).at(-1).n)";
  assert.equal(inNode(["--disallow-code-generation-from-strings"], script), "98");
});

function* inPieces(bytes, random, most) {
  // One buffer is used again and again, as some sources do.
  const reused = new Uint8Array(most);
  for (let at = 0; at < bytes.length;) {
    const piece = bytes.subarray(at, (at += random(most + 1)));
    reused.set(piece);
    yield reused.subarray(0, piece.length);
  }
}

test("a stream gives the same values however it is cut", async () => {
  for (let seed = 0; seed < 60; seed++) {
    const random = randomOf(seed);
    const values = Array.from({ length: 20 }, () => draw(random, 3, seed % 2 ? [] : undefined));
    const pieces = (...parts) =>
      inPieces(Buffer.concat(parts.map((part) => encode(part))), random, [1, 7, 999][seed % 3]);
    assertAlike(await gather(decodeStream(pieces(...values))), values);
    const lists = [[], values.slice(0, 2), [], values.slice(2)];
    assertAlike(await gather(decodeStream(pieces(...lists), { items: true })), values);
  }
});

test("a ReadableStream gives each value at once, and is canceled with the loop", async () => {
  let isCanceled = false;
  const start = (out) => out.enqueue(unhex("dd ffffffff 01 02 a3 61"));
  const values = decodeStream(new ReadableStream({ start, cancel: () => (isCanceled = true) }), {
    items: true,
  });
  assert.deepEqual([(await values.next()).value, (await values.next()).value], [1, 2]);
  await values.return();
  assert.ok(isCanceled);
});

test("a stream's faults come after its good values, with offsets in the whole", async () => {
  for (const [pieces, options, error] of [
    [["01 02", "92 03"], {}, refused("format", 4, /ends inside/)],
    [["01", "02 91 c1"], {}, refused("format", 3, /0xc1/)],
    [["01", "02 a1 ff"], {}, refused("format", 3, /UTF-8/)],
    [["01 02 db 7fffffff"], {}, refused("limit", 2, /maxBytes/)],
    [["93 01 02"], { items: true }, refused("format", 3, /ends inside/)],
    [["92 01 02 80"], { items: true }, refused("type", 3, /not a list/)],
  ]) {
    const seen = [];
    await assert.rejects(async () => {
      for await (const value of decodeStream(pieces.map(unhex), options)) seen.push(value);
    }, error);
    assert.deepEqual(seen, [1, 2]);
  }
});

test("values of another realm are written as ours are", () => {
  const source = `[Uint8Array.of(1), new ArrayBuffer(1), new Date(5), new Map([[1, {}]]), new Set([2])]`;
  assert.equal(hex(encode(runInNewContext(source))), hex(encode((0, eval)(source))));
  assert.throws(() => encode(runInNewContext("new Date(NaN)")), /invalid Date/);
  assert.deepEqual(decode(encode(Uint8ClampedArray.of(1, 2))), [1, 2]);
});

test("sharing that begins late in a value is found before it is expanded", () => {
  let reads = 0;
  let graph = {
    get leaf() {
      return (reads++, 0);
    },
  };
  for (let i = 0; i < 12; i++) graph = [graph, graph, graph];
  const [, copy] = decode(encode([Array.from({ length: 600 }, (_, i) => ({ i })), graph]));
  assert.equal(copy[0], copy[2]);
  assert.ok(reads < 2000, `${reads} reads`);
});

test("a map whose keys are one number in JavaScript is refused", () => {
  const [zero, minusZero, one] = ["cb0000000000000000", "cb8000000000000000", "cb3ff0000000000000"];
  for (const envelope of ["", "92c70354544101"]) {
    const read = (a, b) => decode(unhex(`${envelope} 82 ${a} c2 ${b} c3`));
    assert.throws(() => read(zero, minusZero), { name: "tellask.type" });
    assert.throws(() => read("01", one), { name: "tellask.type", message: /at byte/ });
    assert.deepEqual([...read(zero, one).values()], [false, true]);
  }
});
