"""Building a web page's index: the data that is embedded in the page and available at once.

Data that grows with the history, such as each track's points, goes into chunks that the page loads on demand.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from perftui import __version__
from perftui.history.index.query import History
from perftui.history.model import DEMO_PROJECT, Change, Project, RunFacts, Track
from perftui.report.web.chunks import Put
from perftui.report.web.findings import Remarks
from perftui.report.web.line import LineBuilder
from perftui.stats.series import UNSTABLE

_RUNS_PER_CHUNK = 50
_RUN_FIELDS = ("id", "name", "configuration", "range", "state", "created", "seconds", "cost", "gain")
_Family = dict[tuple[int, ...], dict[LineBuilder, Track]]
"""The tracks that differ only in size and configuration, by their series and their line."""


def build_index(
    history: History, shown: Sequence[Project], put: Put, remarks: Remarks | None = None
) -> dict[str, Any]:
    """Return the data to embed in the web page for the `shown` projects.

    The data that the page loads on demand is passed to `put`, which stores each piece and returns its key.
    """
    runs: defaultdict[str, list[RunFacts]] = defaultdict(list)
    for run in history.runs():
        runs[run.project].append(run)
    # A site opens on its first project, which should stay first, and should not be a rival or the demo.
    arrivals = history.first_arrivals()
    shown = sorted(
        shown,
        key=lambda each: (
            each.name == DEMO_PROJECT,
            (0, runs[each.name][-1].created) if runs[each.name] else (1, arrivals.get(each.name, 0)),
        ),
    )
    projects = [_project(history, each, runs[each.name], put, remarks or {}) for each in shown]
    return {
        "title": projects[0]["name"] if len(projects) == 1 else "Performance",
        "release": __version__,
        "unstable": UNSTABLE,
        "projects": projects,
        "sections": {},
    }


def _project(
    history: History, project: Project, runs: Sequence[RunFacts], put: Put, remarks: Remarks
) -> dict[str, Any]:
    name, lines_of_runs = project.name, history.branches_of_runs(project.name)
    lines = [LineBuilder(history, name, each, put, remarks) for each in history.branches(name)]
    families: defaultdict[tuple[str, str, str], _Family] = defaultdict(lambda: defaultdict(dict))
    for line in lines:
        for track in line.tracks:
            families[track.family, track.metric, track.unit][track.series][line] = track
    # Only one family's points are in memory at a time. The history reads each series once for all lines.
    for family in families.values():
        for on_lines in family.values():
            every_change = history.changes_of_every_run(next(iter(on_lines.values())))
            by_line = defaultdict[str, list[Change]](list)
            for change in every_change:
                for branch in history.branches_of_commit(name, change.version):
                    by_line[branch].append(change)
            for line, track in on_lines.items():
                line.add_track(track, by_line[line.branch.name])
        for line in lines:
            line.end_family()
    opening = _opening_line(lines, runs, lines_of_runs)
    all_tracks = list({track.series: track for line in lines for track in line.tracks}.values())
    return {
        "name": name,
        "commitUrl": project.commit_url,
        "benchmarks": len({track.benchmark for track in all_tracks if not track.is_retired}),
        "renamed": put(_former_names(history, all_tracks) if project.renamed else []),
        "runs": put(_runs(runs, lines_of_runs, lines[0].branch.name, put)),
        "opening": opening.branch.name,
        "branches": [line.finish(with_first_findings=line is opening) for line in lines],
    }


def _opening_line(
    lines: Sequence[LineBuilder], newest_first: Sequence[RunFacts], lines_of_runs: Mapping[str, Sequence[str]]
) -> LineBuilder:
    """Return the line that a project opens on: the main line or, without results, the last measured."""
    filled = {line.branch.name: line for line in lines if line.tracks}
    if not filled or lines[0].tracks:
        return lines[0]
    measured = (name for run in newest_first for name in lines_of_runs.get(run.id, ()) if name in filled)
    return filled[next(measured, None) or max(filled, key=lambda name: filled[name].versions[-1].time)]


def _former_names(history: History, tracks: Sequence[Track]) -> list[tuple[str, str]]:
    """Return pairs of a benchmark's former name and its current one."""
    pairs = {(name, track.benchmark) for track in tracks for name in history.names_of(track)}
    return sorted(pair for pair in pairs if pair[0] != pair[1])


def _runs(
    newest_first: Sequence[RunFacts], lines_of_runs: Mapping[str, Sequence[str]], main: str, put: Put
) -> list[dict[str, Any]]:
    """Return a row for each run, newest first, and store the timelines of the runs' instances with `put`.

    The timelines are stored in chunks of `_RUNS_PER_CHUNK` runs, counted from the oldest, so that a new run
    changes only the last chunk.
    """
    runs, rows = newest_first[::-1], []
    for start in range(0, len(runs), _RUNS_PER_CHUNK):
        group = runs[start : start + _RUNS_PER_CHUNK]
        chunk = put([run.instances for run in group])
        for position, run in enumerate(group):
            row = {field: getattr(run, field) for field in _RUN_FIELDS}
            row["branches"] = lines_of_runs.get(run.id, [main])
            rows.append(row | {"instances": len(run.instances), "chunk": chunk, "position": position})
    return rows[::-1]
