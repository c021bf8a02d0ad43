// The limits of the cloud demo's actors, from Node. demos.test.js has its page.
import assert from "node:assert/strict";
import test from "node:test";
import { connect } from "../dist/node/index.js";
import { cloudDemo, serve } from "./support.js";

const options = { timeout: 60_000 };
const range = (count) => Array.from({ length: count }, (_, i) => i);
const votesOf = (view, text) => view.words.find((word) => word.text === text)?.votes;

async function start(t) {
  const opened = [];
  t.after(() => Promise.allSettled(opened.map((api) => api.$close())));
  const { url } = await serve(t, cloudDemo(), "http://127.0.0.1:0/");
  const open = async () => opened[opened.push(await connect(new URL("api", url))) - 1];
  return { open, login: async (name) => (await open()).login(name) };
}

async function until(stream, isWanted) {
  for (;;) {
    const { value } = await stream.next();
    if (isWanted(value)) return value;
  }
}

test("names and words are tidied, and bad ones are refused", options, async (t) => {
  const { open, login } = await start(t);
  const api = await open();
  for (const name of ["admin", " Admin\u00a0", "ＡＤＭＩＮ", "ad\u00admin"])
    await assert.rejects(api.login(name), { name: "cloud.denied" });
  for (const name of ["", "  ", "a\nb", "a\u202eb", "é".repeat(25)])
    await assert.rejects(api.login(name), { name: "cloud.invalid" });

  const member = await login("😀".repeat(24));
  await assert.rejects(member.vote("x".repeat(41)), /a word has at most 40 characters/);
  await assert.rejects(member.vote("x".repeat(1 << 20)), { name: "tellask.limit" });
  await member.vote("😀".repeat(40));
  assert.deepEqual((await member.vote("  Big   DATA ")).words, [
    { text: "big data", votes: 1 },
    { text: "😀".repeat(40), votes: 1 },
  ]);
});

test("words and names that differ only in case are the same, in any script", options, async (t) => {
  const { login } = await start(t);
  const [first, second] = [await login("Żaneta"), await login("żANETA")];
  const pairs = [
    ["Über", "u\u0308BER"],
    ["Straße", "STRASSE"],
    ["ΟΔΟΣ", "οδος"],
    ["Облако", "оБЛАКО"],
    ["𐐀", "𐐨"],
    ["ﷺ".repeat(39) + "A", "ﷺ".repeat(39) + "a"], // each of these folds into 18 letters
  ];
  for (const [one, other] of pairs) await Promise.all([await first.vote(one), second.vote(other)]);
  const words = pairs.map(([text]) => ({ text, votes: 2 }));
  assert.deepEqual((await first.vote("uber")).words, [...words, { text: "uber", votes: 1 }]);
  assert.equal((await second.retract("ÜBER")).words[0].votes, 1);
});

test("a name has 30 votes, however often it logs in", options, async (t) => {
  const { login } = await start(t);
  const first = await login("ada");
  await Promise.all(range(30).map(() => first.vote("fresh")));
  const second = await login("ADA");
  await assert.rejects(second.vote("other"), { name: "cloud.no_votes_left" });
  await assert.rejects(second.retract("synergy"), { name: "cloud.no_vote" });
  await assert.rejects((await login("grace")).retract("fresh"), { name: "cloud.no_vote" });

  await Promise.all(range(30).map(() => second.retract("fresh")));
  assert.equal((await second.votes()).votes_left, 30);
  assert.equal(votesOf((await second.watch().next()).value, "fresh"), undefined);
});

test("a full cloud takes votes, but no new word", options, async (t) => {
  const { login } = await start(t);
  const members = await Promise.all(range(5).map((i) => login(`name ${i}`)));
  const { words } = (await members[0].watch().next()).value;
  for (const i of range(120 - words.length)) await members[i % 5].vote(`word ${i}`);
  await assert.rejects(members[0].vote("one more"), { name: "cloud.full" });
  await members[0].vote("word 1");
  await members[0].retract("word 0");
  await members[0].vote("one more");
});

test("past 1,000 voters, the one who has been away longest is forgotten", options, async (t) => {
  const { open, login } = await start(t);
  const stayer = await login("stayer");
  const views = stayer.watch();
  await stayer.vote("kept");
  const api = await open();
  await (await api.login("leaver")).vote("forgotten");
  for (const i of range(999)) await (await api.login(`name ${i}`)).vote("agile");
  const view = await until(views, (view) => votesOf(view, "agile") === 999);
  assert.deepEqual([votesOf(view, "kept"), votesOf(view, "forgotten")], [1, undefined]);
});

test("watchers are limited, and one who leaves makes room", options, async (t) => {
  const { open, login } = await start(t);
  const watch = async (actor) => {
    const stream = actor.watch();
    await stream.next();
    return stream;
  };
  const watchMany = (actor, count) => Promise.all(range(count).map(() => watch(actor)));
  for (let i = 0; i < 8; i++) await watchMany(await open(), 50);
  await assert.rejects(watch(await open()), { name: "cloud.crowded" });

  const ada = await login("ada");
  const tabs = await watchMany(ada, 16);
  await assert.rejects(watch(ada), /this name has 16 pages open/);
  for (const i of range(64)) await watchMany(await login(`name ${i}`), 6);
  const late = await login("late");
  await assert.rejects(watch(late), /too many people are watching/);

  const { names, online } = await until(tabs[0], (view) => view.online === 65);
  assert.deepEqual([names.length, online], [50, 65]);
  await Promise.all(tabs.map((tab) => tab.return()));
  await ada.votes();
  while (!(await watch(late).catch(() => null)));
});

test("a watcher who does not read holds nobody up, and skips to the newest", options, async (t) => {
  const { open, login } = await start(t);
  // With long words, some twenty views use up a stream's credit.
  const fillers = await Promise.all(range(3).map((i) => login(`name ${i}`)));
  for (const i of range(90)) await fillers[i % 3].vote("😀".repeat(38) + i);
  const slow = (await open()).watch();
  const member = await login("ada");
  const quick = member.watch();
  for (const i of range(30)) {
    await member.vote("agile");
    await until(quick, (view) => votesOf(view, "agile") === i + 1);
  }
  let views = 0;
  await until(slow, (view) => ++views && votesOf(view, "agile") === 30);
  assert.ok(views < 30, `${views} views were kept for it`);
});
