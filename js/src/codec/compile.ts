/*
 * Generates a reader function for one layout of object. The function ends in an object literal, so
 * its objects start with their final hidden class. It compares the keys' bytes, so it creates no
 * strings for them.
 *
 * - Only keys from the input reach the generated source, and only as JSON strings.
 */
import { input, type Reader } from "./input.js";
import { textAt } from "./text.js";
import { isOddKey, viewOf } from "./values.js";

let mayCompile = true;

/** Whether the codec may use `new Function`. Where a policy forbids that, it stops by itself. */
export function allowEval(isAllowed: boolean): void {
  mayCompile = isAllowed;
}

export function canCompile(): boolean {
  return mayCompile;
}

/**
 * Returns source that skips the key at `p`, or leaves the block `m` with the key's index in `t`.
 */
function keySource(key: string, index: number): string {
  const text = new TextEncoder().encode(key);
  const bytes = Uint8Array.of(
    ...(text.length < 32 ? [0xa0 + text.length] : [0xd9, text.length]),
    ...text,
  );
  let test = `b[p]!==${bytes[0]}`;
  for (let at = 1; at < bytes.length; at += bytes.length < 4 ? 1 : 4) {
    const word = Math.min(at, bytes.length - 4);
    test +=
      word < 0
        ? `||b[p+${at}]!==${bytes[at]}`
        : `||w.getInt32(p+${word},!0)!==${viewOf(bytes).getInt32(word, true)}`;
  }
  return `if(${test}){t=${index};break m}p+=${bytes.length};`;
}

/** Returns source that reads a value at `p`, with a fast path for the sample's type. */
function valueSource(name: string, sample: unknown): string {
  const when = (test: string, value: string, size: string | number) =>
    `if(${test})${name}=${value},p+=${size};else `;
  let cuts = "";
  if (typeof sample === "string") cuts = when("(t^=160)<32", "x(p+1,t)", "t+1");
  else if (typeof sample === "boolean") cuts = when("(t|1)===195", "t>194", 1);
  else if (sample === null) cuts = when("t===192", "null", 1);
  else if (Number.isInteger(sample))
    cuts =
      when("t<128", "t", 1) +
      when("t===204", "b[p+1]", 2) +
      when("t===205", "w.getUint16(p+1)", 3) +
      when("t===206", "w.getUint32(p+1)", 5);
  else if (typeof sample === "number") cuts = when("t===203", "w.getFloat64(p+1)", 9);
  return `t=b[p];${cuts}s.at=p,${name}=r(d),p=s.at;`;
}

/**
 * The generated reader takes the values of the first `known` keys, and reads the rest. With
 * `other`, the keys are in the input. At the first key that differs, it passes its values to
 * `other(index)`.
 */
export function compile(
  keys: string[],
  samples: unknown[],
  read: Reader,
  known = 0,
  other?: (index: number) => Reader,
): Reader | undefined {
  if (!mayCompile || keys.some((key) => key.length > 80 || isOddKey(key))) return undefined;
  const names = keys.map((_, i) => `v${i}`);
  const steps = keys.map((key, i) =>
    i < known ? "" : (other ? keySource(key, i) : "") + valueSource(names[i], samples[i]),
  );
  const fields = keys.map((key, i) => `${JSON.stringify(key)}:${names[i]}`);
  const source =
    `return(${["d", ...names.slice(0, known)].join()})=>{` +
    `let ${["b=s.bytes,w=s.view,p=s.at,t", ...names.slice(known)].join()};` +
    `m:{${steps.join("")}s.at=p;return{${fields.join()}}}` +
    `s.at=p;return o(t)(d,${names.join()})}`;
  try {
    // eslint-disable-next-line @typescript-eslint/no-implied-eval
    const make = new Function("s,x,r,o", source) as (...parts: unknown[]) => Reader;
    return make(input, textAt, read, other);
  } catch (error) {
    mayCompile = error instanceof RangeError;
    return undefined;
  }
}
