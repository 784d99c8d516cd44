"""One instance's share of the work."""

from collections import Counter
from dataclasses import dataclass, field

from perftui.model.work import Block, Outcome


@dataclass(slots=True, eq=False)
class Job:
    """A block, and what has become of its measurements."""

    block: Block
    instance: str
    home: str
    """The instance that the strategy chose; differs from `instance` once the work has moved."""
    open: tuple[int, ...]
    """The versions still to measure, in order."""
    measured: tuple[int, ...] = ()
    failed: tuple[int, ...] = ()


@dataclass(eq=False)
class Lane:
    name: str
    jobs: dict[int, Job] = field(default_factory=dict)
    """Those with something open, in the order of running."""
    failed_jobs: dict[int, Job] = field(default_factory=dict)
    scouting: tuple[int, ...] = ()
    """Versions to build just to learn their benchmarks."""
    dealt: int = 0
    """Measurements that the strategy gave it, wherever they are now."""
    open: int = 0
    measured: int = 0
    failed: int = 0
    open_by_benchmark: Counter[int] = field(default_factory=Counter)
    open_by_version: Counter[int] = field(default_factory=Counter)
    workspace: str = ""
    setup: Outcome | None = None
    setup_left_processes: bool = False
    setups_before: int = 0
    builds: dict[int, Outcome] = field(default_factory=dict)
    builds_before: Counter[int] = field(default_factory=Counter)
    unlisted: dict[int, frozenset[int]] = field(default_factory=dict)

    @property
    def total(self) -> int:
        return self.open + self.measured + self.failed

    @property
    def has_work(self) -> bool:
        return bool(self.jobs) or any(version not in self.builds for version in self.scouting)

    @property
    def has_failures(self) -> bool:
        outcomes = (self.setup or Outcome.OK, *self.builds.values())
        return bool(self.failed_jobs) or any(outcome is not Outcome.OK for outcome in outcomes)

    # An agent never runs an id twice, so a task that must run again gets another.
    def setup_id(self) -> str:
        return f"s.{self.workspace}.{self.setups_before}"

    def build_id(self, version: int) -> str:
        return f"b{version}.{self.workspace}.{self.builds_before[version]}"

    def forget_setup(self) -> None:
        self.setup, self.setup_left_processes = None, False
        self.setups_before += 1

    def forget_build(self, version: int) -> None:
        del self.builds[version]
        self.unlisted.pop(version, None)
        self.builds_before[version] += 1

    def cannot_measure(self, version: int, benchmark: int) -> bool:
        failed = self.builds.get(version, Outcome.OK) is not Outcome.OK
        return failed or benchmark in self.unlisted.get(version, ())
