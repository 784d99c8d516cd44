"""How long builds and rounds take, as far as the run has shown."""

from collections import defaultdict
from dataclasses import dataclass

from perftui.planning.lane import Lane


@dataclass(slots=True)
class Mean:
    total: float = 0.0
    count: int = 0

    def add(self, value: float) -> None:
        self.total += value
        self.count += 1

    def value(self, default: float = 0.0) -> float:
        return self.total / self.count if self.count else default


class Costs:
    def __init__(self) -> None:
        self.build = Mean()
        self.any_round = Mean()
        self._rounds: defaultdict[int, Mean] = defaultdict(Mean)

    def add_round(self, benchmark: int, seconds: float) -> None:
        self.any_round.add(seconds)
        self._rounds[benchmark].add(seconds)

    def round(self, benchmark: int) -> float:
        return self._rounds[benchmark].value(self.any_round.value())

    def left_on(self, lane: Lane) -> float:
        builds = sum(
            1 for version, open_ in lane.open_by_version.items() if open_ and version not in lane.builds
        )
        rounds = sum(self.round(benchmark) * open_ for benchmark, open_ in lane.open_by_benchmark.items())
        return builds * self.build.value() + rounds
