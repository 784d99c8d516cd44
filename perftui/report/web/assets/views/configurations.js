// The Configurations view: one project's benchmarks on each of its configurations.

/** Return the values of a track and of its baseline at the newest version that both have, or []. */
function atSharedVersion(track, base) {
  for (const ours of track.shared) {
    const theirs = base.shared.find(({ position }) => position === ours.position);
    if (theirs) return [ours, theirs];
  }
  return [];
}

/** Return a row's cells. A cell names the baseline's value if that is not the one in the baseline's cell. */
function cellsOf([base, ...others]) {
  const pairs = others.map((track) => (track && base ? atSharedVersion(track, base) : []));
  const [shown = base?.newest] = pairs
    .flatMap((pair) => pair.slice(1))
    .sort((a, b) => b.position - a.position);
  const cell = (track, side) => {
    const [ours, theirs] = pairs[side];
    if (!track) return "–";
    if (!ours) return valueCell(track.newest, track.unit, base && tag("no version in common"));
    const note = theirs.position !== shown.position && `against ${quantity(theirs.value, track.unit)}`;
    return valueCell(ours, track.unit, comparisonTag(ours, theirs, track), note);
  };
  return [base ? valueCell(shown, base.unit) : "–", ...others.map(cell)];
}

addView({
  id: "configurations",
  title: "Configurations",
  order: 30,
  searches: "benchmarks",
  isShown: () => !site.report,
  async draw(project) {
    const baseline = picked("baseline", project.configurations, "configuration"),
      catalogue = await load(project.catalogue);
    const names = [baseline, ...project.configurations.filter((name) => name !== baseline)];
    const all = comparisonRows(
      names.map((name) => catalogue.filter((track) => track.configuration === name)),
    );
    const top = heading(
      "Configurations",
      "The same benchmarks on different machines or toolchains.",
      picker("Baseline", "baseline", project.configurations, baseline),
    );
    if (!all.length)
      return [
        top,
        card(
          empty(
            "Nothing to put side by side",
            `No benchmark of ${project.name} has results on two configurations.`,
          ),
        ),
      ];
    const rows = searched(all, (row) => [trackTitle(anyOf(row))]),
      chosen = pickedRow(all, rows[0]);
    if (!chosen) return [top, card(noMatch())];
    const [versions, ...tracks] = await Promise.all([
      loadVersions(project),
      ...chosen.filter(Boolean).map((entry) => loadTrack(project, entry)),
    ]);
    return [
      top,
      card(
        cardHead(
          trackTitle(tracks[0]),
          `${ZOOM_HINT} Choose another benchmark below.`,
          zoomButtons(tracks, versions),
        ),
        trendChart(
          project,
          tracks.map((track) => ({ ...track, label: track.configuration })),
          versions,
        ),
      ),
      comparisonTable(
        cardHead(
          "Values at the same version",
          `Each is compared with ${baseline} at the newest version that both have. ≈ means that their intervals overlap.`,
        ),
        names,
        rows,
        chosen,
        cellsOf,
      ),
    ];
  },
});
