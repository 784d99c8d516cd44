"""Each series over the versions, by its medians."""

from collections import Counter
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
        """The place in the history at which the median moved most, and by what ratio."""
        steps = [(at, new / old) for (_, old), (at, new) in pairwise(self.known) if old > 0 and new > 0]
        return max(steps, key=lambda step: max(step[1], 1 / step[1]), default=None)


def find_trends(state: RunState) -> list[Trend]:
    """Without secondary metrics, which are named like `time:gc.count`; exports have those."""
    scores = {key: rounds for key, rounds in state.scores.items() if ":" not in key.metric}
    scores = scores or state.scores
    metrics = Counter(key.benchmark for key in scores)
    return [
        Trend(
            key,
            f"{key.benchmark} ({key.metric})" if metrics[key.benchmark] > 1 else key.benchmark,
            [median(rounds[version]) if version in rounds else None for version in state.board.timeline],
        )
        for key, rounds in sorted(scores.items())
    ]


def caution(state: RunState) -> str:
    doubt = "noise" if state.manifest.window else "noise, or a difference between instances"
    return f"Medians of the rounds. A step may be {doubt}."
