"""Runs that earlier releases stored. Never make these anew: a new format gets a folder of its own."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from perftui.model.errors import UsageError
from tests.support.cli import assert_each_round_once
from tests.support.projects.project import BENCH

FIXTURES = Path(__file__).parents[2] / "fixtures"
each_format = pytest.mark.parametrize("stored", ["format-1", "format-2"], indirect=True)


def make_history(project):
    """The very commits of the stored runs. 3 does not build, and `a` doubles at 5."""
    for number in range(7):
        date = f"2024-01-0{number + 1}T12:00:00Z"
        files = {
            "bench": BENCH.replace("$(cat value), $(cat value)", "$(cat $1).0$(($$ % 10))"),
            "names": "a\nb\n",
            "a": "10" if number < 5 else "20",
            "b": "10",
            "build": f"exit {int(number == 3)}",
        }
        project.commit(files, GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date)


@pytest.fixture
def stored(request, tmp_path):
    """The URL of each run, by its name."""
    store = shutil.copytree(FIXTURES / request.param, tmp_path / "store")
    manifests = store.glob("runs/*/manifest.json")
    return {json.loads(path.read_text())["name"]: path.parent for path in manifests}


def holds(found, expected):
    """A later release may add keys."""
    return len(found) == len(expected) and all(
        f.items() >= e.items() for f, e in zip(found, expected, strict=True)
    )


@each_format
def test_a_finished_run_opens_whole(stored, perftui):
    url = stored["finished"]
    expected = json.loads((url.parents[1] / "expected.json").read_text())

    report = perftui.report(url)

    assert holds(perftui.rows(url), expected["rows"])
    assert holds(report["changes"], expected["changes"])
    assert holds(report["gaps"], expected["gaps"])
    assert perftui.status(url)["state"] == "finished"


@pytest.mark.parametrize("stored", ["format-2"], indirect=True)
def test_a_gate_keeps_its_outcome(stored, perftui):
    report = perftui.report(stored["gate"])

    assert (report["gate"]["outcome"], report["gate"]["detect"]) == ("failed", 0.1)
    assert report["gate"]["ruled_out"] < 0.01
    assert [(each["benchmark"], round(each["ratio"])) for each in report["changes"]] == [("a", 2)]


@pytest.mark.slow
@each_format
def test_an_interrupted_run_goes_on(stored, project, perftui):
    make_history(project)
    before = perftui.rows(stored["interrupted"])

    perftui("attach", stored["interrupted"])

    rows = perftui.rows()
    assert 0 < len(before) < len(rows)
    assert all(row in rows for row in before)
    assert_each_round_once(rows, project.commits[4:])


@each_format
@pytest.mark.parametrize("part", ["manifest", "checkpoint", "journal", "bundle"])
def test_a_newer_format_is_refused(stored, perftui, part):
    url = stored["finished"]
    pattern = {"manifest": "manifest.json", "bundle": "results/*/*"}.get(part, "journal/*")
    path = min(url.glob(pattern))
    if part == "manifest":
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    else:
        header, lines = gzip.decompress(path.read_bytes()).split(b"\n", 1)
        if part == "journal":  # A newer release went on with the run, and wrote events of its own.
            size = int(max(url.glob(pattern)).name.split("-")[2].split(".")[0])
            lines = b'{"type":"CoordinatorStarted","epoch":9,"format":99}\n{"type":"Unheard"}\n\n'
            path = path.with_name(f"000009-{size:012}-{size + len(lines):012}.jsonl.gz")
        else:
            header = b'{"format":99}'
        path.write_bytes(gzip.compress(header + b"\n" + lines))

    with pytest.raises(UsageError, match=r"has format 99.*Upgrade perftui"):
        perftui.rows(url)
