import pytest

from perftui.runs.lookup import all_runs, find_run
from tests.support.projects.explained import PROFILER, slowed_run
from tests.support.projects.project import HARNESS


@pytest.mark.slow
async def test_x_profiles_in_the_background_and_shows_the_ranking(project, perftui, watching, barrier):
    slowed_run(project, perftui, "[red]sort", harness={**HARNESS, "profile": f"{barrier.wait}; {PROFILER}"})
    async with watching(find_run(None)) as viewer:
        await viewer.press("3")
        await viewer.sees("x explain")
        await viewer.sees("▲ a b became")
        await viewer.press("x")
        await viewer.sees("Profiling both versions")
        await viewer.press("escape")
        await viewer.sees("n next")
        await viewer.press("x")
        barrier.open()
        await viewer.sees(r"\* price +\+10 ms .* touched, in \[red\]sort(?s:.*)-    return 1")
    assert len(all_runs()) == 2


@pytest.mark.slow
async def test_x_says_why_it_can_t_explain(project, perftui, watching):
    slowed_run(project, perftui, harness=HARNESS)
    for read_only, words in ((True, "This view is read-only"), (False, "has no profiler")):
        async with watching(find_run(None), read_only=read_only) as viewer:
            await viewer.press("3")
            await viewer.sees("▲ a b became")
            await viewer.press("left", "x")
            await viewer.sees("Put the cursor on a finding")
            await viewer.press("right", "x")
            await viewer.sees(words)
