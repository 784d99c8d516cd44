"""Detaching, attaching and the commands that steer a run, on local instances."""

import json
import os
import shutil
import signal

import pytest

from tests.support.cli import assert_each_round_once, await_output, events_of
from tests.support.processes import is_alive, processes_under
from tests.support.projects.project import Barrier
from tests.support.waiting import wait_for


@pytest.fixture
def barrier(project, tmp_path):
    """Two instances that each stop at their first measurement of round 2, and note all that they finish."""
    barrier = Barrier(tmp_path / "barrier")
    note = f'echo "$PERFTUI_VERSION $1 $PERFTUI_ROUND" >> {tmp_path}/finished'
    project.history(hook=f"if [ $PERFTUI_ROUND = 2 ]; then {barrier.wait}; fi; {note}")
    project.configure(fleet={"local": 2}, measure={"strategy": "rmit"})
    return barrier


def both_wait(barrier):
    return [wait_for(lambda name=name: barrier.waiting_pid(name), name) for name in ("local-1", "local-2")]


def assert_nothing_was_repeated(tmp_path):
    finished = (tmp_path / "finished").read_text().splitlines()
    assert len(finished) == len(set(finished)) == 12


@pytest.mark.slow
def test_a_detached_run_can_be_watched_by_several_from_its_start(project, perftui, barrier):
    run_id = perftui("run", "--detach").stdout.strip()
    both_wait(barrier)
    assert perftui.status(run_id[:7])["state"] == "running"
    viewers = [perftui.start("attach", run_id, "--json"), perftui.start("attach", "--no-ui", "--read-only")]
    wait_for(lambda: all("HOPPING" in viewer.output.read_text() for viewer in viewers))
    barrier.open()
    assert [viewer.wait() for viewer in viewers] == [0, 0]
    events = [json.loads(line) for line in viewers[0].output.read_text().splitlines() if line.startswith("{")]
    assert [event["event"] for event in events].count("round") == 12
    assert (events[0]["event"], {event["schema"] for event in events}) == ("started", {1})
    assert len(events_of(perftui("attach", "--json"), "round")) == 12


@pytest.mark.slow
def test_agents_finish_without_their_coordinator_and_attach_collects(project, perftui, barrier, tmp_path):
    run = perftui.start("run")
    both_wait(barrier)
    run.kill()
    run.wait()
    assert perftui.status()["state"] == "unattended"
    barrier.open()
    wait_for(lambda: len((tmp_path / "finished").read_text().splitlines()) == 12)

    assert len(events_of(perftui("attach", "--json"), "round")) == 12

    assert_each_round_once(perftui.rows(), project.commits)
    assert_nothing_was_repeated(tmp_path)


def test_a_viewer_takes_over_when_the_coordinator_dies(project, perftui, barrier):
    run = perftui.start("run")
    both_wait(barrier)
    viewer = perftui.start("attach", "--verbose")
    wait_for(lambda: "HOPPING" in viewer.output.read_text())
    run.kill()
    barrier.open()
    assert viewer.wait() == 0
    assert viewer.output.read_text().count(" round ") == 12


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_the_work_and_attach_finishes_it(
    project, perftui, barrier, tmp_path, signal_number
):
    run = perftui.start("run")
    waiting = both_wait(barrier)
    run.send_signal(signal_number)
    assert run.wait() == 130
    assert not any(map(is_alive, waiting))
    assert (perftui.status()["state"], len(perftui.rows())) == ("incomplete", 6)
    barrier.open()
    perftui("attach")
    assert_each_round_once(perftui.rows(), project.commits)
    assert_nothing_was_repeated(tmp_path)


@pytest.mark.slow
def test_a_hangup_leaves_the_run_to_the_background(project, perftui, barrier):
    run = perftui.start("run")
    both_wait(barrier)
    run.send_signal(signal.SIGHUP)
    assert run.wait() == 0
    barrier.open()
    wait_for(lambda: perftui.status()["state"] == "finished")
    assert_each_round_once(perftui.rows(), project.commits)


@pytest.mark.slow
def test_cancelling_an_instance_gives_its_work_to_the_other(project, perftui, barrier):
    run_id = perftui("run", "--detach").stdout.strip()
    first, second = both_wait(barrier)
    assert "Did you mean 'local-1'?" in perftui("cancel", run_id, "local1", expect=2).stderr
    perftui("cancel", run_id, "local-1")
    wait_for(lambda: not is_alive(first))
    assert is_alive(second)
    barrier.open()
    perftui("attach")
    assert_each_round_once(perftui.rows(), project.commits)
    assert {row["instance"] for row in perftui.rows() if row["round"] == 2} == {"local-2"}
    assert [perftui.instances()["local-1"][key] for key in ("state", "reason")] == ["FINISHED", "cancelled"]


@pytest.mark.slow
def test_a_cancelled_run_keeps_its_results_and_can_be_retried(project, perftui, barrier, tmp_path):
    run = perftui.start("run", "--name", "mine")
    both_wait(barrier)
    perftui("cancel", "mine")
    assert run.wait() == 3
    assert (perftui.status()["state"], len(perftui.rows())) == ("cancelled", 6)
    wait_for(lambda: not processes_under(tmp_path))
    barrier.open()
    perftui("retry", "mine")
    perftui("attach")
    assert_each_round_once(perftui.rows(), project.commits)


@pytest.mark.slow
def test_cancel_reaches_the_agents_of_an_unattended_run(perftui, barrier):
    run = perftui.start("run", "--name", "mine")
    waiting = both_wait(barrier)
    run.kill()
    run.wait()
    perftui("cancel", "mine")
    wait_for(lambda: not any(map(is_alive, waiting)))
    perftui("attach", expect=3)
    assert (perftui.status()["state"], len(perftui.rows())) == ("cancelled", 6)


@pytest.mark.slow
def test_recover_replaces_a_frozen_agent_and_its_workspace(project, perftui, barrier, tmp_path):
    run_id = perftui("run", "--detach").stdout.strip()
    waiting, _ = both_wait(barrier)
    workspace = tmp_path / "perftui/local/runs" / run_id / "local-1"
    agent = int((workspace / "lock").read_text().split()[0])
    (workspace / "work/litter").touch()
    os.kill(agent, signal.SIGSTOP)

    perftui("recover", run_id, "local-1")

    wait_for(lambda: barrier.waiting_pid("local-1") != waiting, "it to rejoin")
    assert not is_alive(agent)
    assert not is_alive(waiting)
    assert not (workspace / "work/litter").exists()
    barrier.open()
    perftui("attach")
    assert_each_round_once(perftui.rows(), project.commits)
    assert_nothing_was_repeated(tmp_path)


@pytest.mark.slow
def test_retry_runs_what_failed_once_it_is_fixed(project, perftui, tmp_path):
    versions = project.history(hook=f"[ $1 = a ] || [ -e {tmp_path}/fixed ] || exit 1")
    project.configure()
    perftui("run", "--name", "mine")
    (tmp_path / "fixed").touch()
    perftui("retry", "mine", "local-1")
    perftui("attach")
    assert_each_round_once(perftui.rows(), versions)
    assert "no failed or unfinished work" in perftui("retry", "mine", expect=2).stderr


@pytest.mark.slow
def test_a_run_opens_from_its_store_alone(project, perftui, tmp_path):
    versions = project.history()
    project.configure(store={"url": "../bucket"})
    perftui("run")
    url = perftui.status()["store"]
    shutil.rmtree(tmp_path / "perftui")
    assert perftui.status(url)["state"] == "finished"
    assert_each_round_once(perftui.rows(url), versions)
    assert "measuring a" in perftui("logs", url, "local-1").stdout


@pytest.mark.slow
def test_a_refused_command_leaves_an_interrupted_run_alone_and_cancel_needs_no_secret(
    project, perftui, barrier, monkeypatch
):
    monkeypatch.setenv("TOKEN", "hunter2")
    project.configure(fleet={"local": 2}, measure={"strategy": "rmit"}, env={"secret": ["TOKEN"]})
    run = perftui.start("run", "--name", "mine")
    both_wait(barrier)
    run.terminate()
    run.wait()
    monkeypatch.delenv("TOKEN")
    assert "RUN is empty" in perftui("cancel", "", expect=2).stderr
    assert "no instance 'nosuch'" in perftui("recover", "mine", "nosuch", expect=2).stderr
    assert "TOKEN is not set" in perftui("retry", "mine", expect=3).stderr
    assert perftui.status()["state"] == "incomplete"
    perftui("cancel", "mine")
    assert perftui.status()["state"] == "cancelled"


@pytest.mark.slow
def test_a_paused_run_finishes_its_tasks_rests_and_outlives_its_coordinator(
    project, perftui, barrier, tmp_path
):
    run = perftui.start("run", "--name", "mine")
    both_wait(barrier)
    # An agent deletes what it does not need from its inbox when it gets a new queue, as it does on a pause.
    unneeded = [inbox / "unneeded" for inbox in tmp_path.glob("perftui/local/runs/*/*/work/inbox")]
    assert len(unneeded) == 2
    for file in unneeded:
        file.touch()
    perftui("pause", "mine")
    assert perftui.status()["state"] == "paused"
    wait_for(lambda: not any(file.exists() for file in unneeded), "the agents to hear of the pause")
    barrier.open()
    wait_for(lambda: perftui.status()["measured"] >= 8)
    run.kill()
    successor = perftui.start("attach", "--json")
    await_output(successor, "taken over")
    wait_for(lambda: perftui.status()["state"] == "paused")
    assert len((tmp_path / "finished").read_text().splitlines()) == 8

    perftui("resume", "mine")

    assert successor.wait() == 0
    assert '"event": "paused"' in successor.output.read_text()
    assert_each_round_once(perftui.rows(), project.commits)
    assert_nothing_was_repeated(tmp_path)
