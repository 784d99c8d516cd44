"""Small pictures made of characters."""

from collections.abc import Sequence
from statistics import median

_BARS = "▁▂▃▄▅▆▇█"
_FLAT = 0.25
"""The least relative change that fills a sparkline, so that noise looks flat."""


def sparkline(values: Sequence[float | None], width: int = 24) -> str:
    """A dot stands for a version without a value."""
    points = _squeeze(values, width)
    known = [point for point in points if point is not None]
    low = min(known, default=0.0)
    span = max(max(known, default=0.0) - low, abs(low) * _FLAT) or 1.0
    return "".join("·" if point is None else _BARS[round((point - low) / span * 7)] for point in points)


def _squeeze(values: Sequence[float | None], width: int) -> list[float | None]:
    if len(values) <= width:
        return list(values)
    parts = (
        values[place * len(values) // width : (place + 1) * len(values) // width] for place in range(width)
    )
    known = ([value for value in part if value is not None] for part in parts)
    return [median(part) if part else None for part in known]
