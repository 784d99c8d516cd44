// Opening a link that leaves something out, or whose names have changed since it was made.

/** Return whether a project has the benchmark, the run and the versions that the address names. */
async function fitsAddress(project) {
  const has = async (name, key, valuesOf) =>
    param(name) === null || (await load(project[key])).some((each) => valuesOf(each) === param(name));
  const checks = await Promise.all([
    has("benchmark", "catalogue", (track) => track.benchmark),
    has("run", "runs", (run) => run.id),
    ...["at", "from", "to"].map((name) => has(name, "versions", ([id]) => id)),
  ]);
  return checks.every(Boolean) && param("rival") !== project.name;
}

/** Return the project that the address names. If it names none, return the first that it can mean. */
async function projectOfAddress() {
  if (param("project") !== null) return site.projects.find((each) => each.name === param("project"));
  let [found] = site.projects;
  for (const project of site.projects.length > 1 ? site.projects : []) {
    if (await fitsAddress(project)) {
      found = project;
      break;
    }
  }
  remember({ project: found?.name });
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
