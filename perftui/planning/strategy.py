"""What a strategy is: a way to deal measurements to instances."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Draft(NamedTuple):
    """A block that has no id yet."""

    benchmark: int
    round: int
    versions: tuple[int, ...]
    links: tuple[int, ...] = ()


@dataclass(frozen=True)
class Scope:
    """What to deal. A run deals again whenever a version brings benchmarks that are new."""

    versions: Sequence[int]
    """Oldest first."""
    benchmarks: Sequence[int]
    rounds: Sequence[int]
    instances: Sequence[str]
    seed: int
    dealt: Mapping[str, int]
    """How many measurements each instance got before."""
    is_absent: Callable[[int, int], bool]
    """Whether a version is known to lack a benchmark."""

    def random(self, purpose: str) -> random.Random:
        """The same numbers for the same seed and purpose."""
        return random.Random(f"{self.seed} {purpose}")


class Strategy(ABC):
    @abstractmethod
    def deal(self, scope: Scope) -> Mapping[str, Sequence[Draft]]:
        """Each instance's blocks, in the order of running."""

    def scouts(self, scope: Scope) -> Mapping[str, Sequence[int]]:
        """What each instance builds while no benchmark is known. One that gets nothing is a spare."""
        return dict.fromkeys(scope.instances, scope.versions[::-1])

    def unit(self, benchmark: int, versions: tuple[int, ...]) -> Hashable:
        """Blocks of one unit stay together when an instance's work goes to others."""
        return benchmark
