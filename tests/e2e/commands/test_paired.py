"""The paired strategy and elastic runs, with real agents."""

import json
import os
import re
from collections import Counter
from itertools import pairwise

import pytest

from tests.support.cli import assert_each_round_once, events_of
from tests.support.plugins import install_example
from tests.support.processes import is_alive
from tests.support.projects.project import Barrier, meeting, to_toml
from tests.support.waiting import wait_for

# The benchmark reports `built/value`, which only a build makes.
HARNESS = {
    "list": "test -e built/value && cat names",
    "run": "cd built && sh ../bench {benchmark}",
    "format": "lines",
}


@pytest.fixture
def builds(tmp_path):
    """The instance and version of each build so far."""
    (tmp_path / "builds").touch()
    return lambda: [tuple(line.split()) for line in (tmp_path / "builds").read_text().splitlines()]


@pytest.fixture
def configure(project, tmp_path):
    def write(build=(), **tables):
        command = f"echo $PERFTUI_INSTANCE $PERFTUI_VERSION >> {tmp_path}/builds; test ! -e broken"
        command += " && mkdir built && cp value built/real && ln -s $PWD/built/real built/value"
        command += " && { cp hook built || true; }"
        build = {"command": command, "artifacts": ["built/**"], **dict(build)}
        project.configure(**{"harness": HARNESS, "fleet": {"local": 2}, "build": build, **tables})

    return write


def assert_right_values(rows, versions):
    assert all(row["values"][0] == (versions.index(row["version"]) + 1) / 1000 for row in rows)


@pytest.mark.slow
def test_builds_are_made_once_move_over_ssh_and_are_cached(
    project, perftui, ssh, configure, builds, tmp_path
):
    versions = project.history(4, hook="sleep 0.05")
    meet = meeting(tmp_path / "met", "one", "two")
    fleet = {"hosts": [ssh.host("one"), ssh.host("two")], "price_per_hour": 0.6, "setup": meet}
    configure(fleet=fleet)

    done = perftui("run")

    assert sorted(version for _, version in builds()) == sorted(versions)
    rows, status = perftui.rows(), perftui.status()
    assert_each_round_once(rows, versions)
    assert_right_values(rows, versions)
    assert {(row["instance"], row["version"]) for row in rows} - set(builds()), "no build was moved"
    assert (status["strategy"], status["cost"] >= 0.02) == ("paired", True)
    assert all(
        min(each["seconds"].values()) >= 0 < each["seconds"]["measuring"] for each in status["instances"]
    )
    assert re.search(
        r"BUILD +MEASURING +TRANSFER +IDLE(?s:.*)Gain over one instance.*Cost: \$0.0", done.stdout
    )

    artifacts = sorted((tmp_path / "perftui/artifacts/project").glob("?" * 64))
    artifacts[0].write_bytes(b"damaged")
    perftui("run")
    assert len(builds()) == 5
    assert_right_values(perftui.rows(), versions)

    configure(fleet=fleet, env={"set": {"CFLAGS": "-O3"}}, build={"cache_size": "300B"})
    perftui("run")
    assert len(builds()) == 9
    assert sum(path.stat().st_size for path in (tmp_path / "perftui/artifacts/project").glob("?" * 64)) <= 300


def test_instances_of_different_platforms_build_for_themselves(project, perftui, configure, builds):
    versions = project.history(2, hook="sleep 0.1")
    configure(build={"toolchain": "echo $PERFTUI_INSTANCE"})
    assert not events_of(perftui("run", "--json"), "install")
    assert {(row["instance"], row["version"]) for row in perftui.rows()} <= set(builds())
    assert_each_round_once(perftui.rows(), versions)


@pytest.mark.parametrize("artifacts", ["built/real", "nothing/**"])
def test_artifacts_that_fall_short_cost_builds_and_no_results(project, perftui, configure, artifacts):
    versions = project.history()
    configure(build={"artifacts": artifacts})
    perftui("run", "--strict")
    assert_each_round_once(perftui.rows(), versions)


@pytest.mark.slow
def test_a_broken_commit_is_tried_twice_and_a_long_history_fits_a_small_disk(
    project, perftui, configure, builds
):
    project.history(4, ("a",), hook='ls -d "$PERFTUI_AGENT"/work/*/src | wc -l >> "$HOME/held"')
    broken = project.commit({"broken": ""})
    for number in range(6, 11):
        project.commit({"value": str(number), **({"broken": None} if number == 6 else {})})
    configure(fleet={"local": 3}, measure={"window": 2})

    perftui("run")

    good = [version for version in project.commits if version != broken]
    assert Counter(version for _, version in builds()) == {**dict.fromkeys(good, 1), broken: 2}
    rows = perftui.rows()
    assert_each_round_once(rows, good, ("a",))
    assert_right_values(rows, project.commits)
    blocks = [
        {row["version"] for row in rows if row["block"] == block} for block in {row["block"] for row in rows}
    ]
    assert all({old, new} in blocks for old, new in pairwise(good))
    with open(os.path.expanduser("~/held")) as held:
        assert max(map(int, held)) <= 4 + 1  # Two windows, and a build under way when its work moved.


@pytest.mark.slow
def test_agents_build_for_themselves_when_the_coordinator_is_gone(project, perftui, configure, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    versions = project.history(4, hook=f"{barrier.wait}; echo >> {tmp_path}/finished")
    configure()
    run = perftui.start("run")
    wait_for(lambda: barrier.waiting_pid("local-1") and barrier.waiting_pid("local-2"))
    run.kill()
    barrier.open()
    wait_for(lambda: (tmp_path / "finished").exists() and len((tmp_path / "finished").read_text()) >= 16)
    perftui("attach")
    assert_each_round_once(perftui.rows(), versions)


@pytest.mark.slow
def test_an_added_instance_takes_work_and_a_drained_one_finishes_its_block(
    project, perftui, ssh, configure, tmp_path
):
    barrier = Barrier(tmp_path / "barrier")
    stop = (
        f"if [ $PERFTUI_INSTANCE = local-1 ] && [ $PERFTUI_ROUND = 2 ]; then {barrier.wait}; fi; sleep 0.05"
    )
    versions = project.history(hook=stop)
    configure(fleet={"local": 1}, measure={"rounds": 5})
    run_id = perftui("run", "--detach").stdout.strip()
    held = wait_for(lambda: barrier.waiting_pid("local-1"))
    assert "No instance would be left" in perftui("drain", run_id, "local-1", expect=2).stderr

    perftui("add", run_id, to_toml(ssh.host("extra", ssh.server(known=False))), "--accept-new-host-keys")
    wait_for(lambda: perftui.instances()["extra"]["measured"], "it to take work")
    perftui("drain", run_id, "local-1")

    assert is_alive(held)
    barrier.open()
    perftui("attach")
    assert_each_round_once(perftui.rows(), versions, rounds=5)
    # A round that the agent starts before it hears of the drain is recorded as a link.
    planned = [row for row in perftui.rows() if row["phase"] == "plan"]
    assert {row["round"] for row in planned if row["instance"] == "local-1"} == {1, 2}
    assert perftui.instances()["local-1"]["reason"] == "drained"


@pytest.mark.slow
def test_a_time_limit_ends_the_run_cleanly(project, perftui, configure):
    project.history(2, hook="[ $PERFTUI_ROUND = 1 ] || sleep 600")
    configure(fleet={"local": 1})
    assert "time limit" in perftui("run", "--max-time", "8s", expect=3).stdout
    assert {row["round"] for row in perftui.rows()} <= {1}
    assert perftui.status()["open"] >= 4


@pytest.mark.slow
def test_a_cost_limit_ends_the_run_before_a_minute_that_it_cannot_afford(project, perftui, configure):
    project.history(2, hook="[ $PERFTUI_ROUND = 1 ] || sleep 600")
    configure(fleet={"local": 1, "price_per_hour": 60})
    assert "cost limit of $1.50" in perftui("run", "--max-cost", "1.50", expect=3).stdout
    assert perftui.status()["open"] >= 4


@pytest.mark.slow
def test_an_agent_keeps_to_the_limit_alone(project, perftui, configure, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    project.history(1, hook=barrier.wait)
    configure(fleet={"local": 1})
    run = perftui.start("run", "--max-time", "10s")
    held = wait_for(lambda: barrier.waiting_pid("local-1"))
    run.kill()
    wait_for(lambda: not is_alive(held))
    assert "time limit" in perftui("attach", expect=3).stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--max-cost", "1"], "Set fleet.price_per_hour"), (["--max-time", "soon"], "--max-time: 'soon'")],
)
def test_a_bad_limit_is_refused(project, perftui, configure, flags, words):
    project.history(1)
    configure()
    assert words in perftui("run", *flags, expect=2).stderr


@pytest.mark.slow
def test_extend_adds_rounds_and_versions_and_repeats_nothing(project, perftui, configure, builds):
    versions = project.history(5)
    configure(versions={"range": "main~3..main~1"})
    perftui("run", "--name", "mine")
    before = perftui.rows()
    assert "has all those versions" in perftui("extend", "mine", "--range", "main~2..main~1", expect=2).stderr

    perftui("extend", "mine", "--range", "main~4..main", "--rounds", "1")

    rows = perftui.rows()
    assert all(row in rows for row in before)
    assert_each_round_once(rows, versions, rounds=3)
    assert list(dict.fromkeys(row["version"] for row in rows)) == perftui.status()["versions"] == versions
    assert len(builds()) == 5


@pytest.mark.slow
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_local_instances_get_their_own_cores_or_a_warning(project, perftui, tmp_path):
    project.history(2, hook=f"grep Cpus_allowed: /proc/self/status > {tmp_path}/$PERFTUI_INSTANCE")
    project.configure(measure={"strategy": "rmit"})
    assert "warning" not in perftui("run", "--local", "2").stderr
    masks = [
        int((tmp_path / f"local-{number}").read_text().split()[1].replace(",", ""), 16) for number in (1, 2)
    ]
    assert masks[0] & masks[1] == 0
    assert "disturb each other" in perftui("plan", "--local", len(os.sched_getaffinity(0)) + 1).stdout


@pytest.mark.slow
def test_plan_touches_nothing_and_learns_from_a_smoke_run(project, perftui, configure, tmp_path):
    versions = project.history(hook="sleep 0.1")
    hosts = [{"name": name, "host": "127.0.0.1", "port": 1, "key": "missing"} for name in ("one", "two")]
    configure(fleet={"hosts": hosts, "price_per_hour": 0.6}, env={"secret": ["NOT_EXPORTED"]})
    assert "No earlier run has listed" in perftui("plan").stdout
    assert not (tmp_path / "perftui").exists()
    configure(fleet={"hosts": hosts, "price_per_hour": 0.6})
    perftui("run", "--smoke", "--local", "1")

    plan = json.loads(perftui("plan", "--json").stdout)

    assert (plan["versions"], plan["strategy"], plan["instances"]) == (versions, "paired", ["one", "two"])
    assert [share["measurements"] for share in plan["split"]] == [6, 6]
    estimates = {(each["strategy"], each["instances"]): each for each in plan["estimates"]}
    assert estimates["paired", 1]["seconds"] > estimates["paired", 2]["seconds"] > 12 * 0.1 / 2
    assert (estimates["rmit", 2]["cost"], estimates["version-range", 4]["cost"]) == (0.02, 0.03)
    assert re.search(r"STRATEGY +1 INSTANCE +2 INSTANCES", perftui("plan").stdout)


def test_a_strategy_from_another_package(project, perftui, tmp_path, monkeypatch):
    entry_points = "[perftui.strategies]\nby-round = mine:ByRound\nlazy = mine:Lazy\n"
    lazy = "class Lazy(ByRound):\n    def deal(self, scope): return {}\n"
    install_example("strategy", entry_points, tmp_path, monkeypatch, lazy)
    versions = project.history()
    project.configure(fleet={"local": 2})

    assert "does not assign each round" in perftui("run", "--strategy", "lazy", expect=2).stderr
    perftui("run", "--strategy", "by-round")

    assert_each_round_once(perftui.rows(), versions)
    assert {(row["round"], row["instance"]) for row in perftui.rows()} == {(1, "local-2"), (2, "local-1")}


@pytest.mark.slow
def test_what_would_make_a_cached_build_stale_is_noticed(project, perftui, configure, builds, monkeypatch):
    project.history(1)
    project.commit({"provision": "true"})
    (project.path / "provision").unlink()

    def builds_afresh(*flags):
        before = len(builds())
        perftui("run", *flags)
        return project.commits[0] in [version for _, version in builds()[before:]]

    configure(fleet={"setup": "sh provision"}, measure={"rounds": 1})
    assert [builds_afresh(), builds_afresh()] == [True, False]
    monkeypatch.setenv("CFLAGS", "-O3")
    assert builds_afresh()
    project.commit({"provision": "echo another compiler"})
    (project.path / "provision").unlink()
    assert builds_afresh()


def test_a_build_that_depends_on_its_path_is_not_shared(project, perftui, configure):
    project.history(1)
    configure(build={"command": 'mkdir built; cp value built; echo "cat $PWD/value" > built/show'})
    assert "can't be shared" in perftui("run").stderr
