"""Converting the history's changes to the JSON objects that the web pages show as findings."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

from perftui.history.index.query import History
from perftui.history.model import Change, Point, Track
from perftui.model.findings import Status
from perftui.model.version import Version
from perftui.report.web.tracks import identity, spark

Remarks = Mapping[tuple[str, str, str, str], Sequence[str]]
"""The remarks to show with each finding, by its benchmark, metric, previous version and version."""

_SPARK_REACH = 12
"""The number of points on each side of a change that its sparkline shows."""


class FindingBuilder:
    """Converts one project's changes to the JSON objects that the web pages show as findings."""

    def __init__(self, history: History, project: str, versions: Sequence[Version], remarks: Remarks) -> None:
        self._history = history
        self._project = project
        self._versions = versions
        self._positions = {version.id: position for position, version in enumerate(versions)}
        self._remarks = remarks

    def for_track(self, track: Track, points: Sequence[Point]) -> list[dict[str, Any]]:
        """Return a track's current findings at the own commits of its line."""
        return [self._finding(track, points, change) for change in self._history.own_changes(track)]

    def superseded(
        self,
        track: Track,
        points: Sequence[Point],
        current: Sequence[Mapping[str, Any]],
        changes: Sequence[Change],
    ) -> list[dict[str, Any]]:
        """Return those of the runs' `changes` that are not `current` findings, and what became of each."""
        standing = {each["version"]: each["run"] for each in current if each["run"]}
        findings = []
        for change in changes:
            if change.status is Status.DISMISSED or standing.get(change.version) == change.run:
                continue
            finding = self._finding(track, points, change)
            remark = _what_became_of(change, standing.get(change.version), changes)
            findings.append(finding | {"remarks": [*finding["remarks"], remark]})
        return findings

    def _finding(self, track: Track, points: Sequence[Point], change: Change) -> dict[str, Any]:
        version = self._version(change.version)
        at = min(self._first_point_after(change, version, points), len(points) - 1)
        start = max(0, at - _SPARK_REACH)
        remarks = self._remarks.get((change.benchmark, change.metric, change.previous, change.version))
        if remarks is None:
            remarks = ["The benchmark's own source changed too."] if change.benchmark_changed else []
            remarks = [change.acceptance, *remarks] if change.acceptance else remarks
        return identity(track) | {
            "branch": track.branch,
            "previous": change.previous,
            "version": change.version,
            "subject": version.subject,
            "author": version.author,
            "time": version.time,
            "ratio": change.ratio,
            "low": change.low,
            "high": change.high,
            "before": change.before,
            "after": change.after,
            "regression": change.is_regression,
            "accepted": change.is_accepted,
            "status": change.status,
            "kind": change.kind,
            "exact": change.is_exact,
            "run": change.run,
            "command": change.command,
            "remarks": remarks,
            "at": self._versions[points[at].position].id,
            "spark": spark(points[start : at + _SPARK_REACH]),
            "mark": at - start,
        }

    def _version(self, id: str) -> Version:
        position = self._positions.get(id)
        return self._history.version(self._project, id) if position is None else self._versions[position]

    def _first_point_after(self, change: Change, version: Version, points: Sequence[Point]) -> int:
        """Return the index of the first of `points` that has the value after the change.

        A change may be at a commit that only a bisection measured. That commit has no point, so the next
        point's index is returned.
        """
        if (position := self._positions.get(change.version)) is not None:
            return bisect_left(points, position, key=lambda point: point.position)
        if (position := self._positions.get(change.previous)) is not None:
            return bisect_right(points, position, key=lambda point: point.position)
        return bisect_left(points, version.time, key=lambda point: self._versions[point.position].time)


def _what_became_of(change: Change, standing_run: str | None, changes: Sequence[Change]) -> str:
    """Return why a run's change is no current finding. `standing_run` has the current one at its version."""
    if standing_run:
        return f"Run {standing_run} measured this change too, and the history shows that run's result."
    for other in reversed(changes):
        if other.version == change.version and other.status is Status.DISMISSED:
            return f"Run {other.run} measured this change too, and dismissed it."
    return "The history no longer lists this change: a commit left this line, or it is below the floor."


def rank(finding: Mapping[str, Any]) -> tuple[bool, bool, float]:
    """Return a sort key that puts accepted findings last, confirmed ones first, and then the largest.

    A timeout, or a change from or to zero, counts as infinitely large.
    """
    ratio = finding["ratio"]
    size = abs(math.log(ratio)) if (ratio or 0) > 0 else math.inf
    return finding["accepted"], finding["status"] is not Status.CONFIRMED, -size
