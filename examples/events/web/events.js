// Reads the stream into a log, and draws what has changed once a frame.
import { ignoreDoubleClicks, setText } from "./dom.js";
import { connectToApi, pause } from "./link.js";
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
let reading;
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

/** The server writes only as fast as onItem takes the events. */
function replay(api) {
  reading?.close();
  log = new Log();
  plot.restart();
  applyFilter();
  let due = performance.now();
  reading = api.$subscribe((recording) => recording.replay(COUNT), {
    onItem(event) {
      if (event.number < log.events.length) return; // it came before the connection was lost
      log.add(event);
      if (pace === Infinity) return;
      const now = performance.now();
      due = Math.max(due, now - 5 * PACE_MS) + 1000 / pace;
      if (due > now + PACE_MS) return pause(due - now);
    },
  });
}

function applyFilter() {
  log.filter(Object.fromEntries(new FormData(form)));
  drawSoon();
}

ignoreDoubleClicks();
form.oninput = applyFilter;
form.onsubmit = (event) => event.preventDefault();
byId("pace").oninput = ({ target }) => (pace = Number(target.value));
table.addEventListener("open", ({ detail }) => document.querySelector("event-dialog").show(detail));

connectToApi().then((api) => {
  pace = Number(byId("pace").value);
  byId("replay").onclick = () => replay(api);
  replay(api);
});
