import json
import statistics

import pytest

from perftui.formats.folders import companion_files, group_sources
from perftui.formats.registry import Source, read_source
from perftui.model.errors import ResultError
from perftui.model.imported import Origin
from tests.formats.saved import names_and_values, read, sources_in, text_of

COMMIT, COMMITTED = "4ca5bc9fd2d1d4376e13978e570c0a903ee49478", 1798275467


def test_a_jmh_fork_is_an_entry():
    entries = read(text_of("jmh.json"))
    assert [(each.series.metric, each.series.unit, each.series.better) for each in entries] == [
        *[("throughput", "ops/s", "higher")] * 2,
        *[("time", "s", "lower")] * 2,
    ]
    fork = json.loads(text_of("jmh.json"))[1]["primaryMetric"]["rawData"][1]
    assert entries[3].series.values == pytest.approx([value / 1e6 for value in fork], rel=1e-12, abs=0)


def test_jmhs_tables_have_the_names_of_its_json():
    assert names_and_values(read(text_of("jmh-german.scsv"))) == [
        ("shop.Cart.fill[size=10]", "time", 2.060861e-06)
    ]
    found = {each.series.metric: each.series for each in read(text_of("jmh.csv"))}
    assert {series.benchmark for series in found.values()} == {"shop.Cart.fill[size=10]"}
    assert (found["throughput"].values, found["throughput"].better) == ((2454165,), "higher")
    assert found["throughput:gc.alloc.rate"].better == "lower"


def test_pytest_benchmark_gives_its_rounds_or_else_their_median():
    full, saved = read(text_of("pytest-benchmark.json")), read(text_of("pytest-benchmark-saved.json"))
    assert {each.origin for each in full} == {Origin(COMMIT, COMMITTED, "shop", "", "")}
    assert [len(each.series.values) for each in full] == [3, 3, 3]
    assert names_and_values(saved) == [
        (name, metric, statistics.median(rest)) for name, metric, *rest in names_and_values(full)
    ]
    assert names_and_values(
        read(text_of("pytest-benchmark.json").replace('"data": [', '"data": ["…",'))
    ) == names_and_values(saved)


def test_junit_reports_have_the_names_of_the_harnesses():
    assert names_and_values(read(text_of("junit-surefire.xml"))) == [("shop.CartTest.total", "time", 0.04)]
    names = [each.series.benchmark for each in read(text_of("junit-pytest.xml"))]
    assert names == [each.series.benchmark for each in read(text_of("pytest-benchmark.json"))]
    assert names[2] == "tests/test_sort.py::TestCart::test_total"


def test_an_asv_folder():
    (found,) = sources_in("asv")
    entries = list(read_source(found))
    assert {each.origin for each in entries} == {Origin(COMMIT, COMMITTED, "", "box/existing-python")}
    assert [(name, metric, len(values)) for name, metric, *values in names_and_values(entries)] == [
        ("cart.Cart.time_sort[mode=a,size=10]", "time", 3),
        ("cart.Cart.time_sort[mode=b,size=10]", "time", 3),
        ("cart.Cart.time_sort[mode=a,size=100]", "time", 3),
        ("cart.peakmem_list", "peakmem", 1),
        ("cart.track_items", "items", 1),
    ]
    assert (entries[3].series.unit, entries[3].series.values) == ("B", (24903680,))
    with pytest.raises(ResultError, match="whole results folder"):
        read(found.files[found.name])


def test_asvs_first_format_and_benchmarks_that_the_index_no_longer_lists():
    results = {"a.time_x": {"params": [["1", "2"]], "result": [0.5, None]}, "a.mem_y": 8, "a.time_z": None}
    file = {"commit_hash": "abc", "python": "2.7", "requirements": {"a": "1", "b": None}, "results": results}
    beside = {"../benchmarks.json": b'{"version": 2}', "machine.json": b'{"machine": "box"}'}
    entries = list(read_source(Source("", {"r.json": json.dumps(file).encode(), **beside})))
    assert names_and_values(entries) == [("a.time_x[param1=1]", "time", 0.5), ("a.mem_y", "mem", 8)]
    assert entries[0].origin == Origin("abc", None, "", "box/py2.7-a1")
    with pytest.raises(ResultError, match="failed or was skipped"):
        read(json.dumps(file | {"results": {"a.time_z": None}}))


def test_a_criterion_folder_counts_each_benchmark_once():
    entries = [entry for found in sources_in("criterion") for entry in read_source(found)]
    assert [(name, metric, len(values)) for name, metric, *values in names_and_values(entries)] == [
        ("a_group_with_a_long_name/fill/64", "time", 10),
        ("a_group_with_a_long_name/fill/64", "time:B/s", 10),
        ("sum", "time", 10),
    ]
    for main in ("sample.json", "tukey.json", "estimates.json"):
        files = {
            name: text_of(f"criterion/sum/new/{name}").encode()
            for name in [main, *companion_files(main)]
            if name != "raw.csv"
        }
        assert list(read_source(Source(main, files))) == entries[2:]


def test_files_that_belong_together_and_those_that_do_not():
    run = ["c/a/new/benchmark.json", "c/a/new/sample.json"]
    asv = [".asv/results/box/0123abcd-py3.json", ".asv/results/benchmarks.json"]
    passed_over = ["c/a/main/benchmark.json", "c/a/main/sample.json", "c/report/index.html", ".asv/env/a"]
    alone = ["c/log.txt", "d/benchmark.json"]
    groups = group_sources([*run, *asv, *passed_over, *alone])
    assert [files for _, files in groups] == [asv, run, *([path] for path in alone)]
    assert companion_files(asv[0]) == ["../benchmarks.json", "machine.json"]
    assert companion_files("jmh.json") == []


def test_criterions_text():
    long = "a_group_with_a_long_name/fill/64"
    assert names_and_values(read(text_of("criterion.txt"))) == [
        ("sum", "time", 1.3766e-06),
        (long, "time", 67.652e-9),
        (long, "time:B/s", 902.2 * 2**20),
    ]
    assert names_and_values(read(text_of("criterion-bencher.txt"))) == [
        ("sum", "time", 1334e-9),
        (long, "time", 87e-9),
    ]
    assert names_and_values(read("test a ... bench:  1,234.50 ns/iter (+/- 4)\n")) == [
        ("a", "time", 1234.5e-9)
    ]
    assert names_and_values(read("a  time:   [1.0 ┬╡s 2.0 ┬╡s 3.0 ┬╡s]\n")) == [("a", "time", 2e-6)]


@pytest.mark.parametrize(("name", "first"), [("go.txt", 84.23e-9), ("go.jsonl", 60.51e-9)])
def test_a_go_line_is_an_entry(name, first):
    found = names_and_values(read(text_of(name)))
    assert [metric for _, metric, _ in found] == ["time", "time:MB/s", "B/op", "allocs/op"] * 2
    assert found[0] == ("BenchmarkFill/size=10", "time", first)


def test_gos_configuration_lines_keep_runs_apart():
    def origins(first, second):
        text = f"goos: linux\n{first}\nBenchmarkA-2 1 5 ns/op\n{second}\nBenchmarkA-2 1 4 ns/op\n"
        return [each.origin for each in read(text)]

    assert [each.configuration for each in origins("cpu: x", "cpu: y")] == ["cpu=x,procs=2", "cpu=y,procs=2"]
    assert origins("commit: a\ncpu: x", "commit: b\ncpu: y") == [
        Origin(v, None, "", "procs=2", "") for v in "ab"
    ]
    assert origins("", "warning: slow") == [Origin("", None, "", "procs=2", "")] * 2


@pytest.mark.parametrize(("kind", "first"), [("json", 6.63838e-07), ("csv", 8.00346e-07), ("txt", 9.66e-07)])
def test_google_benchmarks_repetitions_are_one_entry(kind, first):
    entries = read(text_of(f"google-benchmark.{kind}"))
    assert {(name, len(values)) for name, _, *values in names_and_values(entries)} == {("BM_Fill/10", 2)}
    assert entries[0].series.values[0] == pytest.approx(first, rel=1e-5)
    assert entries[0].origin.time == pytest.approx(1798275490, abs=1)


def test_a_hyperfine_run_is_an_entry_unless_it_failed():
    times = json.loads(text_of("hyperfine.json"))["results"][0]["times"]
    assert names_and_values(read(text_of("hyperfine.json")))[:3] == [
        ("seq {size}[size=10]", "time", t) for t in times
    ]
    assert names_and_values(read(text_of("hyperfine.csv")))[0] == (
        "seq {size}[size=10]",
        "time",
        sorted(times)[1],
    )
    assert {each.series.benchmark for each in read(text_of("hyperfine-failing.json"))} == {"true"}
