// Assertions that work in a page as well as in Node.

function show(value) {
  return JSON.stringify(value, (_, part) => {
    if (typeof part === "bigint" || part === undefined || Object.is(part, -0)) return `<${part}>`;
    if (typeof part === "number" && !isFinite(part)) return `<${part}>`;
    return part instanceof Map || part instanceof Uint8Array
      ? { [part.constructor.name]: [...part] }
      : part;
  });
}

export function same(got, wanted) {
  if (show(got) !== show(wanted))
    throw new Error(`got ${show(got).slice(0, 500)}, wanted ${show(wanted).slice(0, 500)}`);
}

export function holds(condition, what) {
  if (!condition) throw new Error(`it is not so that ${what}`);
}

/** Gives the error. */
export async function fails(promise, name, pattern = /./) {
  const error = await promise.then(
    (value) => new Error(`it gave ${show(value)}`),
    (error) => error,
  );
  holds(error.name === name && pattern.test(error.message), `${name} ${pattern} is ${error}`);
  return error;
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function eventually(test) {
  for (let tries = 0; !(await test()); tries++) {
    holds(tries < 4000, test);
    await pause(5);
  }
}

export async function gather(stream) {
  const items = [];
  for await (const item of stream) items.push(item);
  return items;
}

export const reaches = (api, wanted) => eventually(() => api.$connection.state === wanted);
