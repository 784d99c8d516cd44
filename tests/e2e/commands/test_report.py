"""The verdict of a run, as it is told on the way, at the end and later."""

import json
import re
import shutil

import pytest

from tests.support.cli import Perftui, events_of
from tests.support.projects.project import HARNESS, Barrier
from tests.support.projects.verdicts import (
    BENCH,
    BREAK_BUILD,
    FIX_BUILD,
    changes,
    confirmed,
    start_history,
    values,
)
from tests.support.waiting import wait_for

ODD_NAME = "x|`y` [bold]<b>"
ODD_SUBJECT = "\x1b[2J<img src=x> *Fix* [it](y) | @team #1"


@pytest.mark.slow
def test_a_run_narrows_its_findings_down_to_commits_and_can_be_extended(project, perftui):
    harness = {**HARNESS, "sources": ["bench"]}
    start_history(project, values(a=10, b=10, zero=0), {"rounds": 4}, versions={"step": 2}, harness=harness)
    slower = project.commit(values(a=13))
    project.commit()
    free = project.commit({**values(b=0), "bench": f"{BENCH}# Skips the work.\n"})
    project.commit()
    commits = project.commits

    done = perftui("run", "--json", "--fail-on-regression", "--name", "nightly", expect=1)

    report = perftui.report()
    expected = {
        ("a", slower): confirmed(commits[0], 1.3),
        ("b", free): confirmed(commits[2], 0, "improvement"),
    }
    assert changes(report) == expected
    assert (report["schema"], report["versions"], report["gaps"]) == (1, commits[::2], [])
    edited = [(each["metric"], each["benchmark_changed"]) for each in report["changes"]]
    assert edited == [("time", False), ("time", True)]
    assert all(each["low"] <= each["ratio"] <= each["high"] for each in report["changes"])
    assert f"b went from 10 ms to 0 s at {free[:7]}, confirmed" in done.stderr
    assert "The benchmark's own source changed too." in done.stderr

    told = [
        (each["version"], each["status"]) for each in events_of(done, "finding") if each["benchmark"] == "a"
    ]
    assert told == [(commits[2], "suspected"), (commits[2], "confirmed"), (slower, "confirmed")]
    assert done.stderr.count(", suspected\n") == 2

    rows = perftui.rows()
    assert {row["version"] for row in rows if row["phase"] == "plan"} == set(commits[::2])
    probed = {(row["benchmark"], row["phase"], *row["values"]) for row in rows if row["version"] == slower}
    assert probed == {("a", "confirm", 0.013)}

    costly = project.commit(values(zero=4))
    done = perftui("extend", "nightly", "--range", "main~1..main", "--json", expect=1)
    assert changes(perftui.report()) == {**expected, ("zero", costly): confirmed(commits[4], None)}
    again = [
        (each["version"], each["status"]) for each in events_of(done, "finding") if each["benchmark"] == "a"
    ]
    assert again == told


@pytest.mark.slow
def test_a_report_is_the_same_anywhere_and_outside_text_stays_text(project, perftui, tmp_path, monkeypatch):
    start_history(project, values(**{ODD_NAME: 10}, b=10), store={"url": "../bucket"})
    culprit = project.commit(values(**{ODD_NAME: 20}), ODD_SUBJECT)
    broken = project.commit(BREAK_BUILD, ODD_SUBJECT)
    failing = project.commit({**FIX_BUILD, "hook": '[ "$1" != b ] || exit 4'})

    summary = perftui("run").stdout

    text, markdown = (perftui.output("report", "--format", each) for each in ("text", "markdown"))
    ending = (
        f"▲ {ODD_NAME} became 2× slower at {culprit[:7]}, confirmed\n"
        '  "<img src=x> *Fix* [it](y) | @team #1" by Test · 10 ms → 20 ms\n\n'
        f"No other change was found, but the newest 2 versions, from {broken[:7]} on, failed in b. "
        "This run could detect changes of 2.0% or more in time.\n"
    )
    assert summary.endswith(ending)
    assert text.endswith(ending)
    assert re.search(rf"^{re.escape(ODD_NAME)} +▁█·█ +10 ms +20 ms +2.0%", text, re.MULTILINE)
    assert f"failed b at {failing[:7]}, in 2 of 2 rounds: benchmark exited with code 4" in text
    assert f"- ▲ `` {ODD_NAME} `` became 2× slower at {culprit[:7]}, **confirmed**" in markdown
    assert '"\\<img src=x\\> \\*Fix\\* \\[it\\](y) \\| @\u200bteam \\#1" by Test' in markdown
    assert "| `` x\\|`y` [bold]<b> `` | ▁█·█ | 10 ms | 20 ms |" in markdown
    assert f"- build-failed: {broken[:7]}" in markdown
    assert "\x1b" not in summary + text + markdown
    report = perftui.report()
    gaps = [(gap["version"], gap["benchmark"], gap["reason"]) for gap in report["gaps"]]
    assert gaps == [(broken, None, "build-failed"), (failing, "b", "failed")]
    assert "Did you mean 'markdown'?" in perftui.refusal("report", "--format", "markdwn")
    assert "Can't write" in perftui.refusal("report", "-o", tmp_path / "nowhere/report.txt")

    shutil.rmtree(project.path)
    monkeypatch.setenv("PERFTUI_HOME", str(tmp_path / "elsewhere"))
    url = tmp_path / "bucket/runs" / report["id"]
    assert Perftui(tmp_path)("report", url, "--format", "json", "-o", "report.json").stdout == ""
    assert json.loads((tmp_path / "report.json").read_text()) == report


def test_a_report_on_a_run_in_progress_claims_nothing_final(project, perftui, tmp_path):
    start, third = Barrier(tmp_path / "start"), Barrier(tmp_path / "third")
    hook = f"{start.wait}; if [ $PERFTUI_ROUND = 3 ]; then {third.wait}; fi"
    measure = {"rounds": 3, "strategy": "rmit"}
    older = start_history(project, {**values(a=10), "hook": hook}, measure, store={"url": "../bucket"})
    newer = project.commit(values(a=20))
    run = perftui.start("run", "--fail-on-regression")

    wait_for(lambda: start.waiting_pid("local-1"), "the first round")
    for format_ in ("text", "markdown"):
        assert "Nothing has been measured yet." in perftui.output("report", "--format", format_)
    start.open()
    wait_for(lambda: third.waiting_pid("local-1") and perftui.status()["measured"] == 4, "two rounds")

    report, text = perftui.report(), perftui.output("report")
    assert report["state"] == "running"
    assert changes(report) == {("a", newer): (older, pytest.approx(2), "regression", "suspected")}
    assert text.endswith(
        "No other change was found so far. This run could detect changes of 2.0% or more in time.\n"
    )
    third.open()
    assert run.wait() == 1


def test_a_report_on_nothing_says_so(project, perftui):
    version = start_history(project, {**values(a=10), **BREAK_BUILD})
    perftui("run", expect=3)
    for format_ in ("text", "markdown"):
        assert "Nothing was measured." in perftui.output("report", "--format", format_)
    report = perftui.report()
    assert (report["state"], report["changes"]) == ("incomplete", [])
    assert [(gap["version"], gap["reason"]) for gap in report["gaps"]] == [(version, "build-failed")]
