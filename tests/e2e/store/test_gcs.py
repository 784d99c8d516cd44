import threading
import time

import pytest

from perftui.runs.lookup import find_run
from tests.support.cli import assert_each_round_once, await_output
from tests.support.held_run import HeldRun, kinds
from tests.support.projects.project import Barrier
from tests.support.servers.gcs import running_gcs
from tests.support.waiting import wait_for


@pytest.fixture
def gcs():
    with running_gcs() as server:
        yield server


@pytest.mark.slow
def test_agents_upload_during_the_run_and_another_machine_can_export(
    project, perftui, gcs, ssh, tmp_path, monkeypatch
):
    run = HeldRun(project, perftui, gcs, tmp_path, hosts=[ssh.host("bench")])
    run.measure_first_version()
    wait_for(run.stored_rounds, "results before the run's end")

    assert (True, "stored", None) in kinds(run.finish())
    rows = perftui.rows()
    assert_each_round_once(rows, run.versions)
    monkeypatch.setenv("PERFTUI_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", gcs.endpoint)
    assert perftui.rows(run.records.url) == rows


@pytest.mark.slow
def test_an_agent_uploads_without_its_coordinator(project, perftui, gcs, tmp_path):
    run = HeldRun(project, perftui, gcs, tmp_path)
    run.go_on_without_coordinator()
    wait_for(lambda: len(run.stored_rounds()) >= 2, "the agent's own upload")

    perftui("attach", "--no-ui")
    assert_each_round_once(perftui.rows(), run.versions)


@pytest.mark.slow
def test_the_coordinator_relays_when_agents_are_refused(project, perftui, gcs, tmp_path):
    gcs.before = lambda exchange: exchange.is_direct_upload and exchange.refuse(403)
    run = HeldRun(project, perftui, gcs, tmp_path)
    run.measure_first_version()
    wait_for(lambda: len(run.stored_rounds()) == 2, "relayed results before the run's end", timeout=20)

    assert kinds(run.finish()) == {(True, "failed", "the bucket answered HTTP 403"), (False, "stored", None)}


@pytest.mark.slow
def test_a_truncated_direct_upload_is_not_trusted(project, perftui, gcs, tmp_path):
    gcs.before = lambda exchange: exchange.is_direct_upload and exchange.cut_short()
    run = HeldRun(project, perftui, gcs, tmp_path)
    run.measure_first_version()
    wait_for(run.stored_rounds, "relayed results", timeout=20)

    assert kinds(run.finish()) == {
        (True, "failed", "the store's copy is missing or differs from what was sent"),
        (False, "stored", None),
    }
    assert None in dict(run.records.read_bundles()).values()
    assert_each_round_once(perftui.rows(), run.versions)


@pytest.mark.slow
def test_a_bucket_that_is_down_for_a_while_loses_nothing(project, perftui, gcs, tmp_path):
    run = HeldRun(project, perftui, gcs, tmp_path)
    gcs.before = lambda exchange: exchange.refuse(503)
    run.measure_first_version()

    def refused_relays():
        uploads = (each for each in gcs.exchanges if each.is_controller_upload and b"/results/" in each.body)
        return sum(each.status == 503 for each in uploads)

    wait_for(lambda: refused_relays() > 1, "the relay to be tried again")
    assert not run.stored_rounds()
    gcs.before = lambda exchange: None

    assert (True, "failed", "the bucket answered HTTP 503") in kinds(run.finish())


def test_a_missing_bucket_stops_the_run_before_any_instance_is_touched(project, perftui, gcs, ssh):
    project.history(versions=1)
    host = ssh.host("bench")
    project.configure(store={**gcs.settings, "url": "gs://nowhere/shop"}, fleet={"hosts": [host]})

    done = perftui("run", expect=2)

    assert "there is no bucket 'nowhere'" in done.stderr
    assert "Accepted" not in ssh.servers[0].log.read_text()
    assert not host["workdir"].exists()


@pytest.mark.slow
def test_results_outlast_a_bucket_that_stays_overloaded(project, perftui, gcs, ssh, tmp_path):
    run = HeldRun(project, perftui, gcs, tmp_path, hosts=[ssh.host("bench")], grace="1s")
    gcs.before = lambda exchange: exchange.refuse(429)

    said = run.give_up()

    assert "429" in said
    assert "perftui attach" in said
    assert not run.stored_rounds()
    gcs.before = lambda exchange: None
    perftui("attach")
    assert len(run.stored_rounds()) == 8
    assert_each_round_once(perftui.rows(), run.versions)


@pytest.mark.slow
@pytest.mark.parametrize("benchmarks", [["a"], ["a", "b"]])
def test_each_result_is_stored_once_if_a_direct_upload_is_under_way_at_an_interrupt(
    project, perftui, gcs, benchmarks
):
    barrier, may_arrive = Barrier(project.path.parent / "barrier"), threading.Event()
    project.history(versions=1, benchmarks=benchmarks, hook=barrier.wait)
    project.configure(store=gcs.settings, measure={"rounds": 1})
    run = perftui.start("run", "--verbose")
    wait_for(lambda: barrier.waiting_pid("local-1") and len(gcs.upload_ids) > 5, "upload URLs")
    gcs.before = lambda exchange: exchange.is_direct_upload and may_arrive.wait(60)
    barrier.open()
    for name in benchmarks:
        await_output(run, f"{name} round 1")
    run.terminate()
    interrupted_at = time.monotonic()
    wait_for(lambda: time.monotonic() > interrupted_at + 2.5, "a relay to be overdue")
    may_arrive.set()

    assert run.wait(60) in (0, 130), run.output.read_text()
    stored = [
        each.about.benchmark for _, results in find_run(None).records.read_bundles() for each in results
    ]
    assert sorted(filter(None, stored)) == benchmarks
