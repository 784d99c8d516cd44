// Showing a finding, in the same words as the terminal does.

/** Return the name of a finding's colour, which is also a CSS class. */
function toneOf({ accepted, status, regression }) {
  if (accepted) return "muted";
  return status !== "confirmed" ? "doubt" : regression ? "bad" : "good";
}

const factor = (times) => (times >= 9.95 ? whole(Math.round(times)) : times.toFixed(1).replace(/\.0$/, ""));

/** Return a phrase such as "Became 31% slower (27–35%)". */
function describeChange({ kind, ratio, low, high, before, after, unit, regression }) {
  if (kind === "timeout") return "Started to time out";
  if (!(ratio > 0)) return `Went from ${quantity(before, unit)} to ${quantity(after, unit)}`;
  const isSpeed = isRate(unit) && regression === ratio < 1,
    word = comparative(ratio > 1, isSpeed || unit === "s" ? unit : ""),
    times = (each) => (ratio > 1 ? each : 1 / each);
  if (times(ratio) >= 1.995) {
    const ends = low && high ? [times(low), times(high)].sort((a, b) => a - b).map(factor) : [];
    return `Became ${factor(times(ratio))}× ${word}${ends[0] === ends[1] ? "" : ` (${ends.join("–")}×)`}`;
  }
  const [least, most] = [low, high].map((each) => (ratio > 1 ? each - 1 : 1 - each)).sort((a, b) => a - b);
  const hasBounds = isKnown(low) && isKnown(high) && percent(least) !== percent(most);
  const bounds = hasBounds
    ? ` (${percent(least).slice(0, -1)}${least < 0 ? " to " : "–"}${percent(most)})`
    : "";
  return `Became ${percent(Math.abs(ratio - 1))} ${word}${bounds}`;
}

/** Return the size of a change in short, such as "+31%". */
function briefChange({ kind, ratio }) {
  if (kind === "timeout") return "timeout";
  if (!isKnown(ratio)) return "from 0";
  return ratio >= 10 ? `${whole(Math.round(ratio))}×` : percent(ratio - 1, true);
}

function findingItem(finding, project) {
  const { before, after, unit, subject } = finding,
    tone = toneOf(finding),
    commit = commitLink(project, finding.version);
  const previous = commitLink(project, finding.previous);
  const place = configurationIn(finding.version)
    ? [" from ", previous, " to ", commit]
    : finding.exact
      ? [" at ", commit]
      : [finding.kind === "drift" ? " gradually between " : " between ", previous, " and ", commit];
  const glyph = (finding.status === "confirmed" ? "▼▲" : "▽△")[finding.regression ? 1 : 0];
  const about = [
    subject && `${finding.exact ? "" : "up to "}“${subject}”`,
    finding.author,
    day(finding.time),
  ];
  const links = [
    finding.run &&
      !site.report &&
      h("a", { href: linkTo("runs", { run: finding.run, branch: finding.branch }) }, `Run ${finding.run}`),
    ...shownViews().map((view) => view.findingLink?.(finding)),
  ].filter(Boolean);
  return h(
    "li.finding",
    h(`div.size.${tone}`, h("small", { "aria-hidden": "true" }, glyph), briefChange(finding)),
    h(
      "div.story",
      h(
        "div.tags",
        h("a.name", { href: trackLink(finding, { at: finding.at }) }, trackTitle(finding)),
        tag(`${finding.status} ${finding.regression ? "regression" : "improvement"}`, tone),
        finding.accepted && tag("accepted"),
        finding.retired && tag("retired"),
        hasBranches(project) && tag(`on ${finding.branch}`),
        project.configurations.length > 1 && tag(finding.configuration),
      ),
      h("p", describeChange(finding), place),
      h(
        "p.muted.small",
        [...about, ...links].filter(Boolean).map((part, at) => [at > 0 && " · ", part]),
      ),
      finding.remarks.map((remark) => h(`p.${finding.accepted ? "muted" : "doubt"}.small`, remark)),
      finding.command && command(finding.command),
    ),
    h(
      `div.values.${tone}`,
      sparkline(finding.spark, finding.mark),
      h(
        "p.muted.small",
        [before, after]
          .filter(isKnown)
          .map((value) => quantity(value, unit))
          .join(" → "),
      ),
    ),
  );
}

const findingList = (findings, project) =>
  h(
    "ol",
    findings.map((finding) => findingItem(finding, project)),
  );
