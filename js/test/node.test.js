// The scenarios in Node.
import { readFileSync } from "node:fs";
import test from "node:test";
import * as tellask from "tellask";
import { NAMES, run } from "./run.js";
import { BUILD, folder, stage } from "./support.js";

const certificates = `${BUILD}/tests/certificates`;
const identity = `?cert=${certificates}/server.pem&key=${certificates}/server.key`;
const tls = { ca: readFileSync(`${certificates}/ca.pem`) };
const BOTH = ["msgpack", "json"];

const ROUTES = [
  ["tcp://127.0.0.1:0", BOTH],
  ["unix://", BOTH],
  ["http://127.0.0.1:0/api", BOTH, "websocket"],
  ["http://127.0.0.1:0/api", BOTH, "poll"],
  [`tls://127.0.0.1:0${identity}`, ["msgpack"]],
  [`https://127.0.0.1:0/${identity}`, ["msgpack"], "websocket"],
  [`https://127.0.0.1:0/${identity}`, ["json"], "poll"],
];

for (const [url, encodings, transport] of ROUTES) {
  for (const encoding of encodings) {
    test(`${url.split(":")[0]} ${transport ?? "socket"} ${encoding}`, async (t) => {
      const sockets = folder(t);
      const { urls, cut } = await stage(t, (name) =>
        url === "unix://" ? `${url}${sockets}/${name}` : url,
      );
      for (const name of NAMES)
        await t.test(name, { timeout: 60_000 }, () =>
          run(name, tellask, urls, { encoding, transport, tls }, cut),
        );
    });
  }
}
