// Runs the conformance vectors against this client. tests/vectors/README.md has their format.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import test from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { connect } from "tellask";
import { Client } from "./vectors/client.js";
import { Link } from "./vectors/link.js";
import { Server } from "./vectors/server.js";

const FOLDER = new URL("../../tests/vectors/", import.meta.url);

async function run(t, { terms, steps }, encoding, trickles) {
  const link = new Link(encoding, trickles);
  let server = new Server(link);
  let at = 0;
  const connecting = connect(await link.listen(), { encoding, describe: false, onError() {} });
  t.after(async () => {
    if (at < steps.length) t.diagnostic(`at step ${at + 1}: ${JSON.stringify(steps[at])}`);
    server.send({ send: "CLOSE" });
    await link.flush();
    link.close();
    await connecting.then((remote) => remote.$close()).catch(() => {});
  });
  await link.accept(terms, "first");
  await link.flush();
  const client = new Client(await connecting);

  const perform = async (step) => {
    if ("send" in step) return server.send(step);
    await link.flush();
    if (step.expect) await server.expect(step);
    else if (step.cut) link.cut();
    else if (step.accept) await link.accept(terms, step.accept);
    else await client.step(step).then(() => turn());
    if (step.accept === "new") server = new Server(link);
  };
  for (; at < steps.length; at++) {
    const times = Math.ceil(link.window / (steps[at].per ?? link.window));
    for (let i = 0; i < times; i++) await perform(steps[at]);
  }
}

const files = readdirSync(FOLDER).filter((name) => name.endsWith(".json"));
assert.ok(files.length > 0);
for (const file of files) {
  for (const vector of JSON.parse(readFileSync(new URL(file, FOLDER), "utf8"))) {
    for (const encoding of vector.encoding ? [vector.encoding] : ["msgpack", "json"]) {
      for (const trickles of [false, true]) {
        const name = `${vector.name} (${encoding}${trickles ? ", bytewise" : ""})`;
        test(name, { timeout: 20_000 }, (t) => run(t, vector, encoding, trickles));
      }
    }
  }
}
