"""The Compare view, and a gate's header. The runs are simulated unless a test says otherwise."""

import asyncio
import json
import re

import pytest

from perftui.model.commands import CancelRun
from perftui.report.data.exit_code import exit_code
from perftui.runs.lookup import find_run
from perftui.tui.widgets.comparison.interval import interval_bar
from tests.support.projects.explained import CODE, slowed_run
from tests.support.projects.verdicts import start_history, values
from tests.support.waiting import until
from tests.tui.stage import SLOWER, comparison, make_world

WIDE = (140, 36)


async def pairs_and_width(viewer, name, at_least):
    """Wait until a row has this many pairs. Return their number, and the width of its interval in percent."""

    def read():
        found = re.search(rf"{name} .* ([-+][\d.]+)% to ([-+][\d.]+)% .* (\d+)  \S", viewer.text)
        return found and int(found[3]) >= at_least and (int(found[3]), float(found[2]) - float(found[1]))

    return await until(read, f"{at_least} pairs")


async def test_compare_opens_on_rows_that_fill_in_and_the_header_follows_the_gate(staged, project):
    async with staged(until=1, **comparison(project)) as viewer:
        await viewer.sees(
            r"UNDECIDED so far(?s:.*)Base 257d418.*Head d1be1c4(?s:.*)Nothing has been measured"
        )
        viewer.session.run.run(until=18)
        await viewer.sees(r"Sort.keys .* µs .* µs .*●.* measuring")
        assert "PASSED" not in viewer.text
        viewer.session.run.run()
        await viewer.sees(r"FAILED  Parse.large became 30% slower")
        await viewer.sees(
            r"▸ Parse.large .* \+30% +┊ +▶  ▲ slower.*\n  Render.table .* -16% .*●.*┊ +▼ faster"
        )
        await viewer.sees(r"Parse.small .* no change.*\n  Sort.keys .* no change")


async def test_an_interval_narrows_as_pairs_arrive(staged, project):
    settings = comparison(project, 0, 1) | {"measure": {"rounds": 40, "confirm": True}, "instances": 1}
    async with staged(until=120, size=WIDE, **settings) as viewer:
        few, wide = await pairs_and_width(viewer, "Sort.keys", 5)
        viewer.session.run.run(until=500)
        many, narrow = await pairs_and_width(viewer, "Sort.keys", 25)

    assert few < 10 < many < 40
    assert narrow < wide / 1.5


async def test_a_gate_passes_only_once_it_has_ended_and_a_cancelled_one_is_undecided(staged, project):
    async with staged(until=1000, **comparison(project, 0, 1)) as viewer:
        await viewer.sees("PASSED  regressions of 10% or more are ruled out")
    async with staged(until=18, **comparison(project, 0, 1), run_id="other") as viewer:
        viewer.session.run.submit(CancelRun())
        await viewer.sees("UNDECIDED  the run is cancelled")
        await viewer.sees(r"Sort.keys .*\? undecided")


async def test_enter_plots_the_pairs_and_m_measures_more(staged, project):
    async with staged(until=1000, **comparison(project, 0, 1)) as viewer:
        await viewer.press("/", *"sort", "enter")
        await viewer.sees(r"1 shown(?s:.*)Sort.keys: .* 5 pairs")
        await viewer.press("enter")
        await viewer.sees(r"Sort.keys · the change in each pair(?s:.*)PAIR +BASE +HEAD")
        assert viewer.text.count("●") == 5 + 1  # The legend has one too.
        await viewer.press("m")
        await viewer.sees("Measuring Sort.keys again")
        await viewer.sees("UNDECIDED so far")
        assert "PASSED" not in viewer.text
        viewer.session.run.run()
        await viewer.sees(r"PASSED(?s:.*)\), (?!5 )\d+ pairs")


async def test_accepting_asks_first_and_covers_only_that_series(staged, project):
    settings = comparison(project)
    world = make_world(project, {"Parse.large": 1.0, "Parse.larger": 1.0})
    value = world.value
    world.value = lambda instance, commit, _, now: value(instance, commit, "Parse.large", now)
    async with staged(until=1000, world=world, **settings) as viewer:
        await viewer.sees(r"FAILED .* and 1 more(?s:.*)▸ Parse.large.*slower.*\n.*slower")
        await viewer.press("A")
        await viewer.answers(r"Accept a regression of up to 3\d%(?s:.*)Perf-Accept: Parse.larger? 3\d%", "n")
        assert viewer.session.commands == []
        for move, code in (((), 1), (("home",), 0)):
            await viewer.press(*move, "A")
            await viewer.answers("Accept a regression", "y")
            await until(lambda: not viewer.state.ending, "the run to resume")
            viewer.session.run.run()
            await viewer.sees(r"Parse.large.*▲ slower.*\n▸ Parse.large.*accepted" if code else "PASSED")
            assert exit_code(viewer.state) == code


async def test_a_history_compares_the_marked_versions(staged, project):
    async with staged(until=1000, size=WIDE) as viewer:
        await viewer.press("6")
        await viewer.sees(r"Base 57c8325.*Head 8177cbc(?s:.*)Parse.large .*▲ slower.*\n.*▼ faster")
        await viewer.press("3")
        await viewer.sees("Parse.large at 2f31cee")
        await viewer.press("space", "right", "space")
        await viewer.sees("◆2f31cee +◆ed717b0")
        await viewer.press("6")
        await viewer.sees(r"Base 2f31cee.*Head ed717b0(?s:.*)(.* \d  no change.*\n){4}")
        await viewer.press("H", "H", "H")
        await viewer.sees(r"Base 413bad9(?s:.*)Parse.small +– .*head only")
        await viewer.press("H", "left", "A")
        await viewer.sees(r"Base 1c6f861.*Head 2f31cee(?s:.*)confirmed at 2f31cee")


async def test_a_regression_that_a_later_commit_undid_is_no_change_between_the_ends(staged, project):
    comparison(project)
    world, undone = make_world(project), int(project.commits[-1][:7], 16)
    value, early = world.value, int(project.commits[SLOWER - 1][:7], 16)
    world.value = lambda instance, commit, *rest: value(
        instance, early if commit == undone else commit, *rest
    )
    async with staged(until=1000, world=world) as viewer:
        await viewer.press("6")
        await viewer.sees(r"Parse.large .* no change(?s:.*)Parse.large became 30% slower")


@pytest.mark.slow
async def test_an_acceptance_in_a_real_run_reaches_its_report_and_the_history(project, perftui, watching):
    start_history(project, values(a=10, b=10))
    project.commit(values(a=12))
    await asyncio.to_thread(perftui, "run")
    async with watching(find_run(None)) as viewer:
        await viewer.press("6")
        await viewer.sees("▸ a .*▲ slower")
        await viewer.press("A")
        await viewer.answers("Accept a regression of up to 20% in a", "y")
        await viewer.sees("a .*▲ accepted")
        await viewer.sees_the_end()

    assert [each["accepted"] for each in perftui.report()["changes"]] == [True]
    (change,) = json.loads(perftui.output("history", "--changes", "--json"))["changes"]
    assert change["accepted"]


@pytest.mark.slow
async def test_x_explains_a_real_row_without_a_finding(project, perftui, watching):
    slowed_run(project, perftui)
    project.commit({"shop.py": CODE.format(3)})
    project.commit({"shop.py": CODE.format(4)})
    await asyncio.to_thread(perftui, "run")
    base, head = (project.commits[each][:7] for each in (1, 3))
    async with watching(find_run(None)) as viewer:
        await viewer.sees("Run finished")
        await viewer.press("6", "L")
        await viewer.sees(rf"Base {base}.*Head {head}(?s:.*)▸ a b +20 ms +20 ms .* no change")
        await viewer.press("x")
        await viewer.sees(rf"No change was found from {base} to {head}(?s:.*)price")


@pytest.mark.parametrize(
    ("ratios", "expected"),
    [
        ((1.06, 1.04, 1.08), "     ┊ ━●━ "),
        ((1.0, 0.96, 1.04), "   ━━●━━   "),
        ((1.04, 0.98, 1.3), "    ━┿━●━━▷"),
        ((1.02, 1.001, 1.04), "     ┊●━   "),
        ((0.5, 0.4, 0.6), "◀    ┊     "),
        ((1.04, None, None), "     ┊ ●   "),
        ((None, None, None), "     ┊     "),
    ],
)
def test_an_interval_touches_zero_only_if_it_includes_it(ratios, expected):
    assert "".join(text for text, _ in interval_bar(ratios, 0.1, 11, "")) == expected
