// Services on NATS: the client through `tellask gateway`, and the cloud on several instances.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import http from "node:http";
import test, { after } from "node:test";
import * as tellask from "tellask";
import { fails, reaches } from "./checks.js";
import { launch } from "./chromium.js";
import { run } from "./run.js";
import { BUILD, PLAYGROUND, ROOT, cloudDemo, nats, serve } from "./support.js";

/** Those that need only the playground. */
const SCENARIOS = [
  "asks_tells_and_errors",
  "a_spore_captures_values_and_never_code",
  "a_login_outlasts_its_connection",
  "closing_delivers_what_was_sent",
];
const options = { timeout: 60_000 };

/** An empty page, and below it the files of js/. */
const pages = http.createServer((request, response) => {
  const file = `${ROOT}/js${new URL(request.url, "http://pages").pathname}`;
  const isScript = file.endsWith(".js") && existsSync(file);
  response.setHeader("Content-Type", isScript ? "text/javascript" : "text/html");
  response.end(isScript ? readFileSync(file) : "<!doctype html>");
});
await once(pages.listen(0, "127.0.0.1"), "listening");
const origin = `http://127.0.0.1:${pages.address().port}`;
const WEB = `http://127.0.0.1:0/api?origin=${origin}`;
const broker = await nats(after);
const browser = await launch();
after(async () => {
  await browser.close();
  pages.close();
});

let services = 0;
const newService = () => `${broker}/service-${++services}`;
const gateway = (t, service, url) => serve(t, [`${BUILD}/tellask`, "gateway", service], url);

async function start(t, url) {
  const service = newService();
  const instance = await serve(t, PLAYGROUND, service);
  return { service, instance, door: await gateway(t, service, url) };
}

/** A browser of its own, which must meet no exception. */
async function visit(t, url) {
  const context = await browser.newContext();
  const page = await context.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  t.after(() => context.close().then(() => assert.deepEqual(errors, [])));
  await page.goto(url);
  return page;
}

async function pageWithClient(t, url) {
  const page = await visit(t, origin);
  await page.addScriptTag({ url: `${url}/tellask.js` });
  return page;
}

for (const [url, transport] of [["tcp://127.0.0.1:0"], [WEB, "websocket"], [WEB, "poll"]]) {
  test(`Node calls through a gateway by ${transport ?? "socket"}`, options, async (t) => {
    const urls = { playground: (await start(t, url)).door.url };
    for (const encoding of ["msgpack", "json"])
      for (const name of SCENARIOS)
        await t.test(`${encoding} ${name}`, () =>
          run(name, tellask, urls, { encoding, transport }),
        );
  });
}

for (const [transport, encoding] of [
  ["websocket", "msgpack"],
  ["poll", "json"],
]) {
  test(`a page calls through a gateway by ${transport}`, options, async (t) => {
    const urls = { playground: (await start(t, WEB)).door.url };
    const page = await pageWithClient(t, urls.playground);
    const inPage = async ([name, urls, options]) =>
      (await import("/test/run.js")).run(name, window.tellask, urls, options);
    for (const name of SCENARIOS)
      await t.test(name, () => page.evaluate(inPage, [name, urls, { transport, encoding }]));
  });

  test(`a page's stream and login outlast its gateway, by ${transport}`, options, async (t) => {
    const { service, door } = await start(t, WEB);
    await serve(t, PLAYGROUND, service);
    const page = await pageWithClient(t, door.url);
    await page.exposeFunction("restart", async () => {
      await door.stop("SIGKILL");
      await gateway(t, service, `${door.url}?origin=${origin}`);
    });
    const inPage = async ([url, options]) => {
      const api = await window.tellask.connect(url, options);
      const other = await window.tellask.connect(url, options);
      const account = await api.login("ada");
      let inOrder = 0;
      for await (const n of api.count(60_000)) {
        inOrder += n === inOrder;
        if (n === 1000) await window.restart();
      }
      const seen = [inOrder, await account.whoami(), await other.$session()];
      await Promise.all([api.$close(), other.$close()]);
      return seen;
    };
    const seen = await page.evaluate(inPage, [door.url, { transport, encoding }]);
    assert.deepEqual(seen, [60_000, "ada", null]);
  });
}

for (const signal of ["SIGKILL", "SIGTERM"]) {
  test(`a client moves on when its instance gets ${signal}`, options, async (t) => {
    const { service, instance, door } = await start(t, WEB);
    const api = await tellask.connect(door.url);
    const account = await api.login("ada");
    await serve(t, PLAYGROUND, service);
    const sleeping = api.sleep(signal === "SIGKILL" ? 60_000 : 300).catch((error) => error.name);
    await api.total();
    await instance.stop(signal);
    assert.equal(await sleeping, signal === "SIGKILL" ? "tellask.lost" : undefined);
    await reaches(api, "open");
    assert.equal(await api.sum(1, 2), 3);
    await fails(account.whoami(), "tellask.stale");
    await api.$close();
  });
}

for (const transport of ["websocket", "poll"]) {
  test(`no call fails while an instance is replaced, by ${transport}`, options, async (t) => {
    const { service, instance, door } = await start(t, WEB);
    const onError = t.mock.fn();
    const api = await tellask.connect(door.url, { transport, onError });
    t.after(() => api.$close());
    const slow = api.sleep(2000);
    await serve(t, PLAYGROUND, service);
    let hasStopped = false;
    const stopping = instance.stop("SIGTERM").then(() => (hasStopped = true));
    const keepCalling = async () => {
      for (let i = 0; !hasStopped; i++) assert.equal(await api.sum(i, 1), i + 1);
    };
    await Promise.all([keepCalling(), keepCalling(), slow, stopping]);
    assert.equal(onError.mock.callCount(), 0);
  });
}

test("browsers on two instances of the cloud see each other's votes", options, async (t) => {
  const button = (page, name) => page.getByRole("button", { name, exact: true });
  const online = (page, name) => page.locator("online-list").getByText(name, { exact: true });
  const enter = async (field, text) => {
    await field.fill(text);
    await field.press("Enter");
  };
  const service = newService();
  const join = async (name) => {
    const server = await serve(t, [...cloudDemo(), service], "http://127.0.0.1:0/");
    const page = await visit(t, server.url);
    await button(page, "agile, 0 votes").waitFor();
    await enter(page.getByLabel("Your name"), name);
    await online(page, name).waitFor();
    return Object.assign(page, { server });
  };

  const [ada, grace] = [await join("ada"), await join("grace")];
  await Promise.all([online(ada, "grace").waitFor(), online(grace, "ada").waitFor()]);
  await enter(ada.getByLabel("Add a buzzword"), "quantum");
  await button(grace, "quantum, 1 vote").click();
  await button(ada, "quantum, 2 votes").waitFor();

  await ada.server.stop("SIGKILL");
  await online(grace, "ada").waitFor({ state: "detached" });
  const alan = await join("alan");
  await button(alan, "quantum, 2 votes").click();
  await button(grace, "quantum, 3 votes").waitFor();

  const api = await tellask.connect((await gateway(t, service, WEB)).url);
  await (await api.login("ADA")).retract("quantum");
  await Promise.all([grace, alan].map((page) => button(page, "quantum, 2 votes").waitFor()));
  await Promise.all([api.$close(), ada.close(), grace.close(), alan.close()]);
});
