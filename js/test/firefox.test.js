// The scenarios in Firefox, with the script that the server offers.
import test, { after } from "node:test";
import { launchFirefox } from "./firefox.js";
import { NAMES } from "./run.js";
import { stage } from "./support.js";

const firefox = await launchFirefox();
after(firefox.close);

for (const [transport, encoding] of [
  ["websocket", "msgpack"],
  ["poll", "json"],
])
  test(`${transport} ${encoding}`, async (t) => {
    const { urls, cut } = await stage(t, () => `http://127.0.0.1:0/api?origin=${firefox.origin}`);
    for (const name of NAMES)
      await t.test(name, () => firefox.run(name, urls, { transport, encoding }, cut));
  });
