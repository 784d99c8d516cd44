"""Merging several runs' values for a track, rescaled so that a change of machines causes no jump."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from perftui.history.index.database import IMPORTED
from perftui.history.model import Point


class RunValue(Struct, frozen=True, order=True, gc=False):
    """The value that one run measured at one version. All imports together count as one run."""

    position: int
    run: int
    value: float
    low: float | None
    high: float | None
    rounds: bytes
    """The values of the rounds, packed as doubles."""


def run_scales(
    run_values: Sequence[RunValue],
    threshold: float,
    floor: float,
    fixed: Mapping[int, float] = {},
    first: float | None = None,
) -> dict[int, float]:
    """Return the factor that puts each run's values on the scale of the newest run's machines.

    `run_values` must be ordered by run, oldest first. The scale between runs comes from the versions that
    they both measured. A difference there is ignored if it is below the relative `threshold` or the absolute
    `floor`.

    For a branch's own values, the scale is the main line's. `fixed` has the factors of the runs that measured
    that line too. If there are none, the oldest run gets the factor `first`.
    """
    runs: defaultdict[int, list[RunValue]] = defaultdict(list)
    for run_value in run_values:
        runs[run_value.run].append(run_value)
    newest: dict[int, RunValue] = {}
    factors: dict[int, float] = {}
    factor, min_gap = 1.0, math.log1p(threshold)
    unit: float | None = None
    for run, of_run in runs.items():
        shared = [
            factors[old.run] * _disagreement(old, new, min_gap, floor)
            for new in of_run
            if (old := newest.get(new.position))
        ]
        factor = sorted(shared)[len(shared) // 2] if shared else factor
        if run in fixed:
            unit = unit or factor / fixed[run]
            factor = fixed[run] * unit
        factors[run] = factor
        for run_value in of_run:
            newest[run_value.position] = run_value
    unit = unit or (1 / first if first else factor)
    return {run: fixed.get(run, each / unit) for run, each in factors.items()}


def scaled_points(run_values: Sequence[RunValue], scales: Mapping[int, float]) -> list[Point]:
    """Return the newest run's value at each version, multiplied by that run's factor in `scales`."""
    newest, points = {each.position: each for each in run_values}, []
    for position in sorted(newest):
        _, run, value, low, high, rounds = astuple(newest[position])
        if (scale := scales[run]) != 1 and low is not None and high is not None:
            low, high = low * scale, high * scale
        points.append(Point(position, value * scale, low, high, value, rounds, run == IMPORTED))
    return points


def _disagreement(old: RunValue, new: RunValue, min_gap: float, floor: float) -> float:
    """Return the ratio of two runs' values at one version, `old` over `new`, or 1 if it may be only noise.

    Runs are scaled by this ratio. If it included noise, the errors of many runs would add up.
    """
    if old.value * new.value <= 0 or abs(old.value - new.value) < floor:
        return 1.0
    ratio = old.value / new.value
    gap = abs(math.log(ratio))
    return ratio if gap > min_gap and gap > math.hypot(_margin(old), _margin(new)) else 1.0


def _margin(run_value: RunValue) -> float:
    """Return half the width of a value's interval on the logarithmic scale, or 0 if it has none."""
    return abs(math.log(run_value.high / run_value.low)) / 2 if run_value.high and run_value.low else 0.0
