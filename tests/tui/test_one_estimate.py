"""A change has one estimate, and every output of a run shows it. The web pages have their own test."""

import asyncio
import json
import re

import pytest

from perftui.model.text import quantity
from perftui.runs.finding_text import percent
from perftui.runs.lookup import find_run
from tests.support.cli import events_of
from tests.support.projects.estimates import change_words, confirmed_changes, noisy_run, row_words


@pytest.mark.slow
@pytest.mark.parametrize(("command", "changes"), [("compare", 1), ("run", 2)])
async def test_all_outputs_agree(project, perftui, watching, command, changes):
    report, done = await asyncio.to_thread(noisy_run, project, perftui, command)

    benchmarks = {each["benchmark"]: each for each in report["benchmarks"]}
    assert len(confirmed_changes(report)) == changes
    for change in report["changes"]:
        own = benchmarks[change["benchmark"]]
        values = dict(zip(report["versions"], own["values"], strict=True))
        [step] = [each for each in own["steps"] if each["version"] == change["version"]]
        assert change["after"] / change["before"] == pytest.approx(change["ratio"])
        assert (values[change["previous"]], values[change["version"]]) == pytest.approx(
            (change["before"], change["after"])
        )
        assert [step[key] for key in ("ratio", "low", "high")] == [
            change[key] for key in ("ratio", "low", "high")
        ]
    reported = {each["version"]: each for each in events_of(done, "finding") if each["status"] == "confirmed"}
    for change in confirmed_changes(report):
        assert reported[change["version"]]["ratio"] == change["ratio"]
    for event in events_of(done, "finding"):
        assert event["after"] / event["before"] == pytest.approx(event["ratio"])

    for text in (done.stderr, perftui.output("report"), perftui.output("report", "--format", "markdown")):
        assert all(words in text for change in confirmed_changes(report) for words in change_words(change))
        for name, benchmark in benchmarks.items():
            assert re.search(".*".join(map(re.escape, (name, *row_words(benchmark)))), text)
    quality = json.loads(perftui.output("quality", report["id"], "--json"))["benchmarks"]
    assert {each["benchmark"]: each["noise"] for each in quality} == {
        name: each["noise"] for name, each in benchmarks.items()
    }
    if command == "run":
        for series in json.loads(perftui.output("history", "--json"))["series"]:
            assert [each["value"] for each in series["points"]] == pytest.approx(
                benchmarks[series["benchmark"]]["values"], rel=1e-4
            )

    async with watching(find_run(report["id"]), (160, 45)) as viewer:
        await viewer.press("3")
        for name, benchmark in benchmarks.items():
            await viewer.sees(".*".join(map(re.escape, (name, *row_words(benchmark)[:2]))))
        for change in confirmed_changes(report):
            for words in change_words(change):
                await viewer.sees(re.escape(words))
        if command == "compare":
            await viewer.press("6")
            for name, benchmark in benchmarks.items():
                (step,) = benchmark["steps"]
                ratios = (percent(step[key] - 1, "+") for key in ("ratio", "low", "high"))
                await viewer.sees(".*".join(map(re.escape, (name, *row_words(benchmark)[:2], *ratios))))
            await viewer.press("3")
        first = report["changes"][0]
        await viewer.sees(re.escape(f"{quantity(first['after'], 's')} · {percent(first['ratio'] - 1, '+')}"))
