"""What the config adds to every harness."""

import shutil
import sys
from statistics import median

import pytest

from perftui.config.home import home
from tests.support.cli import assert_each_round_once
from tests.support.programs import require
from tests.support.projects.project import BENCH, HARNESS


def values(perftui):
    return {(row["version"], row["benchmark"]): round(row["values"][0] * 1000) for row in perftui.rows()}


@pytest.mark.slow
def test_pinned_benchmarks_measure_old_code(project, perftui):
    old = project.commit({"value": "1", "suite/gone": ""})
    new = project.commit(
        {"value": "2", "suite/gone": None, "suite/a": "", "bench": BENCH.replace("cat names", "ls suite")}
    )
    project.configure(pin={"revision": "main", "paths": ["bench", "suite"]})

    perftui("run")

    assert values(perftui) == {(old, "a"): 1, (new, "a"): 2}
    (change,) = perftui.report()["changes"]
    assert not change["benchmark_changed"]

    project.configure(pin={"revision": "main", "paths": ["suit"]})
    assert "has no files that match suit" in perftui.refusal("run")


@pytest.mark.slow
def test_an_outside_folder_measures_releases_without_a_repository(project, perftui, tmp_path):
    shutil.rmtree(project.path / ".git")
    (outside := tmp_path / "outside").mkdir()
    (outside / "bench").write_text(BENCH.replace("$(cat value)", "${PERFTUI_VERSION#1.0.0-milestone.}"))
    (outside / "names").write_text("a\n")
    releases = ["1.0.0-milestone.10", "1.0.0-milestone.40"]
    project.configure(
        versions={"releases": releases}, pin={"folder": outside, "to": "."}, measure={"confirm": True}
    )

    done = perftui("run")

    assert values(perftui) == {(releases[0], "a"): 10, (releases[1], "a"): 40}
    assert f"at {releases[1]}, confirmed" in done.stdout
    assert perftui.report()["warnings"] == []

    (outside / "bench").write_text("exit 1")
    perftui("extend", perftui.status()["id"], "--rounds", 1)
    assert perftui.gaps() == set()

    shutil.rmtree(home() / "blobs")
    assert "has changed since" in perftui("extend", perftui.status()["id"], "--rounds", 1, expect=2).stderr


@pytest.mark.slow
def test_an_incremental_build_redoes_only_what_changed(project, perftui, tmp_path):
    require("make")
    log = tmp_path / "built"
    makefile = (
        "value: a.out b.out\n\techo $$(( $$(cat a.out) + $$(cat b.out) + $$(ls *.in | wc -l) )) > value\n"
        f"%.out: %.in\n\techo $@ >> {log}; cp $< $@\n.PHONY: value\n"
    )
    files = {"Makefile": makefile, "bench": BENCH, "names": "a\n", "a.in": "100", "b.in": "10", "c.in": ""}
    commits = [project.commit(each) for each in (files, {"b.in": "20"}, {"c.in": None})]
    project.configure(build={"command": "make", "mode": "incremental"})

    perftui("run")

    assert values(perftui) == {
        (commit, "a"): value for commit, value in zip(commits, (113, 123, 122), strict=True)
    }
    assert log.read_text().split().count("a.out") == 1


@pytest.mark.slow
def test_leftovers_that_break_an_incremental_build_do_not_condemn_the_commit(project, perftui):
    commits = project.history(2)
    project.configure(build={"command": "mkdir out", "mode": "incremental"})

    perftui("run")

    assert_each_round_once(perftui.rows(), commits)


@pytest.mark.slow
def test_a_command_gives_wall_time_cpu_time_and_peak_memory(project, perftui):
    work = f"{sys.executable} -c 'import time; x = b\"x\" * 10**8\nwhile time.process_time() < 0.3: pass'"
    small, large = project.commit({"run": "sleep 0.2"}), project.commit({"run": work})
    project.configure(harness={"run": "sh run"}, measure={"metrics": ".*memory", "rounds": 3})

    perftui("run")

    def typical(version, metric):
        return median(
            r["values"][0] for r in perftui.rows() if (r["version"], r["metric"]) == (version, metric)
        )

    assert typical(small, "process:cpu_time") < 0.2 <= typical(small, "time")
    assert typical(large, "process:cpu_time") >= 0.3
    assert typical(small, "process:peak_memory") < 1e7 < 1e8 < typical(large, "process:peak_memory")
    assert [change["metric"] for change in perftui.report()["changes"]] == ["process:peak_memory"]


def test_a_harness_that_cannot_share_a_process_says_so(project, perftui):
    project.history(1)
    project.configure(harness={**HARNESS, "share_process": True})

    assert "each command benchmark needs its own" in perftui.refusal("run")


@pytest.mark.slow
def test_a_command_may_print_another_tools_format(project, perftui):
    version = project.commit({"out": "goos: linux\nBenchmarkSum-2 \t 100\t 2000000 ns/op\nPASS\n"})
    project.configure(harness={"run": "cat out", "format": "go"})

    perftui("run")

    assert values(perftui) == {(version, "BenchmarkSum"): 2}


def test_an_export_that_cannot_be_written_is_refused_before_the_run(project, perftui):
    project.history(1)
    project.configure(export={"hopper": "perftui.toml/out.csv"})

    assert "Can't write hopper's CSV" in perftui.refusal("run")
