"""Choosing values that may be compared, because they belong to one version.

Tracks begin and end at different versions, so each track's own newest value will not do.
"""

import heapq
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Any

from perftui.history.model import Point, Track
from perftui.model.version import Version
from perftui.report.web.tracks import identity, value_at

PointsByTrack = Mapping[Track, Sequence[Point]]
_POSITION = attrgetter("position")


def shared_values(measure: PointsByTrack, versions: Sequence[Version]) -> dict[Track, list[dict[str, Any]]]:
    """Return each track's values at the newest version that it shares with each other track, newest first.

    `measure` has the tracks of one benchmark, metric and unit, each on another configuration.
    """
    shared = {}
    for track, points in measure.items():
        pairs = ((points, others) for other, others in measure.items() if other is not track)
        newest = {_first_shared(pair, from_newest=True) for pair in pairs}
        positions = sorted((each for each in newest if each is not None), reverse=True)
        shared[track] = [value_at(point, versions) for each in positions for point in _at(points, each)]
    return shared


def scaling_curves(family: PointsByTrack, versions: Sequence[Version]) -> dict[str, Any]:
    """Return a family's values by size, at the oldest and the newest version that has several sizes.

    `family` has the tracks on one configuration that differ only in size. If no version has several sizes,
    both curves are the single value of the newest version.
    """
    tracks = sorted(family, key=lambda track: track.size or 0)
    oldest, newest = (_first_shared(family.values(), from_newest) for from_newest in (False, True))
    if oldest is None or newest is None:
        oldest = newest = max(points[-1].position for points in family.values())

    def curve(position: int) -> dict[str, Any]:
        points = [
            {"benchmark": track.benchmark, "size": track.size} | _as_measured(point)
            for track in tracks
            for point in _at(family[track], position)
        ]
        return {"version": versions[position].id, "points": points}

    return identity(tracks[0]) | {
        "benchmark": tracks[0].family,
        "better": tracks[0].better,
        "members": [track.benchmark for track in tracks],
        "oldest": curve(oldest),
        "newest": curve(newest),
    }


def _first_shared(tracks: Iterable[Sequence[Point]], from_newest: bool) -> int | None:
    """Return the position of the oldest or the newest version that at least two of the tracks have."""
    columns = (map(_POSITION, reversed(points) if from_newest else points) for points in tracks)
    merged = heapq.merge(*columns, reverse=from_newest)
    return next((position for position, following in pairwise(merged) if position == following), None)


def _at(points: Sequence[Point], position: int) -> list[Point]:
    """Return a list with the point at a position, or an empty one."""
    index = bisect_left(points, position, key=_POSITION)
    return [point for point in points[index : index + 1] if point.position == position]


def _as_measured(point: Point) -> dict[str, float | None]:
    # The history scales each track to the newest machine that measured it. That is another machine for a size
    # that was dropped, so scaled values would bend the curve.
    factor = point.measured / point.value if point.value else 1.0
    low, high = (None if end is None else end * factor for end in (point.low, point.high))
    return {"value": point.measured, "low": low, "high": high}
