// The text of an event. The table, the dialog and the filter all use it, so they agree.

const COMMON = new Set(["@type", "number", "time", "level", "host", "user", "trace_id"]);
/** For the fields whose names do not say it. */
const UNITS = {
  duration: "ms",
  heap_after: "MB",
  heap_before: "MB",
  pause: "ms",
  promoted: "MB",
  scroll_depth: "%",
  ttl: "s",
  weight: "kg",
};

const pad = (number, digits) => String(Math.floor(number)).padStart(digits, "0");
const timeOf = (ms) => `${pad(ms / 60_000, 2)}m${pad((ms / 1000) % 60, 2)}.${pad(ms % 1000, 3)}s`;

export function formatField(key, value) {
  if (key === "number") return `${value + 1}`;
  if (key === "time") return timeOf(value);
  return key in UNITS ? `${value} ${UNITS[key]}` : `${value}`;
}

/** The text in each column of the table. */
export function cellsOf(event) {
  const details = [];
  for (const key in event)
    if (!COMMON.has(key)) details.push(`${key}: ${formatField(key, event[key])}`);
  const { number, time, level, host, user, "@type": kind } = event;
  return [
    formatField("number", number),
    timeOf(time),
    level,
    kind,
    host,
    user,
    details.join(" · "),
  ];
}
