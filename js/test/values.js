// Seeded values, for the codec's tests and the fuzzer.
import { Extension } from "tellask/codec";

const KEYS = [
  "",
  "a",
  "id",
  "ab",
  "name",
  "level",
  "é",
  "__proto__",
  "constructor",
  "7",
  "1023",
  '"};throw 1//',
  "twelve_bytes",
  "thirteen_byte",
  "a_key_of_thirty_one_bytes_in_al",
  "k".repeat(40),
];
const EDGES = [
  0,
  31,
  32,
  127,
  128,
  255,
  256,
  2 ** 15,
  2 ** 16,
  2 ** 30,
  2 ** 31,
  2 ** 32,
  2 ** 53 - 2,
];

function leaf(random) {
  const near = (EDGES[random(EDGES.length)] + random(3) - 1) * (random(2) ? 1 : -1);
  const letters = ["x", "ab ", "é", "😀", "\ufeff\0"][random(5)];
  return [
    () => near,
    () => near,
    () => near / 3,
    () => [null, true, false, NaN, -Infinity, 0.5, 1e300, 2 ** 60][random(8)],
    () => (random(2) ? 2n ** 64n - 1n - BigInt(random(9)) : -(2n ** 53n) - BigInt(random(9))),
    () => KEYS[random(KEYS.length)],
    () => letters.repeat(random([4, 14, 40, 300][random(4)])) + random(10),
    () => new Uint8Array(random(3) * 150).fill(random(256)),
    () => new Date(Math.trunc((near * 1000) % 8e15) + random(2) * 7),
    () => new Extension([5, 84, -128][random(3)], new Uint8Array(random(18))),
  ][random(10)]();
}

/** Its objects have few layouts, which often differ late. With `earlier`, parts are shared. */
export function draw(random, depth = 4, earlier = undefined) {
  const kind = depth > 0 ? random(8) : 7;
  if (kind > 5) return leaf(random);
  if (kind === 5 && earlier?.length) return earlier[random(earlier.length)];
  const part = () => draw(random, depth - 1, earlier);
  const made = kind < 2 ? [] : kind === 2 ? new Map([[random(3) - 1, null]]) : {};
  earlier?.push(made);
  const count = [0, 1, 2, 3, 3, 5, depth === 1 ? 17 : 2][random(7)];
  const first = random(3) * 5;
  for (let i = 0; i < count; i++) {
    const key = KEYS[(first + i + (random(6) ? 0 : random(9))) % KEYS.length] + (i > 8 ? i : "");
    if (kind === 0) made.push(part());
    else if (kind === 1)
      made.push(random(8) ? (random(70_000) - 40) / (random(4) ? 1 : 3) : part());
    else if (kind === 2) made.set(random(2) ? key : part(), part());
    else
      Object.defineProperty(made, key, {
        value: part(),
        enumerable: true,
        writable: true,
        configurable: true,
      });
  }
  return made;
}

/** Throws unless the two have the same parts in the same order, and share the same ones. */
export function assertAlike(got, wanted, pairs = new Map(), back = new Set()) {
  const fail = (why) => {
    throw new Error(`the values differ in ${why}`);
  };
  if (typeof wanted !== "object" || wanted === null)
    return Object.is(got, wanted) || fail(`${String(got)} and ${String(wanted)}`);
  if (pairs.has(wanted) || back.has(got))
    return pairs.get(wanted) === got || fail("what is shared");
  pairs.set(wanted, got);
  back.add(got);
  if (Object.getPrototypeOf(got) !== Object.getPrototypeOf(wanted)) fail("a prototype");
  const partsOf = (value) =>
    value instanceof Date
      ? [+value, value.nanoseconds]
      : (value instanceof Map ? [...value] : Object.entries(value)).flat();
  const [ours, theirs] = [partsOf(got), partsOf(wanted)];
  if (ours.length !== theirs.length) fail("a length");
  theirs.forEach((part, i) => assertAlike(ours[i], part, pairs, back));
}
