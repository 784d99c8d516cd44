// Formatting numbers, versions and dates.

const TIMES = [
  [1, "s"],
  [1e-3, "ms"],
  [1e-6, "µs"],
  [1e-9, "ns"],
];
const PREFIXES = [
  [1e9, "G"],
  [1e6, "M"],
  [1e3, "k"],
  [1, ""],
];
const FOUR_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const isKnown = Number.isFinite;

/** Return the divisor and the unit's name that suit a value, such as [0.001, "ms"], as the terminal does. */
function scaleFor(value, unit) {
  const hasFractions = unit === "s" || (/^[sJW](\/|$)/.test(unit) && value && Math.abs(value) < 1);
  const scales = hasFractions
    ? TIMES.map(([size, name]) => [size, name.slice(0, -1) + unit])
    : PREFIXES.map(([size, prefix]) => [size, prefix + (prefix ? unit.replace(/^1\//, "/") : unit)]);
  return scales.find(([size]) => (Math.abs(value) || 1) >= size) ?? scales.at(-1);
}

function digits(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size && size < 1e-4)) return value.toExponential(2);
  return size >= 1e4 ? whole(Math.round(value)) : FOUR_DIGITS.format(value);
}

function quantity(value, unit) {
  if (!isKnown(value)) return "–";
  const [size, name] = scaleFor(value, unit);
  return `${digits(value / size)} ${name}`.trim();
}

function interval(low, high, unit) {
  return isKnown(low) && isKnown(high) && low !== high
    ? `${quantity(low, unit)} to ${quantity(high, unit)}`
    : "";
}

function percent(share, signed = false) {
  const size = Math.abs(share) * 100;
  const number = size >= 9.95 ? whole(Math.round(size)) : size.toFixed(1);
  return `${number === "0.0" ? "" : share < 0 ? "−" : signed ? "+" : ""}${number}%`;
}

/** Return the change from one value to another as a share of the first, which is not finite if that is 0. */
const relativeChange = (before, after) => (before === after ? 0 : (after - before) / Math.abs(before));

const isRate = (unit) => /\/s$|^(FLOPS|Hz)$/.test(unit);

/** Return the word, such as "slower", for a value that is higher or lower than another. */
function comparative(isHigher, unit) {
  if (unit === "s" || isRate(unit)) return isHigher === (unit === "s") ? "slower" : "faster";
  return isHigher ? "larger" : "smaller";
}

function duration(seconds) {
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const total = Math.round(seconds),
    minutes = Math.floor(total / 60);
  return minutes < 60
    ? `${minutes} min ${total % 60} s`
    : `${whole(Math.floor(minutes / 60))} h ${minutes % 60} min`;
}

/** Return the date of a Unix time. It is in UTC, so that everyone who opens a link sees the same date. */
function day(seconds, withTime = false) {
  const date = new Date(seconds * 1000);
  if (!seconds || isNaN(date)) return "";
  return withTime
    ? `${date.toISOString().slice(0, 16).replace("T", " ")} UTC`
    : date.toISOString().slice(0, 10);
}

const WHOLE = new Intl.NumberFormat("en");
const whole = (number) => WHOLE.format(number);
const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const dollars = (amount) =>
  isKnown(amount)
    ? amount.toLocaleString("en", {
        style: "currency",
        currency: "USD",
        minimumFractionDigits: amount < 10 ? 4 : 2,
      })
    : "–";
const shortId = (id) =>
  configurationIn(id) ??
  (id.startsWith("worktree-") ? "worktree" : /^[0-9a-f]{40}$/.test(id) ? id.slice(0, 7) : id);
/** Return the configuration in the id of a side of a comparison of configurations, or else undefined. */
const configurationIn = (id) => /^(?:worktree-)?[0-9a-f]{40}@(.+)$/.exec(id)?.[1];
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const byName = new Intl.Collator("en", { numeric: true }).compare;
const trackTitle = (track) =>
  track.metric === "time" ? track.benchmark : `${track.benchmark} (${track.metric})`;
