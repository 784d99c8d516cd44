"""Benchmarks whose names are very long, differ between processes, or are shared with another program's."""

import json
from collections import Counter

import pytest

from tests.support.programs import require
from tests.support.toolchains.python_versions import QUICK
from tests.support.toolchains.vitest import IMPORT, locked, use_npm

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

TESTS = """
import pytest

class Cart:
    pass

@pytest.mark.parametrize("value", [Cart(), Cart(), set("abcdef"), "x" * 12_000], ids=str)
def test_odd(value):
    pass
"""
SUITE = """
class Cart:
    pass

def time_odd(value):
    pass

time_odd.params = [Cart(), Cart(), set("abcdef"), "x" * 12_000]
"""
PYPROJECT = """
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "shop"
version = "1"
description = ""
"""


def rounds_of(perftui):
    return Counter(row["benchmark"] for row in perftui.rows() if row["metric"] == "time")


@pytest.mark.parametrize("kind", ["pytest", "asv"])
def test_parameters_with_addresses_sets_or_very_long_ids_are_each_one_series(project, perftui, kind):
    conf = {"version": 1, "project": "shop", "repo": "."}
    suite = {"asv.conf.json": json.dumps(conf), "benchmarks/__init__.py": "", "benchmarks/odd.py": SUITE}
    project.commit({"pyproject.toml": PYPROJECT, "shop.py": "", "test_odd.py": TESTS, **suite})
    project.commit({"shop.py": "A = 1"})
    project.configure(harness={"kind": kind, **QUICK})

    perftui("run", "--strict", timeout=500)

    rounds = rounds_of(perftui)
    assert list(rounds.values()) == [4] * 4
    assert all(len(name) < 300 and "0x" not in name for name in rounds)


def test_a_command_gets_the_whole_of_a_name_that_is_shortened(project, perftui):
    project.history(2, ["a", "x" * 12_000], hook='[ "$1" = a ] || [ ${#1} = 12000 ] || exit 1')
    project.configure()

    perftui("run", "--strict")

    assert sorted((len(name), count) for name, count in rounds_of(perftui).items()) == [(1, 4), (213, 4)]


def test_a_very_long_title_costs_no_other_benchmark_of_vitest(project, perftui, monkeypatch):
    use_npm(monkeypatch)
    suite = f"{IMPORT}for (const title of ['a', 'x'.repeat(12000)]) bench(title, () => void Math.random());"
    project.commit({**locked(), "odd.bench.ts": suite})
    project.configure(harness={"kind": "vitest"}, measure={"rounds": 1})

    perftui("run", "--strict", timeout=500)

    assert sorted(map(len, rounds_of(perftui))) == [len("odd.bench.ts > a"), 213]


def program(seconds, names=("Small",)):
    registered = "".join(
        f'BENCHMARK(Work)->Name("{name}")->UseManualTime()->Iterations(1);' for name in names
    )
    work = f"void Work(benchmark::State& state) {{ for (auto _ : state) state.SetIterationTime({seconds}); }}"
    return f"#include <benchmark/benchmark.h>\n{work}\n{registered}\nBENCHMARK_MAIN();\n"


def cmake(*programs):
    lines = (
        f"add_executable({e} {e}.cc)\ntarget_link_libraries({e} benchmark::benchmark)\n" for e in programs
    )
    return (
        f"cmake_minimum_required(VERSION 3.15)\nproject(shop CXX)\nfind_package(benchmark)\n{''.join(lines)}"
    )


def test_a_program_that_joins_with_the_same_name_hides_no_change(project, perftui):
    require("cmake")
    first = project.commit({"CMakeLists.txt": cmake("text"), "text.cc": program(1)})
    image = program(9, ["Small", "Twice", "Twice"])
    second = project.commit(
        {"CMakeLists.txt": cmake("image", "text"), "text.cc": program(2), "image.cc": image}
    )
    third = project.commit({"CMakeLists.txt": cmake("text"), "text.cc": program(3)})
    project.configure(harness={"kind": "google-benchmark"}, measure={"rounds": 1})

    done = perftui("run", "--no-ui", timeout=500, expect=None)

    series = {}
    for row in perftui.rows():
        if row["metric"] == "time":
            series.setdefault(row["benchmark"], {})[row["version"]] = row["values"][0]
    assert sorted(series.values(), key=len) == [{second: 9}, {first: 1, second: 2, third: 3}]
    assert "several benchmarks of image are called Twice" in " ".join(done.stdout.split())
