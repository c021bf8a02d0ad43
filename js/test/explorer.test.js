// What the explorer does with long values and with failures. demos.test.js has its ordinary calls.
import assert from "node:assert/strict";
import test, { after } from "node:test";
import { launch } from "./chromium.js";
import { ACTORS, BUILD, PLAYGROUND, folder, serve } from "./support.js";

const ANY_PORT = "http://127.0.0.1:0/";

const browser = await launch();
after(() => browser.close());

/** Gives the page, and a URL for a listener that takes its origin. */
async function explore(t) {
  const { url } = await serve(t, [`${BUILD}/tellask`, "serve", folder(t), "--listen"], ANY_PORT);
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  t.after(() => page.close().then(() => assert.deepEqual(errors, [])));
  await page.goto(new URL(".tellask/explorer", url).href);
  await page.getByText("No actor on this port").waitFor();
  return [page, `${ANY_PORT}?origin=${new URL(url).origin}`];
}

async function open(page, url) {
  await page.getByLabel("Actor's URL").fill(url);
  await button(page, "Connect").click();
}

const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const actor = (page, name) => page.getByRole("region", { name, exact: true });

async function call(section, name, ...texts) {
  const method = section.locator(`details:has(summary b:text-is("${name}"))`);
  if ((await method.getAttribute("open")) === null) await method.locator("summary").click();
  for (const [i, text] of texts.entries())
    await method.locator("label > :last-child").nth(i).fill(text);
  await button(method, "Call").click();
  return method;
}

test("a long stream item and a long result can be expanded to their ends", async (t) => {
  const [page, place] = await explore(t);
  await open(page, (await serve(t, PLAYGROUND, place)).url);
  const playground = actor(page, "playground");

  const lua = `emit("short") emit({("x"):rep(3000), "the" .. "end"})`;
  const stream = await call(playground, "with_person", "Heinz", lua);
  await stream.getByText("Ended after 2 items").waitFor();
  assert.doesNotMatch(await stream.locator("pre").textContent(), /theend/);
  await button(stream, "Show more").click();
  assert.match(await stream.locator("pre").textContent(), /^"short"\n[^…]*"theend"\n]\n$/);

  const long = JSON.stringify("y".repeat(100_001));
  const echo = await call(playground, "echo", long);
  await button(echo, "Show more").click();
  assert.equal(await echo.locator("pre").textContent(), long);
});

test("a refused origin is told from a server that is down", async (t) => {
  const [page] = await explore(t);
  const server = await serve(t, PLAYGROUND, ANY_PORT);
  await open(page, server.url);
  const advice = `refuses this page's origin. Add ?origin=${new URL(page.url()).origin} to`;
  await page.getByText(advice).waitFor();
  await server.stop();
  await open(page, server.url);
  await page.getByText("does not answer").waitFor();
});

test("a reference is marked as dead when its actor stops or its connection is lost", async (t) => {
  const [page, place] = await explore(t);
  const server = await serve(t, ACTORS, `lab=${place}`);
  await open(page, server.url);
  const [lab, first, second] = ["lab", "lab 1", "lab 2"].map((name) => actor(page, name));
  const notice = (section) => section.getByText("This reference is dead");
  for (const made of [first, second]) {
    await call(lab, "login");
    await made.waitFor();
  }

  const quit = await call(first, "quit");
  await notice(first).waitFor();
  assert.ok(await button(quit, "Call").isDisabled());
  const choices = lab.locator("select.held").first().locator("option");
  assert.deepEqual(await choices.allTextContents(), ["", "lab", "lab 2"]);

  await server.stop();
  await notice(second).waitFor();
  await serve(t, ACTORS, `lab=${server.url.split("?")[0]}${new URL(place).search}`);
  await page.getByText("The connection is open").waitFor();
  await (await call(lab, "twice", "21")).getByText("42", { exact: true }).waitFor();
  assert.equal(await notice(lab).count(), 0);
});

test("the methods follow a server that has started anew with another interface", async (t) => {
  const [page, place] = await explore(t);
  const server = await serve(t, ACTORS, `lab=${place}`);
  await open(page, server.url);
  await actor(page, "lab").waitFor();
  await server.stop();
  await serve(t, PLAYGROUND, `${server.url.split("?")[0]}${new URL(place).search}`);
  await (
    await call(actor(page, "playground"), "echo", "7")
  )
    .getByText("7", { exact: true })
    .waitFor();
  assert.equal(await actor(page, "lab").count(), 0);
});
