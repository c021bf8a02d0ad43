// The steps of a vector that use the client under test, through the public API.
import assert from "node:assert/strict";
import { TellaskError, callMetadata } from "tellask";
import { assertSame, valueOf } from "./notation.js";

function makeHelper() {
  let noted = null;
  return {
    echo: (value) => value,
    note: (value) => (noted = value),
    noted: () => noted,
    fail(message) {
      throw new TellaskError("helper.failed", message);
    },
    // The client answers for it when it is canceled.
    hang: () => new Promise(() => {}),
    lookup: (key) => callMetadata()[key],
    async *count(n) {
      for (let i = 0; i < n; i++) yield i;
    },
  };
}

const settle = (promise) =>
  promise.then(
    (value) => ({ value }),
    (error) => ({ error }),
  );

function checkOutcome(step, { value, done, error }) {
  if (!step.error) {
    assert.ifError(error);
    assert.equal(!!done, "end" in step);
    if ("value" in step) assertSame(value, valueOf(step.value));
    return;
  }
  assert.ok(error instanceof TellaskError, error ?? "it has not failed");
  if (step.error !== "*") assert.equal(error.name, step.error);
  if ("code" in step) assert.equal(error.code, step.code);
  if ("message" in step) assert.equal(error.message, step.message);
}

export class Client {
  #remote;
  #helper = makeHelper();
  #calls = new Map();

  constructor(remote) {
    this.#remote = remote;
  }

  #call(step) {
    const args = valueOf(step.args ?? [], {
      $helper: () => this.#helper,
      $held: (label) => this.#calls.get(label).held,
      async *$source(items) {
        yield* items;
      },
    });
    const canceler = new AbortController();
    const target = step.on ? this.#calls.get(step.on).held : this.#remote;
    const metadata = valueOf(step.metadata);
    if (step.tell) return void settle(target.$with({ metadata }).$tell(step.tell, ...args));
    const to = target.$with({ signal: canceler.signal, timeout: step.timeout, metadata });
    if (step.ask)
      return this.#calls.set(step.as, { canceler, outcome: settle(to.$ask(step.ask, ...args)) });
    return this.#calls.set(step.as, { canceler, items: to.$stream(step.stream, ...args) });
  }

  async step(step) {
    const call = this.#calls.get(step.result ?? step.next ?? step.cancel ?? step.release);
    if (step.result) {
      const outcome = await call.outcome;
      checkOutcome(step, outcome);
      call.held = outcome.value;
    } else if (step.next) {
      checkOutcome(step, await call.items.next().catch((error) => ({ error })));
    } else if (step.cancel) {
      call.canceler.abort();
    } else if (step.release) {
      await call.held.$close();
    } else if (step.close) {
      settle(this.#remote.$close());
    } else {
      this.#call(step);
    }
  }
}
