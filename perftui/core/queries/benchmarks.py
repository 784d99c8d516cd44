"""Queries on a run's benchmarks."""

from collections.abc import Mapping

from perftui.core.queries.base import Queries
from perftui.model.manifest import Timings
from perftui.model.work import MeasurementKind


class BenchmarkQueries(Queries):
    """The benchmarks that are known so far, the versions that have them, and how long their rounds take.

    Batches and a hunt's input groups are numbered as benchmarks too.
    """

    def __len__(self) -> int:
        return len(self._work.catalogue)

    def numbers(self) -> range:
        return range(len(self._work.catalogue))

    def name(self, benchmark: int) -> str:
        return self._work.catalogue.names[benchmark]

    def full_name(self, benchmark: int) -> str:
        """Return the name that the harness lists, which is longer than `name` if that is shortened."""
        name = self.name(benchmark)
        return self._work.catalogue.full_names.get(name, name)

    def qualified_name(self, benchmark: int) -> str:
        """Return a benchmark's name with its program or module, or "" if its harness has no such names."""
        return self._work.catalogue.qualified_names.get(self.name(benchmark), "")

    def names(self) -> tuple[str, ...]:
        """Return a copy of all names, in the order of their numbers."""
        return tuple(self._work.catalogue.names)

    def kind(self, benchmark: int) -> MeasurementKind:
        return self._work.catalogue.kinds[benchmark]

    def is_listed(self, version: int) -> bool:
        """Return whether a build of the version has listed its benchmarks."""
        return self._work.catalogue.is_listed(version)

    def is_absent(self, version: int, benchmark: int) -> bool:
        """Return whether a version is known to lack a benchmark."""
        return self._work.catalogue.is_absent(version, benchmark)

    def absent_in(self, version: int) -> frozenset[int]:
        """Return the benchmarks that a version is known to lack."""
        return frozenset(self._work.catalogue.absent_in(version))

    def present_in(self, version: int) -> list[int]:
        """Return the benchmarks that a version has.

        Until its build has listed them, return all benchmarks.
        """
        absent = self._work.catalogue.absent_in(version)
        return [each for each in self.numbers() if each not in absent]

    @property
    def are_timed(self) -> bool:
        """Whether any round has been timed, in this run or an earlier one."""
        return self._work.costs.knows_rounds

    def round_seconds(self, benchmark: int) -> float:
        """Return about how long a round of a benchmark takes on a typical instance."""
        return self._work.costs.of(benchmark)

    def total_seconds(self, rounds: Mapping[int, int]) -> float:
        """Return the estimated seconds for these rounds on a typical instance.

        `rounds` maps each benchmark to a number of rounds.
        """
        return self._work.costs.of_all(rounds)

    def timings(self) -> Timings:
        """Return the times of builds and rounds, for the estimates of later runs."""
        return self._work.costs.timings(self._work.catalogue.names)
