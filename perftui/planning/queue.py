"""The tasks that an instance's agent should hold, in order."""

from collections.abc import Iterator
from typing import NamedTuple

from perftui.model.work import Block, TaskKind, measure_task_id
from perftui.planning.lane import Lane


class Item(NamedTuple):
    id: str
    kind: TaskKind
    version: int = 0
    block: Block | None = None
    needs: tuple[str, ...] = ()


def queue_of(lane: Lane, has_setup: bool) -> Iterator[Item]:
    """A version is built just before its first measurement, and once."""
    setup = (lane.setup_id(),) if has_setup else ()
    if has_setup and lane.setup is None and lane.has_work:
        yield Item(lane.setup_id(), TaskKind.SETUP)
    provided = set(lane.builds)

    def build(version: int) -> Iterator[Item]:
        if version not in provided:
            provided.add(version)
            yield Item(lane.build_id(version), TaskKind.BUILD, version, needs=setup)

    for version in lane.scouting:
        yield from build(version)
    for job in lane.jobs.values():
        for version in job.open:
            yield from build(version)
            needs = (*setup, lane.build_id(version))
            yield Item(measure_task_id(job.block.id, version), TaskKind.MEASURE, version, job.block, needs)
