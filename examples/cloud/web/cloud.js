// Joins the components to the server: their events become calls, and its views become their state.
import { ignoreDoubleClicks } from "./dom.js";
import { connectToApi } from "./link.js";
import { clearMessages, complain, notify, showProgress } from "./messages.js";
import "./ballot-list.js";
import "./member-panel.js";
import "./online-list.js";
import "./word-cloud.js";

const panel = document.querySelector("member-panel");
const cloud = document.querySelector("word-cloud");
const ballotList = document.querySelector("ballot-list");
const onlineList = document.querySelector("online-list");
const news = document.getElementById("news");
const otherWindows = new BroadcastChannel("login");

let api;
let views;
/** The session's actor and its name. A guest has neither. */
let member;
let ownName;
let hasLoaded = false;
/** What each unanswered action does, such as "log out". */
const pending = [];

// Following the server.

function showBallot(ballot) {
  if (ballot?.name !== ownName) return; // the login has changed since it was asked for
  cloud.ownWords = ballot?.words ?? [];
  ballotList.ballot = ballot;
}

function setLogin(actor, ballot, isOwnDoing) {
  member = actor;
  ownName = onlineList.ownName = ballot?.name;
  panel.show(ownName, isOwnDoing);
  showBallot(ballot);
}

/** Runs for each new connection, which may have another login or none. */
async function openViews(root, signal) {
  const actor = await root.$session();
  const ballot = await actor?.votes();
  signal.throwIfAborted();
  if (hasLoaded && ballot?.name !== ownName)
    notify(
      ballot
        ? `Another window has logged in, so you are ${ballot.name} here too.`
        : "You were logged out, in another window or by the server. Log in again to vote.",
    );
  hasLoaded = true;
  setLogin(actor, ballot, false);
  return (actor ?? root).watch();
}

async function connect() {
  const earlier = api;
  api = await connectToApi();
  earlier?.$close().catch(() => {});
  views = api.$subscribe(openViews, {
    onItem(view) {
      cloud.words = view.words;
      onlineList.show(view.names, view.online);
    },
    onState(state, error) {
      if (state !== "failed" || error.name === "tellask.denied") return;
      complain(error.message); // for example, the cloud is crowded
      setTimeout(views.restart, 1000);
    },
  });
  // When a login ends, the server fails its streams for good, and then closes its connections.
  api.$connection.subscribe((state) => state === "lost" && views.restart());
}

// Acting.

function explain({ name, message }, action) {
  if (name === "tellask.lost")
    return `the connection was lost while the server was asked to ${action}`;
  const isUnsent = name === "tellask.not_sent" || name === "tellask.stale";
  return isUnsent ? "the server is out of reach; try again in a moment" : message;
}

/** Runs `act` for each event of this name. Unless it `repeats`, the same action waits only once. */
function on(name, describe, act, { repeats = false } = {}) {
  document.addEventListener(name, async ({ detail }) => {
    const action = describe(detail);
    if (!repeats && pending.includes(action)) return;
    clearMessages();
    pending.push(action);
    showProgress(pending);
    try {
      await act(detail);
    } catch (error) {
      complain(explain(error, action));
    }
    pending.splice(pending.indexOf(action), 1);
    showProgress(pending);
  });
}

async function change(method, word) {
  if (!member) {
    panel.focus();
    throw new Error("log in to vote");
  }
  const ballot = await member[method](word);
  showBallot(ballot);
  news.textContent = `${word}: done. You have ${ballot.votes_left} votes left.`;
}

async function logIn(name) {
  const actor = await api.login(name);
  otherWindows.postMessage(null);
  setLogin(actor, await actor.votes(), true);
  views.restart();
}

async function logOut() {
  await member.logout();
  setLogin(undefined, undefined, true);
}

const vote = (word) => change("vote", word);

async function add(word) {
  await vote(word);
  panel.clearWord(word);
}

async function retract(word) {
  // A quick second click may ask for a vote that the first has taken back.
  await change("retract", word).catch((error) => {
    if (error.name !== "cloud.no_vote") throw error;
  });
  if (document.activeElement === document.body) panel.focus();
}

on("login", () => "log you in", logIn);
on("logout", () => "log you out", logOut);
on("add", (word) => `add “${word}”`, add);
on("vote", (word) => `count your vote for “${word}”`, vote, { repeats: true });
on("retract", (word) => `take a vote back from “${word}”`, retract, { repeats: true });
ignoreDoubleClicks();

// Another window of the same name may have voted meanwhile.
addEventListener("focus", () => member?.votes().then(showBallot, () => {}));

// A login sets the cookie of all windows, but only a new connection shows it to the server.
let connecting = connect();
otherWindows.onmessage = () => (connecting = connecting.then(connect));
