import pytest

from tests.support.cli import assert_each_round_once
from tests.support.held_run import HeldRun, kinds
from tests.support.waiting import wait_for


@pytest.mark.slow
def test_agents_upload_without_a_key_and_another_machine_can_export(
    project, perftui, s3, tmp_path, monkeypatch
):
    run = HeldRun(project, perftui, s3, tmp_path, hook=f"env > {tmp_path}/inherited")
    run.measure_first_version()
    wait_for(run.stored_rounds, "results before the run's end")

    assert (True, "stored", None) in kinds(run.finish())
    inherited = (tmp_path / "inherited").read_text()
    assert "AWS_REGION=" in inherited
    assert not any(secret in inherited for secret in s3.secrets)
    rows = perftui.rows()
    assert_each_round_once(rows, run.versions)
    monkeypatch.setenv("PERFTUI_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.endpoint)
    assert perftui.rows(s3.url) == perftui.rows(run.records.url) == rows


@pytest.mark.slow
def test_faults_of_every_kind_lose_no_result(project, perftui, s3, tmp_path):
    written = set()

    def disturb(exchange):
        if exchange.is_direct_upload:
            exchange.cut_short()
        elif exchange.method == "PUT" and exchange.path not in written:
            written.add(exchange.path)
            exchange.refuse(409, "ConditionalRequestConflict")

    def lose_answer(exchange):
        if exchange.method == "PUT" and exchange.status == 200 and not exchange.is_direct_upload:
            exchange.refuse(503, "SlowDown")

    s3.before, s3.after = disturb, lose_answer
    run = HeldRun(project, perftui, s3, tmp_path)
    run.measure_first_version()
    wait_for(run.stored_rounds, "relayed results")

    assert kinds(run.finish()) == {
        (True, "failed", "the store's copy is missing or differs from what was sent"),
        (False, "stored", None),
    }
    assert run.records.newest_epoch() == 1
    assert_each_round_once(perftui.rows(), run.versions)


@pytest.mark.slow
def test_an_agent_uploads_without_its_coordinator(project, perftui, s3, tmp_path):
    run = HeldRun(project, perftui, s3, tmp_path)
    run.go_on_without_coordinator()
    wait_for(lambda: len(run.stored_rounds()) >= 2, "the agent's own upload")

    perftui("attach", "--no-ui")
    assert_each_round_once(perftui.rows(), run.versions)


@pytest.mark.slow
def test_doctor_the_history_and_clean_know_the_bucket(project, perftui, s3):
    project.history(versions=2)
    project.configure(store=s3.settings)
    assert f"can write, read and list {s3.url}" in " ".join(perftui("doctor", expect=None).stdout.split())
    perftui("run", "--no-ui")
    [run_id] = s3.bucket().folders("runs/")
    assert s3.bucket().names("history/runs/")
    perftui("history")

    said = " ".join(perftui("clean", run_id).stdout.split())

    assert f"aws s3 rm --recursive {s3.url}/runs/{run_id}/ --endpoint-url {s3.endpoint} && " in said
    assert f"{s3.url}/history/runs/ --exclude '*' --include '{run_id}.*'" in said


@pytest.mark.slow
def test_a_server_that_accepts_every_write_stops_the_run_at_once(project, perftui, s3):
    s3.before = lambda exchange: exchange.method == "PUT" and setattr(exchange, "status", 200)
    project.history(versions=1)
    project.configure(store=s3.settings)

    assert "does not support conditional writes" in perftui("run", expect=2).stderr
