// The Rivals view: one project against another, on the benchmarks that both have.

const MOST_BARS = 14;

const comparedIn = ([theirs, ours]) => compared(ours.newest, theirs.newest, ours);

/** Return the logarithm of how many times better the project does in a row. It is infinite without a ratio. */
function lead(row) {
  const { factor, isBetter } = comparedIn(row);
  return (isBetter ? 1 : -1) * Math.log2(factor ?? Infinity);
}

/** Return the geometric mean of the rows' ratios, as a tile. It leaves out the rows that have no ratio. */
function meanTile(rows) {
  const leads = rows.map(lead).filter(isKnown),
    mean = leads.reduce((sum, each) => sum + each, 0) / leads.length;
  const factor = ratioText(2 ** Math.abs(mean)),
    words = factor === "1.00×" ? "level" : `${factor} ${mean < 0 ? "behind" : "ahead"}`;
  const hasAll = leads.length === rows.length;
  return [
    `Geometric mean${hasAll ? "" : ` of the ${whole(leads.length)} with a ratio`}`,
    leads.length ? words : "–",
  ];
}

/** Return a bar chart of the rows in which the two projects differ most. */
function leadChart(rows, [rival, project]) {
  // The difference of two infinite leads is NaN, which `sort` takes as 0.
  const shown = rows
    .toSorted((a, b) => Math.abs(lead(b)) - Math.abs(lead(a)))
    .slice(0, MOST_BARS)
    .sort((a, b) => lead(b) - lead(a));
  const logs = shown.map(lead),
    reach = Math.max(0.15, ...logs.filter(isKnown).map(Math.abs)) * 1.2;
  const bars = logs.map((log, row) => ({
    row,
    from: 0,
    to: clamp(log, -reach, reach),
    label: isKnown(log) ? ratioText(2 ** Math.abs(log)) : "no ratio",
  }));
  const tooltipOf = (row) => [
    trackTitle(row[0]),
    ...row.map((track, side) => `${[rival, project][side]}: ${quantity(track.newest.value, track.unit)}`),
  ];
  const winsOf = (name, number, wins) =>
    barMark({
      name: `${abridged(name)} does better`,
      bars: wins,
      colour: seriesColour(number),
      tooltip: (at) => tooltipOf(shown[wins[at].row]),
    });
  const ahead = bars.filter((bar) => bar.to >= 0),
    behind = bars.filter((bar) => bar.to < 0);
  return chart(
    `${project} against ${rival}`,
    [winsOf(project, 0, ahead), winsOf(rival, 1, behind), ruleMark(0)],
    {
      x: { range: [-reach, reach], ticks: [], isFixed: true },
      y: rowAxis(shown.map((row) => trackTitle(row[0]))),
      height: 30 + 30 * shown.length,
      hasLegend: true,
    },
  );
}

/**
 * Return a card with the history of one benchmark in both projects. They share no versions, so their points
 * are aligned by date, or else by how many versions before the newest they are.
 */
async function historyChart(row, projects) {
  const [tracks, versions] = await Promise.all([
    Promise.all(row.map((entry, side) => loadTrack(projects[side], entry))),
    Promise.all(projects.map(loadVersions)),
  ]);
  const isDated = tracks.every((track, side) =>
    track.positions.every((position) => versions[side][position].time),
  );
  const [size, y] = valueAxis(
    tracks.flatMap((track) => track.values),
    tracks[0],
  );
  const marks = [1, 0].flatMap((side, number) => {
    const track = { ...tracks[side], label: projects[side].name };
    const xs = track.positions.map((position) =>
      isDated ? versions[side][position].time : position - track.positions.at(-1),
    );
    const last = track.positions.findLastIndex((position) => position < projects[side].sharedVersions);
    const fork =
      side && last >= 0 ? forkMarks(projects[side], (xs[last] + (xs[last + 1] ?? xs[last])) / 2) : [];
    return [...fork, ...trackMarks(projects[side], track, number, xs, versions[side], size)];
  });
  const { positions } = tracks[1];
  // The address counts from the project's own versions, which stay where they are when more are added.
  const naming = {
    write: (range) => range.map((value) => `${(value + positions.at(-1)).toFixed(2)}`),
    read: (ends) =>
      numberNaming({})
        .read(ends)
        ?.map((value) => value - positions.at(-1)) ?? null,
  };
  const x = isDated ? { type: "date" } : { title: "versions before the newest", minStep: 1, naming };
  return card(
    cardHead(trackTitle(row[0]), "Choose another benchmark below."),
    chart(`${trackTitle(row[0])} in both projects`, marks, {
      x: { ...x, hasGrid: false, hasLine: true },
      y,
      height: 270,
      hasLegend: true,
    }),
  );
}

addView({
  id: "rivals",
  title: "Rivals",
  order: 40,
  searches: "benchmarks",
  isShown: () => !site.report,
  async draw(project) {
    const others = site.projects.filter((each) => each.name !== project.name),
      rivals = others.map((each) => each.name);
    const other = others[rivals.indexOf(picked("rival", rivals, "project"))],
      note = "Two projects on the benchmarks that both have.";
    if (!other)
      return [
        heading("Rivals", note),
        card(
          empty(
            "There is only one project",
            "Add another project's results under the same benchmark names: ",
            h("code", "perftui import FILE --project NAME"),
          ),
        ),
      ];
    const rival = lineOf(other, param("rivalBranch") ?? other.opening);
    if (!rival) throw new NotFound("branch");
    remember({ rivalBranch: rival.branch });
    const shared = project.configurations.filter((name) => rival.configurations.includes(name));
    const ours = picked("configuration", [...shared, ...project.configurations]);
    const theirs = picked(
      "theirs",
      [...shared.filter((name) => name === ours), ...rival.configurations],
      "configuration",
    );
    const sides = await Promise.all(
      [
        [rival, theirs],
        [project, ours],
      ].map(async ([each, configuration]) =>
        (await load(each.catalogue)).filter((track) => track.configuration === configuration),
      ),
    );
    const top = heading(
      `${project.name} against ${rival.name}`,
      note,
      picker("Rival", "rival", rivals, rival.name, () => ({
        rivalBranch: null,
        configuration: null,
        theirs: null,
        ...NO_TRACK,
      })),
      picker("Rival's branch", "rivalBranch", branchNames(rival), rival.branch, () => ({
        theirs: null,
        ...NO_TRACK,
      })),
      picker("This project on", "configuration", project.configurations, ours, () => ({
        theirs: null,
        ...NO_TRACK,
      })),
      picker("Rival on", "theirs", rival.configurations, theirs, () => NO_TRACK),
    );
    const all = comparisonRows(sides),
      rows = searched(all, (row) => [trackTitle(row[0])]),
      names = [rival.name, project.name];
    if (!rows.length)
      return [
        top,
        card(
          all.length
            ? noMatch()
            : empty("No benchmark in common", "Benchmarks are matched by name, metric and unit."),
        ),
      ];
    const chosen = pickedRow(all),
      withOutcome = (...outcomes) => rows.filter((row) => outcomes.includes(comparedIn(row).outcome)),
      differing = withOutcome("ahead", "behind");
    return [
      top,
      ours !== theirs &&
        h(
          "p.banner.doubt",
          `The projects ran on different configurations, ${ours} and ${theirs}. ` +
            "That alone may explain the differences.",
        ),
      tiles(
        ["Benchmarks in common", whole(rows.length)],
        ["Ahead in", whole(withOutcome("ahead").length)],
        ["Level in", whole(withOutcome("level").length)],
        ["Behind in", whole(withOutcome("behind").length)],
        meanTile(rows),
      ),
      chosen && (await historyChart(chosen, [rival, project])),
      differing.length > 0 &&
        card(
          cardHead("Largest differences", "By the newest values, on a logarithmic scale."),
          leadChart(differing, names),
        ),
      comparisonTable(
        cardHead(
          "Newest values",
          `Each is compared with ${rival.name}. ≈ means that their intervals overlap, which counts as level.`,
        ),
        names,
        rows,
        chosen,
        ([base, track]) => [
          valueCell(base.newest, base.unit),
          valueCell(track.newest, track.unit, comparisonTag(track.newest, base.newest, track)),
        ],
      ),
    ];
  },
});
