"""Hosts that `fleet.acquire` starts and `fleet.release` stops."""

import contextlib
import json
import os
import sys
from pathlib import Path

import pytest

from perftui.runs.lookup import find_run
from tests.support.cli import assert_each_round_once
from tests.support.projects.project import Barrier, meeting
from tests.support.waiting import wait_for


@pytest.fixture
def calls(tmp_path):
    """The file to which the two commands write a line."""
    return tmp_path / "calls"


def fleet_of(calls, names, then=""):
    """Return a fleet whose hosts work only with the `exec` command that `acquire` prints."""
    host = {"exec": "env", "workdir": str(calls.parent / "work"), "python": os.path.realpath(sys.executable)}
    note = f'"$PERFTUI_INSTANCE" >> {calls}'
    has_time = '[ "$PERFTUI_EXPIRES" -gt $(date +%s) ]'
    return {
        "hosts": [{"name": name, "exec": "false"} for name in names],
        "acquire": f"{has_time} && echo start {note} && {then or 'true'} && echo '{json.dumps(host)}'",
        "release": f"echo stop {note}",
    }


def has_open(pid, name):
    with contextlib.suppress(OSError):  # A file may be closed during the search.
        return any(each.readlink().name == name for each in Path(f"/proc/{pid}/fd").iterdir())
    return False


@pytest.mark.slow
def test_each_run_starts_its_hosts_and_stops_them_and_a_smoke_test_takes_one(project, perftui, calls):
    commits = project.history(2)
    project.configure(fleet=fleet_of(calls, ["one", "two"]), measure={"strategy": "test"})
    perftui("doctor")
    assert not calls.exists()

    perftui("run", "--smoke")
    assert calls.read_text().splitlines() == ["start one", "stop one"]

    calls.unlink()
    perftui("run")
    assert_each_round_once(perftui.rows(), commits)
    for name in ("one", "two"):
        assert [each for each in calls.read_text().splitlines() if name in each] == [
            f"start {name}",
            f"stop {name}",
        ]


@pytest.mark.slow
def test_a_host_is_stopped_even_if_starting_it_fails(project, perftui, calls):
    project.history(1)
    project.configure(fleet=fleet_of(calls, ["one"], "echo 'over quota' >&2 && false"))

    assert "fleet.acquire exited with code 1 (over quota)" in perftui("run", expect=3).stdout
    assert calls.read_text().splitlines() == ["start one", "stop one"]


@pytest.mark.slow
def test_the_hosts_of_a_killed_run_are_listed_and_can_be_released(project, perftui, calls, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    project.history(1)
    project.configure(fleet=fleet_of(calls, ["one"], f"{{ {barrier.wait}; }} && echo started >> {calls}"))
    run = perftui.start("run", "--name", "nightly")
    wait_for(lambda: barrier.waiting_pid("one"))
    run.kill()
    run.wait()

    (machine,) = json.loads(perftui("fleet", "release", "--json").stdout)["machines"]
    assert (machine["id"], machine["run_state"]) == ("one", "unattended")
    releasing = perftui.start("fleet", "release", "nightly")
    wait_for(lambda: has_open(releasing.pid, "one.lock"), "it to wait for the first command")
    barrier.open()

    assert releasing.wait(60) == 0
    assert calls.read_text().splitlines() == ["start one", "started", "stop one"]
    assert "No machine" in perftui("fleet").stderr


@pytest.mark.slow
def test_a_host_that_two_runs_use_is_stopped_by_the_last(project, perftui, calls, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    project.history(1)
    project.configure(fleet=fleet_of(calls, ["one"]) | {"setup": barrier.wait})
    for name in ("first", "second"):
        perftui("run", "--detach", "--name", name)
    wait_for(lambda: calls.read_text().count("start") == 2)

    perftui("cancel", "first")
    wait_for(lambda: find_run("first").seems_over())
    assert "stop" not in calls.read_text()
    perftui("cancel", "second")
    wait_for(lambda: find_run("second").seems_over())
    assert calls.read_text().count("stop") == 1


@pytest.mark.slow
def test_a_release_that_failed_is_tried_again_when_the_run_ends(project, perftui, calls, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    project.history(1, hook=barrier.wait)
    fleet = fleet_of(calls, ["one", "two"])
    fleet["release"] = f"if [ -e {tmp_path}/barrier/open ]; then {fleet['release']}; else false; fi"
    project.configure(fleet=fleet, measure={"strategy": "test"})
    run = perftui.start("run")
    wait_for(lambda: barrier.waiting_pid("one") and barrier.waiting_pid("two"))
    perftui("cancel", perftui.status()["id"], "two")
    wait_for(lambda: "two was not released" in run.output.read_text())

    barrier.open()

    assert run.wait(60) == 0, run.output.read_text()
    assert sorted(calls.read_text().splitlines()) == ["start one", "start two", "stop one", "stop two"]
    assert "was not released" not in perftui.output("report")


@pytest.mark.slow
def test_fleet_release_spares_a_run_that_has_ended_but_not_wrapped_up(project, perftui, calls, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    project.history(1)
    fleet = fleet_of(calls, ["one"])
    project.configure(fleet=fleet | {"release": f"{barrier.wait}; {fleet['release']}"})
    run = perftui.start("run")
    wait_for(lambda: barrier.waiting_pid("one"))

    found = json.loads(perftui("fleet", "release", "--json").stdout)

    assert ([each["run_state"] for each in found["machines"]], found["released"]) == (["finished"], [])
    barrier.open()
    assert run.wait(60) == 0


@pytest.mark.slow
def test_an_idle_host_is_stopped_and_started_again_for_the_trials(project, perftui, calls, tmp_path):
    # One measurement waits until the other host has done the rest and has been stopped.
    is_stopped = f"grep -q stop {calls}"
    is_first = f'[ "$PERFTUI_ROUND" = 3 ] && mkdir {tmp_path}/held 2> /dev/null'
    hold = f"if {is_first}; then until {is_stopped}; do sleep 0.05; done; fi"
    # The trials are slow until that host is back, so that starting it pays.
    delay = f"if {is_stopped} && [ $(grep -c start {calls}) = 2 ]; then sleep 2; fi"
    project.history(2, benchmarks="abcdef", hook=f"{hold}; {delay}")
    fleet = fleet_of(calls, ["one", "two"]) | {
        "idle": "100ms",
        "setup": meeting(tmp_path / "met", "one", "two"),
    }
    project.configure(fleet=fleet, measure={"rounds": 3, "confirm": True})

    perftui("run")

    lines = calls.read_text().splitlines()
    idle = next(each.split()[1] for each in lines if "stop" in each)
    assert [each for each in lines if idle in each] == [f"start {idle}", f"stop {idle}"] * 2
    changes = list(find_run(None).read_state().instances[idle].history)
    assert "HOPPING" in [each.state for each in changes[[each.reason for each in changes].index("idle") :]]


def test_acquire_without_release_is_refused(project, perftui):
    project.history(1)
    project.configure(fleet={"hosts": ["one"], "acquire": "true"})

    assert "set fleet.release too" in perftui.refusal("run")
