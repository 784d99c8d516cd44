"""The Results view, on a simulated run."""

import asyncio
import json

import pytest

from perftui.core.findings import find_findings
from perftui.model.commands import CancelRun
from perftui.model.findings import Comparison, Estimate
from perftui.runs.finding_text import percent
from perftui.runs.lookup import find_run
from perftui.tui.widgets.results.plot import plot
from perftui.tui.widgets.results.points import Point
from tests.tui.stage import FASTER, SLOWER


async def test_findings_arrive_with_a_toast_and_the_end_rings(staged, monkeypatch):
    async with staged(until=30) as viewer:
        rung = []
        monkeypatch.setattr(viewer.app, "bell", lambda: rung.append(True))
        await viewer.sees("no change found so far")
        viewer.session.run.run(until=120)
        assert not rung
        viewer.session.run.run()
        await viewer.sees(r"▌ ▲ Parse.large became \d\d% slower")
        assert rung == [True]


@pytest.mark.slow
async def test_results_lists_times_first_and_says_what_each_could_detect(project, perftui, watching):
    def printing(time):
        results = [("B/op", "B/op", 8), ("size", "B", 5), ("time", "ms", time)]
        lines = (json.dumps({"metric": m, "unit": u, "values": [v]}) for m, u, v in results)
        return {"results": "".join(f"echo '{line}'\n" for line in lines)}

    project.configure(
        harness={"run": "sh results", "format": "lines"}, measure={"rounds": 3, "confirm": True}
    )
    project.commit(printing(10))
    project.commit(printing(10.01))
    await asyncio.to_thread(perftui, "run")
    (time,) = (each for each in perftui.report()["benchmarks"] if each["metric"] == "time")
    detectable = percent(time["sensitivity"])

    async with watching(find_run(None), (120, 30)) as viewer:
        await viewer.press("3")
        await viewer.sees(rf"DETECTABLE.*\n▸ main \(time\) .* {detectable}.*\n  main \(B/op")


@pytest.mark.slow
async def test_the_chart_leads_from_finding_to_finding_and_to_its_commit(staged, project):
    async with staged(until=1000, size=(160, 45)) as viewer:
        names = [commit[:7] for commit in project.commits]
        await viewer.press("3")
        await viewer.sees(rf"Parse.large at {names[SLOWER]} · [\d.]+ ms · \+\d\d% \(\+\d\d% to \+\d\d%\)")
        await viewer.sees(
            r"─▲ \+\d\d% ─(?s:.*)missed \[/brackets\](?s:.*)A notes/5.md \+1 -0(?s:.*)M parser.py"
        )
        await viewer.press("n")
        await viewer.sees(f"▸ Render.table(?s:.*)Render.table at {names[FASTER]}(?s:.*)notes/7.md")
        await viewer.press("N", "left", "h", "h")
        await viewer.sees(f"Parse.large at {names[2]} · no value")
        await viewer.press("l", "enter")
        await viewer.sees(rf"Commit {names[3]} · by Test(?s:.*)notes/3.md(?s:.*)esc back")
        await viewer.press("escape")
        await viewer.pilot.click("Chart", offset=(15, 3))
        await viewer.sees(f"Parse.large at {names[0]}")


@pytest.mark.slow
async def test_m_measures_any_pair_again(staged, project):
    async with staged(until=1000) as viewer:
        run, evidence = viewer.session.run, viewer.state.work.evidence
        await viewer.press("3", "end")
        await viewer.sees(r"Sort.keys at .*% \(")
        await viewer.press("m")
        await viewer.sees(f"Measuring Sort.keys again at {project.commits[-2][:7]} and")
        await viewer.press("enter", "m")
        await viewer.sees("being measured already")
        run.run()
        asked = list(evidence.trials.values())[-1]
        assert (asked.trial.asked, asked.result.status, run.state.status) == (True, "dismissed", "finished")
        await viewer.sees("Sort.keys at .*: dismissed")
        await viewer.press("escape", *["left"] * 8, "m")
        await viewer.sees("Put the cursor on a measured version")


@pytest.mark.slow
async def test_m_neither_changes_a_finding_nor_undoes_a_cancel(staged):
    async with staged(until=1000) as viewer:
        run, before = viewer.session.run, find_findings(viewer.state)
        await viewer.press("3", "m")
        await viewer.sees("Measuring Parse.large again")
        run.submit(CancelRun())
        assert find_findings(run.run().state) == before
        await viewer.press("n", "m")
        await viewer.sees("The run is cancelled")


async def test_a_commit_that_the_clone_lacks_is_explained(staged, project):
    async with staged(until=1000) as viewer:
        (project.path / ".git").rename(project.path / "gone")
        await viewer.press("3", "enter")
        await viewer.sees("Check each token twice(?s:.*)not in a git")


def test_an_interval_is_drawn_around_its_point():
    step = Comparison(Estimate(0.0, -0.2, 0.2), 10.0, 10.0)
    lines = plot([Point(10.0), None, Point(10.0, 0, step), Point(14.0)], [""] * 4, "s", 1, 9, 0)
    columns = [
        "".join(column) for column in zip(*([text for text, _ in line[-4:]] for line in lines), strict=True)
    ]
    assert columns == ["      ●  ", "        ·", "  ┬│││●│┴", "●        "]
