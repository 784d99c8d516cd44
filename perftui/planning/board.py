"""The ledger of a run's work.

Every planned measurement is in exactly one place: open, measured or failed in one job, or dropped because
its version lacks the benchmark.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from perftui.model import events as ev
from perftui.model.work import Block, Outcome, Phase
from perftui.planning.catalogue import Catalogue
from perftui.planning.costs import Costs
from perftui.planning.lane import Job, Lane

_IDS_PER_EPOCH = 10**9
_TIMEOUTS_TO_GIVE_UP = 2


@dataclass(slots=True)
class Cell:
    measured: int = 0
    timeouts: int = 0
    failure: ev.RoundEnded | None = None
    """The latest."""


class Board:
    def __init__(self, versions: int, instances: Iterable[str]) -> None:
        self.versions = versions
        self.lanes = {name: Lane(name) for name in instances}
        self.catalogue = Catalogue()
        self.costs = Costs()
        self.jobs: dict[int, Job] = {}
        self.jobs_by_version: defaultdict[int, list[Job]] = defaultdict(list)
        self.cells: dict[tuple[int, int], Cell] = {}
        self.built: set[int] = set()
        self.build_failures: dict[int, ev.BuildEnded] = {}
        """The latest of each version, even if it was built elsewhere."""
        self.planned_benchmarks = 0
        self.next_block = 1
        self.open = self.measured = self.failed = 0
        self.rearranged: set[str] = set()
        """Lanes whose queue changed other than by doing its first task. The reader empties this."""

    @property
    def total(self) -> int:
        return self.open + self.measured + self.failed

    def is_broken(self, version: int) -> bool:
        return version in self.build_failures and version not in self.built

    def holder_of(self, version: int, benchmark: int, round_: int) -> Job | None:
        """The job in which a round is still open."""
        for job in self._open_jobs(version):
            block = job.block
            if (block.benchmark, block.round) == (benchmark, round_) and version not in block.links:
                return job
        return None

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.RoundEnded():
                self._end_round(event)
            case ev.Assigned():
                self._assign(event)
            case ev.BuildEnded():
                self._end_build(event)
            case ev.Listed():
                self._list(event)
            case ev.Planned():
                self.planned_benchmarks = event.benchmarks
            case ev.BuildsAssigned():
                self.lanes[event.instance].scouting = event.versions
                self.rearranged.add(event.instance)
            case ev.SetupEnded() if event.task == self.lanes[event.instance].setup_id():
                lane = self.lanes[event.instance]
                lane.setup, lane.setup_left_processes = event.outcome, event.left_processes
            case ev.AgentMet():
                self._meet(event)
            case ev.Retried():
                self._forgive(self.lanes[event.instance])
            case ev.CoordinatorStarted():
                # A predecessor may have issued ids that never reached the journal.
                self.next_block = max(self.next_block, (event.epoch - 1) * _IDS_PER_EPOCH + 1)

    def _open_jobs(self, version: int) -> Iterator[Job]:
        return (job for job in self.jobs_by_version[version] if version in job.open)

    def _assign(self, event: ev.Assigned) -> None:
        lane = self.lanes[event.instance]
        self.rearranged.add(lane.name)
        for place, block in enumerate(event.blocks):
            home = self._take_over(self.jobs[event.replaces[place]], block) if event.replaces else lane.name
            job = self.jobs[block.id] = lane.jobs[block.id] = Job(block, lane.name, home, block.versions)
            self.next_block = max(self.next_block, block.id + 1)
            size = len(block.versions)
            self.open += size
            lane.open += size
            lane.dealt += 0 if event.replaces else size
            lane.open_by_benchmark[block.benchmark] += size
            lane.open_by_version.update(block.versions)
            for version in block.versions:
                self.jobs_by_version[version].append(job)
            for version in lane.builds.keys() & block.versions:
                if lane.cannot_measure(version, block.benchmark):
                    self._fail(job, version)

    def _take_over(self, old: Job, block: Block) -> str:
        lane = self.lanes[old.instance]
        for version in block.versions:
            if version in block.links and version not in old.block.links:
                continue
            if version in old.open:
                self._close(old, version)
                self.rearranged.add(lane.name)
            elif version in old.failed:
                old.failed = _without(old.failed, version)
                lane.failed -= 1
                self.failed -= 1
                if cell := self.cells.get((version, block.benchmark)):
                    cell.timeouts = 0
        if not old.failed:
            lane.failed_jobs.pop(old.block.id, None)
        return old.home

    def _close(self, job: Job, version: int) -> None:
        lane = self.lanes[job.instance]
        job.open = _without(job.open, version)
        self.open -= 1
        lane.open -= 1
        lane.open_by_benchmark[job.block.benchmark] -= 1
        lane.open_by_version[version] -= 1
        if not job.open:
            del lane.jobs[job.block.id]

    def _fail(self, job: Job, version: int) -> None:
        lane = self.lanes[job.instance]
        self._close(job, version)
        job.failed += (version,)
        lane.failed_jobs[job.block.id] = job
        lane.failed += 1
        self.failed += 1

    def _end_round(self, event: ev.RoundEnded) -> None:
        cell = self.cells.setdefault((event.version, event.benchmark), Cell())
        job = self.jobs.get(event.fills or event.block)
        if job and event.version not in job.open:
            job = None
        if event.outcome is Outcome.OK:
            self.costs.add_round(event.benchmark, event.seconds)
            cell.measured += event.phase is Phase.PLAN
            if job:
                self._close(job, event.version)
                job.measured += (event.version,)
                self.lanes[event.instance].measured += 1
                self.measured += 1
                if event.fills:
                    self.rearranged.add(job.instance)
        elif job:
            self._fail(job, event.version)
            cell.failure = event
            cell.timeouts += event.outcome is Outcome.TIMEOUT
            if cell.timeouts >= _TIMEOUTS_TO_GIVE_UP and not cell.measured:
                self._give_up(event.version, event.benchmark)

    def _give_up(self, version: int, benchmark: int) -> None:
        """A benchmark that only ever hangs would cost a whole timeout for each round that is left."""
        for job in self._open_jobs(version):
            if job.block.benchmark == benchmark:
                self._fail(job, version)
                self.rearranged.add(job.instance)

    def _end_build(self, event: ev.BuildEnded) -> None:
        lane, version = self.lanes[event.instance], event.version
        if event.task != lane.build_id(version):
            return  # From a workspace that is gone.
        lane.builds[version] = event.outcome
        if event.outcome is Outcome.OK:
            self.built.add(version)
            self.costs.build.add(event.seconds)
        else:
            self.build_failures[version] = event
        if event.unlisted:
            lane.unlisted[version] = frozenset(event.unlisted)
        if event.unlisted or event.outcome is not Outcome.OK:
            self.rearranged.add(lane.name)
            for job in self._open_jobs(version):
                if job.instance == lane.name and lane.cannot_measure(version, job.block.benchmark):
                    self._fail(job, version)

    def _list(self, event: ev.Listed) -> None:
        self.catalogue.apply(event)
        absent, version = set(event.absent), event.version
        for job in self.jobs_by_version[version] if absent else ():
            if job.block.benchmark not in absent:
                continue
            if version in job.open:
                self._close(job, version)
                self.rearranged.add(job.instance)
            elif version in job.failed:
                self._take_over(job, Block(0, job.block.benchmark, job.block.round, (version,)))

    def _meet(self, event: ev.AgentMet) -> None:
        lane = self.lanes[event.instance]
        if event.workspace_id != lane.workspace:
            lane.workspace = event.workspace_id
            lane.forget_setup()
            for version in [version for version, outcome in lane.builds.items() if outcome is Outcome.OK]:
                lane.forget_build(version)
        elif event.is_new and lane.setup_left_processes:
            lane.forget_setup()  # What it had started ended with the old agent.

    def _forgive(self, lane: Lane) -> None:
        if lane.setup not in (None, Outcome.OK):
            lane.forget_setup()
        for version, outcome in list(lane.builds.items()):
            if outcome is not Outcome.OK or version in lane.unlisted:
                lane.forget_build(version)
        self.rearranged.add(lane.name)


def _without(versions: tuple[int, ...], version: int) -> tuple[int, ...]:
    place = versions.index(version)
    return versions[:place] + versions[place + 1 :]
