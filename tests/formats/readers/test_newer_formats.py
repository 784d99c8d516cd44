"""The formats of vitest, pyperf, BenchmarkDotNet, Catch2, Bencher and github-action-benchmark."""

import json

import pytest

from tests.formats.saved import names_and_values, read, text_of


def test_vitest_gives_the_median_of_each_benchmark_that_ran():
    (top, _), (numbers, _) = (
        [*group["benchmarks"], None][:2]
        for group in json.loads(text_of("vitest-3.json"))["files"][0]["groups"]
    )
    assert names_and_values(read(text_of("vitest-3.json"))) == [
        ("src/sort.bench.ts > top", "time", pytest.approx(top["median"] / 1000, rel=1e-6, abs=0)),
        (
            "src/sort.bench.ts > sort > small > numbers",
            "time",
            pytest.approx(numbers["median"] / 1000, rel=1e-6, abs=0),
        ),
    ]
    assert [each.series.benchmark for each in read(text_of("vitest-1.json"))] == ["small > numbers", "top"]


@pytest.mark.parametrize("folder", ["/home/ci/work/shop", "/usr/src/app", "C:/Users/me/src/shop"])
def test_vitests_names_do_not_depend_on_where_the_project_is(folder):
    entries = read(text_of("vitest-5.json").replace("/home/ci/work/shop", folder))
    assert names_and_values(entries)[0] == (
        "src/sort.bench.ts > sort > small > words",
        "time",
        pytest.approx(8e-8, rel=1e-6, abs=0),
    )


def test_a_worker_of_pyperf_is_a_round_without_its_warm_ups():
    runs = json.loads(text_of("pyperf.json"))["benchmarks"][0]["runs"]
    entries = read(text_of("pyperf.json"))
    assert names_and_values(entries) == [("sort", "time", *run["values"]) for run in runs]
    assert {each.origin.configuration for each in entries} == {"CPython-3.11"}

    memory = read(text_of("pyperf.json").replace('"unit":"second"', '"unit":"byte","commit_id":"abc1234"'))[0]
    assert (memory.series.metric, memory.series.unit, memory.origin.version) == (
        "peak_memory",
        "B",
        "abc1234",
    )


def test_a_launch_of_benchmarkdotnet_is_a_round_and_a_job_a_configuration():
    entries, name = read(text_of("benchmarkdotnet.json")), "Shop.Cart.Total[Mode=a,Size=10]"
    assert names_and_values(entries) == [
        (name, "time", 20e-9),
        (name, "time", 22e-9),
        (name, "allocated", 48),
        (name, "time", 15e-9),
    ]
    assert [each.origin.configuration for each in entries] == [*[".NET 8.0"] * 3, ".NET 9.0,Server=True"]


def test_catch2_keeps_sections_and_a_generators_values_apart():
    assert names_and_values(read(text_of("catch2.xml"))) == [
        ("sizes/fill", "time", 83.5625e-9),
        ("sizes/fill #2", "time", 593.341e-9),
        ("cart/empty/total", "time", 79.9007e-9),
        ("cart/full/total", "time", 500.345e-9),
    ]
    benchmark = '<BenchmarkResults name="a"><mean value="5"/></BenchmarkResults>'
    second_release = (
        f'<Catch name="x"><Group name="x"><TestCase name="t">{benchmark}</TestCase></Group></Catch>'
    )
    assert names_and_values(read(second_release)) == [("t/a", "time", 5e-9)]


def test_benchers_own_measures_have_units_and_others_are_not_judged():
    assert [
        (*each.series.values, each.series.benchmark, each.series.metric, each.series.unit)
        for each in read(text_of("bmf.json"))
    ] == [
        (88e-9, "parse", "time", "s"),
        (5.5, "parse", "throughput", "ops/s"),
        (42, "shop", "file-size", "B"),
        (3e-9, "sort[size=16]", "time", "s"),
        (9e-9, "sort[size=16]", "time:p99", "s"),
        (7, "sort[size=16]", "widgets:raw", ""),
    ]
    last = read(text_of("bmf.json"), unit="ms")[-1].series
    assert (last.metric, last.values) == ("widgets", (0.007,))


def test_the_actions_history_has_each_number_once_under_the_tools_own_names():
    entries = read(text_of("data.js"))
    assert [
        (each.origin.version[0], each.origin.configuration, *row)
        for each, row in zip(entries, names_and_values(entries), strict=True)
    ] == [
        ("1", "procs=4", "BenchmarkFill", "time", 10e-9),
        ("1", "procs=4", "BenchmarkFill", "B/op", 16),
        ("2", "procs=4", "BenchmarkFill", "time", 20e-9),
        ("2", "procs=4", "BenchmarkFill", "B/op", 32),
        ("3", "procs=4", "BenchmarkFill", "time", 30e-9),
        ("3", "procs=4", "BenchmarkFill", "B/op", 48),
        ("1", "Java", "shop.Cart.fill[size=10,threads=8]", "throughput", 5),
        ("1", "Others", "t.py::test_a", "time", 0.25),
        ("2", "Others", "stock", "widgets", 7.5),
    ]
    assert (entries[0].origin.subject, entries[0].origin.time) == ("Change 1", 1767258000)
    assert entries[-1].series.better == "higher"
