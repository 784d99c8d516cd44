"""The Split view, on a simulated run except where selection is tested."""

import pytest

from perftui.model.manifest import Lockstep
from tests.support.waiting import until
from tests.tui.stage import BROKEN, make_history, make_world


async def test_the_grid_is_coloured_by_instance_or_by_outcome_and_keeps_up(staged):
    async with staged(until=60) as viewer:
        await viewer.press("2")
        await viewer.sees(r"Who measures what(?s:.*)▸Parse.large +▸D░{5} (?s:.*)A local-1  B local-2")
        await viewer.press("o")
        await viewer.sees(r"▸Parse.large +▸◑ [1-4]/5")
        viewer.session.run.run()
        await viewer.sees(r"▸Parse.large +▸✓ 5/5 +✓ 5/5 +⊘")
        assert viewer.style_of("✓ 5/5").color != viewer.style_of("⊘").color


async def test_a_cells_rounds_and_logs_are_one_key_away(staged, project):
    async with staged(until=1000) as viewer:
        await viewer.press("2", "j", "enter")
        first = await viewer.sees(r"Parse.small at (?s:.*)▸ round 1 +local-\d +✓ ok +[\d.]+ s +([\d.]+) ms")
        await viewer.sees(rf"Log · round 1 .*\n Parse.small: {float(first[1]) / 1000:.5f} s")
        await viewer.press("escape", *["l"] * BROKEN, "enter")
        await viewer.sees(
            rf"at {project.commits[BROKEN][:7]}(?s:.*)▸ build +local-\d +✗ failed(?s:.*)\n failed"
        )


async def test_the_timeline_shows_what_each_instance_did(staged):
    async with staged(lost=["local-4"], size=(160, 45)) as viewer:
        await viewer.press("2", "t")
        await viewer.sees(r"0:00 +1:00 +2:00(?s:.*)▸ local-1 +·?▃+[▃≈▆·]*≈[▃≈▆·]*▆{30}")
        await viewer.sees(r"local-4 +[▃≈▆·]{40,50}×{60,} ")
        await viewer.press("end", "enter")
        await viewer.sees("Host +local-4")
        await viewer.press("escape", "t")
        await viewer.sees("▸Parse.large")


@pytest.mark.slow
async def test_a_large_grid_scrolls_to_its_cursor(staged, project):
    for _ in range(60):
        project.commit()
    world = make_world(project, {f"case-{number:03}": 1.0 for number in range(100)})
    whole = {"range": f"{project.commits[0]}..main"}
    async with staged(until=20, world=world, versions=whole) as viewer:
        await until(lambda: viewer.state.work.open)
        names = [commit[:7] for commit in project.commits]
        await viewer.press("2")
        shown = 60 - int((await viewer.sees(r"(\d+) ▸(?s:.*)▸case-000"))[1])
        await viewer.press("L", "pagedown")
        await viewer.sees(rf"case-01\d at {names[shown]}")
        await viewer.press("end", "$", "h")
        await viewer.sees(rf"◂ \d+(?s:.*)▸case-099(?s:.*)case-099 at {names[-2]}")
        await viewer.sees_no("case-000")
        await viewer.press("H")
        await viewer.sees(f"at {names[-2 - shown]}")
        await viewer.press("0", "home")
        await viewer.sees(f"case-000 at {names[0]}")
        await viewer.pilot.click("SplitGrid", offset=(22, 3))
        await viewer.sees(f"case-002 at {names[1]}")


async def test_the_grid_shows_what_was_skipped_and_why_a_cell_was_chosen(project, new_run, watching):
    project.history(1)
    project.commit({"b.txt": "1"})
    folder = new_run(measure={"select": True, "paths": {"a": "a.txt", "b": "b.txt"}})
    async with watching(folder, size=(100, 30)) as viewer:
        await viewer.press("2", "l")
        await viewer.sees(
            r"▸a +[AB ]+▸ += skipped(?s:.*)skips 1 of 2 cells.*saves"
            r"(?s:.*)nothing that this benchmark uses has changed"
        )
        await viewer.press("j")
        await viewer.sees("Selected because b.txt changed")


async def test_a_group_in_lockstep_is_shown_as_one_in_the_fleet_and_in_each_of_its_cells(staged, project):
    make_history(project)
    world = make_world(project, {"Parse.large": 0.04, "Parse.small": 0.002})
    world.why_no_lockstep = lambda _, name: "two versions use [one] port" if name == "Parse.small" else ""
    async with staged(
        until=105, size=(160, 45), world=world, instances=1, lockstep=Lockstep.EXPECTED
    ) as viewer:
        run = viewer.session.run
        while len(run.agents["local-1"].running) < 2:
            run.run_next()
        await viewer.sees(r"local-1 .* measuring Parse.large at 8 versions, round \d")
        await viewer.press("2")
        for _ in range(2):
            await viewer.sees("local-1 is measuring 8 versions that take turns")
            await viewer.press("l")
        await viewer.press("j")
        await viewer.sees(r"Measured one at a time, because two versions use \[one\] port")
