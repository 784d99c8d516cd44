"""Results in, new work out. The planner keeps no state: each event that it yields is applied to the board
before it goes on."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from perftui.model import events as ev
from perftui.model.manifest import Manifest
from perftui.model.work import Block
from perftui.planning.board import Board
from perftui.planning.lane import Job
from perftui.planning.strategies import load_strategy
from perftui.planning.strategy import Draft, Scope

Handover = tuple[Job, tuple[int, ...]]
"""A job, and those of its versions that go to a new block."""


class Planner:
    def __init__(self, manifest: Manifest, board: Board) -> None:
        self._manifest = manifest
        self._board = board
        self._strategy = load_strategy(manifest.strategy)

    def decide(self, usable: Sequence[str]) -> Iterator[ev.Event]:
        board = self._board
        if not board.catalogue:
            yield from self._scout(usable)
        elif board.planned_benchmarks < len(board.catalogue):
            yield from self._deal()
        if usable and len(usable) < len(board.lanes):
            yield from self._rescue(usable)

    def redo_failures(self, instance: str) -> Iterator[ev.Event]:
        failed = list(self._board.lanes[instance].failed_jobs.values())
        yield ev.Retried(instance=instance)
        yield from self._hand_over(instance, [(job, job.failed) for job in failed])

    def take_back(self, instance: str) -> Iterator[ev.Event]:
        """Work that left an instance returns, except what the others are about to do."""
        lanes = (lane for lane in self._board.lanes.values() if lane.name != instance)
        waiting = (job for lane in lanes for job in list(lane.jobs.values())[1:])
        own = sorted((job for job in waiting if job.home == instance), key=lambda job: job.block.round)
        yield from self._hand_over(instance, [(job, job.open) for job in own])

    def _scope(self) -> Scope:
        board = self._board
        return Scope(
            versions=range(board.versions),
            benchmarks=range(board.planned_benchmarks, len(board.catalogue)),
            rounds=range(1, self._manifest.rounds + 1),
            instances=self._manifest.instances,
            seed=self._manifest.seed,
            dealt={name: lane.dealt for name, lane in board.lanes.items()},
            is_absent=board.catalogue.is_absent,
        )

    def _scout(self, usable: Sequence[str]) -> Iterator[ev.Event]:
        board = self._board
        if not any(lane.scouting for lane in board.lanes.values()):
            for name, versions in self._strategy.scouts(self._scope()).items():
                if versions:
                    yield ev.BuildsAssigned(instance=name, versions=tuple(versions))
        if usable and not any(board.lanes[name].has_work for name in usable):
            tried = board.build_failures.keys() | board.built
            lane = board.lanes[usable[0]]
            left = [each for each in range(board.versions) if each not in tried and each not in lane.builds]
            if left:
                yield ev.BuildsAssigned(instance=lane.name, versions=tuple(left))

    def _deal(self) -> Iterator[ev.Event]:
        for name, drafts in self._strategy.deal(self._scope()).items():
            if drafts:
                yield ev.Assigned(instance=name, blocks=self._numbered(drafts))
        yield ev.Planned(benchmarks=len(self._board.catalogue))
        for lane in self._board.lanes.values():
            if lane.scouting:
                yield ev.BuildsAssigned(instance=lane.name, versions=())

    def _rescue(self, usable: Sequence[str]) -> Iterator[ev.Event]:
        """The work of instances that can't do it goes to those with the least, a unit at a time."""
        lanes = self._board.lanes
        stranded = [job for name in sorted(lanes.keys() - usable) for job in lanes[name].jobs.values()]
        if not stranded:
            return
        units: defaultdict[Hashable, list[Job]] = defaultdict(list)
        for job in stranded:
            units[self._strategy.unit(job.block.benchmark, job.block.versions)].append(job)
        loads = sorted((lanes[name].open, place, name) for place, name in enumerate(usable))
        shares: defaultdict[str, list[Job]] = defaultdict(list)
        for jobs in units.values():
            load, place, name = loads[0]
            shares[name] += jobs
            heapq.heapreplace(loads, (load + sum(len(job.open) for job in jobs), place, name))
        for name, jobs in shares.items():
            jobs.sort(key=lambda job: job.block.round)
            yield from self._hand_over(name, [(job, job.open) for job in jobs])

    def _hand_over(self, instance: str, handovers: Sequence[Handover]) -> Iterator[ev.Event]:
        if handovers:
            drafts = (Draft(job.block.benchmark, job.block.round, versions) for job, versions in handovers)
            replaces = tuple(job.block.id for job, _ in handovers)
            yield ev.Assigned(instance=instance, blocks=self._numbered(drafts), replaces=replaces)

    def _numbered(self, drafts: Iterable[Draft]) -> tuple[Block, ...]:
        return tuple(Block(number, *draft) for number, draft in enumerate(drafts, self._board.next_block))
