// The Runs view: a list of the runs, or the timeline and the cost of one.

const KINDS = { measure: "series-0", build: "series-1", transfer: "series-2" };
const USES = ["build", "measuring", "transfer", "idle"];
const stateTag = ({ state }) => h("span.tight", tag(state, state === "finished" ? "good" : "doubt"));
const figures = (...titles) => titles.map((number) => ({ number }));

function timeline(instances) {
  const bars = instances.flatMap(({ name, activities }, row) =>
    activities.map(([kind, start, end]) => ({ name, row, kind, start, end })),
  );
  if (!bars.length) return empty("No work was recorded", "No instance has finished a task.");
  const longest = bars.reduce((most, bar) => Math.max(most, bar.end), 0);
  const [size, unit] = longest > 7200 ? [3600, "hours"] : longest > 180 ? [60, "minutes"] : [1, "seconds"];
  const marks = [...grouped(bars, (bar) => bar.kind)].map(([kind, ofKind]) =>
    barMark({
      name: kind,
      bars: ofKind.map(({ row, start, end }) => ({ row, from: start / size, to: end / size })),
      colour: colour(KINDS[kind] ?? "muted"),
      tooltip(at) {
        const { name, start, end } = ofKind[at];
        return [`${kind}, ${duration(end - start)}`, name, `from ${duration(start)}`];
      },
    }),
  );
  return chart("What each instance did when", marks, {
    x: { size, title: `${unit} since the run began`, fromZero: true },
    y: rowAxis(instances.map((each) => each.name)),
    height: 70 + (instances.length > 10 ? 22 : 40) * instances.length,
    hasLegend: true,
  });
}

async function detail(project, run) {
  const [instances, pager] = paged((await load(run.chunk))[run.position], 32);
  const rows = instances.map(({ name, seconds }) => [
    name,
    ...USES.map((use) => duration(seconds[use] ?? 0)),
  ]);
  const hasGain = isKnown(run.gain) && run.instances > 1;
  const links = !site.report && [
    run.branches.map((branch) => [
      " · ",
      h(
        "a",
        { href: linkTo("findings", { run: run.id, branch }) },
        hasBranches(project) ? `Its findings on ${branch}` : "Its findings",
      ),
    ]),
    " · ",
    h("a", { href: linkTo("runs") }, "All runs"),
  ];
  return [
    heading(
      [`Run ${run.id} `, stateTag(run)],
      [[run.name, run.range, run.configuration, day(run.created, true)].filter(Boolean).join(" · "), links],
    ),
    tiles(
      ["Took", duration(run.seconds)],
      ["Cost", dollars(run.cost)],
      ["Instances", whole(run.instances)],
      ...(hasGain ? [["Gain over one instance", `${run.gain.toFixed(2)}×`]] : []),
    ),
    card(cardHead("Timeline", ZOOM_HINT), timeline(instances)),
    rows.length > 0 &&
      card(table(["Instance", ...figures("Build", "Measuring", "Transfer", "Idle")], rows), pager),
  ];
}

function overview(project, everywhere) {
  const all = everywhere.filter((run) => run.branches.includes(project.branch));
  const top = heading("Runs", "What was measured when, and what it cost.");
  if (!all.length) {
    const why = everywhere.length
      ? `The results on ${project.branch} were imported, or measured by the runs of other branches.`
      : "This project's results were all imported.";
    return [top, card(empty("No runs", why))];
  }
  const runs = searched(all, (run) => [
    run.id,
    run.name,
    run.range,
    run.configuration,
    run.state,
    day(run.created),
  ]);
  const [shown, pager] = paged(runs, 25),
    priced = runs.filter((run) => isKnown(run.cost));
  const sum = (items, field) => items.reduce((total, run) => total + run[field], 0);
  const rows = shown.map((run) => [
    h("span.tags", h("a.tight", { href: linkTo("runs", { run: run.id }) }, run.id), run.name),
    h("span.muted.tight", day(run.created, true)),
    h("code", run.range.replace(/\b([0-9a-f]{7})[0-9a-f]{33}\b/g, "$1")),
    run.configuration,
    stateTag(run),
    whole(run.instances),
    duration(run.seconds),
    dollars(run.cost),
  ]);
  return [
    top,
    tiles(
      ["Runs", whole(runs.length)],
      ["Time", duration(sum(runs, "seconds"))],
      ["Cost", dollars(priced.length ? sum(priced, "cost") : null)],
    ),
    card(
      rows.length
        ? table(
            ["Run", "Began", "Range", "Configuration", "State", ...figures("Instances", "Took", "Cost")],
            rows,
          )
        : noMatch(),
      pager,
    ),
  ];
}

addView({
  id: "runs",
  title: site.report ? "Timeline" : "Runs",
  order: 70,
  searches: site.report ? undefined : "runs",
  async draw(project) {
    const runs = await load(project.runs);
    if (!site.report && param("run") === null) return overview(project, runs);
    const run = site.report ? runs[0] : runs.find((each) => each.id === param("run"));
    if (!run) throw new NotFound("run");
    return detail(project, run);
  },
});
