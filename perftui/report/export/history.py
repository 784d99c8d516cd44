"""The history as CSV and JSON. docs/reference/interface.md describes the fields."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TextIO

from perftui.history.change_text import change_document
from perftui.history.index.query import History
from perftui.history.model import Branch, Change, Point, Track
from perftui.model import SCHEMA
from perftui.model.version import Version
from perftui.report.export.measurements import escape_cell

_TRACK_FIELDS = ("project", "configuration", "benchmark", "metric", "unit", "better", "size")
_POINT_FIELDS = ("version", "time", "value", "low", "high", "measured", "rounds", "imported", "shared")
BRANCH_FIELDS = ("project", "branch", "main", "state", "fork", "shared", "own", "last")


class Excerpt(NamedTuple):
    """The points and the changes of one track of the history."""

    track: Track
    versions: Sequence[Version]
    points: Sequence[Point]
    changes: Sequence[Change]
    branch: Branch

    @classmethod
    def of(cls, history: History, track: Track, last: int | None) -> "Excerpt":
        """Read a track's points and changes from the history.

        If `last` is given, keep only that many of the newest points.
        """
        points = history.points(track)[-(last or 0) :]
        branch = history.branch(track.project, track.branch)
        return cls(
            track, history.versions(track.project, track.branch), points, history.changes(track), branch
        )

    def placed_changes(self) -> list[tuple[int, Change]]:
        """Return the changes that a chart of the points can mark, each after the index of its point."""
        places = {self.versions[point.position].id: place for place, point in enumerate(self.points)}
        return [
            (places.get(each.version) or places.get(each.previous, 0), each)
            for each in self.changes
            if each.version in places or each.previous in places
        ]

    @property
    def first_own(self) -> int | None:
        """The index of a branch's first point after its fork. It is None on the main line."""
        own = (place for place, point in enumerate(self.points) if point.position >= self.branch.shared)
        return None if self.branch.is_main else next(own, None)

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """Yield each point's values, in the order of _POINT_FIELDS."""
        for point in self.points:
            version = self.versions[point.position]
            values = point.value, point.low, point.high, point.measured
            is_shared = point.position < self.branch.shared
            yield version.id, version.time or None, *values, len(point.rounds), point.is_imported, is_shared


def write_json(excerpts: Iterable[Excerpt], history: History, file: TextIO) -> None:
    """Write the tracks' points and changes as one JSON object.

    The tracks are encoded one at a time, because together they may not fit in memory.
    """
    file.write(f'{{"schema": {SCHEMA}, "series": [')
    for number, excerpt in enumerate(excerpts):
        track = excerpt.track
        document = {
            **{name: getattr(track, name) for name in (*_TRACK_FIELDS, "first", "last", "branch")},
            "fork": excerpt.branch.fork and excerpt.branch.fork.id,
            "retired": track.is_retired,
            "points": [dict(zip(_POINT_FIELDS, row, strict=True)) for row in excerpt.rows()],
            "changes": changes_json(excerpt.changes, history),
        }
        if number:
            file.write(", ")
        file.write(json.dumps(document))
    file.write("]}\n")


def write_csv(excerpts: Iterable[Excerpt], file: TextIO) -> None:
    rows = (
        (*(getattr(each.track, name) for name in _TRACK_FIELDS), *row, each.track.branch)
        for each in excerpts
        for row in each.rows()
    )
    write_table((*_TRACK_FIELDS, *_POINT_FIELDS, "branch"), rows, file)


def write_table(header: Iterable[str], rows: Iterable[Iterable[object]], file: TextIO) -> None:
    table = csv.writer(file, lineterminator="\n")
    table.writerow(header)
    table.writerows([escape_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def branch_row(history: History, project: str, branch: Branch) -> tuple[object, ...]:
    """Return the description of a branch, in the order of BRANCH_FIELDS."""
    last = next((each.id for each in history.versions(project, branch.name)[-1:]), None)
    fork = branch.fork and branch.fork.id
    return project, branch.name, branch.is_main, branch.state, fork, branch.shared, branch.own, last


def changes_json(changes: Iterable[Change], history: History) -> list[dict[str, Any]]:
    return [change_document(each, history.version(each.project, each.version)) for each in changes]
