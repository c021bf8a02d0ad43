// Reads the stream into a log, and draws what has changed once a frame.
import { setText } from "./dom.js";
import { connectToApi, pause, whenOpen } from "./link.js";
import { Log } from "./log.js";
import "./event-dialog.js";
import "./event-table.js";
import "./rate-plot.js";

const COUNT = 250_000;
const SCAN_MS = 8; // of each frame
const PACE_MS = 20;

const byId = (id) => document.getElementById(id);
const form = document.querySelector("form");
const table = document.querySelector("event-table");
const plot = document.querySelector("rate-plot");
const progress = document.querySelector("progress");
const spell = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;

let log = new Log();
let reading = new AbortController();
let pace = Infinity;
let isFrameDue = false;

function drawSoon() {
  if (!isFrameDue) requestAnimationFrame(draw);
  isFrameDue = true;
}

function listKinds() {
  const select = form.elements.kind;
  for (const kind of log.kinds) {
    const next = [...select.options].find((option) => option.value >= kind);
    if (next?.value !== kind) select.add(new Option(kind), next);
  }
}

function draw() {
  isFrameDue = false;
  log.scanFor(SCAN_MS);
  const received = log.events.length;
  const isWhole = received === COUNT;
  const shown = `${spell(log.matches.length)} ${log.matches.length === 1 ? "row" : "rows"}`;

  table.show(log.matches, !isWhole || !log.isScanned);
  plot.record(received, isWhole);
  Object.assign(progress, { max: COUNT, value: received });
  setText(byId("received"), spell(received));
  setText(byId("rate"), spell(plot.rate));
  setText(byId("shown"), shown);
  listKinds();
  if (isWhole && log.isScanned) setText(byId("news"), `All events are here. ${shown}.`);
  else drawSoon();
}

/** The server writes only as fast as this loop takes the events. */
async function read(api, into, signal) {
  let due = performance.now();
  for await (const event of api.$with({ signal }).replay(COUNT)) {
    if (event.number < into.events.length) continue; // it came before the channel was lost
    into.add(event);
    if (pace === Infinity) continue;
    const now = performance.now();
    due = Math.max(due, now - 5 * PACE_MS) + 1000 / pace;
    if (due > now + PACE_MS) await pause(due - now);
  }
}

async function replay(api) {
  reading.abort();
  const { signal } = (reading = new AbortController());
  const own = (log = new Log());
  plot.restart();
  applyFilter();
  while (own.events.length < COUNT && !signal.aborted) {
    await whenOpen(api);
    await read(api, own, signal).catch(() => pause(500));
  }
}

function applyFilter() {
  log.filter(Object.fromEntries(new FormData(form)));
  drawSoon();
}

form.oninput = applyFilter;
form.onsubmit = (event) => event.preventDefault();
byId("pace").oninput = ({ target }) => (pace = Number(target.value));
table.addEventListener("open", ({ detail }) => document.querySelector("event-dialog").show(detail));

connectToApi().then((api) => {
  pace = Number(byId("pace").value);
  byId("replay").onclick = () => replay(api);
  return replay(api);
});
