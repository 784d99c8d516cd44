import pytest

from perftui.formats.units import make_series
from perftui.model.results import Better


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("ms", ("time", "s", "lower", 0.0012)),
        ("msec", ("time", "s", "lower", 0.0012)),
        ("µs", ("time", "s", "lower", 1.2e-6)),
        ("μs", ("time", "s", "lower", 1.2e-6)),
        ("ns/op", ("time", "s", "lower", 1.2e-9)),
        (" ns / iter ", ("time", "s", "lower", 1.2e-9)),
        ("ops/ms", ("throughput", "ops/s", "higher", 1200)),
        ("ops/min", ("throughput", "ops/s", "higher", 0.02)),
        ("kB", ("size", "B", "lower", 1200)),
        ("KiB", ("size", "B", "lower", 1228.8)),
        ("MB/s", ("MB/s", "MB/s", "higher", 1.2)),
        ("B/op", ("B/op", "B/op", "lower", 1.2)),
        ("", ("value", "", "lower", 1.2)),
    ],
)
def test_the_unit_decides_metric_scale_and_direction(unit, expected):
    series = make_series("a", unit, [1.2])
    assert (series.metric, series.unit, series.better, *series.values) == expected
    assert series.native_unit == unit


def test_a_given_metric_and_direction_win():
    series = make_series("a", "MB/s", [1], "allocation", Better.LOWER)
    assert (series.metric, series.better) == ("allocation", Better.LOWER)
