"""`collect`, with real repositories, agents, hooks and a webhook on loopback."""

import contextlib
import json
import shutil
import signal

import pytest

from perftui.config.home import home
from perftui.runs.lookup import all_runs
from tests.support.cli import await_output
from tests.support.projects.project import HARNESS, Barrier, Project
from tests.support.projects.result_files import changes_of, points_of, series_of
from tests.support.projects.same_name_repos import make_same_name_repos
from tests.support.waiting import wait_for

SCALED = {**HARNESS, "run": 'echo "{\\"unit\\": \\"s\\", \\"values\\": [$(($(cat value) * SLOWNESS))]}"'}


@pytest.fixture(autouse=True)
def in_project(project):
    with contextlib.chdir(project.path):
        yield


def measured():
    return [[version.id for version in run.manifest.versions] for run in reversed(all_runs())]


@pytest.mark.slow
def test_it_measures_what_is_missing_and_stays_continuous_when_machines_change(project, perftui):
    commits = project.history(2, ["a"])
    moving = {"range": "main~1..main"}
    project.configure(harness=SCALED, versions=moving, env={"set": {"SLOWNESS": "1"}})
    perftui("collect")
    assert "no commit is left to measure" in perftui("collect").stderr

    for value in "345":
        project.commit({"value": value})
    project.configure(harness=SCALED, versions=moving, env={"set": {"SLOWNESS": "10"}})
    assert json.loads(perftui.output("collect", "--dry-run", "--json"))["missing"] == commits[2:]
    perftui("collect")

    assert measured() == [commits[:2], commits[1:]]
    assert points_of(perftui) == [
        (
            id,
            pytest.approx(10 * at),
        )
        for at, id in enumerate(commits, 1)
    ]
    whole = series_of(perftui)
    shutil.rmtree(home() / "store" / "history")
    shutil.rmtree(home() / "runs")
    assert series_of(perftui, "--rebuild") == whole


@pytest.mark.slow
def test_each_configuration_of_each_project_has_its_own_series(project, perftui, ssh, tmp_path):
    (commit,) = project.history(1, ["a"])
    variants = {
        "old": {"env": {"SLOWNESS": "3"}, "hosts": ["local-1"]},
        "new": {"env": {"SLOWNESS": "2"}, "hosts": ["far"]},
    }
    project.configure(harness=SCALED, configurations=variants, fleet={"local": 1, "hosts": [ssh.host("far")]})
    other = Project(tmp_path / "other")
    other.history(1, ["a"])

    perftui("collect", project.config, other.configure())

    found = {
        (each["project"], each["configuration"]): each["points"][0]["value"] for each in series_of(perftui)
    }
    assert found == {("project", "old"): 3, ("project", "new"): 2, ("other", "default"): 0.001}
    rows = [row for run in all_runs()[1:] for row in perftui.rows(run.manifest.id)]
    assert {(row["version"], row["configuration"], row["instance"]) for row in rows} == {
        (commit, "old", "local-1"),
        (commit, "new", "far"),
    }
    assert "Did you mean 'new'" in perftui.refusal("run", "--configuration", "neww")


@pytest.mark.slow
def test_a_force_push_drops_the_lost_commits_and_measures_their_successors(project, perftui, tmp_path):
    first, kept, lost = project.history(3, ["a"])
    project.git("clone", "-q", ".", tmp_path / "clone")
    project.configure(project={"repo": tmp_path / "clone"}, versions={"range": f"{first}..origin/main"})
    perftui("collect")

    project.git("reset", "-q", "--hard", kept)
    new = project.commit({"value": "7"})
    assert "no longer has 1 measured commit" in perftui("collect").stderr

    assert measured()[1:] == [[kept, new]]
    assert points_of(perftui) == [(first, 0.001), (kept, 0.002), (new, 0.007)]
    assert lost not in json.dumps(changes_of(perftui))
    project.git("reset", "-q", "--hard", lost)
    perftui("collect")
    assert (len(measured()), points_of(perftui)[-1]) == (2, (lost, 0.003))


@pytest.mark.slow
def test_a_commit_that_does_not_build_is_tried_once_and_ties_nothing(project, perftui):
    (first,) = project.history(1, ["a"])
    broken = project.commit({"broken": ""})
    project.configure(build={"command": "test ! -e broken"})
    perftui("collect", expect=3)
    fixed = project.commit({"broken": None})
    perftui("collect")
    assert measured() == [[first, broken], [first, fixed]]
    assert json.loads(perftui.output("collect", "--dry-run", "--json", "--retry-failed"))["missing"] == [
        broken
    ]


def test_hook_and_webhook_each_hear_once_of_a_confirmed_regression(project, perftui, webhook, tmp_path):
    commits = project.history(2, ["a"])
    project.commit({"value": "1"})
    heard = tmp_path / "heard"
    collect = {"hook": f"cat >> {heard}", "webhook": webhook.url}
    project.configure(
        collect=collect, measure={"confirm": True}, project={"commit_url": "https://example.com/c/{commit}"}
    )
    webhook.status = 500

    done = perftui("collect", expect=3)
    assert "collect.webhook answered with HTTP 500" in done.stderr
    webhook.status = 200
    perftui("collect")
    shutil.rmtree(home() / "history")
    project.configure(collect=collect, history={"renamed": {"a": "b"}})
    perftui("collect")

    (alert,) = webhook.received
    assert json.loads(heard.read_text()) == alert
    assert (alert["benchmark"], alert["version"], alert["status"]) == ("a", commits[1], "confirmed")
    assert (alert["ratio"], alert["url"]) == (pytest.approx(2), f"https://example.com/c/{commits[1]}")
    kept = b"".join(path.read_bytes() for path in home().rglob("manifest.json"))
    assert b"secret-token" not in kept + done.stderr.encode()


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_second_collect_waits_its_turn_and_finishes_a_run_that_was_cut_short(
    project, perftui, tmp_path, ending
):
    barrier = Barrier(tmp_path / "barrier")
    commits = project.history(2, ["a"], hook=barrier.wait)
    project.configure()
    first = perftui.start("collect")
    wait_for(lambda: barrier.waiting_pid("local-1"), "the first round")

    assert "another `perftui collect` is running" in perftui("collect").stderr
    first.send_signal(ending)
    first.wait()
    barrier.open()
    perftui("collect")

    assert measured() == [commits]
    assert [point["rounds"] for point in series_of(perftui)[0]["points"]] == [2, 2]


@pytest.mark.slow
def test_a_watch_takes_up_new_commits_and_a_run_by_hand_counts(project, perftui):
    commits = project.history(2, ["a"])
    project.configure(collect={"interval": "100ms"})
    perftui("run")
    watch = perftui.start("collect", "--watch")
    await_output(watch, "no commit is left to measure")

    project.commit({"value": "3"})
    await_output(watch, "no commit is left to measure", 2)
    watch.terminate()

    assert watch.wait() == 130
    assert measured() == [commits[:2], commits[1:]]


@pytest.mark.slow
def test_commits_after_the_last_tag_stay_in_the_history(project, perftui):
    commits = project.history(2, ["a"])
    project.git("tag", "v1", commits[0])
    project.configure(fleet={"local": 1})
    perftui("collect")
    project.configure(versions={"tags": "v*"})
    perftui("collect")
    assert [id for id, _ in points_of(perftui)] == commits


@pytest.mark.slow
def test_a_broken_project_or_configuration_does_not_hold_up_the_others(project, perftui, tmp_path):
    project.history(1, ["a"])
    project.configure(
        fleet={"local": 1, "inventory": "exit 1"}, configurations={"all": {}, "near": {"hosts": ["local-1"]}}
    )
    broken = tmp_path / "broken.toml"
    broken.write_text("[measure]\nruonds = 2\n")

    said = perftui("collect", broken, project.config, expect=2).stderr

    assert "ruonds" in said
    assert "error: project (all): " in said
    assert [each["configuration"] for each in series_of(perftui)] == ["near"]
    assert "ruonds" in perftui("collect", "--watch", broken, expect=2).stderr


@pytest.mark.slow
def test_a_watch_outlasts_a_broken_config(project, perftui):
    project.history(1, ["a"])
    good = project.configure(fleet={"local": 1}, collect={"interval": "100ms"}).read_text()
    watch = perftui.start("collect", "--watch")
    await_output(watch, "no commit is left to measure")
    project.config.write_text(good + "[mesure]\n")
    await_output(watch, "mesure")

    project.commit({"value": "2"})
    project.config.write_text(good)
    await_output(watch, "no commit is left to measure", 2)
    watch.terminate()

    assert watch.wait() == 130
    assert [id for id, _ in points_of(perftui)] == project.commits


@pytest.mark.slow
def test_namesakes_keep_apart_and_a_maintenance_release_stays(perftui, tmp_path):
    first, second = make_same_name_repos(tmp_path)
    configs = [each.configure(fleet={"local": 1}) for each in (first, second)]
    perftui("run", configs[0], "--range", "v1.1")
    assert "under the name 'app-2'" in perftui("bisect", *second.commits, "--config", configs[1]).stderr

    assert "no longer has" not in perftui("collect", *configs).stderr

    assert [id for id, _ in points_of(perftui, "--project", "app")] == first.commits[:2]
    assert [id for id, _ in points_of(perftui, "--branch", "1.x")] == first.commits[::2]
    assert [id for id, _ in points_of(perftui, "--project", "app-2")] == second.commits
    assert sorted(path.parent.name for path in home().glob("collect/*/*/lock")) == ["app", "app-2"]
    assert "app-2" in perftui.output("report", "--format", "html")
    assert "of 2 projects" in perftui("publish", "-o", tmp_path / "site").stderr
