"""Each series over the versions, by its medians."""

from itertools import pairwise
from statistics import median
from typing import NamedTuple

from perftui.run.state import RunState, SeriesKey


class Trend(NamedTuple):
    key: SeriesKey
    title: str
    medians: list[float | None]
    """For each version, oldest first."""

    @property
    def known(self) -> list[tuple[int, float]]:
        return [(version, value) for version, value in enumerate(self.medians) if value is not None]

    def largest_step(self) -> tuple[int, float] | None:
        """The version at which the median moved most, and by what ratio."""
        steps = [(at, new / old) for (_, old), (at, new) in pairwise(self.known) if old > 0 and new > 0]
        return max(steps, key=lambda step: max(step[1], 1 / step[1]), default=None)


def find_trends(state: RunState) -> list[Trend]:
    metrics: dict[str, int] = {}
    for key in state.scores:
        metrics[key.benchmark] = metrics.get(key.benchmark, 0) + 1
    return [
        Trend(
            key,
            f"{key.benchmark} ({key.metric})" if metrics[key.benchmark] > 1 else key.benchmark,
            [
                median(rounds[version]) if version in rounds else None
                for version in range(len(state.versions))
            ],
        )
        for key, rounds in sorted(state.scores.items())
    ]
