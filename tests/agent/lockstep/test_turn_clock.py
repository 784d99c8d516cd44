"""Dividing a turn's time into work, sleep and waits for a core. The kernel's figures are simulated."""

import pytest

from perftui_agent.lockstep.timing.turn import TurnClock, TurnUsage


@pytest.mark.parametrize("compiling", [0.0, 0.0015, 0.004])
def test_the_work_of_other_threads_does_not_shorten_a_sleep(compiling):
    """Otherwise a JVM that sleeps while it compiles would seem to keep to a timetable."""
    used = TurnUsage(
        wall=0.0031,
        cpu=0.0001 + compiling,
        thread_cpu=0.0001,
        delay=0.001,
        delay_window=0.0031,
        has_slept=True,
    )

    assert TurnClock().split(used, 0.0031, is_awake=False).asleep == pytest.approx(0.002)


def test_waits_outside_the_timed_calls_are_not_subtracted_if_the_whole_turn_is_reported():
    """A member with many threads waits for a core in nearly every turn, and often before its calls begin."""
    clock = TurnClock()

    def lost(seconds, delay):
        used = TurnUsage(0.003 + delay, 0.0031, 0.003, delay, 0.003 + delay, False, is_interrupted=True)
        return clock.split(used, seconds, is_awake=False, whole=seconds).lost

    assert [lost(0.003, delay=0.006) for _ in range(3)] == [0, 0, 0]
    assert lost(0.005, delay=0.006) == pytest.approx(0.002)
