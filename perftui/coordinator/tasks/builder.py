"""Converting queued tasks into the protobuf messages that agents run. The conversion runs in threads."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from perftui.coordinator.tasks.builds import BuildTasks
from perftui.coordinator.tasks.measuring import MeasuringTasks
from perftui.coordinator.tasks.project import Project
from perftui.coordinator.tasks.sources import VersionSources
from perftui.core.scheduling.queue import QueuedTask
from perftui.core.state.run import RunState
from perftui.fleet.placement import Placement
from perftui.harnesses.measurement_kinds import Measurable
from perftui.model.work import MeasurementKind, TaskKind
from perftui_agent.stubs import agent_pb2 as pb


class BuilderSnapshot(NamedTuple):
    """Creates agents' task messages from a fixed copy of the run's versions. It is safe to use in threads."""

    sources: VersionSources
    builds: BuildTasks
    measuring: MeasuringTasks

    def write(
        self,
        queued: QueuedTask,
        benchmarks: Mapping[int, Measurable],
        agent: pb.Introduction,
        placement: pb.Placement,
    ) -> pb.Task:
        """Return the protobuf message for a queued task. This call is blocking. It may pack sources."""
        if queued.block:
            return self.measuring.measure(queued, benchmarks[queued.block.benchmark], agent, placement)
        if queued.trace:
            return self.measuring.trace(queued, [benchmarks[each] for each in queued.trace.benchmarks], agent)
        if queued.kind is TaskKind.SETUP:
            return self.builds.setup(queued, agent)
        if queued.kind is TaskKind.EVICT:
            return self.builds.evict(queued, agent)
        task = self.builds.build(queued, agent)
        # Builds run without the placement. They have the agent check it, as `fleet.setup` has run by then.
        if placement.cpus or placement.wrapper:
            for each in (task, task.fallback) if task.HasField("fallback") else (task,):
                each.placement.CopyFrom(placement)
        return task


class TaskBuilder:
    """Creates agents' task messages in threads, which get snapshots instead of the run's live state."""

    def __init__(self, state: RunState, project: Project) -> None:
        self._state = state
        self._project = project
        self._snapshot = self._take_snapshot()

    def snapshot(self) -> BuilderSnapshot:
        """Return a snapshot of the run's versions. It is reused, with its caches, until they change."""
        sources, state = self._snapshot.sources, self._state
        if len(sources.versions) != len(state.versions) or sources.timeline is not state.plan.timeline:
            self._snapshot = self._take_snapshot()
        return self._snapshot

    async def write(
        self, queue: Sequence[QueuedTask], agent: pb.Introduction, placement: Placement
    ) -> list[pb.Task]:
        """Return the protobuf message for each queued task, with the paths for this agent's instance."""
        snapshot = self.snapshot()
        benchmarks = {number: self._describe(number) for number in _benchmarks_in(queue)}
        placed = pb.Placement(cpus=placement.cpus, wrapper=placement.wrapper_argv(agent.home))
        return await asyncio.to_thread(
            lambda: [snapshot.write(each, benchmarks, agent, placed) for each in queue]
        )

    async def pack_sources(self, version: int) -> list[str]:
        """Pack a version's sources, and return the digests of their archives."""
        return await asyncio.to_thread(self.snapshot().sources.pack, version)

    def _take_snapshot(self) -> BuilderSnapshot:
        project = self._project
        sources = VersionSources(project, self._state.versions, self._state.plan.timeline)
        return BuilderSnapshot(sources, BuildTasks(project, sources), MeasuringTasks(project, sources))

    def _describe(self, benchmark: int) -> Measurable:
        state = self._state
        name, kind = state.benchmarks.full_name(benchmark), state.benchmarks.kind(benchmark)
        if kind is MeasurementKind.BATCH:
            members = state.selection.batches[benchmark].members
            return Measurable(name, kind, members=tuple(map(state.benchmarks.full_name, members)))
        if kind is MeasurementKind.INPUT_GROUP:
            inputs, is_searching = state.hunt.inputs_of(benchmark), state.hunt.is_searching(benchmark)
            return Measurable(name, kind, inputs=inputs, samples_functions=is_searching)
        qualified = state.benchmarks.qualified_name(benchmark)
        return Measurable(name, kind, memory_metric=state.manifest.profiled_metric, qualified_name=qualified)


def _benchmarks_in(queue: Iterable[QueuedTask]) -> set[int]:
    numbers: set[int] = set()
    for queued in queue:
        if queued.block:
            numbers.add(queued.block.benchmark)
        elif queued.trace:
            numbers.update(queued.trace.benchmarks)
    return numbers
