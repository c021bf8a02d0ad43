// The scenarios in Chromium, with the script that the server offers, and what only a page does.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import test, { after } from "node:test";
import { connect } from "tellask";
import { eventually } from "./checks.js";
import { launch } from "./chromium.js";
import { NAMES } from "./run.js";
import { ACTORS, PLAYGROUND, ROOT, folder, proxy, serve, stage } from "./support.js";

/** At `/?POLICY` is an empty page with that policy for scripts, and below it the files of js/. */
const pages = http.createServer((request, response) => {
  const { pathname, search } = new URL(request.url, "http://pages");
  const file = `${ROOT}/js${pathname}`;
  const isScript = file.endsWith(".js") && existsSync(file);
  response.setHeader("Content-Type", isScript ? "text/javascript" : "text/html");
  response.setHeader(
    "Content-Security-Policy",
    `script-src http://127.0.0.1:* ${search && `'${search.slice(1)}'`}; worker-src blob: 'self'`,
  );
  response.end(isScript ? readFileSync(file) : "<!doctype html>");
});
await once(pages.listen(0, "127.0.0.1"), "listening");
const origin = `http://127.0.0.1:${pages.address().port}`;
const web = `http://127.0.0.1:0/api?origin=${origin}`;
const browser = await launch();
after(async () => {
  await browser.close();
  pages.close();
});

async function openPage(t, url, policy = "") {
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  t.after(() => page.close().then(() => assert.deepEqual(errors, [])));
  await page.goto(`${origin}/${policy}`);
  await page.addScriptTag({ url: `${url}/tellask.js` });
  return page;
}

for (const [transport, encoding, policy] of [
  ["websocket", "msgpack", "?unsafe-eval"],
  ["websocket", "json", ""],
  ["poll", "msgpack", ""],
  ["poll", "json", "?unsafe-eval"],
]) {
  test(`${transport} ${encoding} ${policy ? "with" : "without"} eval`, async (t) => {
    const { urls, cut } = await stage(t, () => web);
    const page = await openPage(t, urls.playground, policy);
    await page.exposeFunction("cut", cut);
    const inPage = async ([name, urls, options]) =>
      (await import("/test/run.js")).run(name, window.tellask, urls, options, window.cut);
    for (const name of NAMES)
      await t.test(name, { timeout: 60_000 }, () =>
        page.evaluate(inPage, [name, urls, { transport, encoding }]),
      );
  });
}

for (const isOwn of [true, false]) {
  test(`a page of ${isOwn ? "the server's" : "another"} origin falls back to polling, and its login outlasts a reload`, async (t) => {
    const server = await serve(t, PLAYGROUND, web);
    const { url } = await proxy(
      t,
      server.url,
      (head, socket) => !/upgrade: websocket/i.test(head) || !socket.destroy(),
    );
    const page = await openPage(t, url);
    const inNewPage = async (task) => {
      await page.goto(isOwn ? `${url}/tellask.js` : origin);
      await page.addScriptTag({ url: `${url}/tellask.js` });
      return page.evaluate(task, isOwn ? "/api" : url);
    };
    const logIn = async (url) => {
      const api = await window.tellask.connect(url);
      await api.login("ada");
      return [api.$connection.transport, document.cookie, typeof api.$connection.session];
    };
    assert.deepEqual(await inNewPage(logIn), ["poll", "", isOwn ? "undefined" : "string"]);
    const goOn = async (url) => (await (await window.tellask.connect(url)).$session()).whoami();
    assert.equal(await inNewPage(goOn), "ada");
  });
}

test("calls are answered while eight tabs of one browser poll", async (t) => {
  const { url } = await serve(t, PLAYGROUND, web);
  const context = await browser.newContext();
  t.after(() => context.close());
  const options = { transport: "poll", heartbeat: 600_000, connectTimeout: 60_000 };
  const tabs = [];
  while (tabs.length < 8) {
    const tab = await context.newPage();
    await tab.goto(origin);
    await tab.addScriptTag({ url: `${url}/tellask.js` });
    await tab.evaluate(
      async ([url, options]) => void (window.api = await window.tellask.connect(url, options)),
      [url, options],
    );
    tabs.push(tab);
  }
  // If each call waited for some poll's 20 s to end, these would take several minutes.
  const deadline = AbortSignal.timeout(60_000);
  for (let i = 0; i < 40; i++) {
    assert.equal(await tabs[i % tabs.length].evaluate("api.sum(40, 2)"), 42);
    deadline.throwIfAborted();
  }
});

test("a page that goes says goodbye, so its calls are canceled", async (t) => {
  const { urls } = await serve(t, ACTORS, `lab=${web}`, "witness=tcp://127.0.0.1:0");
  const witness = await connect(urls[1]);
  t.after(() => witness.$close());
  const page = await openPage(t, urls[0]);
  const hang = async (url) => void (await window.tellask.connect(url)).hang().catch(() => {});
  await page.evaluate(hang, urls[0]);
  await eventually(async () => (await witness.labs()).hanging === 1);
  await page.reload();
  await eventually(async () => (await witness.labs()).hanging === 0);
});

test("the ES module works in a page", async (t) => {
  const { url } = await serve(t, PLAYGROUND, web);
  const sum = async (url) => (await (await import("/dist/index.js")).connect(url)).sum(1, 2);
  assert.equal(await (await openPage(t, url)).evaluate(sum, url), 3);
});

test("a page shows a token to a listener that is open to every origin", async (t) => {
  const file = `${folder(t)}/token`;
  writeFileSync(file, "sesame\n");
  const { url } = await serve(t, PLAYGROUND, `http://127.0.0.1:0/api?origin=*&token_file=${file}`);
  const page = await openPage(t, url);
  const attempt = ([url, options]) =>
    window.tellask.connect(url, options).then(
      (api) => api.sum(1, 2),
      (error) => error.name,
    );
  for (const transport of ["websocket", "poll"]) {
    assert.equal(await page.evaluate(attempt, [url, { transport, token: "sesame" }]), 3);
    assert.equal(
      await page.evaluate(attempt, [url, { transport, token: "wrong" }]),
      "tellask.denied",
    );
  }
});

test("the codec alone reads a response as it comes, where eval is forbidden", async (t) => {
  const page = await openPage(t, (await serve(t, PLAYGROUND, web)).url);
  const seen = await page.evaluate(async () => {
    const { decodeStream, encode } = await import("/dist/codec/index.js");
    const refusals = [];
    document.addEventListener("securitypolicyviolation", (event) =>
      refusals.push(event.blockedURI),
    );
    const rows = Array.from({ length: 1000 }, (_, n) => ({ n, [`key${n % 5}`]: 2n ** 63n }));
    let last;
    for await (last of decodeStream(new Response(encode(rows)).body, { items: true }));
    while (refusals.length === 0) await new Promise((resolve) => setTimeout(resolve));
    return [last, refusals];
  });
  assert.deepEqual(seen, [{ n: 999, key4: 2n ** 63n }, ["eval"]]);
});

test("a worker connects, with the script or with the module", async (t) => {
  const { url } = await serve(t, PLAYGROUND, web);
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.goto(origin);
  for (const [type, load, transport] of [
    ["classic", `importScripts("${url}/tellask.js");`, "websocket"],
    ["module", `import * as tellask from "${origin}/dist/index.js";`, "poll"],
  ]) {
    const source = `${load}
      tellask.connect("${url}", { transport: "${transport}" })
        .then(async (api) => (await api.login("ada")).whoami())
        .catch(String)
        .then(postMessage);`;
    const inPage = ([source, type]) =>
      new Promise((resolve) => {
        const script = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
        const worker = new Worker(script, { type });
        worker.onmessage = worker.onerror = (event) => resolve(event.data ?? event.message);
      });
    assert.equal(await page.evaluate(inPage, [source, type]), "ada");
  }
});
