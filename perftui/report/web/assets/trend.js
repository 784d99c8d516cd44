// The chart of tracks over versions, with their intervals and changes.

function pointTooltip(project, track, at, version) {
  const range = interval(track.lows[at], track.highs[at], track.unit),
    measured = track.measured[at];
  const isRescaled =
    isKnown(measured) && quantity(measured, track.unit) !== quantity(track.values[at], track.unit);
  return [
    quantity(track.values[at], track.unit) + (range && ` (${range})`),
    track.label,
    `${abridged(shortId(version.id), 60)} ${version.subject}`,
    [version.author, day(version.time), track.imported[at] === "1" && "imported"].filter(Boolean).join(" · "),
    track.positions[at] < project.sharedVersions && `On ${mainLineOf(project).branch}, before the fork`,
    isRescaled && `Measured as ${quantity(measured, track.unit)} on the machines of that time`,
  ];
}

/** Return the marks of a track: the band of its intervals, and its line. `xs` has an x for each point. */
function trackMarks(project, track, number, xs, versions, size) {
  const shared = { name: track.label, xs, colour: seriesColour(number) };
  const edge = (bounds) => track.values.map((value, at) => (isKnown(bounds[at]) ? bounds[at] : value) / size);
  return [
    bandMark({ ...shared, lows: edge(track.lows), highs: edge(track.highs) }),
    lineMark({
      ...shared,
      ys: track.values.map((value) => value / size),
      tooltip: (at) => pointTooltip(project, track, at, versions[track.positions[at]]),
    }),
  ];
}

/** Return the mark with a triangle for each change of a track. `positionOf` maps the ids of versions. */
function changeMark(track, positionOf, size) {
  const triangles = track.findings.map((finding) => ({
    x: positionOf.get(finding.at),
    y: track.values[track.positions.indexOf(positionOf.get(finding.at))] / size,
    colour: colour(toneOf(finding)),
    pointsUp: finding.regression,
    isHollow: finding.status !== "confirmed",
  }));
  const tooltip = (at) => {
    const finding = track.findings[at];
    return [
      `${describeChange(finding)}, ${finding.status}${finding.accepted ? " and accepted" : ""}`,
      `${shortId(finding.version)} ${finding.subject}`,
    ];
  };
  return triangleMark({ name: track.label, triangles, tooltip });
}

/** Return the range of y that shows the points between two positions, or null if there are none. */
function valueRange(tracks, [from, to], size) {
  let low = Infinity,
    high = -Infinity;
  for (const { positions, values, lows, highs } of tracks) {
    positions.forEach((position, at) => {
      if (position < from || position > to) return;
      // Intervals count only up to half the value, so that one wide interval does not flatten the line.
      const reach = Math.abs(values[at]) / 2;
      low = Math.min(low, isKnown(lows[at]) ? Math.max(lows[at], values[at] - reach) : values[at]);
      high = Math.max(high, isKnown(highs[at]) ? Math.min(highs[at], values[at] + reach) : values[at]);
    });
  }
  if (low > high) return null;
  const room = (high - low) * 0.12 || Math.abs(high) * 0.05 || size;
  return [(low - room) / size, (high + room) / size];
}

/** Return a list with the mark of a branch's fork, at a value of x. It is empty for the main line. */
function forkMarks(project, value) {
  if (!project.sharedVersions) return [];
  const main = abridged(mainLineOf(project).branch, 24),
    fork = project.fork ? `fork at ${abridged(shortId(project.fork), 16)}` : "fork";
  const names = [44, 20, 10].map((most) => abridged(project.branch, most));
  return [forkMark(value, [`${main}, ${fork}`, main], names)];
}

/** Return the chart of tracks of one line. `onPick` is called with the version that the reader clicks. */
function trendChart(project, tracks, versions, onPick) {
  const positionOf = new Map(versions.map((version, position) => [version.id, position]));
  const first = Math.min(...tracks.map((each) => each.positions[0])),
    last = Math.max(...tracks.map((each) => each.positions.at(-1)));
  const [size, yAxis] = valueAxis(
    tracks.flatMap((track) => track.values),
    tracks[0],
  );
  /** Return the first and the last position in a range of x. */
  const positionsIn = ([left, right]) =>
    [Math.ceil(left), Math.floor(right)].map((position) => clamp(position, first, last));
  const ticks = (range, most) => {
    const [from, to] = positionsIn(range),
      step = Math.ceil((to - from + 1) / Math.min(most, 10)),
      found = [];
    for (let value = to; value >= from; value -= step) {
      found.unshift({ value, label: shortId(versions[value].id) });
    }
    return found;
  };
  const naming = versionNaming([...positionOf.keys()], first, last);
  const chosen = positionOf.get(param("at"));
  const marks = [
    ...forkMarks(project, project.sharedVersions - 0.5),
    ...tracks.flatMap((track, number) => trackMarks(project, track, number, track.positions, versions, size)),
    ...tracks.map((track) => changeMark(track, positionOf, size)),
  ];
  if (chosen !== undefined) marks.unshift(ruleMark(chosen, true));
  const fitValues = (range, isShown) =>
    valueRange(
      tracks.filter((track) => isShown(track.label)),
      range,
      size,
    );
  return chart(`${trackTitle(tracks[0])} over versions`, marks, {
    x: { range: rangeAround(first, last), ticks, naming, minStep: 1, hasGrid: false, hasLine: true },
    y: { ...yAxis, range: fitValues, isFixed: true },
    hasLegend: tracks.length > 1,
    onPick: onPick && (({ mark, index }) => onPick(versions[mark.xs[index]])),
  });
}

/** Return buttons that zoom a trend chart of these tracks to its newest versions. */
function zoomButtons(tracks, versions) {
  const positions = [...new Set(tracks.flatMap((track) => track.positions))].sort((a, b) => a - b),
    idAt = (at) => versions[positions.at(at)].id;
  const zoom = (label, from, to) =>
    h("button", { onclick: () => choose({ from, to }), "data-keep": label }, label);
  const spans = [20, 200, 2000].filter((span) => span < positions.length);
  return [
    ...spans.map((span) => zoom(`Last ${whole(span)}`, idAt(-span), idAt(-1))),
    zoom("All", null, null),
  ];
}
