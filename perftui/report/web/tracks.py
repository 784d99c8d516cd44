"""A track's data for the web pages: a summary for lists and tables, and all its points for charts."""

from collections.abc import Sequence
from itertools import islice
from statistics import median
from typing import Any

import numpy as np
from msgspec.structs import astuple

from perftui.history.model import Point, Track
from perftui.model.version import Version
from perftui.report.data.sparkline_scale import full_height
from perftui.report.web.chunks import packed

_MOST_VIOLINS = 20
_SPARK_POINTS = 40
"""The maximum number of points in a sparkline."""


def identity(track: Track) -> dict[str, Any]:
    """Return the fields that identify a track within its project."""
    return {
        "benchmark": track.benchmark,
        "metric": track.metric,
        "unit": track.unit,
        "configuration": track.configuration,
    }


def recent_rounds(points: Sequence[Point]) -> list[tuple[int, list[float]]]:
    """Return the data for violin plots: each version's position and round values, oldest first.

    Only the newest `_MOST_VIOLINS` versions that have several rounds are included.
    """
    found = ((point.position, point.rounds) for point in reversed(points))
    return list(islice((each for each in found if len(each[1]) > 1), _MOST_VIOLINS))[::-1]


def track_chunk(points: Sequence[Point]) -> dict[str, Any]:
    columns = zip(*map(astuple, points), strict=True) if points else [()] * len(Point.__struct_fields__)
    positions, values, lows, highs, measured, _, imported = columns
    return {
        "positions": packed(positions),
        "values": packed(values),
        "lows": packed(lows),
        "highs": packed(highs),
        "measured": None if measured == values else packed(measured),
        "imported": "".join("1" if each else "0" for each in imported) if any(imported) else "",
    }


def value_at(point: Point, versions: Sequence[Version]) -> dict[str, Any]:
    """Return a point's value and interval, with the short name and the position of its version."""
    version = {"version": versions[point.position].short, "position": point.position}
    return {"value": point.value, "low": point.low, "high": point.high} | version


def catalogue_entry(track: Track, points: Sequence[Point], versions: Sequence[Version]) -> dict[str, Any]:
    """Return the summary of a track that the pages' lists and tables show, such as its newest value."""
    return identity(track) | {
        "better": track.better,
        "size": track.size,
        "retired": track.is_retired,
        "points": len(points),
        "oldest": value_at(points[0], versions),
        "newest": value_at(points[-1], versions),
        "spark": spark(points),
    }


def noise(rounds: Sequence[tuple[int, Sequence[float]]]) -> float | None:
    """Estimate the noise of a track for which no run has recorded any, such as an imported track.

    The estimate is the median, over the versions, of the relative standard deviation of their rounds.
    """
    signed = (values for _, values in rounds if min(values) > 0 or max(values) < 0)
    # Scaling keeps the squares of huge values from overflowing.
    scaled = (np.array(values) / max(values, key=abs) for values in signed)
    spreads = [float(values.std(ddof=1) / values.mean()) for values in scaled]
    return median(spreads) if spreads else None


def spark(points: Sequence[Point]) -> list[int]:
    """Return the heights of a sparkline's points, from 0 to 100.

    The full height stands for at least a tenth of the largest value, and for more in a noisy track.
    """
    values = np.array([point.value for point in points])
    values /= np.abs(values).max() or 1.0
    if len(values) > _SPARK_POINTS:
        edges = np.arange(_SPARK_POINTS + 1) * len(values) // _SPARK_POINTS
        values = np.add.reduceat(values, edges[:-1]) / np.diff(edges)
    middle = (values.max() + values.min()) / 2
    return [round(50 + 100 * each) for each in (values - middle) / full_height(values.tolist(), 0.1)]
