"""Headless runs on local instances."""

import csv
import gzip
import io
import re
from pathlib import Path

import pytest

from tests.support.cli import assert_each_round_once, await_output, events_of
from tests.support.projects.project import HARNESS, Barrier
from tests.support.waiting import wait_for


@pytest.mark.parametrize("strategy", ["version-range", "random-version", "test", "rmit"])
def test_each_split_measures_every_round_of_the_right_commit(project, perftui, strategy):
    versions = project.history()
    project.configure(fleet={"local": 2})
    perftui("run", "--strategy", strategy)
    rows = perftui.rows()
    assert_each_round_once(rows, versions)
    assert {row["instance"] for row in rows} == {"local-1", "local-2"}
    assert all(row["values"] == [(versions.index(row["version"]) + 1) / 1000] * 2 for row in rows)


@pytest.mark.slow
def test_a_run_leaves_a_summary_a_csv_and_a_log_and_the_checkout_as_it_was(project, perftui, tmp_path):
    project.history()
    project.configure()
    (project.path / "value").write_text("uncommitted")
    before = {path: path.read_bytes() for path in project.path.rglob("*") if path.is_file()}

    done = perftui("run", "--name", "nightly", "--verbose")

    assert before == {path: path.read_bytes() for path in project.path.rglob("*") if path.is_file()}
    assert re.search(r"^a +\S+ +1 ms +3 ms", done.stdout, re.MULTILINE)
    warning, *progress = done.stderr.splitlines()
    assert warning.startswith("warning: Uncommitted changes are not measured")
    assert all(re.match(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ", line) for line in progress)
    saved = Path(re.search(r"^CSV +(.+)", done.stdout, re.MULTILINE)[1]).read_text()
    assert saved == perftui("export", "nightly").stdout
    assert len(list(csv.DictReader(io.StringIO(saved)))) == 3 * 2 * 2 * 2
    assert perftui("logs", "nightly").stdout.splitlines() == [x for x in progress if "% done" not in x]
    assert "measuring a" in perftui("logs", "nightly", "local-1").stdout
    assert re.search(r"nightly .* finished +100%", perftui("runs").stdout)
    assert not list((tmp_path / "perftui/local/runs").iterdir()), "the workspace was not freed"


def test_rounds_are_printed_only_with_verbose_and_status_gives_the_progress(project, perftui, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    project.history(hook=f'[ "$PERFTUI_ROUND" = 1 ] || {{ {barrier.wait}; }}')
    project.configure()

    run = perftui.start("run")

    wait_for(lambda: barrier.waiting_pid("local-1") and perftui.status()["seconds_left"], "a second round")
    status = perftui.status()
    assert (status["phase"], 0 < status["progress"] < 1) == ("measuring", True)
    assert 0 < status["seconds_left"]["least"] < status["seconds_left"]["most"]
    assert re.search(r"Measuring, \d+% done, .* left\.", perftui.output("status"))
    await_output(run, "run: measuring, ")
    barrier.open()
    assert run.wait(60) == 0
    status = perftui.status()
    assert [status[key] for key in ("phase", "progress", "seconds_left", "gain")] == [None, 1, None, None]
    quiet = run.output.read_text()
    assert "local-1: HOPPING" in quiet
    assert not re.search(r" round \d|Gain over", quiet)
    assert perftui("attach", "--verbose").stderr.count(" round ") == 12


def test_what_goes_wrong_is_recorded_and_the_run_goes_on(project, perftui):
    (good,) = project.history(1, ("a", "b"))
    broken = project.commit({"broken": ""})
    failing = project.commit({"broken": None, "hook": '[ $1 = b ] || { echo "out of luck"; exit 4; }'})
    hanging = project.commit({"hook": "[ $1 = a ] || sleep 600"})
    silent = project.commit({"hook": "[ $1 != a ] || exit 0"})
    shrunk = project.commit({"hook": None, "names": "b\n"})
    build = "if [ -e broken ]; then seq 50; echo 'missing semicolon'; exit 1; fi"
    project.configure(build={"command": build}, measure={"timeout": "2s", "rounds": 1}, fleet={"local": 2})

    done = perftui("run")

    assert perftui.gaps() == {
        (broken, None, "build-failed"),
        (failing, "a", "failed"),
        (hanging, "b", "timeout"),
        (silent, "a", "failed"),
        (shrunk, "a", "absent"),
    }
    assert len([row for row in perftui.rows() if row["phase"] == "plan"]) == 6
    assert good in {row["version"] for row in perftui.rows()}
    assert "missing semicolon" in done.stdout
    failures = perftui("logs", "--failures").stdout
    assert "\n1\n2\n" in failures
    assert "out of luck" in failures


def test_strict_fails_on_a_failed_cell(project, perftui):
    project.history(1, hook="[ $1 = a ] || exit 1")
    project.configure()
    perftui("run", "--strict", expect=3)
    assert perftui.status()["state"] == "finished"


def test_measuring_nothing_is_incomplete(project, perftui):
    project.history(2)
    project.configure(build={"command": "no-such-compiler"})
    assert "no-such-compiler: not found" in perftui("run", expect=3).stdout
    assert perftui.status()["state"] == "incomplete"


def test_smoke_tries_the_newest_version_once(project, perftui):
    versions = project.history()
    project.configure()
    perftui("run", "--smoke")
    assert_each_round_once(perftui.rows(), versions[-1:], rounds=1)


def test_setup_hooks_and_environment(project, perftui, tmp_path, monkeypatch):
    trace, secret = tmp_path / "trace", "s3cr3t-t0ken"
    monkeypatch.setenv("TOKEN", secret)
    say = 'echo "$PERFTUI_INSTANCE {} $PERFTUI_VERSION $PERFTUI_BENCHMARK $PERFTUI_ROUND $MOOD" >> "$TRACE"'
    (version,) = project.history(1, ("a",), hook=f'{say.format("measure")}; echo "$TOKEN ${{#TOKEN}}"')
    (project.path / "untracked.sh").write_text(say.format("$1"))
    project.configure(
        fleet={"setup": "sh untracked.sh setup"},
        measure={"before": "sh untracked.sh before", "after": "sh untracked.sh after"},
        env={"set": {"MOOD": "calm", "TRACE": trace}, "secret": ["TOKEN"]},
    )

    run_id = events_of(perftui("run", "--json"), "started")[0]["run"]

    rounds = [f"{step} {version} a {number}" for number in (1, 2) for step in ("before", "measure", "after")]
    lines = [" ".join(line.split()) for line in trace.read_text().splitlines()]
    assert lines == [f"local-1 {words} calm" for words in ("setup", *rounds)]
    assert "*** 12" in perftui("logs", run_id, "local-1").stdout
    files = [path for path in (tmp_path / "perftui").rglob("*") if path.is_file()]
    unpacked = (
        gzip.decompress(data) if (data := path.read_bytes())[:2] == b"\x1f\x8b" else data for path in files
    )
    assert not any(secret.encode() in data for data in unpacked)


def test_wall_time_leaves_the_hooks_out(project, perftui):
    project.history(1)
    project.configure(harness={"run": "sleep 0.05"}, measure={"before": "sleep 2", "rounds": 1})
    (event,) = events_of(perftui("run", "--json"), "round")
    (row,) = (row for row in perftui.rows() if row["metric"] == "time")
    assert (row["benchmark"], row["unit"]) == ("main", "s")
    assert 0.05 <= row["values"][0] <= event["seconds"] - 2


def test_odd_names_stay_text(project, perftui, tmp_path):
    names = [f"$(touch {tmp_path}/ran)", 'it\'s "quoted"; [/bold]', "=1+1", "größe/日本", "x" * 400]
    versions = project.history(1, names, hook='[ "$1" = "$PERFTUI_BENCHMARK" ] || exit 1')
    project.configure()
    perftui("run", "--strict")
    assert_each_round_once(perftui.rows(), versions, names)
    assert not (tmp_path / "ran").exists()
    assert ",'=1+1," in perftui("export").stdout


@pytest.mark.slow
def test_hopper_export(project, perftui):
    versions = project.history(2, ("Parse.large[size=10]", "plain"))
    project.configure(project={"name": "shop"}, measure={"rounds": 1})
    perftui("run")
    expected = ["Project;Version;SHA;Configuration;Test;RawVal"]
    for value, version in enumerate(versions, 1):
        for test in ("size=10;Parse.large", "-;plain"):
            expected += [f"shop;{version[:7]};{version[:7]};{test};{value}.0"] * 2
    perftui("export", "--format", "hopper", "-o", "out.csv")
    lines = (project.path / "out.csv").read_text().splitlines()
    assert lines[-len(expected) :] == expected
    settings = dict(line.removeprefix("# ").split(" -> ") for line in lines[: -len(expected)])
    assert (settings["type"], settings["start"]) == ("benchmark", versions[0][:7])


@pytest.mark.slow
def test_results_are_stored_while_the_run_goes_on(project, perftui, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    project.history(1, hook=f"if [ $PERFTUI_ROUND = 2 ]; then {barrier.wait}; fi")
    project.configure(store={"url": "../bucket"})
    run = perftui.start("run")
    wait_for(lambda: list((tmp_path / "bucket").glob("runs/*/results/*/*.gz")), "a bundle")
    assert perftui.status()["state"] == "running"
    barrier.open()
    assert run.wait() == 0


def test_a_project_in_a_subfolder(project, perftui):
    version = project.commit({"sub dir/é/bench": "echo '{\"values\": [7]}'"})
    project.configure(project={"repo": "sub dir/é"}, harness={"run": "sh bench", "format": "lines"})
    perftui("run", "--smoke")
    assert [(row["version"], row["values"]) for row in perftui.rows()] == [(version, [7])]


@pytest.mark.parametrize(
    ("tables", "flags", "words"),
    [
        ({"measure": {"ronds": 3}}, [], "unknown key 'measure.ronds'. Did you mean 'rounds'?"),
        ({"harness": {**HARNESS, "kind": "pytset"}}, [], "Did you mean 'pytest'?"),
        ({}, ["--range", "mian~1..main"], "'mian~1' names no commit"),
        ({}, ["--range", "main..main~1"], "The older commit must come first"),
        ({}, ["--strategy", "rmt"], "Did you mean 'rmit'?"),
        ({"env": {"secret": ["NOT_EXPORTED"]}}, [], "NOT_EXPORTED is not set"),
        ({"store": {"url": "bench/store"}}, [], "Check store.url"),
    ],
)
def test_bad_input_is_one_message_before_any_instance_is_touched(
    project, perftui, tmp_path, tables, flags, words
):
    project.history(2)
    project.configure(**tables)
    done = perftui("run", *flags, expect=2)
    assert words in done.stderr
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert not (tmp_path / "perftui/local").exists()


def test_commands_explain_a_run_that_does_not_exist(perftui):
    assert "There is no run yet" in perftui("status", expect=2).stderr


@pytest.mark.slow
def test_the_demo_steps_over_its_broken_commit_and_ends_on_its_finding(perftui):
    done = perftui("demo")
    assert "SyntaxError" in done.stdout
    assert "SyntaxError" in done.stderr
    assert not re.search(r" round \d", done.stderr)
    assert [reason for _, _, reason in perftui.gaps()] == ["build-failed"]
    ending = "\n".join(done.stdout.splitlines()[-20:])
    assert re.search(r'▲ Parse.large became .*% slower .*at \w{7}, confirmed\n  "Double-check the', ending)
    assert len(perftui.report()["lockstep"]["benchmarks"]) == 3
    assert "Look at parse_orders (shop.py:4)" in perftui("explain", "--benchmark", "Parse").stdout
