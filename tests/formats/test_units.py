import pytest

from perftui.formats.units import canonical, floor_of, is_rate, make_series, round_value
from perftui.model.results import Better
from perftui.model.text import quantity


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
        ("MB/s", ("B/s", "B/s", "higher", 1.2e6)),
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


SPELLINGS = {
    "s": {
        "Seconds": 1,
        "s/it": 1,
        "ms/call": 1e-3,
        "usec per op": 1e-6,
        "nanos": 1e-9,
        "ps": 1e-12,
        "mins": 60,
    },
    "B": {"KB": 1e3, "Bytes": 1, "kbytes": 1e3, "MiB": 2**20, "megabytes": 1e6, "TB": 1e12, "kibibyte": 1024},
    "B/op": {"kB/op": 1e3, "bytes/iter": 1, "KiB per call": 1024},
    "B/s": {"GB/s": 1e9, "MBps": 1e6, "MiB/sec": 2**20, "bytes per second": 1, "kB/ms": 1e6, "M B/s": 1e6},
    "bits/s": {"Mbit/s": 1e6, "Mb/s": 1e6, "Gbps": 1e9, "kbps": 1e3, "Kib/s": 1024, "bps": 1},
    "ops/s": {"op/sec": 1, "it/s": 1, "iter/s": 1, "Mops/s": 1e6, "kop/ms": 1e6, "iterations_per_second": 1},
    "req/s": {"rps": 1, "kRPS": 1e3, "Requests/sec": 1, "req/min": 1 / 60},
    "queries/s": {"qps": 1, "kqps": 1e3},
    "items/s": {"k items/s": 1e3, "Mitems/s": 1e6, "item/ms": 1e3, "million items per second": 1e6},
    "widgets/s": {"k widgets/sec": 1e3, "widgets/ms": 1e3},
    "frames/s": {"fps": 1, "FPS": 1},
    "1/s": {"/s": 1, "per second": 1, "k/s": 1e3, "1/ms": 1e3},
    "Hz": {"kHz": 1e3, "MHz": 1e6, "mHz": 1e-3, "hertz": 1},
    "FLOPS": {
        "MFLOPS": 1e6,
        "GFLOP/s": 1e9,
        "gflops": 1e9,
        "GFlops/sec": 1e9,
        "teraflops": 1e12,
        "GFLOPs/s": 1e9,
    },
    "FLOP": {"GFLOPs": 1e9},
    "IOPS": {"kIOPS": 1e3, "iops": 1},
    "J": {"mJ": 1e-3, "MJ": 1e6, "kWh": 3.6e6, "joules": 1},
    "W": {"mW": 1e-3, "kilowatts": 1e3},
    "s/B": {"ns/byte": 1e-9, "ms/MB": 1e-9},
    "s/row": {"ns/row": 1e-9, "ms/krows": 1e-6},
    "B/s/core": {"MB/sec/core": 1e6},
    "%": {"percent": 1},
}


@pytest.mark.parametrize("unit", SPELLINGS)
def test_all_spellings_of_a_unit_are_one_unit_and_one_metric(unit):
    spellings = {unit: 1, **SPELLINGS[unit]}
    assert {each: canonical(each) for each in spellings} == {
        each: (unit, pytest.approx(factor, abs=0)) for each, factor in spellings.items()
    }
    assert len({make_series("a", each, [1]).metric for each in spellings}) == 1


@pytest.mark.parametrize(
    "unit",
    ["mB", "mb", "Ms", "MS", "MSEC", "misses", "Misses/s", "keys", "mops/s", "Gaps", "k", "m/s", "ops"],
)
def test_a_unit_that_only_looks_like_another_stays(unit):
    assert canonical(unit) == (unit, 1)


def test_rates():
    assert all(map(is_rate, ["ops/s", "B/s", "FLOPS", "Hz", "IOPS", "1/s", "widgets/s", "B/s/core"]))
    assert not any(map(is_rate, ["s", "B/op", "FLOP", "s/B", ""]))


@pytest.mark.parametrize(
    ("better", "cases"),
    [
        (
            "higher",
            ["MFLOPS", "fps", "kHz", "Gbps", "widgets/s", "insns/clk", "GFLOPS/W", "B/cycle", "ops/J"],
        ),
        ("higher", ["|accuracy", "%|cache hits", "|hit-rate", "x|speedup", "ops/s|alloc", "|time:GFLOPS"]),
        (
            "lower",
            ["errors/s", "page-faults/sec", "misses/s", "MB/sec|time:gc.alloc.rate", "1/s|cacheMisses"],
        ),
        (
            "lower",
            [
                "s/it",
                "ms/frame",
                "ms/cycle",
                "ns/miss",
                "clks/insn",
                "cycles/B",
                "allocs/op",
                "mJ",
                "W",
                "instructions",
                "p99-ms",
            ],
        ),
        ("lower", ["%|error rate", "|loss", "count|syscalls", "ms|hit latency", "counts|time:gc.count"]),
        (
            None,
            [
                "",
                "points",
                "%",
                "|score",
                "hits/op",
                "MB|memory saved",
                "allocs/s",
                "ms/s",
                "|precision loss",
            ],
        ),
    ],
)
def test_directions_of_usual_units_and_metrics(better, cases):
    for case in cases:
        unit, _, metric = case.partition("|")
        series = make_series("a", unit, [1], metric)
        assert (series.better, series.is_direction_guessed) == (better or "lower", better is None), case


def test_a_given_direction_is_no_guess():
    assert not make_series("a", "points", [1], better=Better.LOWER).is_direction_guessed


@pytest.mark.parametrize(
    ("metric", "unit", "before", "after", "is_real"),
    [
        ("time:gc.alloc.rate.norm", "B/op", 0.00001, 0.0003, False),
        ("time:gc.alloc.rate", "MB/sec", 0.0001, 0.007, False),
        ("time:gc.count", "counts", 0.2, 0.6, False),
        ("time:gc.time", "ms", 0.2, 0.6, False),
        ("allocs_per_iter", "allocs/op", 0, 0.0001, False),
        ("process:peak_memory", "KiB", 100, 104, False),
        ("process:cpu_time", "ms", 0, 0.5, False),
        ("time", "ns", 0.0000001, 0.0000009, False),
        ("allocs/op", "allocs/op", 0, 1, True),
        ("B/op", "B/op", 16, 24, True),
        ("time", "ns", 0.3, 0.6, True),
        ("size", "B", 10, 11, True),
        ("time:gc.count", "counts", 0, 1, True),
        ("loss", "", 1e-9, 2e-9, True),
        ("s/B", "ns/B", 0.001, 0.002, True),
    ],
)
def test_floors_hide_only_noise(metric, unit, before, after, is_real):
    series = make_series("a", unit, [before, after], metric)
    assert (series.values[1] - series.values[0] >= floor_of(metric, series.unit)) == is_real


@pytest.mark.parametrize(
    ("unit", "values", "expected"),
    [
        ("s", [1] * 8 + [20] * 2, 4.8),
        ("ops/s", [48] * 8 + [2.4] * 2, 10),
        ("ops/s", [0, 10], 5),
        ("errors/s", [1, 1, 1, 97], 25),
        ("B", [0.1 + 0.2] * 7, 0.1 + 0.2),
        ("B/s", [1 / 3] * 7, 1 / 3),
        ("", [-1, -2], -1.5),
        ("", [1.7e308, 1.5e308], 1.6e308),
    ],
)
def test_a_round_counts_all_its_iterations(unit, values, expected):
    assert round_value(make_series("a", unit, values)) == expected


@pytest.mark.parametrize("text", ["7 ns/row", "3 mJ", "2 kW", "600 MB/s", "800 MFLOPS", "1.5 ms", "90 s"])
def test_a_value_is_shown_with_a_prefix_again(text):
    value, unit = text.split()
    series = make_series("a", unit, [float(value)])
    assert quantity(series.values[0], series.unit) == text
