// The first page: what changed, the largest first. It needs no file but the page until it is filtered or turned.

const KINDS = new Map([
  ["regressions", (each) => each.regression],
  ["improvements", (each) => !each.regression],
  ["suspected", (each) => each.status === "suspected"],
]);

function verdictParts({ gate, conclusion, notes, warnings, gaps }) {
  const [shown, pager] = paged(gaps, 20, "gaps");
  const cause = (detail) => {
    const [first, ...rest] = detail.split("\n");
    return rest.length ? h("details", h("summary", first), h("pre", rest.join("\n"))) : first;
  };
  return {
    above: [
      gate && h(`p.banner.${{ passed: "good", failed: "bad" }[gate[0]] ?? "doubt"}`, gate[1]),
      gate?.[2].map((detail) => h("p.prose", detail)),
      warnings.map((warning) => h("p.banner.doubt", `Warning: ${warning}`)),
    ],
    conclusion: h(
      "div.prose",
      h("p", conclusion),
      notes.map((note) => h("p.muted", note)),
    ),
    below:
      gaps.length > 0 &&
      card(
        cardHead("Gaps and failures", "What has no measurement or lost rounds, and why."),
        table(
          ["Reason", "Benchmark", "Versions", "Cause"],
          shown.map(([reason, benchmark, place, detail]) => [
            h("span.tight", tag(reason, "doubt")),
            benchmark ?? "all",
            h("code.tight", place),
            cause(detail),
          ]),
        ),
        pager,
      ),
  };
}

async function listOf(project) {
  const size = 20,
    { counts, firstFindings } = project;
  if (!["q", "show", "run", "page"].some(param)) return paged(firstFindings, size, "page", counts.findings);
  const run = param("run"),
    all = await load(project.findings);
  const wanted = all.filter(KINDS.get(param("show")) ?? Boolean).filter((each) => !run || each.run === run);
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

addView({
  id: "findings",
  title: "Findings",
  order: 10,
  searches: "findings",
  async draw(project) {
    const { counts } = project,
      [shown, pager] = await listOf(project),
      verdict = site.verdict && verdictParts(site.verdict);
    const figure = (label, number, tone) => [label, whole(number), number > 0 && tone];
    const none = counts.findings
      ? noMatch()
      : !verdict &&
        empty(
          "No changes found",
          project.missing ? `But ${project.missing}.` : "A regression or an improvement will be listed here.",
        );
    return [
      heading(
        "Findings",
        site.verdict ? `${site.verdict.headline.join(". ")}.` : `What changed in ${project.name}, and where.`,
      ),
      verdict?.above,
      tiles(
        figure("Confirmed regressions", counts.regression, "bad"),
        figure("Confirmed improvements", counts.improvement, "good"),
        figure("Suspected", counts.suspected, "doubt"),
        figure("Benchmarks", counts.benchmarks),
        figure("Versions", counts.versions),
      ),
      card(
        counts.findings > 0 &&
          cardHead(
            param("run") ? `Changes found by run ${param("run")}` : "Changes",
            "Confirmed ones first, each by size.",
            segments(
              ["All", { show: null }],
              ["Regressions", { show: "regressions" }],
              ["Improvements", { show: "improvements" }],
              ["Suspected", { show: "suspected" }],
            ),
          ),
        shown.length ? findingList(shown, project) : none,
        pager,
        verdict?.conclusion,
      ),
      verdict?.below,
    ];
  },
});
