"""Imported results that differ stay apart, and those that are one series stay together."""

import contextlib
import json
import os
import shutil
import time
from pathlib import Path

import pytest

from perftui.config.home import home
from tests.formats.saved import RESULTS, text_of
from tests.support.projects.result_files import changes_of, series_of

STORED = Path(__file__).parents[1] / "fixtures/format-1-identity"


@pytest.fixture(autouse=True)
def in_project(project):
    with contextlib.chdir(project.path):
        yield


@pytest.fixture
def imports(perftui):
    def import_text(text, version, *flags):
        Path("result").write_text(text)
        perftui.output("import", "result", "--version", version, *flags)

    return import_text


def go(folder, *rows):
    lines = (f"Benchmark{name} \t 10 \t {value} ns/op\n" for name, value in rows)
    return f"goos: linux\npkg: example.com/shop{folder}\n{''.join(lines)}PASS\n"


def session(python, release, seconds):
    machine = {"python_implementation": python, "python_version": release}
    benchmarks = [{"fullname": "t.py::test_load", "stats": {"mean": seconds}}]
    return json.dumps({"machine_info": machine, "benchmarks": benchmarks}) + "\n"


def values(perftui, *arguments, scale=1e9):
    return {
        (each["configuration"], each["benchmark"]): [
            round(point["value"] * scale) for point in each["points"]
        ]
        for each in series_of(perftui, *arguments)
    }


def test_a_package_that_joins_renames_nothing_and_shares_no_series(perftui, imports):
    imports(go("/cart", ("Total-4", 100)), "v1")
    imports(go("/cart", ("Total-4", 200)) + go("/ledger", ("Total-4", 70), ("Total-8", 40)), "v2")
    imports(go("/cart", ("Total-4", 5)).replace("example.com/shop", "example.com/rival"), "v2")

    assert values(perftui) == {
        ("procs=4", "cart.BenchmarkTotal"): [100, 200],
        ("procs=4", "ledger.BenchmarkTotal"): [70],
        ("procs=8", "ledger.BenchmarkTotal"): [40],
        ("procs=4", "example.com/rival/cart.BenchmarkTotal"): [5],
    }


def test_a_chosen_configuration_joins_versions_but_not_results_of_one_version(perftui, imports):
    imports(session("CPython", "3.11.4", 1), "v1", "--configuration", "ci")
    imports(session("CPython", "3.12.1", 2), "v2", "--configuration", "ci")
    imports(session("CPython", "3.12.1", 3) + session("PyPy", "3.10.1", 4), "v3", "--configuration", "both")
    Path("a").write_text(session("CPython", "3.12.1", 5))
    Path("b").write_text(session("PyPy", "3.10.1", 6))

    refused = perftui("import", "a", "b", "--version", "v4", "--configuration", "ci", expect=3)

    assert "PyPy-3.10 and an earlier file's from CPython-3.12" in " ".join(refused.stderr.split())
    assert {key[0]: each for key, each in values(perftui, scale=1).items()} == {
        "ci": [1, 2, 5],
        "both,CPython-3.12": [3],
        "both,PyPy-3.10": [4],
    }


def test_stored_imports_keep_every_value_and_right_series_keep_their_names(perftui, imports):
    shutil.copytree(STORED, home() / "store")
    imports(go("/cart", ("Total-4", 120), ("New-4", 7)) + go("", ("Total-4", 9)), "v3", "--project", "right")
    imports(go("", ("Sum", 81), ("Sum-2", 41)), "v2", "--project", "cpus")
    imports(session("CPython", "3.11.9", 0.03), "v3", "--project", "python")
    imports(session("PyPy", "3.10.1", 0.002), "v3", "--project", "python")
    stored = sorted(home().rglob("*.gz"))
    imports(go("/cart", ("Total-4", 100)), "v1", "--project", "right")
    assert sorted(home().rglob("*.gz")) == stored

    for flags in ([], ["--rebuild"]):
        found = {
            (each["project"], each["configuration"], each["benchmark"]): [p["value"] for p in each["points"]]
            for each in series_of(perftui, *flags)
        }
        merged = {key[2]: found.pop(key) for key in list(found) if key[0] == "merged"}
        assert sorted(merged.values()) == [[50e-9], [900e-9]]
        assert [found.pop(key) for key in list(found) if key[0] == "split"] in (
            [[100e-9, 200e-9], [70e-9]],
            [[70e-9], [100e-9, 200e-9]],
        )
        assert found == {
            ("right", "default", "BenchmarkTotal"): [100e-9, 110e-9, 120e-9],
            ("right", "default", "cart.BenchmarkNew"): [7e-9],
            ("right", "procs=4", "BenchmarkTotal"): [9e-9],
            ("cpus", "default", "BenchmarkSum"): [80e-9, 81e-9],
            ("cpus", "default", "BenchmarkSum-2"): [40e-9, 41e-9],
            ("jmh", "default", "a.Cache.get"): [1000],
            ("jmh", "default", "a.Cache.get[threads=8]"): [7000],
            ("jmh", "default", "a.Cache.put"): [500],
            ("python", "default", "t.py::test_load"): [0.01, 0.02, 0.03],
            ("python", "PyPy-3.10", "t.py::test_load"): [0.002],
            ("pythons", "CPython-3.11", "t.py::test_load"): [0.01],
            ("pythons", "PyPy-3.10", "t.py::test_load"): [0.001],
            ("criterion", "default", "large"): [400e-9],
            ("criterion", "default", "text::small"): [40e-9],
            ("criterion", "default", "image::small"): [900e-9],
            ("damaged", "default", "sleep 1"): [1],
            ("damaged", "default", "sleep 3"): [3],
        }


def test_an_import_continues_the_series_that_runs_have_measured(project, perftui, imports):
    project.commit({"out": go("", ("Sum-4", 80))})
    project.configure(harness={"run": "cat out", "format": "go"}, measure={"rounds": 1})
    perftui("run")

    imports(go("", ("Sum-4", 90)), "later")

    assert {key: sorted(each) for key, each in values(perftui).items()} == {
        ("default", "BenchmarkSum"): [80, 90]
    }


def test_the_command_that_confirms_a_change_has_the_harnesss_names(perftui, imports):
    for version, nanoseconds in (("v1", 100), ("v2", 200)):
        imports(go("/cart", *(("Total-4", nanoseconds + each) for each in range(6))), version)

    (change,) = changes_of(perftui)

    assert change["command"] == r"perftui bisect v1 v2 --benchmark 'cart\.BenchmarkTotal'"


def test_names_with_addresses_or_sets_make_one_series(perftui, imports):
    for version, address, items in (("v1", "7f01", "'a', 'b'"), ("v2", "7f02", "'b', 'a'")):
        names = [f"t[<A at 0x{address}00>]", f"t[<A at 0x{address}80>]", f"t[{{{items}}}]"]
        rows = [{"fullname": name, "stats": {"mean": value}} for value, name in enumerate(names, 1)]
        imports(json.dumps({"benchmarks": rows}), version)

    assert {key[1]: each for key, each in values(perftui, scale=1).items()} == {
        "t[<A>]": [1, 1],
        "t[<A>] #2": [2, 2],
        "t[{'a', 'b'}]": [3, 3],
    }


def test_asvs_hash_tells_that_the_benchmark_itself_changed(perftui):
    for number in range(12):
        seconds = (1 if number < 6 else 2) + number % 2 / 1000
        results = {"a.time_same": [[seconds], [], "h1"], "a.time_edited": [[seconds], [], f"h{number // 6}"]}
        file = {"commit_hash": f"c{number}", "date": 1e12 + number * 1e6, "results": results}
        Path(f"{number}.json").write_text(
            json.dumps(file | {"result_columns": ["result", "params", "version"]})
        )

    perftui.output("import", *Path().glob("*.json"))

    found = {each["benchmark"]: each["benchmark_changed"] for each in changes_of(perftui)}
    assert found == {"a.time_same": False, "a.time_edited": True}


def test_a_result_that_an_earlier_run_left_in_a_folder_is_not_filed_under_a_new_version(perftui):
    shutil.copytree(RESULTS / "criterion", "target", copy_function=shutil.copyfile)
    perftui.output("import", "target", "--version", "v1")
    sample = json.loads(text_of("criterion/sum/new/sample.json"))
    Path("target/sum/new/sample.json").write_text(
        json.dumps(sample | {"times": [2 * t for t in sample["times"]]})
    )
    Path("target/old.jsonl").write_text('{"name": "removed", "unit": "s", "values": [1]}\n')
    os.utime("target/old.jsonl", (time.time() - 30.5 * 86400,) * 2)

    said = " ".join(perftui("import", "target", "--version", "v2").stderr.split())

    assert "the same samples at v1" in said
    assert "30 days older" in said
    versions = {each["benchmark"]: [p["version"] for p in each["points"]] for each in series_of(perftui)}
    assert versions == {"a_group_with_a_long_name/fill/64": ["v1"], "sum": ["v1", "v2"]}
    perftui.output("import", "target/old.jsonl", "--version", "v0")
    assert series_of(perftui, "removed")


def test_a_whole_history_moves_in_from_the_action(perftui):
    perftui.output("import", RESULTS / "data.js")

    assert values(perftui, "BenchmarkFill", "--metric", "time") == {
        ("procs=4", "BenchmarkFill"): [10, 20, 30]
    }
    assert "Change 3" in perftui.output("history", "BenchmarkFill", "--metric", "time")
