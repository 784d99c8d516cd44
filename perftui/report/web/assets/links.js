// Opening a link that leaves something out, or whose names have changed since it was made.

/** Return whether a line has the benchmark, the run and the versions that the address names. */
async function fitsAddress(line) {
  const has = async (name, loadItems, fits) =>
    param(name) === null || (await loadItems()).some((each) => fits(each, param(name)));
  const checks = await Promise.all([
    has(
      "benchmark",
      () => load(line.catalogue),
      (track, name) => track.benchmark === name,
    ),
    has(
      "run",
      () => load(line.runs),
      (run, id) => run.id === id && run.branches.includes(line.branch),
    ),
    ...["at", "from", "to"].map((name) =>
      has(
        name,
        () => loadVersions(line),
        (version, id) => version.id === id,
      ),
    ),
  ]);
  return checks.every(Boolean) && param("rival") !== line.name;
}

/**
 * Return the line that the address names, or the first that it can mean if it leaves out the project or the
 * branch. For an unknown branch, return only the project, and for an unknown project, undefined.
 */
async function projectOfAddress() {
  const [name, branch] = SCOPE.map(param),
    projects = site.projects.filter((each) => name === null || each.name === name);
  const lines = projects
    .flatMap((project) =>
      (branch === null ? branchNames(project) : [branch]).map((each) => lineOf(project, each)),
    )
    .filter(Boolean);
  let found = lines[0] ?? projects[0];
  for (const line of lines.length > 1 ? lines : []) {
    if (await fitsAddress(line)) {
      found = line;
      break;
    }
  }
  // A run's report has no branches to choose from.
  if (found) remember({ project: found.name, branch: site.report ? null : (found.branch ?? branch) });
  return found;
}

/** Put a benchmark's current name, metric and unit into the address. Return a notice if it had to guess. */
async function updateTrackInAddress(project) {
  if (param("benchmark") === null) return null;
  const catalogue = await load(project.catalogue);
  const named = () => catalogue.filter((track) => track.benchmark === param("benchmark"));
  if (!named().length) {
    const current = new Map(await load(project.renamed)).get(param("benchmark"));
    if (current !== undefined) remember({ benchmark: current });
  }
  const tracks = named();
  if (!tracks.length || tracks.some(isChosen)) return null;
  const [metric, unit] = [param("metric"), param("unit")];
  const closest =
    tracks.find((track) => track.metric === metric) ??
    tracks.find((track) => track.unit === unit) ??
    tracks.find(isJudged) ??
    tracks[0];
  remember(trackParams(closest));
  const words = (...parts) => parts.filter(Boolean).join(" in ");
  return h(
    "p.banner.doubt",
    `This benchmark has no ${words(metric, unit)} any more, so its ${words(closest.metric, closest.unit)} is shown.`,
  );
}
