"""One turn of a member, and how much of its time other programs have taken."""

from __future__ import annotations

import time
from typing import NamedTuple

from perftui_agent.lockstep.process_tree import ProcessTree, ThreadStatus, ThreadTimes

_BUSIEST_SHARE = 0.9
"""The share of a turn's CPU time that one thread must have had for its figures to stand for the member."""


class Turn(NamedTuple):
    """What a member did in one turn."""

    calls: int
    seconds: float
    """The seconds that it timed, without those that other programs took from it."""
    elapsed: float
    """The seconds that the whole turn took, with untimed work but without waiting for a core."""
    asleep: float
    """The timed seconds in which it neither ran nor waited for a core."""
    is_last: bool = False
    """Whether a member that decides its own number of calls has made them all."""
    surely_asleep: float = 0.0
    """The part of `asleep` that remains even if all its waits for a core were in the timed seconds."""

    @property
    def per_call(self) -> float:
        return self.seconds / self.calls


class TurnUsage(NamedTuple):
    """The kernel's figures of one turn. Those of a thread are those of the member's busiest one."""

    wall: float
    cpu: float
    """The CPU time of all the member's threads."""
    thread_cpu: float
    delay: float
    """The seconds for which the thread has waited for a core."""
    delay_window: float
    """The seconds in which those waits may lie. They include the turn."""
    has_slept: bool
    """Whether the thread may have given up its core by itself before it answered."""
    is_interrupted: bool = False
    """Whether the thread has had to leave its core in the middle of the turn."""


class Split(NamedTuple):
    """Where the timed seconds of a turn went in which the member did not run. See `Turn` for the sleep."""

    lost: float = 0.0
    """The seconds that other programs or a hypervisor have taken."""
    asleep: float = 0.0
    surely_asleep: float = 0.0


class TurnClock:
    """Reads the kernel's figures of one member before and after each of its turns."""

    def __init__(self) -> None:
        self._status = ThreadStatus()
        self._times: ThreadTimes | None = None
        self._cpu = self._started = self._window_start = 0.0
        self._timed_until = 0.0
        """A monotonic time at which the last turn was not over yet."""
        self._sums = dict.fromkeys((False, True), (0.0, 0.0))
        """The timed seconds and all seconds of the turns without sleep, by whether they were interrupted."""
        self._reported = (0.0, 0.0)
        """The same for all those turns, if the member reports their whole length."""

    def start(self, tree: ProcessTree) -> None:
        """Resume the member's processes for a turn."""
        self._window_start, self._status = time.monotonic(), tree.busiest_status()
        if self._status.state == "R":
            # It has waited for a core since its last turn, and the kernel counts a wait only when it ends.
            self._window_start = self._timed_until
        if tree.is_stopped:
            tree.resume()
            self._status = tree.busiest_status()
        self._cpu, self._times = tree.cpu_seconds(), tree.busiest_times()
        self._timed_until = self._started = time.monotonic()

    def stop(self, tree: ProcessTree) -> TurnUsage:
        """Return what the member has used since `start`. Call it as soon as the member has answered."""
        wall, cpu = time.monotonic() - self._started, tree.cpu_seconds() - self._cpu
        if not (self._times and (times := tree.busiest_times())):
            return TurnUsage(wall, cpu, cpu, 0.0, wall, True)
        thread, window = times.since(self._times), time.monotonic() - self._window_start
        has_slept = thread.cpu < _BUSIEST_SHARE * cpu
        if thread.slices != 1 and not has_slept:
            status = tree.busiest_status()
            # Unless it is still waiting for a core, it has gone to sleep once, to wait for its next turn.
            has_slept = not status.state or status.sleeps - self._status.sleeps > (status.state != "R")
        return TurnUsage(wall, cpu, thread.cpu, thread.delay, window, has_slept, thread.slices > 1)

    def split(self, used: TurnUsage, seconds: float, is_awake: bool, whole: float = 0.0) -> Split:
        """Return what the member did in those of its last turn's timed `seconds` in which it did not run.

        `is_awake` says that the thread's sleeps all lie outside those seconds. `whole` is how long the turn
        took by the member's own clock, with its untimed work, or 0 if it has not said so.
        """
        self._timed_until = self._started + seconds
        off_core = max(0.0, seconds - used.cpu)
        if used.has_slept:
            # A wait that may have been outside the timed calls is not taken off, or sleep might be too.
            untimed = 0.0 if is_awake else used.delay_window - seconds
            waited = max(0.0, used.delay - untimed)
            # Work that other threads do meanwhile, such as a JIT compiler's, does not shorten the sleep.
            asleep = max(0.0, seconds - used.thread_cpu - waited)
            return Split(min(off_core, waited), asleep, max(0.0, off_core - used.delay))
        if whole:
            # A member with many threads has hardly any turn that is not interrupted, to learn its share from.
            timed, total = self._reported = self._reported[0] + seconds, self._reported[1] + whole
            likely = seconds - used.thread_cpu * min(timed / total, 1.0)
            return Split(max(off_core, min(likely, used.delay)) if used.is_interrupted else off_core)
        timed, total = self._sums[used.is_interrupted]
        self._sums[used.is_interrupted] = timed + seconds, total + used.cpu + used.delay * used.is_interrupted
        if not used.is_interrupted:
            return Split(off_core)  # This is what a hypervisor has taken, which no figure shows.
        # Untimed work, such as a set-up, has used CPU time too. Earlier turns show its usual share.
        timed, total = self._sums[False] if self._sums[False][1] else self._sums[True]
        likely = seconds - used.cpu * min(timed / total, 1.0) if total else 0.0
        return Split(max(off_core, min(likely, used.delay)))
