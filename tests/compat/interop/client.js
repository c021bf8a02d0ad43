// Usage: node client.js PACKAGE URL. It does what client.c does, with the client in that file.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

const { connect, callMetadata } = await import(pathToFileURL(process.argv[2]));
const plain = await connect(process.argv[3], { onError: assert.ifError });
// Release 1.0.0 ignores this option.
const api = plain.$with({ metadata: { tenant: "client" } });
console.log(`the server sees: ${await api.tenant()}`);

const numbers = Array.from({ length: 100 }, (_, i) => i + 1);
assert.deepEqual(
  await Promise.all(numbers.map((n) => (n % 2 ? api : plain).sum(BigInt(n) << 56n, -1))),
  numbers.map((n) => (BigInt(n) << 56n) - 1n),
);
await assert.rejects(api.refuse("épuisé"), { name: "store.refused", message: "épuisé" });

const order = {
  id: 2n ** 64n - 1n,
  customer: "Zoë Ångström, of a street whose name is longer than most",
  delivery: "express",
  note: "à l'étage",
  tags: { clé: "värde", gift: "" },
  lines: [
    { item: "thé 🍵", quantity: 2, price: 3.25 },
    { item: "抹茶", quantity: -1, price: 1e300 },
  ],
  seal: Uint8Array.of(0, 255, 128),
  placed: new Date(1700000000123),
};
for (let i = 0; i < 3; i++) assert.deepEqual(await api.echo(order), order);

// Both counts are enough to use up the first credit.
for (let i = 0; i < 20_000; i++) await api.add(2);
assert.equal(await api.take_total(), 40_000);
let quantity = 0;
for await (const line of api.lines(10_000))
  assert.deepEqual(line, { item: "thé 🍵", quantity: quantity++, price: 0.5 });
assert.equal(quantity, 10_000);

assert.equal(await api.user(), "");
const account = await api.login("Zoë");
const names = [api.user(), account.name(), api.ask_name(account), (await api.$session()).name()];
assert.deepEqual(await Promise.all(names), ["Zoë", "Zoë", "Zoë", "Zoë"]);
await account.$close();

assert.equal(await api.$with({ timeout: 60_000 }).sum(40, 2), 42);
await assert.rejects(api.$with({ timeout: 50 }).hang(), { name: "tellask.deadline" });
await api.await_hang_over();

await api.upload(numbers);
assert.equal(await api.take_total(), 5050);
const greet = (name) => `${name}/${callMetadata?.().tenant ?? ""}`;
console.log(`the callback sees: ${await api.call_back({ greet }, "Zoë")}`);
await api.$close();
