"""Warming a member up on its own, and finding out how fast it is and how many cores it uses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from statistics import median, median_low
from typing import NamedTuple

from perftui_agent.lockstep.member import Member
from perftui_agent.lockstep.process_tree import ThreadTimes, TreeUsage
from perftui_agent.lockstep.timing.parallel_work import watch_busiest_thread, watch_timing_thread
from perftui_agent.lockstep.timing.turn import Turn

_MAX_GROWTH = 10
"""The largest factor by which the number of calls grows from one turn to the next."""
_UNTIMED_FACTOR = 3
"""A turn or a round may take this many times its planned length, if most of it is untimed set-up."""
_WINDOW = 3
"""The timings have settled once this many turns in a row are no faster than the same number before them."""
_SETTLED = 0.97
_FEWEST_CALLS = 20
"""The calls that a warm-up makes if it has the time. CPython specialises a function within its first ones."""
_LONGEST_EXTRA_TURN = 1.0
"""A sleep of more than these seconds needs no further turn to confirm it."""
_MOST_TURNS_ALONE = 3
_SLEEPER_SHARE = 0.1
"""A member counts as one that sleeps if it does so for more than this share of its time."""
_CERTAIN_SLEEP_SHARE = 0.5
"""The share of its sleep that counts for a member whose helpers may have waited for a core."""


class Behaviour(NamedTuple):
    """What a member's warm-up has shown."""

    cost: float
    """The seconds that a call adds to a turn."""
    asleep: float
    """The seconds for which a call sleeps or waits for input, or 0 if that is a small part of its time."""
    uses_several_cores: bool
    calls: int = 1
    """For an `interrupted` member, the calls of the run that has shown this."""
    turns: tuple[Turn, ...] = ()
    """For a `fixed` member, the turns that have shown this. They count, unlike those of a warm-up."""


def cost_of(turn: Turn) -> float:
    """Return the seconds that a turn counts for when the length of turns and rounds is planned."""
    return max(turn.seconds, turn.elapsed / _UNTIMED_FACTOR, 1e-9)


def warm_up(
    member: Member, at_least: float, is_new: bool, while_waiting: Callable[[], None] | None
) -> Behaviour:
    """Give a member turns until its timings settle, and for `at_least` seconds if its request allows that.

    A version that `is_new` gets up to two more, if it takes those to see whether it sleeps.
    """
    request = member.request
    assert request is not None
    shortest = max(request.min_warmup, min(at_least, request.max_warmup))
    calls, made, spent, member.sometimes_sleeps = 1, 0, 0.0, False
    full: list[Turn] = []
    """The turns that had their full length."""
    watched: list[Turn] = []
    """Those of them after the first turn. That one may have the figures of the wrong thread."""
    before = member.tree.usage()
    watch_timing_thread(member, before)
    while True:
        turn = member.take_turn(calls, while_waiting, counts=False)
        is_full = request.by_time or cost_of(turn) >= request.turn / 2
        if not made:
            first, before = before, member.tree.usage()
            several_at_first = watch_busiest_thread(member, first, before)
            if request.spared_threads and not is_full:
                # A runtime has many threads, and waking one can take longer than a short call.
                watch_timing_thread(member, before)
        if is_full:
            full.append(turn)
            watched += [turn] if made else []
        made, spent = made + turn.calls, spent + cost_of(turn)
        wanted = request.turn * turn.calls / cost_of(turn)
        calls = max(1, round(min(wanted, _MAX_GROWTH * turn.calls)))
        is_over = spent >= request.max_warmup or (made >= _FEWEST_CALLS and _has_settled(full))
        is_unsure = is_new and len(watched) < 2 and _sleep_share(turn) > _SLEEPER_SHARE
        if full and spent >= shortest and is_over and (not is_unsure or turn.seconds > _LONGEST_EXTRA_TURN):
            break
    # The first call often starts threads or programs only once, so it counts only if it was the only one.
    after = member.tree.usage()
    several = several_at_first if made == 1 else watch_busiest_thread(member, before, after)
    recent = watched[-2 * _WINDOW :]
    member.sometimes_sleeps = median_low(map(_sleep_share, recent or full)) > _SLEEPER_SHARE
    asleep = median_low(each.surely_asleep / each.calls for each in recent or full) * _certain_share(
        before, after, spent
    )
    is_sure = len(recent) > 1 or turn.surely_asleep > _LONGEST_EXTRA_TURN
    cost = min(cost_of(each) / each.calls for each in full[-2 * _WINDOW :])
    return Behaviour(cost, asleep if member.sometimes_sleeps and is_sure else 0.0, several)


def take_first_turn(member: Member, while_waiting: Callable[[], None] | None = None) -> Behaviour:
    """Give a `fixed` member, which has no warm-up, its first turn."""
    before, member.sometimes_sleeps = member.tree.usage(), False
    turn = member.take_turn(1, while_waiting)
    return Behaviour(0.0, 0.0, watch_busiest_thread(member, before, member.tree.usage()), turns=(turn,))


def take_turns_alone(member: Member, while_waiting: Callable[[], None] | None) -> Behaviour:
    """Give a `fixed` member its first two turns in a row, and a third if it has slept in the second.

    They show how long it sleeps when no other version has a turn in between.
    """
    shown, before = take_first_turn(member, while_waiting), member.tree.usage()
    turns = list(shown.turns)
    while len(turns) < _MOST_TURNS_ALONE and not turns[-1].is_last:
        turns.append(member.take_turn(1))
        if _sleep_share(turns[-1]) <= _SLEEPER_SHARE:
            return shown._replace(turns=tuple(turns))
    asleep = min((turn.surely_asleep / turn.calls for turn in turns[1:]), default=0.0)
    share = _certain_share(before, member.tree.usage(), sum(turn.seconds for turn in turns[1:]))
    return shown._replace(asleep=asleep * share, turns=tuple(turns))


def _sleep_share(turn: Turn) -> float:
    return turn.surely_asleep / max(turn.seconds, 1e-9)


def _certain_share(before: TreeUsage, after: TreeUsage, seconds: float) -> float:
    """Return the share of a member's sleep that is not put down to its helpers' waits for a core."""
    used = [each.since(before.threads.get(key, ThreadTimes())) for key, each in after.threads.items()]
    # The waits of threads and programs that have ended are not known.
    cpu = after.cpu - before.cpu
    have_ended = after.reaped_faults > before.reaped_faults or sum(each.cpu for each in used) < 0.9 * cpu
    have_waited = len(used) > 1 and sum(each.delay for each in used) >= seconds / 4
    return _CERTAIN_SLEEP_SHARE if have_ended or have_waited else 1.0


def _has_settled(turns: Sequence[Turn]) -> bool:
    if len(turns) < 2 * _WINDOW:
        return False
    times = [turn.per_call for turn in turns[-2 * _WINDOW :]]
    return median(times[_WINDOW:]) >= _SETTLED * median(times[:_WINDOW])
