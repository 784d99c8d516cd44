"""Converting series to canonical units, such as `s`, `ops/s`, `B` and `B/s`, and comparing their values."""

import math
import re
from collections.abc import Iterable

from msgspec.structs import replace

from perftui.formats.directions import direction_of
from perftui.formats.limits import shortened
from perftui.formats.unit_spellings import read_unit
from perftui.model.errors import ResultError
from perftui.model.results import Better, Series

UNKNOWN_METRIC = "score:raw"
"""The metric name for numbers without a unit. It is secondary, because their direction is unknown."""

_METRICS = {"s": "time", "ops/s": "throughput", "B": "size", "": "value"}
# Each row has a pattern for the metric, the unit, and the floor. The first row that matches applies.
_FLOORS = (
    (r"(.*:)?gc\.(alloc\.rate|churn\..*)", "B/s", 1e4),  # What JMH itself allocates.
    (r"(.*:)?gc\.count", "counts", 1.0),  # A collection falls into one iteration or the next.
    (r"(.*:)?gc\.time", "s", 1e-3),  # The JVM counts whole milliseconds.
    (r"process:cpu_time", "s", 1e-3),  # The kernel's shortest tick.
    (r"peakmem", "B", 8192.0),  # Two pages, so that one more is no change.
    (r"process:peak_memory", "B", 2.0**20),  # The kernel counts and maps pages in batches.
    (r"resident_memory", "B", 4 * 2.0**20),  # Two huge pages.
    (r"peak_memory", "B", 1024.0),  # A few objects more or less, such as an iterator and its frame.
    (r"allocated(\[.*)?", "B/op", 4.0),  # Half of the step in which the JVM sizes objects.
    (r".*", "s", 1e-11),  # A thirtieth of a processor's cycle.
    (r".*", "B", 0.5),
    (r".*", "B/op", 0.5),
    (r".*", "allocs/op", 0.01),
)
# A few objects, which the JIT compiler removes in one JVM and not in the next.
_UNSTEADY_FLOORS = ((r"allocated(\[.*)?", "B/op", 100.0),)


def canonical(unit: str) -> tuple[str, float]:
    """Return the canonical form of a unit, and the factor that converts a value to it."""
    read = read_unit(unit)
    return read.name, read.factor


def default_metric(unit: str) -> str:
    """Return the metric name to use if a result gives only a unit, such as `time` for `ms` or `seconds`."""
    target = canonical(unit)[0]
    return _METRICS.get(target, target)


def is_rate(unit: str) -> bool:
    return "s" in read_unit(unit).per


def floor_of(metric: str, unit: str) -> float:
    """Return the difference, in the canonical `unit`, below which two values count as equal."""
    return _first_floor(_FLOORS, metric, unit)


def unsteady_floor_of(metric: str, unit: str) -> float:
    """Return the floor for a series in which one version's rounds differ by more than `floor_of`."""
    return _first_floor((*_UNSTEADY_FLOORS, *_FLOORS), metric, unit)


def _first_floor(rows: Iterable[tuple[str, str, float]], metric: str, unit: str) -> float:
    return next(
        (floor for name, its_unit, floor in rows if its_unit == unit and re.fullmatch(name, metric)), 0.0
    )


def rescale(value: float, factor: float) -> float:
    """Return the value times the factor, rounded to 15 digits to hide floating-point error."""
    return value if factor == 1 else _round_off(value * factor)


def round_value(series: Series) -> float:
    """Return the mean of a round's iterations. Unlike the median, it reflects rare slow iterations.

    For a throughput, such as `ops/s`, it is the harmonic mean, which weights each iteration by the time that
    it took.
    """
    values, least = series.values, min(series.values)
    if least == max(values):
        return least
    # This goes by the unit and not by `series.better`, so that a rule never changes a value.
    if least > 0 and is_rate(series.unit) and direction_of(series.metric, series.unit) is Better.HIGHER:
        mean = least * (len(values) / math.fsum(least / value for value in values))
    else:
        mean = math.fsum(value / len(values) for value in values)
    return min(max(_round_off(mean), least), max(values))


def make_series(
    benchmark: str, unit: str, values: Iterable[float], metric: str = "", better: Better | None = None
) -> Series:
    """Return a series in canonical units. Unless given, the metric and its direction follow from the unit."""
    benchmark, metric, unit = shortened(benchmark), shortened(metric), shortened(unit)
    target, factor = canonical(unit)
    scaled = tuple(rescale(float(value), factor) for value in values)
    if not scaled:
        raise ResultError(f"the result for {benchmark} has no values")
    if not all(map(math.isfinite, scaled)):
        raise ResultError(f"the result for {benchmark} has a value that is not a finite number")
    # A metric that only repeats its unit, like `MB/s`, gets the default name.
    if not metric or (metric == unit and target not in _METRICS):
        metric = default_metric(unit)
    known = better or direction_of(metric, target)
    return Series(benchmark, metric, target, known or Better.LOWER, scaled, unit, known is None)


def summarised(mean: Series, median: float | None) -> Series:
    """Return a copy of `mean`, a series whose value is a tool's mean, that also holds the tool's median.

    `median` is in the unit that the tool reported. If it is None or not finite, `mean` is returned.
    """
    if median is None or not math.isfinite(median := rescale(median, canonical(mean.native_unit)[1])):
        return mean
    return replace(mean, medians=(median,))


def summary_series(
    benchmark: str, unit: str, mean: float | None, median: float | None = None, metric: str = ""
) -> Series | None:
    """Return the series for a tool's mean and median, or None if it has reported neither as a number."""
    centres = [each for each in (mean, median) if each is not None and math.isfinite(each)]
    return summarised(make_series(benchmark, unit, centres[:1], metric), median) if centres else None


def with_medians(series: Series) -> Series:
    """Return the series with its `medians` as its values, or unchanged if it has no medians."""
    return replace(series, values=series.medians, medians=()) if series.medians else series


def _round_off(value: float) -> float:
    # Fifteen digits keep 1.2 ms from turning into 0.0012000000000000001 s.
    return float(f"{value:.15g}")
