// Comparing benchmarks across sides, which are configurations or projects. The first side is the baseline.

const OUTCOME_TONES = { ahead: "good", behind: "bad", level: "muted" };

const ratioText = (factor) => `${factor < 100 ? factor.toFixed(2) : whole(Math.round(factor))}×`;

/**
 * Return how a value compares with that of its baseline. Both are {value, low, high}.
 *   outcome    "ahead", "behind", or "level" if they are the same or their intervals overlap.
 *   factor     The larger over the smaller, or null if a value is 0 or negative.
 *   text       The words for it, such as "1.25× slower".
 * Tables, counts and charts all use this, so that they agree.
 */
function compared(ours, theirs, { better, unit }) {
  const isHigher = ours.value > theirs.value,
    [smaller, larger] = extentOf([ours.value, theirs.value]);
  const factor = smaller > 0 ? larger / smaller : null,
    isBetter = isHigher === (better === "higher");
  if (larger - smaller <= 0.005 * Math.abs(smaller))
    return { outcome: "level", factor, isBetter, text: "the same" };
  const overlaps =
    [ours.low, ours.high, theirs.low, theirs.high].every(isKnown) &&
    ours.low <= theirs.high &&
    theirs.low <= ours.high;
  const words = [overlaps && "≈", factor && ratioText(factor), comparative(isHigher, unit)];
  const outcome = overlaps ? "level" : isBetter ? "ahead" : "behind";
  return { outcome, factor, isBetter, text: words.filter(Boolean).join(" ") };
}

function comparisonTag(ours, theirs, track) {
  const { text, outcome } = compared(ours, theirs, track);
  return tag(text, OUTCOME_TONES[outcome]);
}

/** Return a row for each benchmark that at least two sides have. A row holds its track on each side. */
function comparisonRows(sides) {
  const bySide = sides.map(
    (tracks) => new Map(tracks.filter(isJudged).map((each) => [measureOf(each), each])),
  );
  const measures = [...new Set(bySide.flatMap((side) => [...side.keys()]))].sort(byName);
  return measures
    .map((measure) => bySide.map((side) => side.get(measure)))
    .filter((row) => row.filter(Boolean).length > 1);
}

const anyOf = (row) => row.find(Boolean);

/** Return the row whose benchmark the address names, or `fallback` if it names none. */
function pickedRow(rows, fallback) {
  const track = pickedTrack(rows.map(anyOf), fallback && anyOf(fallback));
  return track && rows.find((row) => anyOf(row) === track);
}

/** Return a table's cell with a value, a tag before it, and its version and a note below it. */
const valueCell = ({ value, version }, unit, verdict, note) => [
  h("div.compared", verdict, " ", h("span.tight", quantity(value, unit))),
  h("div.muted", versionName(version)),
  note && h("div.muted.small", note),
];

/** Return a card with a table of the rows. `cellsOf(row)` returns a cell for each side. */
function comparisonTable(head, names, rows, chosen, cellsOf) {
  const [shown, pager] = paged(rows, 25);
  const link = (track) =>
    h("a", { href: chartLink(track), "data-keep": measureOf(track) }, trackTitle(track));
  return card(
    head,
    table(
      ["Benchmark", ...names.map((number) => ({ number }))],
      shown.map((row) => [link(anyOf(row)), ...cellsOf(row)]),
      (at) => shown[at] === chosen,
    ),
    pager,
  );
}
