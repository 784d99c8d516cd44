"""Replaying, on a simulated run."""

import pytest

from tests.support.waiting import until


@pytest.mark.slow
async def test_a_finished_run_is_replayed_at_speed(staged):
    async with staged() as viewer:
        await viewer.press("P")
        await viewer.sees("replayed once it has ended")
        whole = viewer.session.run.run().state
        await viewer.press("P")
        await viewer.sees(r"Replay at 8×(?s:.*)local-1 +◑ PREPARING .* building \w{7}")
        await viewer.press("p", "-", "r")
        await viewer.sees("‖ Replay at 4×(?s:.*)Commands don't work")
        replay = viewer.app.model.replay
        assert replay.state.work.measured < whole.work.measured
        await viewer.press("p", *"+" * 8)
        await until(lambda: replay.is_over)
        await viewer.sees(r"■ Replayed .*▲ Parse.large")
        assert (replay.state.tasks, viewer.session.commands) == (whole.tasks, [])
        await viewer.press("P")
        await viewer.sees("Run finished")
