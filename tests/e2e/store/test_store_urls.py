"""A URL means that store, whatever this controller knows of the run."""

import json
import shutil

import pytest

from tests.support.cli import assert_each_round_once


@pytest.fixture
def store(project, perftui, tmp_path):
    project.history(2)
    project.configure(store={"url": tmp_path / "store"})
    perftui("run", "--name", "nightly")
    return tmp_path / "store"


@pytest.mark.slow
def test_a_copy_and_its_original_are_changed_and_deleted_apart(store, project, perftui, tmp_path):
    run, rows = perftui.status()["id"], perftui.rows()
    copy = shutil.copytree(store, tmp_path / "copy") / "runs" / run
    perftui("extend", run, "--rounds", 1)
    assert (perftui.rows(copy), perftui.status(copy)["store"]) == (rows, str(copy))

    said = perftui("extend", copy, "--rounds", 2).stdout

    alias = said.partition("perftui attach ")[2].split()[0]
    for reference, rounds in ((run, 3), (run[:-1], 3), ("nightly", 3), (store, 3), (copy, 4), (alias, 4)):
        assert_each_round_once(perftui.rows(reference), project.commits, rounds=rounds)

    perftui.output("clean", copy)

    assert not copy.exists()
    assert not list((tmp_path / "copy/history/runs").iterdir())
    assert_each_round_once(perftui.rows(run), project.commits, rounds=3)
    assert [each["id"] for each in json.loads(perftui.output("runs", "--json"))["runs"]] == [run]


@pytest.mark.slow
def test_a_moved_store_opens_whole_and_a_link_is_the_same_store(store, perftui, tmp_path):
    run, rows = perftui.status()["id"], perftui.rows()
    (tmp_path / "link").symlink_to(store)
    assert perftui.status(tmp_path / "link")["store"] == f"{store}/runs/{run}"

    store.rename(tmp_path / "moved")

    for command in ("retry", "export"):
        assert "give its new URL" in perftui(command, run, expect=3).stderr
    assert "give `perftui clean` the run's new URL" in perftui.output("clean", run, "--dry-run")
    assert perftui.rows(tmp_path / "moved/runs" / run) == perftui.rows(tmp_path / "moved") == rows
    assert perftui.rows(run) == rows
    assert len(json.loads(perftui.output("runs", "--json"))["runs"]) == 1


@pytest.mark.slow
def test_deleting_needs_one_run_named(store, perftui):
    perftui("run", "--name", "nightly")

    assert "is not the URL of a run" in perftui.refusal("clean", store)
    assert "is not the URL of a run" in perftui.refusal("clean", f"{store}/runs/")
    assert "matches several runs" in perftui.refusal("clean", "nightly")
    assert "only the date part" in perftui.refusal("clean", perftui.status()["id"][:2])
    assert len(list(store.glob("runs/*/manifest.json"))) == 2


@pytest.mark.slow
def test_a_retry_measures_what_the_store_has_lost(store, project, perftui):
    missing, *others = sorted(store.glob("runs/*/results/*/*"), key=lambda path: -path.stat().st_size)
    missing.unlink()
    for damaged in others[:1]:
        damaged.write_bytes(damaged.read_bytes()[:-9])
    assert "perftui retry" in perftui("export", expect=3).stderr

    assert "were lost" in perftui("retry", "nightly").stderr
    perftui("attach", "nightly")

    assert_each_round_once(perftui.rows(), project.commits)
    assert "no failed or unfinished work" in perftui("retry", "nightly", expect=2).stderr
