"""Building the web pages' data for one line of a project's history: the main line, or a branch's.

A branch's data has only its own versions, points and findings. The page takes the rest from the main line's.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from perftui.history.change_text import fork_text, missing_at_newest
from perftui.history.index.query import History
from perftui.history.model import Branch, Change, Point, Track
from perftui.model.results import is_secondary
from perftui.report.web.chunks import Put
from perftui.report.web.findings import FindingBuilder, Remarks, rank
from perftui.report.web.same_version import scaling_curves, shared_values
from perftui.report.web.tracks import catalogue_entry, noise, recent_rounds, track_chunk

_FIRST_FINDINGS = 20
"""The number of findings embedded in the page, so that it can show them before loading any more data."""
_POINTS_PER_CHUNK = 1000
"""A branch's tracks are short, so they share a chunk until it has this many points."""


class LineBuilder:
    """Collects a line's data, one family of tracks at a time."""

    def __init__(self, history: History, project: str, branch: Branch, put: Put, remarks: Remarks) -> None:
        self._history, self._project, self.branch, self._put = history, project, branch, put
        self.versions = history.versions(project, branch.name)
        self.tracks = history.tracks(project, branch=branch.name)
        self._builder = FindingBuilder(history, project, self.versions, remarks)
        self._with_primary = {track.benchmark for track in self.tracks if not is_secondary(track.metric)}
        self._entries: dict[Track, dict[str, Any]] = {}
        self._family: dict[Track, list[Point]] = {}
        self._findings: list[dict[str, Any]] = []
        self._past_findings: list[dict[str, Any]] = []
        self._curves: list[dict[str, Any]] = []
        self._unstored: dict[Track, dict[str, Any]] = {}
        self._unstored_points = 0

    def add_track(self, track: Track, changes_of_runs: Sequence[Change]) -> None:
        """Add a track. `changes_of_runs` are all that runs reported at the line's own commits."""
        if not (points := self._history.points(track)):
            return
        shared = bisect_left(points, self.branch.shared, key=lambda point: point.position)
        own, found = points[shared:], sorted(self._builder.for_track(track, points), key=rank)
        rounds = recent_rounds(points[max(0, shared - 1) :])
        self._family[track] = points
        self._entries[track] = catalogue_entry(track, points, self.versions) | {
            "noise": (self._history.noise(track) or [noise(rounds)])[0],
            "changes": len(found),
            "secondary": is_secondary(track.metric) and track.benchmark in self._with_primary,
        }
        chunk = track_chunk(own) | {"findings": found, "rounds": rounds}
        if self.branch.is_main:
            self._entries[track]["chunk"] = self._put(chunk)
        else:
            self._unstored[track] = chunk
            self._unstored_points += len(own) + len(rounds)
            if self._unstored_points >= _POINTS_PER_CHUNK:
                self._store_tracks()
        self._past_findings += self._builder.superseded(track, points, found, changes_of_runs)
        if track.is_retired:
            self._past_findings += [each | {"retired": True} for each in found if each["run"]]
        else:
            self._findings += found

    def end_family(self) -> None:
        """Compare the tracks added since the last call, which differ only in size and configuration."""
        entries = self._entries
        judged = {
            track: points
            for track, points in self._family.items()
            if not (track.is_retired or entries[track]["secondary"])
        }
        for measure in _grouped(judged, "benchmark"):
            for track, values in shared_values(measure, self.versions).items():
                entries[track]["shared"] = values
        sized = {track: points for track, points in judged.items() if track.size is not None}
        self._curves += [scaling_curves(each, self.versions) for each in _grouped(sized, "configuration")]
        self._family = {}

    def finish(self, with_first_findings: bool) -> dict[str, Any]:
        """Store the line's lists, and return what the page embeds of the line."""
        self._store_tracks()
        branch, put, findings = self.branch, self._put, sorted(self._findings, key=rank)
        catalogue = [self._entries[track] for track in self.tracks if track in self._entries]
        kinds = Counter(map(_kind, findings))
        configurations = Counter(entry["configuration"] for entry in catalogue)
        of_runs = (each for each in findings + self._past_findings if each["run"])
        own_versions = self.versions[branch.shared :]
        return {
            "branch": branch.name,
            "isMain": branch.is_main,
            "sharedVersions": branch.shared,
            "fork": branch.fork and branch.fork.id,
            "forkText": fork_text(self._history, self._project, branch),
            "missing": missing_at_newest(self._history, self.tracks),
            "configurations": [name for name, _ in configurations.most_common()],
            "counts": {
                "versions": len(self.versions),
                "benchmarks": len({entry["benchmark"] for entry in catalogue if not entry["retired"]}),
                "findings": len(findings),
                **{kind: kinds[kind] for kind in ("regression", "improvement", "suspected", "accepted")},
            },
            "firstFindings": findings[:_FIRST_FINDINGS] if with_first_findings else None,
            "findings": put(findings),
            "runFindings": put(sorted(of_runs, key=rank)),
            "catalogue": put(catalogue),
            "scaling": put(self._curves),
            "versions": put([(each.id, each.subject, each.author, each.time) for each in own_versions]),
        }

    def _store_tracks(self) -> None:
        if self._unstored:
            key = self._put(list(self._unstored.values()))
            for slot, track in enumerate(self._unstored):
                self._entries[track] |= {"chunk": key, "slot": slot}
        self._unstored, self._unstored_points = {}, 0


def _grouped(tracks: dict[Track, list[Point]], field: str) -> list[dict[Track, list[Point]]]:
    groups: defaultdict[str, dict[Track, list[Point]]] = defaultdict(dict)
    for track, points in tracks.items():
        groups[getattr(track, field)][track] = points
    return list(groups.values())


def _kind(finding: dict[str, Any]) -> str:
    """Return the kind under which a finding is counted, such as "suspected" or "regression"."""
    if finding["accepted"]:
        return "accepted"
    if finding["status"] == "suspected":
        return "suspected"
    return "regression" if finding["regression"] else "improvement"
