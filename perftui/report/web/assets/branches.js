// The lines of a project's history: the main line, and one for each other branch.
//
// The `project` that a view gets is one line, with the members of its project. A branch's data has only
// what is its own. Its first `sharedVersions`, up to the fork, come from the main line's data.

/** The name that the main line has until a command has looked it up in a clone. */
const UNNAMED_MAIN = "main";

/** Return a project's line of this name, or undefined. */
function lineOf(project, name) {
  const line =
    project.branches.find((each) => each.branch === name) ?? (name === UNNAMED_MAIN && project.branches[0]);
  return line ? { ...project, ...line } : undefined;
}

const mainLineOf = (project) => lineOf(project, project.branches[0].branch);
const hasBranches = (project) => project.branches.length > 1;
/** Return the names of the lines that have results, the one that the project opens on first. */
const branchNames = ({ opening, branches }) => [
  ...new Set([opening, ...branches.filter((each) => each.configurations.length).map((each) => each.branch)]),
];

async function loadVersions(project) {
  const own = await load(project.versions),
    shared = project.sharedVersions ? await load(mainLineOf(project).versions) : [];
  return [...shared.slice(0, project.sharedVersions), ...own].map(([id, subject, author, time]) => ({
    id,
    subject,
    author,
    time,
  }));
}

/** Return a track on a line: its entry in the catalogue, together with its points, findings and rounds. */
async function loadTrack(project, entry) {
  const own = await loadOwnTrack(entry);
  if (entry.oldest.position >= project.sharedVersions) return own;
  const isSame = (each) => each.configuration === entry.configuration && measureOf(each) === measureOf(entry);
  const ofMain = await loadOwnTrack((await load(mainLineOf(project).catalogue)).find(isSame)),
    versions = await load(mainLineOf(project).versions);
  const shared = ofMain.positions.filter((position) => position < project.sharedVersions),
    indexOf = new Map(shared.map((position, at) => [versions[position][0], at]));
  const joined = (name, otherwise = () => NaN) => [
    name,
    [
      ...shared.map((_, at) => ofMain[name][at] ?? otherwise(ofMain, at)),
      ...own.positions.map((_, at) => own[name][at] ?? otherwise(own, at)),
    ],
  ];
  const columns = [
    ...["positions", "values", "lows", "highs"].map((name) => joined(name)),
    joined("measured", (track, at) => track.values[at]),
    joined("imported", () => "0"),
  ];
  // A sparkline of the main line may go on beyond the fork.
  const before = ofMain.findings
    .filter(({ at }) => indexOf.has(at))
    .map((each) => ({
      ...each,
      spark: each.spark.slice(0, each.mark + shared.length - indexOf.get(each.at)),
    }));
  return { ...own, ...Object.fromEntries(columns), findings: [...own.findings, ...before] };
}

/** Return the drop-down list of a project's lines, or false if it has only one. */
function branchPicker(project) {
  if (!hasBranches(project)) return false;
  const names = [...new Set([...branchNames(project), project.branch ?? project.opening])];
  const onchange = async ({ target }) => {
    const line = lineOf(project, names[target.selectedIndex]),
      { view } = route();
    // A benchmark's chart stays, if the other line has that benchmark.
    const tracks = view === "benchmarks" && param("benchmark") !== null ? await load(line.catalogue) : [];
    const track =
      tracks.find((each) => isChosen(each) && each.configuration === param("configuration")) ??
      tracks.find(isChosen);
    location.assign(
      track ? trackLink(track, { branch: line.branch }) : linkTo(view, { branch: line.branch }),
    );
  };
  return h(
    "label",
    h("span.muted", "Branch"),
    h(
      "select",
      { onchange, "aria-label": "Branch", "data-keep": "branch" },
      names.map((name) => h("option", { selected: name === project.branch }, name)),
      !project.branch && h("option", { selected: true, disabled: true }, "Choose a branch"),
    ),
  );
}

/** Return the words that say where a branch left the main line, or false for the main line. */
function forkNote(project) {
  if (project.isMain) return false;
  const { branch, forkText, sharedVersions, counts } = project,
    own = counts.versions - sharedVersions;
  return h(
    "p.fork-note",
    h("strong", branch),
    ` ${forkText}. It has ${count(own, "version")} of its own`,
    sharedVersions ? `, after ${whole(sharedVersions)} of ${mainLineOf(project).branch}.` : ".",
  );
}
