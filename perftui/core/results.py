"""The events that follow from a delivered result.

Each round counts once, however often its result is delivered. A result is late if its round has been
reassigned. A late result completes the reassigned round if that is still open and its block has only one
version. A larger block needs a measurement from its own instance, so the late result then counts as a link in
its old block, or is dropped under a static split. Its raw output is stored either way.
"""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from perftui.core.messages import Delivery
from perftui.core.state.run import RunState
from perftui.model import events as ev
from perftui.model.work import Outcome, Phase, TaskKind


def apply_result(state: RunState, delivery: Delivery) -> Iterator[ev.Event]:
    """Yield the events that record a task's result, or none if it was recorded before.

    The caller must apply each event to the state before it asks for the next.
    """
    kind = delivery.about.kind
    if delivery.task in state.tasks:
        return
    if kind is TaskKind.SETUP:
        yield from _setup_events(state, delivery)
    elif (version := state.version_of(delivery.about)) is None:
        return
    elif kind is TaskKind.MEASURE:
        if event := _round_ended(state, delivery, version):
            yield from _new_refusal(state, delivery, event.benchmark)
            yield event
    elif kind is TaskKind.TRACE:
        yield ev.TraceEnded(**_task_fields(delivery), version=version)
    elif kind is TaskKind.EVICT:
        yield ev.Evicted(**_task_fields(delivery), version=version)
    else:
        yield from _build_events(state, delivery, version)


def _task_fields(delivery: Delivery) -> dict[str, Any]:
    """Return the fields that all events about an ended task have."""
    return {
        "instance": delivery.instance,
        "task": delivery.task,
        "outcome": delivery.outcome,
        "started": delivery.started,
        "seconds": delivery.seconds,
        "detail": delivery.detail,
    }


def _setup_events(state: RunState, delivery: Delivery) -> Iterator[ev.Event]:
    fields = _task_fields(delivery)
    yield ev.SetupEnded(**fields, left_processes=delivery.left_processes, platform=delivery.platform)
    known = state.work.builds.artifacts_of(delivery.platform)
    if cached := {version: digest for version, digest in delivery.cached.items() if version not in known}:
        yield ev.ArtifactsShared(delivery.platform, cached, from_cache=True, builders=delivery.builders)


def _build_events(state: RunState, delivery: Delivery, version: int) -> Iterator[ev.Event]:
    catalogue = state.work.catalogue
    unlisted: tuple[int, ...] = ()
    if delivery.outcome is Outcome.OK:
        names = catalogue.known_as(delivery.listing, delivery.qualified_names)
        if catalogue.is_listed(version):
            unlisted = catalogue.lacking_in(version, names)
        else:
            event = catalogue.listing_event(version, names)
            full, qualified = (
                {name: given[name] for name in event.added if name in given}
                for given in (delivery.full_names, delivery.qualified_names)
            )
            yield replace(event, full_names=full, qualified_names=qualified)
    yield from (ev.Warned(text) for text in delivery.warnings if text not in state.warnings)
    installed, fields = delivery.about.kind is TaskKind.INSTALL, _task_fields(delivery)
    yield ev.BuildEnded(
        **fields,
        version=version,
        unlisted=unlisted,
        installed=installed,
        artifact=delivery.artifact,
        runtime=delivery.runtime,
    )
    worker = state.work.workers[delivery.instance]
    has_nothing_to_share = delivery.outcome is Outcome.OK and not (installed or delivery.artifact)
    if has_nothing_to_share and state.work.builds.artifact_for(worker, version) is None:
        yield ev.ArtifactsShared(platform=worker.host.platform, artifacts={version: ""})


def _round_ended(state: RunState, delivery: Delivery, version: int) -> ev.RoundEnded | None:
    """Return the event that records a round, or None if the round is to be ignored."""
    about, work = delivery.about, state.work
    if (benchmark := work.catalogue.numbers.get(about.benchmark)) is None:
        return None
    job, fills, phase = work.jobs.get(about.block), 0, about.phase
    if job is None and work.hunt.is_on:
        # The journal has lost this round's generation. The group that has its name now may have other inputs.
        return None
    is_late = job is None or version not in job.open
    if is_late:
        if delivery.outcome is not Outcome.OK:
            return None
        holder = work.jobs.holder_of(version, benchmark, about.round)
        if holder and len(holder.block.versions) == 1 and phase is Phase.PLAN:
            fills = holder.block.id
        elif not (state.manifest.window or phase is Phase.CONFIRM):
            return None
        elif phase is Phase.PLAN:
            phase = Phase.LINK
    return ev.RoundEnded(
        **_task_fields(delivery),
        block=about.block,
        version=version,
        benchmark=benchmark,
        round=about.round,
        phase=phase,
        fills=fills,
        scores=delivery.scores,
        attempts=delivery.attempts,
        lockstep=delivery.lockstep.versions,
    )


def _new_refusal(state: RunState, delivery: Delivery, benchmark: int) -> Iterator[ev.LockstepRefused]:
    """Yield the event that says why a round was measured one at a time, unless that is known already.

    A failed round is no evidence, because its program may not have got as far as taking turns.
    """
    reason, most = delivery.lockstep.reason, delivery.lockstep.most_versions
    if reason and delivery.outcome is Outcome.OK:
        known = state.work.lockstep.refusal(delivery.instance, benchmark)
        if known is None or (known.reason, known.most_versions) != (reason, most):
            yield ev.LockstepRefused(delivery.instance, benchmark, reason, most)
