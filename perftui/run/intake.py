"""What a delivered result means for the run. Pure.

A result counts once. One that arrives after its work has moved fills its round if that is still open, and is
dropped otherwise; its raw output is stored either way.
"""

from collections.abc import Iterator
from typing import Any

from perftui.model import events as ev
from perftui.model.work import Outcome, TaskKind
from perftui.run.signals import Delivery
from perftui.run.state import RunState


def take_in(state: RunState, delivery: Delivery) -> Iterator[ev.Event]:
    """Each event must be applied before the next is asked for."""
    if delivery.task in state.tasks:
        return
    common: dict[str, Any] = {
        "instance": delivery.instance,
        "task": delivery.task,
        "outcome": delivery.outcome,
        "started": delivery.started,
        "seconds": delivery.seconds,
        "detail": delivery.detail,
    }
    if delivery.about.kind is TaskKind.SETUP:
        yield ev.SetupEnded(**common, left_processes=delivery.left_processes)
    elif (version := state.version_numbers.get(delivery.about.version)) is None:
        return
    elif delivery.about.kind is TaskKind.BUILD:
        yield from _build(state, delivery, version, common)
    else:
        yield from _round(state, delivery, version, common)


def _build(state: RunState, delivery: Delivery, version: int, common: dict[str, Any]) -> Iterator[ev.Event]:
    catalogue = state.board.catalogue
    unlisted: tuple[int, ...] = ()
    if delivery.outcome is Outcome.OK:
        if catalogue.is_listed(version):
            unlisted = catalogue.lacking_in(version, delivery.listing)
        else:
            yield catalogue.tell(version, delivery.listing)
    yield ev.BuildEnded(**common, version=version, unlisted=unlisted)


def _round(state: RunState, delivery: Delivery, version: int, common: dict[str, Any]) -> Iterator[ev.Event]:
    about, board = delivery.about, state.board
    if (benchmark := board.catalogue.numbers.get(about.benchmark)) is None:
        return
    job, fills = board.jobs.get(about.block), 0
    if job is None or version not in job.open:
        holder = board.holder_of(version, benchmark, about.round)
        if holder is None or delivery.outcome is not Outcome.OK:
            return
        fills = holder.block.id
    yield ev.RoundEnded(
        **common,
        block=about.block,
        version=version,
        benchmark=benchmark,
        round=about.round,
        phase=about.phase,
        fills=fills,
        scores=delivery.scores,
    )
