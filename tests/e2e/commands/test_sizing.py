"""Finding out how large a run is before it starts: `list`, `--smoke` and `plan`."""

import json

import pytest
from msgspec import json as msgspec_json
from msgspec.structs import replace

from perftui.config.load import load_config
from perftui.formats.parameter_groups import parameter_groups, spread_sample
from perftui.runs.sizing.earlier_runs import earlier_runs_file, load_earlier_runs
from tests.support.cli import await_output
from tests.support.projects.verdicts import changes, start_history, values

NAMES = [f"{name}[mode={mode},size={size}]" for name in "abc" for mode in "xy" for size in range(5)] + [
    "solo"
]


@pytest.fixture
def suite(project):
    project.history(10, NAMES)
    project.configure(measure={"confirm": True, "rounds": None}, fleet={"local": 2})
    return project


def plan(perftui, *flags):
    return json.loads(perftui("plan", "--json", *flags).stdout)


@pytest.mark.slow
def test_list_prints_the_groups_and_measures_nothing(suite, perftui):
    done = perftui("list")

    assert done.stdout.splitlines()[:3] == ["a  × 10", "  mode = x, y", "  size = 0, 1, 2, 3, 4"]
    assert done.stdout.splitlines()[-1] == "solo"
    assert f"{suite.commits[-1][:7]} has 31 benchmarks, or 4 without their parameters." in done.stderr
    assert (perftui.status()["measured"], list(perftui.instances())) == (0, ["local-1"])
    listed = json.loads(perftui("list", "--json", "--benchmark", "^b|solo").stdout)
    assert listed["benchmarks"] == [*NAMES[10:20], "solo"]
    assert listed["groups"][0]["parameters"] == {"mode": ["x", "y"], "size": list("01234")}
    assert plan(perftui)["benchmarks"] == NAMES
    assert "The history is empty" in perftui("history").stderr


@pytest.mark.slow
def test_list_says_why_it_finds_nothing(project, perftui):
    start_history(project, values(a=1))
    assert "no benchmark was found; check --benchmark" in perftui("list", "--benchmark", "z", expect=3).stderr
    project.commit({"broken": ""})
    assert "build exited with code 1" in perftui("list", expect=3).stderr


@pytest.mark.slow
def test_a_smoke_test_tries_a_sample_and_plan_still_counts_all(suite, perftui):
    done = perftui("run", "--smoke")

    tried = [row["benchmark"] for row in perftui.rows() if row["phase"] == "plan"]
    assert (len(tried), len(parameter_groups(tried))) == (10, 4)
    assert "one round of 10 of the 31 benchmarks" in done.stdout
    found = plan(perftui)
    assert found["benchmarks"] == NAMES
    assert 10 * 31 * 3 <= found["measurements"]["least"] <= 11 * 31 * 3  # Two windows would share a version.
    assert 0 < found["seconds"]["least"] < found["seconds"]["most"]
    narrow = plan(perftui, "--benchmark", "solo", "--rounds", "7")
    assert (narrow["benchmarks"], narrow["measurements"]["least"] in (10 * 7, 11 * 7)) == (["solo"], True)
    assert "None of the benchmarks" in perftui.refusal("plan", "--benchmark", "typo")
    perftui("extend", perftui.status()["id"], "--rounds", "1")
    assert {row["benchmark"] for row in perftui.rows()} == set(NAMES)


@pytest.mark.slow
def test_the_plans_range_holds_a_run_with_its_trials(project, perftui):
    start_history(project, values(a=1, b=1))
    project.commit(values(a=2))
    perftui("list")
    expected = plan(perftui, "--rounds", "3", "--benchmark", "a")["measurements"]

    perftui("run", "--rounds", "3", "--benchmark", "a")

    assert {row["benchmark"] for row in perftui.rows()} == {"a"}
    assert 2 * 3 == expected["least"] < perftui.status()["measured"] <= expected["most"]


@pytest.mark.slow
def test_a_long_run_and_its_plan_show_shorter_ways(suite, perftui):
    perftui("run", "--smoke")
    assert plan(perftui)["shortcuts"] == []
    config = load_config(suite.config)
    slow = replace(load_earlier_runs(config), rounds=dict.fromkeys(NAMES, 60.0))
    earlier_runs_file(config).write_bytes(msgspec_json.encode(slow))

    found = plan(perftui)
    assert [each["kind"] for each in found["shortcuts"]] == ["parameters", "bisect"]
    assert found["shortcuts"][1]["seconds"] == pytest.approx(4 * 31 * 5 * 60 / 2, rel=0.05)
    command = f"perftui bisect {suite.commits[0][:7]} {suite.commits[-1][:7]}"
    assert command in perftui("plan").stdout

    suite.commit({"hook": "sleep 600"})
    started = perftui.start("run", "--no-ui", "--name", "long")
    await_output(started, "of 31 benchmarks take about")
    perftui("cancel", "long")
    assert "perftui bisect" in started.output.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("command", ["compare", "bisect"])
def test_selection_measures_only_what_the_commits_can_affect(project, perftui, command):
    paths = {f"'^{name}$'": f"values/{name}" for name in "ab"}
    start_history(project, values(a=1, b=1), {"paths": paths})
    project.commit({"README.md": "1"})
    slower = project.commit(values(a=2))
    docs = project.commit({"README.md": "2"})

    perftui(command, project.commits[0], docs, "--select", expect=1 if command == "compare" else 0)

    assert {row["benchmark"] for row in perftui.rows()} == {"a"}
    assert ("a", slower if command == "bisect" else docs) in changes(perftui.report())
    assert "he changes affect no " in perftui(command, slower, docs, "--select").stdout
    assert perftui.rows() == []


@pytest.mark.parametrize(
    ("names", "group"),
    [
        (["t/test_a.py::test_x[10-fast]", "t/test_a.py::test_x[a/b[0]]"], "t/test_a.py::test_x"),
        (["shop/v2.BenchmarkSort/size=10", "shop/v2.BenchmarkSort/size=20/mode=a"], "shop/v2.BenchmarkSort"),
        (["BM_Sort/8/real_time", "BM_Sort/threads:4"], "BM_Sort"),
        (["sort/quick/10", "sort/quick/1024"], "sort/quick"),
    ],
)
def test_each_tools_parameters_are_recognised(names, group):
    assert parameter_groups([*names, "t/1/test_b.py::test_y"]) == {
        group: names,
        "t/1/test_b.py::test_y": ["t/1/test_b.py::test_y"],
    }


@pytest.mark.parametrize("size", [1, 3, 4, 10, 31, 50])
def test_a_sample_has_its_size_and_as_many_groups_as_it_can(size):
    sample = spread_sample(NAMES, size)
    assert (len(sample), len(parameter_groups(sample))) == (min(size, 31), min(size, 4))
