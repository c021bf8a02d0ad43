// The project of `tellask new`, in Chromium. tests/package/test_new.py builds it, and runs
// `node starter.js SERVER SOURCE_FOLDER`.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import test, { after, beforeEach } from "node:test";
import { connect } from "tellask";
import { eventually } from "./checks.js";
import { launch } from "./chromium.js";
import { proxy, serve } from "./support.js";

const [SERVER, SOURCE] = process.argv.slice(2);
const ANY_PORT = "http://127.0.0.1:0/";

const browser = await launch();
const errors = [];

// A test's own hook must not fail, because its later hooks would then leave their servers running.
after(() => browser.close().then(() => assert.deepEqual(errors, [])));

// The servers of one test share a store.
beforeEach(() => (process.env.STATE_DIRECTORY = mkdtempSync(`${SOURCE}-state-`)));

async function visit(t, url) {
  const page = await browser.newPage({ viewport: { width: 360, height: 640 } });
  page.on("pageerror", (error) => errors.push(error));
  t.after(() => page.close());
  await page.goto(url);
  return page;
}

async function sign(page, name, options) {
  await page.getByLabel("Your name").fill(name);
  await page.getByRole("button").click(options);
}

const names = (page) => page.getByRole("listitem").allTextContents();
const lists = (page, ...wanted) => eventually(async () => `${await names(page)}` === `${wanted}`);

test("a name is checked, signed once, wrapped, and shown to a late page", async (t) => {
  const { url } = await serve(t, SERVER, ANY_PORT);
  const page = await visit(t, url);
  assert.equal(await page.title(), "my-app");
  await sign(page, " \u00a0 ");
  await page.getByText("a name cannot be blank").waitFor();
  await sign(page, "x".repeat(101));
  await page.getByText("a name has at most 100 bytes").waitFor();

  // The second click comes before the reply, and then after it.
  await sign(page, "<b>Ada</b>", { trial: true });
  await page.getByRole("button").evaluate((button) => [button.click(), button.click()]);
  await lists(page, "<b>Ada</b>");
  await sign(page, "W".repeat(100), { clickCount: 2, delay: 50 });
  await lists(page, "W".repeat(100), "<b>Ada</b>");
  assert.equal(await page.getByRole("status").textContent(), "");
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 360);

  const api = await connect(new URL("api", url));
  t.after(() => api.$close());
  const more = Array.from({ length: 99 }, (_, i) => `${i}`.padEnd(100, "x"));
  assert.equal((await Promise.all(more.map((name) => api.sign(name))))[0], 3);
  await lists(await visit(t, url), ...more.reverse(), "W".repeat(100));
});

test("an open page recovers from a broken connection and from a restart, which loses nothing", async (t) => {
  let server = await serve(t, SERVER, ANY_PORT);
  const link = await proxy(t, server.url);
  const page = await visit(t, link.url);
  await sign(page, "Ada");
  await lists(page, "Ada");
  link.cut();
  await sign(page, "Bob");
  await lists(page, "Bob", "Ada");

  const signed = ["Bob", "Ada"];
  for (const signal of ["SIGTERM", "SIGKILL"]) {
    await server.stop(signal);
    await page.getByText("Reconnecting…").waitFor();
    await page.getByLabel("Your name").fill(signal);
    assert.ok(await page.getByRole("button").isDisabled());
    server = await serve(t, SERVER, server.url);
    await page.getByRole("button").click();
    signed.unshift(signal);
    await lists(page, ...signed);
  }
});

test("--develop reloads the page on an edit, and offers the explorer", async (t) => {
  const { url, stop } = await serve(t, [SERVER, "--develop"], ANY_PORT);
  const page = await visit(t, url);
  await sign(page, "Ada");
  await lists(page, "Ada");
  const file = `${SOURCE}/web/index.html`;
  writeFileSync(file, readFileSync(file, "utf8").replace("<h1>", "<h1>Edited "));
  await page.getByRole("heading", { name: "Edited" }).waitFor();
  await lists(page, "Ada");

  // A restart reloads it too, and the new server has nothing to warn of.
  await sign(page, "Bob");
  await lists(page, "Bob", "Ada");
  await stop();
  const [, restarted] = await Promise.all([
    page.waitForEvent("load"),
    serve(t, [SERVER, "--develop"], url),
  ]);
  await sign(page, "Cy");
  await lists(page, "Cy", "Bob", "Ada");
  assert.doesNotMatch(restarted.log(), /token/);

  await page.goto(new URL(".tellask/explorer", url).href);
  await page.getByRole("region", { name: "guestbook" }).getByText("sign").waitFor();
});
