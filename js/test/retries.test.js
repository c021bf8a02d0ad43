// An ask to a durable kind runs once, although its server is killed.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import test from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "tellask";
import { BUILD, folder, proxy, serve } from "./support.js";

/** The bank is behind a proxy, which can keep its answers from the client. */
async function openBank(t, options) {
  const place = folder(t);
  const start = (store) =>
    serve(
      t,
      ["env", `TELLASK_STORE=sqlite:${place}/${store}`, `${BUILD}/examples/bank`],
      `unix://${place}/bank`,
    );
  let server = await start("bank.db");
  const between = await proxy(t, server.url);
  const bank = await connect(between.url, options);
  t.after(() => bank.$close());
  const balance = (id) =>
    Number(execFileSync(`${BUILD}/tellask`, ["call", server.url, "balance", id]));

  /** Waits until ada has this balance, and then replaces the server. No answer gets through. */
  async function restartAt(cents, store = "bank.db") {
    between.holdsAnswers = true;
    do await sleep(20);
    while (balance("ada") !== cents);
    await server.stop("SIGKILL");
    between.cut();
    between.holdsAnswers = false;
    if (store) server = await start(store);
  }
  return { bank, balance, restartAt };
}

for (const encoding of ["msgpack", "json"])
  test(`asks that were stored get their answers from the next server, in ${encoding}`, async (t) => {
    const { bank, balance, restartAt } = await openBank(t, { encoding });
    await bank.credit("bob", 1);
    assert.equal(await bank.deposit("ada", 5), 5);
    const tagged = bank.$with({ metadata: { tenant: "acme" } });
    const answers = Promise.allSettled([
      bank.deposit("ada", 10),
      bank.transfer("ada", "bob", 1000),
      tagged.deposit("ada", 100),
    ]);
    await restartAt(115);
    const [first, refused, second] = await answers;
    assert.deepEqual([first.value, second.value], [15, 115]);
    assert.deepEqual(
      [refused.reason.name, refused.reason.message, refused.reason.code],
      ["bank.short", "ada cannot pay that", -1],
    );
    assert.equal(balance("ada"), 115);
    assert.equal(await bank.deposit("ada", 1), 116);
  });

test("a server with another store gets no retry", async (t) => {
  const { bank, balance, restartAt } = await openBank(t);
  const failed = assert.rejects(bank.deposit("ada", 10), {
    name: "tellask.lost",
    message: /does not have the store/,
  });
  await restartAt(10, "other.db");
  await failed;
  assert.equal(balance("ada"), 0);
});

test("an ask whose retry finds no server is lost, and so is one with its own key", async (t) => {
  const { bank, restartAt } = await openBank(t, { resumeTimeout: 100, connectTimeout: 1000 });
  const keyed = bank.$with({ metadata: { "Idempotency-Key": "own" } });
  const failures = Promise.allSettled([bank.deposit("ada", 10), keyed.deposit("ada", 1)]);
  await restartAt(11, "");
  const [plain, own] = (await failures).map(({ reason }) => reason);
  assert.deepEqual([plain.name, own.name], ["tellask.lost", "tellask.lost"]);
  assert.match(plain.message, /a retry failed/);
  assert.doesNotMatch(own.message, /a retry failed/);
});
