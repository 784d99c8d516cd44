"""Building a web page's index: the data that is embedded in the page and available at once.

Data that grows with the history, such as each track's points, goes into chunks that the page loads on demand.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from perftui import __version__
from perftui.history.change_text import missing_at_newest
from perftui.history.index.query import History
from perftui.history.model import Point, Project, RunFacts, Track
from perftui.model.results import is_secondary
from perftui.report.web.chunks import Put
from perftui.report.web.findings import FindingBuilder, Remarks, rank
from perftui.report.web.same_version import scaling_curves, shared_values
from perftui.report.web.tracks import catalogue_entry, noise, recent_rounds, track_chunk
from perftui.stats.series import UNSTABLE

_FIRST_FINDINGS = 20
"""The number of findings embedded in the page, so that it can show them before loading any more data."""
_RUNS_PER_CHUNK = 50
_RUN_FIELDS = ("id", "name", "configuration", "range", "state", "created", "seconds", "cost", "gain")


def build_index(
    history: History, shown: Sequence[Project], put: Put, remarks: Remarks | None = None
) -> dict[str, Any]:
    """Return the data to embed in the web page for the `shown` projects.

    The data that the page loads on demand is passed to `put`, which stores each piece and returns its key.
    """
    runs: defaultdict[str, list[RunFacts]] = defaultdict(list)
    for run in history.runs():
        runs[run.project].append(run)
    # A site opens on its first project, which should stay first, and should not be an imported rival.
    arrivals = history.first_arrivals()
    shown = sorted(
        shown,
        key=lambda each: (
            (0, runs[each.name][-1].created) if runs[each.name] else (1, arrivals.get(each.name, 0))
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
    versions = history.versions(project.name)
    builder = FindingBuilder(history, project.name, versions, remarks)
    tracks = history.tracks(project.name)
    with_primary = {track.benchmark for track in tracks if not is_secondary(track.metric)}
    entries: dict[Track, dict[str, Any]] = {}
    findings, past_findings, curves = [], [], []
    for family in _families(history, tracks):
        for track, points in family.items():
            found, rounds = sorted(builder.for_track(track, points), key=rank), recent_rounds(points)
            entries[track] = catalogue_entry(track, points, versions) | {
                "chunk": put(track_chunk(points) | {"findings": found, "rounds": rounds}),
                "noise": (history.noise(track) or [noise(rounds)])[0],
                "changes": len(found),
                "secondary": is_secondary(track.metric) and track.benchmark in with_primary,
            }
            past_findings += builder.superseded(track, points, found)
            if track.is_retired:
                past_findings += [each | {"retired": True} for each in found if each["run"]]
            else:
                findings += found
        judged = {
            track: family[track] for track in family if not (track.is_retired or entries[track]["secondary"])
        }
        for measure in _grouped(judged, "benchmark"):
            for track, values in shared_values(measure, versions).items():
                entries[track]["shared"] = values
        sized = {track: points for track, points in judged.items() if track.size is not None}
        curves += [scaling_curves(each, versions) for each in _grouped(sized, "configuration")]
    catalogue = [entries[track] for track in tracks if track in entries]
    findings.sort(key=rank)
    kinds = Counter(map(_kind, findings))
    configurations = Counter(entry["configuration"] for entry in catalogue)
    return {
        "name": project.name,
        "missing": missing_at_newest(history, tracks),
        "commitUrl": project.commit_url,
        "configurations": [name for name, _ in configurations.most_common()],
        "counts": {
            "versions": len(versions),
            "benchmarks": len({entry["benchmark"] for entry in catalogue if not entry["retired"]}),
            "findings": len(findings),
            **{kind: kinds[kind] for kind in ("regression", "improvement", "suspected", "accepted")},
        },
        "firstFindings": findings[:_FIRST_FINDINGS],
        "findings": put(findings),
        "runFindings": put(sorted((each for each in findings + past_findings if each["run"]), key=rank)),
        "catalogue": put(catalogue),
        "scaling": put(curves),
        "renamed": put(_former_names(history, tracks) if project.renamed else []),
        "versions": put([(each.id, each.subject, each.author, each.time) for each in versions]),
        "runs": put(_runs(runs, put)),
    }


def _families(history: History, tracks: Sequence[Track]) -> Iterator[dict[Track, list[Point]]]:
    """Yield the tracks that differ only in size and configuration, with their points.

    Only one family's points are in memory at a time.
    """
    families: defaultdict[tuple[str, str, str], list[Track]] = defaultdict(list)
    for track in tracks:
        families[track.family, track.metric, track.unit].append(track)
    for family in families.values():
        yield {track: points for track in family if (points := history.points(track))}


def _grouped(tracks: dict[Track, list[Point]], field: str) -> list[dict[Track, list[Point]]]:
    groups: defaultdict[str, dict[Track, list[Point]]] = defaultdict(dict)
    for track, points in tracks.items():
        groups[getattr(track, field)][track] = points
    return list(groups.values())


def _former_names(history: History, tracks: Sequence[Track]) -> list[tuple[str, str]]:
    """Return pairs of a benchmark's former name and its current one."""
    pairs = {(name, track.benchmark) for track in tracks for name in history.names_of(track)}
    return sorted(pair for pair in pairs if pair[0] != pair[1])


def _kind(finding: dict[str, Any]) -> str:
    """Return the kind under which a finding is counted, such as "suspected" or "regression"."""
    if finding["accepted"]:
        return "accepted"
    if finding["status"] == "suspected":
        return "suspected"
    return "regression" if finding["regression"] else "improvement"


def _runs(newest_first: Sequence[RunFacts], put: Put) -> list[dict[str, Any]]:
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
            rows.append(row | {"instances": len(run.instances), "chunk": chunk, "position": position})
    return rows[::-1]
