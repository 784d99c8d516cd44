"""Benchmarks that one run of a tool reports under one name are kept apart."""

import json

import pytest

from perftui.formats.registry import read_round, read_source
from tests.formats.saved import read, source

TIME = "a  time:   [1.0 ns 2.0 ns 3.0 ns]\n"
FINISHED = "Finished `bench` profile [optimized] target(s) in 0.1s\n"


def running(hash):
    return f"{FINISHED}Running benches/b.rs (target/release/deps/b-{hash * 16})\n"


def action(*runs):
    benches = ([{"name": name, "value": 1, "unit": "ns/op"} for name in names] for names in runs)
    entries = [{"commit": {"id": f"c{n}"}, "tool": "go", "benches": each} for n, each in enumerate(benches)]
    return f"window.BENCHMARK_DATA = {json.dumps({'entries': {'Benchmark': entries}})}"


def google(*places):
    rows = [{"name": "BM_A", "run_name": "BM_A", "family_index": each, "real_time": 1} for each in places]
    return json.dumps({"benchmarks": rows})


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (running("a") + TIME * 2, ["b::a", "b::a #2"]),
        (running("a") + TIME + running("b") + TIME, ["b::a", "b::a #2"]),
        ((running("a") + TIME) * 2, ["b::a", "b::a"]),
        (json.dumps({"results": [{"command": "ls", "mean": 1}] * 2}), ["ls", "ls #2"]),
        (google(0, 0, 1), ["BM_A", "BM_A #2"]),
        (
            "<testsuite>" + '<testcase name="it adds" time="1"/>' * 2 + "</testsuite>",
            ["it adds", "it adds #2"],
        ),
        (
            json.dumps(
                {"benchmarks": [{"fullname": e, "stats": {"mean": 1}} for e in ("{'b', 'a'}", "{'a', 'b'}")]}
            ),
            ["{'a', 'b'}", "{'a', 'b'} #2"],
        ),
        (
            action(["BenchmarkA", "BenchmarkA", "BenchmarkB", "BenchmarkA"]),
            ["BenchmarkA", "BenchmarkA", "BenchmarkB", "BenchmarkA #2"],
        ),
        (action(["BenchmarkA"], ["BenchmarkA (example.com/shop/cart)"]), ["BenchmarkA", "BenchmarkA"]),
    ],
)
def test_duplicates_are_numbered_and_repetitions_are_not(text, names):
    assert [each.series.benchmark for each in read(text)] == names


def test_a_programs_hash_may_change_in_a_log_of_many_versions():
    entries = read_source(source(running("a") + TIME + running("b") + TIME), has_many_versions=True)
    assert [each.series.benchmark for each in entries] == ["b::a", "b::a"]


def test_vitests_files_of_two_packages_have_different_identities():
    test = {"title": "t", "benchmarks": [{"tasks": [{"name": "a", "latency": {"mean": 1, "rme": 1}}]}]}
    files = [
        {"name": f"/ci/{each}/src/a.bench.ts", "assertionResults": [test]} for each in ("client", "server")
    ]
    entries = read(json.dumps({"numTotalTestSuites": 2, "testResults": files}))
    assert [each.identity for each in entries] == [
        f"{each}/src/a.bench.ts > t > a" for each in ("client", "server")
    ]


def test_a_commands_results_that_differ_only_in_their_configuration_get_names_of_their_own():
    go = "BenchmarkA \t 1 \t 5 ns/op\nBenchmarkA-2 \t 1 \t 3 ns/op\n"
    assert [each.benchmark for each in read_round(go, "go")] == ["BenchmarkA", "BenchmarkA-2"]
    sessions = "\n".join(
        json.dumps(
            {
                "machine_info": {"python_implementation": each},
                "benchmarks": [{"fullname": "t", "stats": {"mean": 1}}],
            }
        )
        for each in ("CPython", "PyPy")
    )
    assert [each.benchmark for each in read_round(sessions, "pytest-benchmark")] == [
        "t (CPython)",
        "t (PyPy)",
    ]
