"""Which runs measure in lockstep."""

import json
import os
import sys
from pathlib import Path

import pytest

from perftui import emit
from tests.support.cli import events_of
from tests.support.plugins import install_example

PROGRAM = {"bench.py": "import emit\nemit.measure('a', list)", "emit.py": Path(emit.__file__).read_text()}
HARNESS = {"list": "echo a", "run": f"{os.path.realpath(sys.executable)} -S bench.py", "format": "lines"}


def largest_group(done):
    """Return the most versions that took turns together in a round of the run."""
    return max(each["lockstep"] or 0 for each in events_of(done, "round"))


@pytest.fixture
def commits(project):
    return [project.commit({**PROGRAM, "note": note}) for note in "12"]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run", "bisect"])
def test_lockstep_is_the_default(project, perftui, commits, command):
    project.configure(harness=HARNESS, measure={"confirm": command == "bisect", "confirm_rounds": 8})

    done = perftui(command, *(commits if command == "bisect" else ()), "--json", expect=None)

    assert largest_group(done) == 2
    assert perftui.report()["lockstep"] == {"benchmarks": ["a"], "one_at_a_time": [], "why_off": None}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("measure", "reason"),
    [
        ({"lockstep": False}, None),
        ({"strategy": "rmit"}, None),
        ({"before": "true"}, "measure.before and measure.after prepare the machine"),
        ({"after": "true"}, "measure.before and measure.after prepare the machine"),
    ],
    ids=str,
)
def test_settings_that_turn_lockstep_off(project, perftui, commits, measure, reason):
    project.configure(harness=HARNESS, measure=measure)

    done = perftui("run", "--json")

    assert largest_group(done) == 0
    why_off = perftui.report()["lockstep"]["why_off"]
    assert why_off.startswith(reason) if reason else why_off is None


@pytest.mark.slow
def test_a_harness_from_another_package_measures_one_at_a_time(project, perftui, tmp_path, monkeypatch):
    install_example("harness", "[perftui.harnesses]\nscripts = mine:Scripts\n", tmp_path, monkeypatch)
    for number in "12":
        project.commit({"bench/parse.sh": f"echo {number}"})
    project.configure(harness={"kind": "scripts"})

    done = perftui("run", "--json")

    assert largest_group(done) == 0
    report = json.loads(perftui("report", "--format", "json").stdout)
    assert report["lockstep"]["why_off"] == "the scripts harness does not support lockstep"
