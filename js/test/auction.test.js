// The auction's page in Chromium. tests/programs/test_auction.py has its rules and its crashes.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import test from "node:test";
import { launch } from "./chromium.js";
import { BUILD, folder, serve } from "./support.js";

const AUCTION = `${BUILD}/examples/auction`;
const HOSTILE = "<img src=x onerror=alert(1)>" + "w".repeat(50);
const options = { skip: !existsSync(AUCTION) && "the auction is not built" };

const see = (page, text) => page.getByText(text, { exact: true }).waitFor();

/** Types where the focus is. */
async function enter(page, text) {
  await page.keyboard.type(text);
  await page.keyboard.press("Enter");
}

async function logIn(page, name) {
  await page.getByLabel("Your name").fill(name);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name }).waitFor();
}

test("two users sell and bid on a phone, and carry on after a kill", options, async (t) => {
  // A hook that fails skips the later ones, so these end everything first, and cannot fail.
  const servers = [];
  t.after(() => Promise.all(servers.map((server) => server.stop("SIGKILL"))));
  const browser = await launch();
  t.after(() => browser.close());

  const program = [AUCTION, "--store", `sqlite:${folder(t)}/auction.db`];
  servers.push(await serve(t, program, "http://127.0.0.1:0/"));
  const faults = [];
  const visit = async (name) => {
    const page = await browser.newPage({ viewport: { width: 360, height: 740 } });
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => faults.push(error));
    await page.goto(servers[0].url);
    await logIn(page, name);
    return page;
  };
  const [sam, ada] = await Promise.all([visit("sam"), visit("ada")]);

  await sam.getByLabel("What do you sell?").fill(HOSTILE);
  await sam.getByLabel("Seconds").fill("3600");
  await sam.getByRole("button", { name: "Put up" }).dblclick();
  await see(ada, HOSTILE);
  assert.equal(await ada.locator("img").count(), 0);
  assert.equal(await ada.evaluate(() => document.documentElement.scrollWidth), 360);

  // The login left the focus on the name. "Log out" and the four controls for selling come next.
  for (let i = 0; i < 6; i++) await ada.keyboard.press("Tab");
  await enter(ada, "25");
  await see(ada, "975 coins available, 25 reserved");
  await see(sam, "ada leads with 25");

  await sam.getByRole("button", { name: "Log out" }).click();
  await sam.getByLabel("Your name").waitFor();
  await servers[0].stop("SIGKILL");
  await sam.locator("connection-state:not([state=open])").waitFor();
  servers.push(await serve(t, program, servers[0].url));
  await sam.locator("connection-state[state=open]").waitFor();

  await logIn(sam, "bob");
  await sam.getByLabel("Your bid").fill("30");
  await sam.getByRole("button", { name: "Bid" }).dblclick();
  await see(sam, "970 coins available, 30 reserved");
  await see(ada, "bob leads with 30");

  // Ada's login may or may not have outlasted the restart.
  const outbid = ada.getByText("Your bid of 25 on lot 1 was outbid.");
  await outbid.or(ada.locator("#login:visible")).waitFor();
  if (!(await outbid.isVisible())) await logIn(ada, "ada");
  await see(ada, "1000 coins available, 0 reserved");
  assert.equal(await ada.locator("#lots li").count(), 1);
  assert.equal(await sam.getByRole("alert").textContent(), "");
  assert.deepEqual(faults, []);
});
