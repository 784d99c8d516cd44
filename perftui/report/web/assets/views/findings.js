// The Findings view, which is the first page: what changed, the largest change first.

const FILTERS = new Map([
  ["regressions", (each) => each.regression && !each.accepted],
  ["improvements", (each) => !each.regression],
  ["suspected", (each) => each.status === "suspected" && !each.accepted],
  ["accepted", (each) => each.accepted],
]);

/** Return the numbers of a run's findings, by the kinds that `_kind` in line.py gives a project's. */
function countsOf(findings) {
  const kindOf = ({ accepted, status, regression }) =>
    accepted ? "accepted" : status === "suspected" ? status : regression ? "regression" : "improvement";
  const counts = { findings: findings.length, regression: 0, improvement: 0, suspected: 0, accepted: 0 };
  for (const finding of findings) counts[kindOf(finding)]++;
  return counts;
}

/** Return what a run found, including what later runs have superseded. */
async function findingsOfRun(project, id) {
  const [runs, findings] = await Promise.all([load(project.runs), load(project.runFindings)]);
  if (!runs.some((run) => run.id === id)) throw new NotFound("run");
  return findings.filter(({ run }) => run === id);
}

/** Return the findings to show, and their pager. The first page without a filter needs no data file. */
async function pageOfFindings(project, ofRun) {
  const size = 20,
    { counts, firstFindings } = project;
  if (firstFindings && !ofRun && !["q", "show", "page"].some(param))
    return paged(firstFindings, size, "page", counts.findings);
  const wanted = (ofRun || (await load(project.findings))).filter(FILTERS.get(param("show")) ?? Boolean);
  return paged(
    searched(wanted, (each) => [
      each.benchmark,
      each.metric,
      each.configuration,
      each.subject,
      each.author,
      each.version,
    ]),
    size,
  );
}

const onBranch = (project) => (hasBranches(project) ? ` on ${project.branch}` : "");

/** Return the words under a site's heading. */
function introduction(project) {
  if (project.isMain) return `What changed in ${project.name}${onBranch(project)}, and where.`;
  const main = mainLineOf(project),
    link = h("a", { href: linkTo("findings", { branch: main.branch }) }, `the findings of ${main.branch}`);
  return [
    `What changed in ${project.name} on ${project.branch} since the fork.`,
    project.sharedVersions > 0 && main.configurations.length > 0 && [" For earlier changes, see ", link, "."],
  ];
}

/** Return the tiles with the counts, and the list of findings with its filters. */
async function findingsOverview(project) {
  const run = param("run"),
    ofRun = run !== null && (await findingsOfRun(project, run));
  const counts = ofRun ? countsOf(ofRun) : project.counts,
    [shown, pager] = await pageOfFindings(project, ofRun);
  const figure = (label, number, tone) => [label, whole(number), number > 0 && tone];
  const counters = tiles(
    figure("Confirmed regressions", counts.regression, "bad"),
    figure("Confirmed improvements", counts.improvement, "good"),
    figure("Suspected", counts.suspected, "doubt"),
    ...(counts.accepted ? [figure("Accepted regressions", counts.accepted)] : []),
    ...(ofRun ? [] : [figure("Benchmarks", counts.benchmarks), figure("Versions", counts.versions)]),
  );
  const toAll = ofRun && h("a", { href: linkTo("findings") }, "See the findings of all runs");
  if (ofRun && !counts.findings)
    return [counters, card(empty(`Run ${run} found no changes${onBranch(project)}`, toAll))];
  if (!counts.findings) {
    // Only a site shows the card, as a run's report has its own section to say that nothing changed.
    const advice = project.missing
      ? `But ${project.missing}.`
      : "Regressions and improvements will be listed here.";
    return [counters, !site.report && card(empty("No changes found", advice))];
  }
  const head = cardHead(
    ofRun ? `Changes found by run ${run}` : "Changes",
    ["Confirmed changes come first, and larger ones before smaller. ", toAll],
    segments(
      ["All", { show: null }],
      ["Regressions", { show: "regressions" }],
      ["Improvements", { show: "improvements" }],
      ["Suspected", { show: "suspected" }],
      ...(counts.accepted ? [["Accepted", { show: "accepted" }]] : []),
    ),
  );
  const nothing = param("q") ? noMatch() : empty("No changes of this kind", "Choose All to see the others.");
  return [counters, card(head, shown.length ? findingList(shown, project) : nothing, pager)];
}

/** Return the first page of a run's report. The report's introduction goes under the page's heading. */
async function reportPage(project) {
  const sections = await load(site.sections.findings);
  const intro = sections.filter(({ role }) => role === "intro").flatMap(({ blocks }) => blocks),
    rest = sections.filter(({ role }) => role !== "intro");
  return [
    heading(site.report.resultsName, intro.map(({ line }) => `${lineText(line)}.`).join(" ")),
    await drawSections(rest, project),
  ];
}

addChart("findings", (data, project) => findingsOverview(project));

addView({
  id: "findings",
  title: site.report?.resultsName ?? "Findings",
  order: 10,
  searches: site.report ? "results" : "findings",
  draw: async (project) =>
    site.report
      ? reportPage(project)
      : [heading("Findings", introduction(project)), await findingsOverview(project)],
});
