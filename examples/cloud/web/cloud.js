// Joins the components to the server: their events become calls, and its views become their state.
import { connectToApi, pause, whenOpen } from "./link.js";
import "./ballot-list.js";
import "./member-panel.js";
import "./online-list.js";
import "./word-cloud.js";

const panel = document.querySelector("member-panel");
const cloud = document.querySelector("word-cloud");
const ballotList = document.querySelector("ballot-list");
const onlineList = document.querySelector("online-list");
const problem = document.getElementById("problem");
const news = document.getElementById("news");

let api;
/** The session's actor; null for a guest. */
let member = null;
/** Aborting it has `follow` look again at who we are. */
let watching = new AbortController();

function complain(message) {
  const line = Object.assign(document.createElement("p"), { textContent: message });
  problem.replaceChildren(line);
  setTimeout(() => line.remove(), 8000);
}

function showBallot(ballot) {
  panel.name = onlineList.ownName = ballot?.name;
  cloud.ownWords = ballot?.words ?? [];
  ballotList.ballot = ballot;
}

async function watch(signal) {
  member = await api.$session();
  showBallot(await member?.votes());
  for await (const view of (member ?? api).$with({ signal }).watch()) {
    cloud.words = view.words;
    onlineList.show(view.names, view.online);
  }
}

/** A short break in the link does not end the stream. A lost channel does, and then we start over. */
async function follow() {
  for (;;) {
    await whenOpen(api);
    const { signal } = (watching = new AbortController());
    await watch(signal).catch((error) => {
      if (error.name.startsWith("cloud.")) complain(error.message);
    });
    if (!signal.aborted && api.$connection.state === "open") await pause(1000);
  }
}

function on(name, act) {
  document.addEventListener(name, async ({ detail }) => {
    problem.replaceChildren();
    try {
      await act(detail);
    } catch (error) {
      const isOffline = /^tellask\.(lost|not_sent|stale)$/.test(error.name);
      complain(isOffline ? "the server is out of reach; try again in a moment" : error.message);
    }
  });
}

async function change(method, word) {
  const ballot = await member[method](word);
  showBallot(ballot);
  news.textContent = `${word}: done. You have ${ballot.votes_left} votes left.`;
}

on("login", async (name) => {
  member = await api.login(name);
  watching.abort();
});

on("logout", async () => {
  await member.logout();
  member = null;
  showBallot();
});

on("add", async (word) => {
  await change("vote", word);
  panel.clearWord(word);
});

on("vote", async (word) => {
  if (member) return change("vote", word);
  complain("log in to vote");
  panel.focus();
});

on("retract", async (word) => {
  await change("retract", word);
  if (document.activeElement === document.body) panel.focus();
});

// Another window of the same name may have voted meanwhile.
addEventListener("focus", () => member?.votes().then(showBallot, () => {}));

connectToApi().then((connected) => {
  api = connected;
  return follow();
});
