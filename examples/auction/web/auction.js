// The page draws what two streams send: the lots, and the user's wallet. Its forms make the calls.
import { ignoreDoubleClicks, keepChildren, setText, stamp } from "./dom.js";
import { connectToApi } from "./link.js";

const byId = (id) => document.getElementById(id);
const newRequest = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

const OUTCOMES = {
  refused: ({ lot, coins }) => `Lot ${lot} refused your bid of ${coins} as too low or too late.`,
  outbid: ({ lot, coins }) => `Your bid of ${coins} on lot ${lot} was outbid.`,
  bought: ({ lot, coins }) => `You bought lot ${lot} for ${coins}.`,
  sold: ({ lot, coins }) => `You sold lot ${lot} for ${coins}.`,
  unsold: ({ lot }) => `Nobody bid on your lot ${lot}.`,
};

let api;
let wallet;
let user = null;
let lots = [];
/** It stays the same until the server has answered, so a second try cannot put up a second lot. */
let request = newRequest();

// Acting.

/** Runs `act` with the form's fields. A form waits for its answer before it acts again. */
function onSubmit(form, act) {
  let isBusy = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    setText(byId("problem"), "");
    try {
      await act(form.elements);
    } catch ({ name, message }) {
      const isOffline = name === "tellask.lost" || name === "tellask.not_sent";
      setText(byId("problem"), isOffline ? "the server did not answer; try again" : message);
    }
    isBusy = false;
  });
}

onSubmit(byId("login"), async (fields) => {
  const name = fields.user.value.trim().toLowerCase();
  await api.login(name);
  showUser(name);
  wallet.restart();
});

onSubmit(byId("logout"), async () => {
  await api.logout();
  showUser(null);
});

onSubmit(byId("sell"), async ({ what, price, seconds }) => {
  await api.sell(request, what.value, price.valueAsNumber, seconds.valueAsNumber);
  request = newRequest();
  what.value = "";
});

byId("sell").addEventListener("input", () => (request = newRequest()));
ignoreDoubleClicks();

// Drawing.

/** Hides or shows an element. If that hides the focus, `next` gets it. */
function setHidden(element, isHidden, next) {
  if (isHidden && element.contains(document.activeElement)) queueMicrotask(() => next.focus());
  element.hidden = isHidden;
}

function showUser(name) {
  if (name !== user) for (const id of ["coins", "history"]) byId(id).replaceChildren();
  user = name;
  setText(byId("user"), name ?? "");
  setHidden(byId("login"), name !== null, byId("user"));
  for (const id of ["wallet", "sell"])
    setHidden(byId(id), name === null, byId("login").elements.user);
  drawLots();
}

function drawWallet({ available, reserved, history }) {
  const total = [...reserved.values()].reduce((sum, coins) => sum + coins, 0);
  setText(byId("coins"), `${available} coins available, ${total} reserved`);
  const lines = history.map((entry) =>
    Object.assign(document.createElement("li"), { textContent: OUTCOMES[entry.outcome](entry) }),
  );
  byId("history").replaceChildren(...lines.reverse());
}

function makeCard(id) {
  const card = stamp("lot").firstElementChild;
  onSubmit(card.querySelector("form"), async ({ coins }) => {
    await api.bid(Number(id), coins.valueAsNumber);
    coins.value = "";
  });
  return card;
}

function describePrice({ is_open, leader, price }) {
  if (is_open) return leader ? `${leader} leads with ${price}` : `No bids yet, from ${price}`;
  return leader ? `Sold to ${leader} for ${price}` : "Not sold";
}

function drawLot(card, lot) {
  const part = (selector) => card.querySelector(selector);
  const seconds = Math.max(0, Math.ceil((lot.closes_ms - Date.now()) / 1000));
  const lowest = lot.leader ? lot.price + 1 : lot.price;
  card.classList.toggle("closed", !lot.is_open);
  setText(part("h2"), lot.title);
  setText(part(".seller"), `Lot ${lot.id} from ${lot.seller}`);
  setText(part(".time"), lot.is_open ? `${seconds} s left` : "closed");
  setText(part(".price"), describePrice(lot));
  Object.assign(part("input"), { min: lowest, placeholder: `${lowest} or more` });
  const mayBid = lot.is_open && ![null, lot.seller, lot.leader].includes(user);
  setHidden(part("form"), !mayBid, part("h2"));
}

function drawLots() {
  const keys = lots.map((lot) => String(lot.id));
  keepChildren(byId("lots"), keys, makeCard).forEach((card, i) => drawLot(card, lots[i]));
}

// Following the server.

/** Runs for each new connection, which may have another login or none. */
async function openWallet(house) {
  showUser(await house.whoami());
  return house.watch_wallet();
}

/** Subscribes to a stream. A logout fails the streams for good, so a new connection restarts them. */
function follow(open, onItem) {
  const onState = (state, error) => {
    if (state !== "failed" || error.name === "tellask.denied") return;
    if (error.name === "auction.guest") showUser(null);
    else setText(byId("problem"), error.message);
  };
  const subscription = api.$subscribe(open, { onItem, onState });
  api.$connection.subscribe((state) => state === "lost" && subscription.restart());
  return subscription;
}

function showLots(listed) {
  lots = listed.reverse();
  byId("empty").hidden = lots.length > 0;
  drawLots();
}

connectToApi().then((connected) => {
  api = connected;
  wallet = follow(openWallet, drawWallet);
  follow((house) => house.watch_lots(), showLots);
  setInterval(drawLots, 500);
});
