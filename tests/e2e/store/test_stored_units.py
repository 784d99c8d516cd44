"""What format 1 stored in other units, metrics and directions than today's."""

import gzip
import json
import shutil
import statistics
from pathlib import Path

import pytest

from perftui.config.schema import Store
from perftui.history.indexed import index_file
from perftui.runs.lookup import all_runs
from perftui.runs.results.cell_logs import tasks_of_cell
from tests.support.projects.old_units import GO_TEXT, make_history
from tests.support.projects.result_files import changes_of, points_of, series_of, write_lines

FIXTURE = Path(__file__).parents[2] / "fixtures/format-1-units"
LABELS = {
    ("copy", "B/s", "B/s", "higher"),
    ("copy", "size", "B", "lower"),
    ("solve", "FLOPS", "FLOPS", "higher"),
}


@pytest.fixture
def store(tmp_path, project, monkeypatch):
    """A copy of the store, with the index that the release made of it, and a config that names it."""
    path = shutil.copytree(FIXTURE, tmp_path / "store")
    index_file(Store(url=str(path))).write_bytes(gzip.decompress((path / "index.sqlite.gz").read_bytes()))
    project.configure(project={"name": "shop"}, store={"url": path})
    monkeypatch.chdir(project.path)
    return path


def run_named(store, name):
    manifests = store.glob("runs/*/manifest.json")
    return next(path.parent for path in manifests if json.loads(path.read_text())["name"] == name)


def labels_of(rows):
    return {(row["benchmark"], row["metric"], row["unit"], row["better"]) for row in rows}


def about(*values):
    return pytest.approx(values, rel=0.01)


def assert_both_halved(changes):
    assert sorted((each["metric"], each["direction"], each["status"]) for each in changes) == [
        ("B/s", "regression", "confirmed"),
        ("FLOPS", "regression", "confirmed"),
    ]
    assert all((each["before"], each["after"], each["ratio"]) == about(8e8, 4e8, 0.5) for each in changes)


def test_report_and_export_of_an_old_run_agree(store, perftui):
    report, rows = perftui.report(url := run_named(store, "")), perftui.rows(url)

    assert labels_of(rows) == labels_of(report["benchmarks"]) == LABELS
    assert_both_halved(report["changes"])
    exported = {statistics.median(row["values"]) for row in rows}
    scores = [score for task in tasks_of_cell(all_runs()[0], 0, 0) for score in getattr(task, "scores", ())]
    assert scores
    assert {score.value for score in scores} <= exported


@pytest.mark.slow
def test_an_interrupted_old_run_goes_on_as_the_same_series(store, project, perftui):
    make_history(project)

    done = perftui("attach", run_named(store, "interrupted"), "--json")

    rounds = [event for event in map(json.loads, done.stdout.splitlines()) if event["event"] == "round"]
    speeds = [event["medians"][0]["value"] for event in rounds]
    assert speeds == about(*[4e8] * 12)
    assert all(event["means"] is None for event in rounds)
    report = perftui.report()
    # Its config judges `MB/s|MFLOPS`.
    assert [(each["metric"], each["values"]) for each in report["benchmarks"]] == [
        ("B/s", about(4e8, 4e8, 4e8)),
        ("FLOPS", about(4e8, 4e8, 4e8)),
    ]
    assert (report["changes"], labels_of(perftui.rows())) == ([], LABELS)


@pytest.mark.slow
def test_old_and_new_runs_form_one_line_and_no_alert_comes_twice(store, project, perftui):
    commits = make_history(project)
    tables = {"versions": {"range": f"{commits[0]}..main"}, "collect": {"hook": "cat >> alerts"}}
    project.configure(project={"name": "shop"}, store={"url": store}, **tables)

    perftui("collect")

    found = series_of(perftui, "--project", "shop")
    assert (len(found), labels_of(found)) == (3, LABELS)
    lines = {each["metric"]: [point["value"] for point in each["points"]] for each in found}
    assert lines == {
        "B/s": about(4e8, 4e8, *[2e8] * 5),
        "size": about(*[64e3] * 7),
        "FLOPS": about(8e8, 8e8, *[4e8] * 5),
    }
    assert_both_halved(changes_of(perftui, "--project", "shop"))
    # The release told of `copy`, and took `solve` for an improvement.
    assert json.loads((project.path / "alerts").read_text())["benchmark"] == "solve"
    assert series_of(perftui, "--project", "shop", "--rebuild") == found


def test_an_old_import_and_a_new_one_form_one_line(store, project, perftui):
    file = write_lines(project.path / "net.jsonl", [1200, 1210], name="send", first=3, unit="MB/s")

    perftui.output("import", file, "--project", "net")

    assert [value for _, value in points_of(perftui, "send")] == [1.2e9, 1.21e9, 1.19e9, 1.2e9, 1.21e9]
    assert changes_of(perftui, "send") == []


def test_an_old_import_is_known_again_and_can_get_its_version(store, project, perftui):
    (file := project.path / "go.txt").write_text(GO_TEXT)
    stored = sorted(store.glob("history/imports/*"))

    perftui.output("import", file, "--project", "disk")
    assert sorted(store.glob("history/imports/*")) == stored
    perftui.output("import", file, "--project", "disk", "--version", "v1")

    lines = {
        (each["metric"], each["unit"]): [(point["version"], point["value"]) for point in each["points"]]
        for each in series_of(perftui, "--project", "disk")
    }
    assert lines == {
        ("time", "s"): [("v1", 2e-6)],
        ("time:MB/s", "B/s"): [("v1", 5e8)],
        ("p99-ns", "s"): [("v1", 0.003)],
    }
