// The Benchmarks view: a tree of all benchmarks, or the history of one.

/** The tree starts fully open if it has at most this many benchmarks. */
const OPEN_UP_TO = 40;
/** Whether each branch that was drawn is open, by its path. More results neither open nor close one. */
const openness = new Map();

/** Split a name at its slashes, except those within brackets, which belong to a parameter. */
const partsOf = (name) => name.match(/(?:\[[^\]]*\]|[^/])+/g) ?? [name];

/** Return the visible rows of the tree, for tracks whose names share their first `depth` parts. */
function treeRows(entries, depth, isOpenAtFirst) {
  const groups = grouped(entries, ({ parts }) =>
    parts.length > depth + 1 ? `${parts[depth]}/` : parts[depth],
  );
  return [...groups.keys()].sort(byName).flatMap((name) => {
    const members = groups.get(name),
      { parts } = members[0];
    if (parts.length === depth + 1) return members.map(({ track }) => ({ depth, name, track }));
    const path = JSON.stringify([...[...SCOPE, "q", "show"].map(param), ...parts.slice(0, depth + 1)]);
    if (!openness.has(path)) openness.set(path, isOpenAtFirst || groups.size === 1);
    const isOpen = openness.get(path);
    const branch = { depth, name: parts[depth], path, isOpen, members };
    return [branch, ...(isOpen ? treeRows(members, depth + 1, isOpenAtFirst) : [])];
  });
}

function treeRow({ depth, name, track, path, isOpen, members }, configuration, newestPosition) {
  const indented = (pixels, ...content) => h("div.tags", { style: `padding-left: ${pixels}px` }, content);
  if (track) {
    const label = indented(
      depth * 18,
      h("a", { href: trackLink(track) }, name),
      track.metric !== "time" && tag(track.metric),
      track.configuration !== configuration && tag(track.configuration),
    );
    return [
      label,
      sparkline(track.spark),
      [
        quantity(track.newest.value, track.unit),
        track.newest.position < newestPosition &&
          h("div.muted.small", "at ", versionName(track.newest.version)),
      ],
      whole(track.points),
      track.changes || "",
    ];
  }
  const onclick = () => {
    openness.set(path, !isOpen);
    draw();
  };
  const button = h("button.branch", { onclick, "aria-expanded": `${isOpen}`, "data-keep": path }, name);
  const changes = members.reduce((sum, each) => sum + each.track.changes, 0);
  return [indented(depth * 18, button, tag(whole(members.length))), "", "", "", (!isOpen && changes) || ""];
}

function overview(project, catalogue) {
  const configuration = picked("configuration", project.configurations),
    showsRetired = param("show") === "retired";
  const all = [...grouped(catalogue, measureOf).values()].map(
    (tracks) => tracks.find((each) => each.configuration === configuration) ?? tracks[0],
  );
  const matching = searched(all, (track) => [track.benchmark, track.metric]),
    retired = matching.filter((track) => track.retired);
  const tracks = showsRetired ? retired : matching.filter((track) => !track.retired);
  const entries = tracks.map((track) => ({ track, parts: partsOf(track.benchmark) }));
  const [rows, pager] = paged(treeRows(entries, 0, tracks.length <= OPEN_UP_TO || param("q") !== null), 50);
  const newestPosition = all.reduce((most, track) => Math.max(most, track.newest.position), 0);
  const headings = ["Benchmark", ...["Trend", "Newest", "Versions", "Changes"].map((number) => ({ number }))];
  return [
    heading(
      "Benchmarks",
      `${count(project.counts.benchmarks, "benchmark")} over ${count(project.counts.versions, "version")}.`,
      (retired.length > 0 || showsRetired) &&
        segments(["Current", { show: null }], [`Retired (${whole(retired.length)})`, { show: "retired" }]),
      picker("Configuration", "configuration", project.configurations, configuration),
    ),
    card(
      rows.length
        ? table(
            headings,
            rows.map((row) => treeRow(row, configuration, newestPosition)),
          )
        : all.length
          ? noMatch()
          : empty("No benchmark has a value", "The findings say what was not measured."),
      pager,
    ),
  ];
}

function versionTable(project, track, versions) {
  const [shown, pager] = paged([...track.positions.keys()].reverse(), 15);
  const rows = shown.map((at) => {
    const { id, subject, time } = versions[track.positions[at]],
      tags = [
        track.positions[at] < project.sharedVersions && tag(mainLineOf(project).branch),
        id === project.fork && tag("fork"),
        track.imported[at] === "1" && tag("imported"),
      ].filter(Boolean),
      range = interval(track.lows[at], track.highs[at], track.unit),
      step = relativeChange(track.values[at - 1], track.values[at]);
    return [
      commitLink(project, id),
      (subject || tags.length > 0) && h("span.tags", subject, tags),
      day(time) && h("span.muted.tight", day(time)),
      quantity(track.values[at], track.unit),
      range && h("span.muted", range),
      isKnown(step) ? percent(step, true) : "",
    ];
  });
  const headings = [
    "Version",
    "Subject",
    "Date",
    ...["Value", "Interval", "Step"].map((number) => ({ number })),
  ];
  return card(
    cardHead("Versions", "Newest first."),
    table(headings, rows, (row) => versions[track.positions[shown[row]]].id === param("at")),
    pager,
  );
}

function chosenVersion(project, track, versions) {
  const at = track.positions.findIndex((position) => versions[position].id === param("at"));
  if (at < 0) return null;
  const { id, subject, author, time } = versions[track.positions[at]];
  return h(
    "div.prose",
    h(
      "p.tags",
      commitLink(project, id),
      h("strong", quantity(track.values[at], track.unit)),
      h("span", subject),
      h("span.muted", [author, day(time)].filter(Boolean).join(" · ")),
    ),
  );
}

async function detail(project, catalogue) {
  const named = catalogue.filter((each) => each.benchmark === param("benchmark"));
  const fitting = named.filter(isChosen).sort((a, b) => isJudged(b) - isJudged(a));
  if (!fitting.length) throw new NotFound("benchmark");
  const wanted = param("configuration"),
    { configuration } = fitting.find((each) => each.configuration === wanted) ?? fitting[0];
  remember({ configuration });
  const entry = pickedTrack(fitting.filter((each) => each.configuration === configuration));
  const [track, versions] = await Promise.all([loadTrack(project, entry), loadVersions(project)]);
  const { oldest, newest, unit } = track,
    overall = relativeChange(oldest.value, newest.value);
  // A metric that was measured in several units has a track for each.
  const hasUnits = ({ metric, unit }) => named.some((each) => each.metric === metric && each.unit !== unit),
    metricName = (each) => (hasUnits(each) ? `${each.metric} (${each.unit || "no unit"})` : each.metric);
  const metrics = grouped(named, metricName);
  const toMetric = (name) => {
    const other =
      metrics.get(name).find((each) => each.configuration === configuration) ?? metrics.get(name)[0];
    return { ...trackParams(other), configuration: other.configuration };
  };
  const configurations = fitting
    .filter((each) => each.unit === unit && each.metric === track.metric)
    .map((each) => each.configuration);
  const [findings, pager] = paged(track.findings, 10, "changes");
  const links = [
    [
      "configurations",
      "Configurations side by side",
      "baseline",
      configurations.length > 1 && isJudged(track),
    ],
    ["stability", "Stability", "configuration", track.rounds.length > 0],
    ["scaling", "Cost against size", "configuration", track.size !== null && isJudged(track)],
  ]
    .filter((each) => each[3])
    .map(([view, label, name]) => [
      " · ",
      h("a", { href: linkTo(view, { ...trackParams(track), [name]: configuration }) }, label),
    ]);
  return [
    wanted !== null &&
      wanted !== configuration &&
      h(
        "p.banner.doubt",
        `This benchmark has no results on ${wanted}, so those on ${configuration} are shown.`,
      ),
    heading(
      [track.benchmark, " ", track.retired && tag("retired")],
      [h("a", { href: linkTo("benchmarks", { configuration }) }, "All benchmarks"), links],
      picker("Metric", "metric", [...metrics.keys()], metricName(track), toMetric),
      picker("Configuration", "configuration", configurations, track.configuration),
    ),
    tiles(
      [`Newest, at ${newest.version}`, quantity(newest.value, unit)],
      [`Since ${oldest.version}`, isKnown(overall) ? percent(overall, true) : "–"],
      [
        "Noise between rounds",
        track.noise === null ? "–" : percent(track.noise),
        track.noise > site.unstable && "doubt",
      ],
      ["Versions", whole(track.points)],
    ),
    card(
      cardHead(
        `${track.metric.replace(/^./, (first) => first.toUpperCase())} over versions`,
        `${ZOOM_HINT} Choose a point for its commit. The band is the interval, and triangles mark changes.`,
        zoomButtons([track], versions),
      ),
      trendChart(project, [track], versions, ({ id }) => choose({ at: id })),
      chosenVersion(project, track, versions),
    ),
    findings.length > 0 && card(cardHead("Changes"), findingList(findings, project), pager),
    versionTable(project, track, versions),
  ];
}

addView({
  id: "benchmarks",
  title: "Benchmarks",
  order: 20,
  searches: "benchmarks",
  isShown: hasSeries,
  draw: async (project) =>
    (param("benchmark") === null ? overview : detail)(project, await load(project.catalogue)),
});
