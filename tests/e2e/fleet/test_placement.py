"""The processors and the wrapper with which instances measure: the keys `cpus` and `wrapper`."""

import json
import os
import sys
from pathlib import Path

import pytest

from perftui import emit
from tests.support.cli import assert_each_round_once, await_output, events_of
from tests.support.processes import end_leftovers
from tests.support.projects.project import Barrier, to_toml
from tests.support.waiting import wait_for

PYTHON = os.path.realpath(sys.executable)
CPUS = sorted(os.sched_getaffinity(0))
FIRST, LAST, ABSENT = CPUS[0], CPUS[-1], 8000
WRAPPER = '#!/bin/sh\nexport LABEL="$1"; shift; exec "$@"\n'

pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="needs two cores")


class Probe:
    """Notes the processors that commands get, and the label that `WRAPPER` gave them."""

    def __init__(self, folder):
        self._file = folder / "probed"
        self._file.touch()

    def command(self, what):
        allowed = "$(sed -n 's/^Cpus_allowed:.//p' /proc/self/status | tr -d ,)"
        return f'echo "{what}|$PERFTUI_INSTANCE|{allowed}|$LABEL" >> {self._file}'

    def seen(self, what):
        """Return each (instance, processors, label) with which a command has run."""
        rows = (line.split("|") for line in self._file.read_text().splitlines())
        return {
            (name, tuple(cpu for cpu in CPUS if int(mask, 16) >> cpu & 1), label)
            for kind, name, mask, label in rows
            if kind == what
        }


@pytest.fixture
def probe(tmp_path):
    return Probe(tmp_path)


@pytest.fixture
def wrapper(tmp_path):
    (path := tmp_path / "home" / "wrap").write_text(WRAPPER)
    path.chmod(0o755)
    return path


def box(tmp_path, name, **keys):
    return {"name": name, "exec": "env", "python": PYTHON, "workdir": tmp_path / "work", **keys}


@pytest.mark.slow
def test_only_the_commands_that_measure_or_profile_are_placed(project, perftui, probe, wrapper):
    commits = project.history(2, ["a"], hook=probe.command("round"))
    project.configure(
        fleet={"cpus": LAST, "wrapper": "~/wrap 'two words'", "setup": probe.command("other")},
        build={"command": probe.command("other")},
        measure={"before": probe.command("other"), "after": probe.command("other"), "confirm": True},
    )

    perftui("run")
    perftui("explain", "--rounds", 2, "--profiler", f"{probe.command('profile')}; echo main 1")

    assert probe.seen("round") == probe.seen("profile") == {("local-1", (LAST,), "two words")}
    assert probe.seen("other") == {("local-1", tuple(CPUS), "")}
    assert_each_round_once(perftui.rows(), commits, ["a"])
    assert f"| local-1 | {LAST} | `~/wrap 'two words'` |" in perftui.output("report", "--format", "markdown")


@pytest.mark.slow
def test_a_configuration_places_a_command_that_is_timed_from_outside(project, perftui, probe, wrapper):
    project.history(2)
    project.configure(
        harness={"run": probe.command("round")},
        fleet={"cpus": FIRST, "wrapper": "~/wrap default"},
        configurations={"other": {"cpus": str(LAST), "wrapper": "~/wrap other"}},
    )

    perftui("run", "--configuration", "other")

    assert probe.seen("round") == {("local-1", (LAST,), "other")}


@pytest.mark.slow
def test_local_instances_divide_the_processors(project, perftui, probe):
    project.history(2, hook=probe.command("round"))
    tables = {"measure": {"strategy": "rmit"}, "build": {"command": probe.command("build")}}
    project.configure(fleet={"local": 2, "cpus": [FIRST, LAST]}, **tables)

    assert "warning" not in perftui("run").stderr

    assert probe.seen("round") == {("local-1", (FIRST,), ""), ("local-2", (LAST,), "")}
    assert probe.seen("build") == {("local-1", tuple(CPUS[:-1]), ""), ("local-2", tuple(CPUS[1:]), "")}
    project.configure(fleet={"local": 2, "cpus": LAST})
    (note,) = json.loads(perftui.output("plan", project.config, "--json"))["notes"]
    assert note.startswith(f"local-1 and local-2 both measure on processor {LAST}")


@pytest.mark.slow
def test_hosts_of_every_origin_have_the_fleet_s_settings_or_their_own(
    project, perftui, probe, wrapper, ssh, tmp_path
):
    barrier = Barrier(tmp_path / "barrier")
    # Work moves only once a round has been timed.
    wait = f"if [ -e {tmp_path}/timed ]; then {barrier.wait}; fi; touch {tmp_path}/timed"
    project.history(2, list("abcdefgh"), hook=f"{probe.command('round')}; {wait}")
    hosts = [ssh.host("far", cpus=str(FIRST)), box(tmp_path, "free", cpus=[], wrapper="")]
    listed = json.dumps({**box(tmp_path, "listed"), "workdir": str(tmp_path / "work")})
    fleet = {"hosts": hosts, "inventory": f"echo '{listed}'", "cpus": LAST, "wrapper": f"{wrapper} fleet"}
    project.configure(fleet=fleet, measure={"rounds": 4})
    run = perftui.start("run")
    wait_for(lambda: all(map(barrier.waiting_pid, ("far", "free", "listed"))), "a round on each host")

    added = to_toml(box(tmp_path, "added", wrapper=f"{wrapper} own"))
    perftui("add", perftui.status()["id"], added, "--local", 1)
    wait_for(lambda: all(map(barrier.waiting_pid, ("added", "local-1"))), "the new instances to take work")
    await_output(run, f"both measure on processor {LAST} of one machine")
    barrier.open()

    assert run.wait(60) == 0, run.output.read_text()
    assert probe.seen("round") == {
        ("far", (FIRST,), "fleet"),
        ("free", tuple(CPUS), ""),
        ("listed", (LAST,), "fleet"),
        ("added", (LAST,), "own"),
        ("local-1", (LAST,), "fleet"),
    }


@pytest.mark.slow
def test_a_missing_wrapper_is_the_instance_s_error_until_it_is_installed(
    project, perftui, probe, wrapper, tmp_path
):
    commits = project.history(2, hook=probe.command("round"))
    project.configure(fleet={"wrapper": "~/later label"})

    failed = perftui("run", "--json", expect=3)

    instance = perftui.instances()["local-1"]
    assert instance["state"] == "ERROR"
    assert "later can't start: No such file or directory. Install it on the instance" in instance["reason"]
    assert events_of(failed, "round") == events_of(failed, "build") == []
    assert "could not be reached" not in perftui.output("report")
    assert not end_leftovers(tmp_path)
    wrapper.rename(wrapper.with_name("later"))
    perftui("retry", perftui.status()["id"])
    perftui("attach")
    assert_each_round_once(perftui.rows(), commits)


@pytest.mark.slow
def test_the_setup_may_install_the_wrapper_and_a_wrong_host_only_loses_its_work(
    project, perftui, probe, wrapper, tmp_path
):
    # The run must not end before the wrong host has met its error.
    barrier = Barrier(tmp_path / "barrier")
    commits = project.history(2, hook=f"{probe.command('round')}; {barrier.wait}")
    folder = tmp_path / "bin"
    fleet = {"local": 1, "hosts": [box(tmp_path, "wrong", cpus=[FIRST, ABSENT])], "wrapper": "wrap set-up"}
    fleet["setup"] = f"mkdir -p {folder}; ln -s {wrapper} {folder} || true"
    project.configure(fleet=fleet, env={"set": {"PATH": f"{folder}:{os.environ['PATH']}"}})

    run = perftui.start("run")
    await_output(run, f"cpus names processor {ABSENT}, but")
    barrier.open()
    run.wait(60)

    assert perftui.instances()["wrong"]["state"] == "ERROR"
    assert {(name, label) for name, _, label in probe.seen("round")} == {("local-1", "set-up")}
    assert_each_round_once(perftui.rows(), commits)
    assert not perftui.gaps()


@pytest.mark.slow
def test_doctor_tries_the_processors_and_the_wrapper(project, perftui, wrapper, tmp_path):
    project.history(2)
    hosts = [box(tmp_path, "wrong", cpus=ABSENT, wrapper="no-such-wrapper")]
    project.configure(fleet={"local": 1, "hosts": hosts, "cpus": LAST, "wrapper": "~/wrap a"})

    checks = json.loads(perftui("doctor", "--json", expect=3).stdout)["checks"]

    found = {
        (each["subject"], each["check"]): each for each in checks if each["check"] in ("cpus", "wrapper")
    }
    assert {key: each["level"] for key, each in found.items()} == {
        ("local-1", "cpus"): "ok",
        ("local-1", "wrapper"): "ok",
        ("wrong", "cpus"): "problem",
        ("wrong", "wrapper"): "problem",
    }
    assert "to numbers among" in found["wrong", "cpus"]["cure"]
    assert found["wrong", "wrapper"]["detail"].startswith("the wrapper no-such-wrapper can't start")


@pytest.mark.slow
def test_versions_that_take_turns_are_placed_too(project, perftui, wrapper, tmp_path):
    source = f"""import os, emit
seen = set()
emit.measure("a", lambda: seen.update(os.sched_getaffinity(0)))
os.makedirs(f"{tmp_path}/seen/{{os.environ['LABEL']}} {{sorted(seen)}}", exist_ok=True)
"""
    for number in range(2):
        project.commit({"bench.py": source, "emit.py": Path(emit.__file__).read_text(), "n": str(number)})
    harness = {"list": "echo a", "run": f"{PYTHON} -S bench.py", "format": "lines"}
    project.configure(harness=harness, fleet={"cpus": FIRST, "wrapper": "~/wrap turns"})

    done = perftui("run", "--json")

    assert {each["lockstep"] for each in events_of(done, "round") if each["round"] == 2} == {2}
    assert os.listdir(tmp_path / "seen") == [f"turns [{FIRST}]"]
