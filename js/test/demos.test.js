// The demos and the explorer in Chromium, as a person uses them. cloud.test.js has the limits.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import test, { after } from "node:test";
import { connect } from "../dist/node/index.js";
import { launch } from "./chromium.js";
import {
  ACTORS,
  BUILD,
  PLAYGROUND,
  cloudDemo,
  folder,
  proxy,
  serve,
  closeServer,
} from "./support.js";

const CLOUD = cloudDemo();
const EVENTS = `${BUILD}/examples/events`;
const ANY_PORT = "http://127.0.0.1:0/";
const MODES = { production: [], development: ["--develop"] };
const PHONE = { viewport: { width: 360, height: 740 }, deviceScaleFactor: 3, hasTouch: true };
const HOSTILE = "<img src=x onerror=alert(1)>";

const browser = await launch();
after(() => browser.close());

/** A browser of its own, which must meet no exception, no alert and no violation of its policy. */
async function visit(t, url, options) {
  const context = await browser.newContext(options);
  const page = await context.newPage();
  const faults = [];
  page.setDefaultTimeout(60_000);
  page.requests = [];
  page.on("request", (request) => page.requests.push(request));
  page.on("pageerror", (error) => faults.push(error));
  page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  await page.exposeFunction("violated", (what) => faults.push(what));
  await page.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) =>
      window.violated(`${event.violatedDirective} ${event.blockedURI}`),
    ),
  );
  t.after(() => context.close().then(() => assert.deepEqual(faults, [])));
  await page.goto(url);
  return page;
}

const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const see = (scope, text) => scope.getByText(text, { exact: true }).waitFor();
const online = (page, name) => page.locator("online-list").getByText(name, { exact: true });

async function enter(field, text) {
  await field.fill(text);
  await field.press("Enter");
}

async function logIn(page, name) {
  await enter(page.getByLabel("Your name"), name);
  await online(page, name).waitFor();
  return page;
}

const focusOf = (page) =>
  page.evaluate(() => [document.activeElement.id, document.activeElement.value]);

/** A double click whose second click comes after `between`, when the page has changed. */
async function doubleClick(target, between) {
  const { mouse } = target.page();
  await target.click();
  await between();
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
}

/** Gives a function that lists the alerts since now, and each "Offline", however brief. */
async function recordMessages(page) {
  const shown = await page.evaluateHandle(() => {
    const texts = [];
    const look = () => {
      for (const line of document.querySelectorAll("[role=alert] p")) texts.push(line.textContent);
      if (document.querySelector("connection-state[state=lost]")) texts.push("Offline");
    };
    const all = { subtree: true, childList: true, attributes: true };
    new MutationObserver(look).observe(document.body, all);
    return texts;
  });
  return () => shown.jsonValue();
}

async function assertFits(page) {
  const excess = () => document.documentElement.scrollWidth - document.documentElement.clientWidth;
  assert.equal(await page.evaluate(excess), 0);
}

async function assertOneRequest(page) {
  assert.deepEqual(
    page.requests.map((request) => request.url()),
    [page.url()],
  );
  const { "content-security-policy": policy } = (await page.requests[0].response()).headers();
  assert.match(policy, /script-src 'self' 'sha256-/);
}

// The cloud.

for (const [mode, flags] of Object.entries(MODES)) {
  test(`in ${mode}, two browsers see each other's votes and who is online`, async (t) => {
    const { url } = await serve(t, CLOUD, `${ANY_PORT}under/`, ...flags);
    const ada = await visit(t, url);
    await button(ada, "synergy, 0 votes").click();
    await see(ada, "log in to vote");
    if (mode === "production") await assertOneRequest(ada);
    await enter(ada.getByLabel("Your name"), "admin");
    await see(ada, "nobody may log in as admin");

    await logIn(ada, "ada");
    const grace = await logIn(await visit(t, url), "grace");
    await Promise.all([online(ada, "grace").waitFor(), online(grace, "ada").waitFor()]);
    await enter(ada.getByLabel("Add a buzzword"), "quantum");
    await button(grace, "quantum, 1 vote").click();
    await button(ada, "quantum, 2 votes").waitFor();
    await ada.getByRole("button", { name: "Take a vote back from quantum" }).click();
    await button(grace, "quantum, 1 vote").waitFor();

    await ada.reload();
    await see(ada, "Hello, ada");
    await button(ada, "Log out").click();
    await online(grace, "ada").waitFor({ state: "detached" });
    await ada.reload();
    await logIn(ada, "ada again");
    await online(grace, "ada again").waitFor();
    await ada.close();
    await online(grace, "ada again").waitFor({ state: "detached" });
  });
}

test("hostile and long words and names show as text, and fit a phone", async (t) => {
  const { url } = await serve(t, CLOUD, ANY_PORT);
  const page = await logIn(await visit(t, url, PHONE), "<img src onerror=x()>WWW");
  await enter(page.getByLabel("Add a buzzword"), HOSTILE);
  await see(page.locator("word-cloud"), HOSTILE);
  await see(page.locator("ballot-list"), HOSTILE);
  await enter(page.getByLabel("Add a buzzword"), "W".repeat(40));
  await button(page, `${"W".repeat(40)}, 1 vote`).focus();
  for (let i = 1; i < 15; i++) await page.keyboard.press("Enter");
  await button(page, `${"W".repeat(40)}, 15 votes`).waitFor();
  await enter(page.getByLabel("Add a buzzword"), "W".repeat(41));
  await see(page, "a word has at most 40 characters");
  assert.equal(await page.locator("img").count(), 0);
  await assertFits(page);
});

test("the cloud carries on after a cut link, a lost channel and a restart", async (t) => {
  const server = await serve(t, CLOUD, ANY_PORT);
  const link = await proxy(t, server.url);
  const ada = await visit(t, "about:blank");
  await ada.clock.install();
  await ada.goto(link.url);
  await logIn(ada, "ada");
  const grace = await logIn(await visit(t, server.url), "grace");
  const cut = () => {
    Object.assign(link, { isDown: true }).cut();
    return see(ada, "Reconnecting");
  };

  await cut();
  await button(ada, "agile, 0 votes").click();
  await see(ada, "Waiting for the server to count your vote for “agile”…");
  await button(grace, "edge, 0 votes").click();
  link.isDown = false;
  await button(grace, "agile, 1 vote").waitFor();
  await button(ada, "edge, 1 vote").waitFor();
  await ada.getByText("Waiting for the server").waitFor({ state: "detached" });

  await cut();
  await ada.clock.fastForward(31_000);
  await ada.clock.fastForward(2000);
  await see(ada, "Offline");
  await button(grace, "edge, 1 vote").click();
  await button(ada, "holistic, 0 votes").click();
  await see(ada, "the server is out of reach; try again in a moment");
  link.isDown = false;
  await button(ada, "edge, 2 votes").click();
  await button(grace, "edge, 3 votes").waitFor();
  await see(ada, "Live");

  await server.stop();
  await serve(t, CLOUD, server.url);
  await logIn(grace, "grace again");
  await online(ada, "grace again").waitFor();
});

test("a page is still logged in after a kill, with and without a reload", async (t) => {
  // Hooks run in order, so the servers end before their folder is removed.
  const servers = [];
  t.after(() => Promise.all(servers.map((server) => server.stop("SIGKILL"))));
  const program = cloudDemo(`sqlite:${folder(t)}/cloud.db`);
  servers.push(await serve(t, program, ANY_PORT));
  const { url } = servers[0];
  const ada = await logIn(await visit(t, url), "ada");
  const grace = await logIn(await visit(t, url), "grace");
  await enter(ada.getByLabel("Add a buzzword"), "quantum");
  await see(ada, "29 left");

  await servers[0].stop("SIGKILL");
  await grace.close();
  servers.push(await serve(t, program, url));
  await see(ada, "1 person");
  await button(ada, "quantum, 1 vote").click();
  await see(ada, "28 left");

  await servers[1].stop("SIGKILL");
  servers.push(await serve(t, program, url));
  await ada.reload();
  await see(ada, "Hello, ada");
  await button(ada, "quantum, 2 votes").click();
  await see(ada, "27 left");
});

test("a restart that loses the login while a word is typed says so, and leaves the focus", async (t) => {
  const server = await serve(t, CLOUD, ANY_PORT);
  const page = await logIn(await visit(t, server.url), "ada");
  await page.keyboard.type("quan");
  await server.stop();
  await serve(t, CLOUD, server.url);
  await page.getByLabel("Your name").waitFor();
  await page.keyboard.type("tum");
  assert.deepEqual(await focusOf(page), ["word", "quantum"]);
  await page.getByRole("alert").getByText("You were logged out").waitFor();

  await page.keyboard.press("Enter");
  await see(page, "log in to vote");
  assert.deepEqual(await focusOf(page), ["name", "ada"]);
  await page.keyboard.press("Enter");
  await online(page, "ada").waitFor();
  await page.keyboard.press("Enter");
  await button(page, "quantum, 1 vote").waitFor();
});

test("a double click acts once, and never on what has moved under the pointer", async (t) => {
  const link = await proxy(t, (await serve(t, CLOUD, ANY_PORT)).url);
  const page = await visit(t, link.url);
  const chip = (word) => page.getByRole("button", { name: `Take a vote back from ${word}` });
  await page.getByLabel("Your name").fill("ada");
  const shown = await recordMessages(page);
  await doubleClick(button(page, "Log in"), () => online(page, "ada").waitFor());
  assert.deepEqual(await focusOf(page), ["word", ""]);

  await page.keyboard.type("Über");
  Object.assign(link, { isDown: true }).cut();
  await button(page, "Add").dblclick();
  await page.keyboard.press("Enter");
  await see(page, "Waiting for the server to add “Über”…");
  link.isDown = false;
  await see(page, "29 left");
  await enter(page.getByLabel("Add a buzzword"), "über");
  await button(page, "Über, 2 votes").waitFor();

  await button(page, "agile, 0 votes").click();
  await doubleClick(chip("agile"), () => chip("agile").waitFor({ state: "detached" }));
  await button(page, "edge, 0 votes").dblclick(); // each click on one word is a vote
  await button(page, "edge, 2 votes").waitFor();
  await see(page, "26 left");
  await chip("edge").click({ clickCount: 3 });
  await button(page, "edge, 0 votes").waitFor();
  await see(page, "28 left");

  await button(page, "Log out").dblclick();
  await see(page, "Nobody yet");
  await see(page, "Live");
  assert.deepEqual(await shown(), []);
});

test("the windows of one browser follow one login, and say so", async (t) => {
  const { url } = await serve(t, CLOUD, ANY_PORT);
  const first = await visit(t, url);
  const second = await first.context().newPage();
  await second.goto(url);
  await second.getByLabel("Your name").fill("Bo");
  await logIn(first, "Ada");
  await see(second, "Another window has logged in, so you are Ada here too.");
  await see(second, "Hello, Ada");

  await button(second, "Log out").click();
  await first.getByText("You were logged out").waitFor();
  await logIn(second, "Bob");
  await see(first, "Another window has logged in, so you are Bob here too.");
  await button(first, "agile, 0 votes").click();
  await button(second, "agile, 1 vote").waitFor();
  await first.reload();
  await see(first, "Hello, Bob");
  await see(first, "29 left");
  await see(first, "1 person");
});

test("the cloud needs only a keyboard", async (t) => {
  const page = await visit(t, (await serve(t, CLOUD, ANY_PORT)).url);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await button(page, "actors, 0 votes").waitFor();
  await press("Tab", ..."ada", "Enter");
  await online(page, "ada").waitFor();
  await press(..."zzz", "Enter");
  await button(page, "zzz, 1 vote").waitFor();
  await press("Tab", "Tab", "ArrowDown", "ArrowUp", "Home", "ArrowRight", "Enter");
  await button(page, "agile, 1 vote").waitFor();
  await press("Space", "End", "Enter");
  await button(page, "agile, 2 votes").waitFor();
  await see(page, "26 left");

  for (const left of [27, 28, 29, 30]) {
    await press(...(left === 27 ? ["Tab"] : []), "Enter");
    await see(page, `${left} left`);
  }
  await press("Shift+Tab", "Enter");
  await page.locator("#name:focus").waitFor();
});

// The events.

const cell = (page, name) => page.getByRole("gridcell", { name, exact: true });
const isInView = (element) =>
  new Promise((resolve) =>
    new IntersectionObserver(([entry]) => resolve(entry.intersectionRatio > 0.9)).observe(element),
  );

for (const [mode, device] of [["production"], ["development", PHONE]]) {
  test(`in ${mode}, the table gets 250,000 events, scrolls to the last and filters`, async (t) => {
    const page = await visit(t, (await serve(t, EVENTS, ANY_PORT, ...MODES[mode])).url, device);
    const grid = page.getByRole("grid");
    await see(page, "250,000 rows");
    assert.equal(await grid.getAttribute("aria-rowcount"), "250001");
    if (mode === "production") await assertOneRequest(page);
    await assertFits(page);

    await grid.evaluate((element) => element.scrollTo(0, element.scrollHeight));
    const last = grid.locator("[aria-rowindex='250001']");
    assert.ok(await last.evaluate(isInView));
    assert.ok((await page.getByRole("row").count()) < 100);
    await grid.press("Home");
    await cell(page, "1").first().waitFor();
    for (const key of ["End", "ArrowUp", "Enter"]) await grid.press(key);
    await page.getByRole("dialog", { name: "No. 249999" }).waitFor();
    const trace = await page.locator("dt:text-is('trace_id') + dd").textContent();
    await page.keyboard.press("Escape");

    await page.getByLabel("Filter").fill(trace.toUpperCase());
    await see(page, "All events are here. 1 row.");
    await cell(page, "249999").waitFor();
    await page.getByLabel("Filter").fill("(.*");
    await see(page, "No event matches.");
    await page.getByLabel("Filter").fill("józef teapot");
    await page.getByLabel("Level").selectOption("error");
    await page.getByLabel("Kind").selectOption("review");
    await cell(page, "review").nth(5).waitFor();
    for (const text of await grid.locator(".body > *").allTextContents())
      assert.match(text, /errorreview.*józef.*teapot/);
  });
}

test("the text of each column finds its row, and a double click opens it once", async (t) => {
  const page = await visit(t, (await serve(t, EVENTS, ANY_PORT)).url);
  const rows = page.locator("event-table .body > *");
  const filter = (text) => page.getByLabel("Filter").fill(text);
  await see(page, "Live");
  await page.getByLabel("Pace").selectOption("1,000 a second");
  await button(page, "Replay").click();

  await filter("OUTCOME:  declined");
  const declined = rows.filter({ hasText: "outcome: declined" }).first();
  const cells = await declined.waitFor().then(() => declined.locator("*").allTextContents());
  const wanted = rows.filter({ has: cell(page, cells[0]) });
  for (const text of [cells[0], cells[1], cells[6], cells.join("\t")]) {
    await filter("no such text");
    await wanted.waitFor({ state: "detached" });
    await filter(text);
    await wanted.waitFor();
  }
  await filter("helpful_votes: 1"); // and not 10 to 19
  await cell(page, "review").first().waitFor();
  for (const text of await rows.allTextContents()) assert.match(text, /helpful_votes: 1 /);

  await filter("");
  await cell(page, "1").waitFor();
  await rows.first().dblclick();
  assert.match(await page.locator("dt:text-is('time') + dd").textContent(), /^00m00\.00\ds$/);
  const dialog = page.getByRole("dialog");
  await doubleClick(button(page, "Close"), () => dialog.waitFor({ state: "hidden" }));
  assert.equal(await dialog.count(), 0);
});

test("the made-up values are plausible", async (t) => {
  const api = await connect(new URL("api", (await serve(t, EVENTS, ANY_PORT)).url));
  const values = {};
  for await (const event of api.replay(4000)) {
    for (const [key, value] of Object.entries(event)) (values[key] ??= new Set()).add(value);
    if (event["@type"] === "gc_pause") assert.ok(event.heap_after < event.heap_before);
    if (event["@type"] === "checkout") assert.ok(event.tax < event.total);
    if (event["@type"] === "failure") assert.match(event.level, /warning|error/);
  }
  await api.$close();
  assert.deepEqual([...values.stars].sort(), [1, 2, 3, 4, 5]);
  for (const status of values.status) assert.ok(status in http.STATUS_CODES, status);
  for (const [key, most] of Object.entries({ latitude: 90, scroll_depth: 100, risk: 1 }))
    assert.ok(Math.max(...values[key]) <= most, key);
  for (const [key, seen] of Object.entries(values)) assert.ok(seen.size > 1, `${key} has no range`);
});

test("events are filtered while they come, and none is lost or repeated with the channel", async (t) => {
  const server = await serve(t, EVENTS, ANY_PORT);
  const page = await visit(t, server.url);
  await see(page, "Live");
  await page.getByLabel("Pace").selectOption("1,000 a second");
  await button(page, "Replay").click();
  await page.getByLabel("Kind").selectOption("deploy");
  await cell(page, "deploy").nth(10).waitFor();

  await server.stop("SIGKILL");
  await serve(t, EVENTS, server.url);
  await page.getByLabel("Pace").selectOption("Full speed");
  await page.getByLabel("Kind").selectOption("All kinds");
  await see(page, "All events are here. 250,000 rows.");
  await page.getByRole("grid").press("End");
  await cell(page, "250000").waitFor();
});

// The explorer.

async function explore(t, query = "", device = undefined) {
  const { url } = await serve(t, CLOUD, ANY_PORT, "--develop");
  return visit(t, `${url}.tellask/explorer${query}`, device);
}

/** Fills in a method's form in order, and gives the part of the page that is about it. */
async function call(page, actor, name, ...texts) {
  const method = page
    .getByRole("region", { name: actor, exact: true })
    .locator(`details:has(summary b:text-is("${name}"))`);
  if ((await method.getAttribute("open")) === null) await method.locator("summary").click();
  for (const [i, text] of texts.entries()) {
    const field = method.locator("label > :last-child").nth(i);
    const isChoice = await field.evaluate((element) => element.matches("select"));
    await (isChoice ? field.selectOption(text) : field.fill(text));
  }
  await button(method, "Call").click();
  return method;
}

const shows = (method, text) => method.locator("pre, [role=status]").getByText(text).waitFor();

test("the explorer calls an ask, a stream and a returned reference", async (t) => {
  const page = await explore(t, "", PHONE);
  await shows(await call(page, "cloud", "login", "admin"), "cloud.denied: nobody may log in");
  assert.deepEqual(await page.locator("nav button").allTextContents(), ["/api"]);
  await shows(await call(page, "cloud", "login", "ada"), "Gave member 1");

  const watch = await call(page, "member 1", "watch");
  await shows(watch, '"names": ["ada"]');
  await shows(await call(page, "member 1", "vote", HOSTILE), HOSTILE);
  await shows(watch, HOSTILE);
  await button(watch, "Stop").click();
  await shows(watch, "Stopped");
  assert.equal(await page.locator("img").count(), 0);
  await assertFits(page);
});

test("the explorer reads each kind of field, and bounds what it shows", async (t) => {
  const page = await explore(t);
  const { url } = await serve(t, PLAYGROUND, `${ANY_PORT}?origin=${new URL(page.url()).origin}`);
  const ask = (...words) => call(page, "playground", ...words);
  await page.getByRole("region", { name: "cloud" }).waitFor();
  await enter(page.getByLabel("Actor's URL"), url);

  await shows(await ask("sum", "9007199254740993", "2"), "9007199254740995");
  await shows(await ask("sum", "1", "two"), 'b: "two" is not an integer');
  await shows(await ask("half", "1e3"), /^500$/);
  await shows(
    await ask("echo", '{"a": [9007199254740993, null]}'),
    '{"a": [9007199254740993, null]}',
  );
  await shows(await ask("fail", HOSTILE), `playground.failed: ${HOSTILE}`);
  await shows(await ask("add", "40", "2"), "Sent");
  await shows(await ask("total"), /^42$/);

  const count = await ask("count", "1000");
  await shows(count, "Ended after 1000 items");
  assert.match(await count.locator("pre").textContent(), /^\(800 earlier items\)\n800\n/);
  await ask("count", "1000000000000");
  await shows(count, /\(\d{5,} earlier items/);
  await button(count, "Stop").click();
  await shows(count, "Stopped");
});

test("the explorer passes structs, streams and references, and shows a cycle", async (t) => {
  const page = await explore(t);
  const { origin } = new URL(page.url());
  const names = ["shop", "lab", "witness"];
  const { urls } = await serve(
    t,
    ACTORS,
    ...names.map((name) => `${name}=${ANY_PORT}${name}?origin=${origin}`),
  );
  const open = (name) => enter(page.getByLabel("Actor's URL"), urls[names.indexOf(name)]);
  await page.getByRole("region", { name: "cloud" }).waitFor();

  await open("shop");
  await shows(await call(page, "shop", "sum", "1"), /^11$/);
  await shows(await call(page, "shop", "weigh", "AAEC"), /^3$/);
  await shows(await call(page, "shop", "mirror"), '"u64": 0');
  await shows(await call(page, "shop", "place"), '"lines": []');
  const order = { seal: "AAEC", placedAt: "2030-01-31T12:00:00Z", places: { 7: { item: "tea" } } };
  const placed = await call(page, "shop", "place", JSON.stringify(order));
  for (const part of ["bytes(3) AAEC", "2030-01-31T12:00:00.000Z", '7: {"item": "tea"'])
    await shows(placed, part);
  await shows(await call(page, "shop", "place", "{"), "goods: ");

  await open("lab");
  await shows(await call(page, "lab", "total", "[1, 2, 3]"), /^6$/);
  await shows(await call(page, "lab", "login"), "Gave lab 1");
  await shows(await call(page, "lab", "twice_by", "lab 1", "21"), /^42$/);
  await button(page.getByRole("region", { name: "lab 1" }), "Close").click();
  const hang = await call(page, "lab", "hang");
  await button(hang, "Stop").click();
  await shows(hang, "Stopped");

  await open("witness");
  await shows(await call(page, "witness", "nodes", "3"), "(cycle)");
});

test("a link cannot make the explorer connect to another origin", async (t) => {
  let visits = 0;
  const other = http.createServer((request, response) => response.writeHead(403).end());
  other.on("connection", () => visits++);
  await once(other.listen(0, "127.0.0.1"), "listening");
  t.after(() => closeServer(other));
  const url = `//127.0.0.1:${other.address().port}/api`;

  const page = await explore(t, `?url=${url}`);
  await button(page, "/api").waitFor();
  await page.getByText("another origin").waitFor();
  assert.deepEqual([await page.getByLabel("Actor's URL").inputValue(), visits], [url, 0]);
  await Promise.all([once(other, "connection"), button(page, "Connect").click()]);
});
