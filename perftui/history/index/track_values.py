"""The values of one benchmark's metric on each line of the history."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property

from perftui.history.changes import imported_changes
from perftui.history.index.branch_view import BranchView
from perftui.history.index.database import IMPORTED
from perftui.history.index.join import RunValue, run_scales, scaled_points
from perftui.history.model import Change, Point, Track


class TrackValues:
    """A track's values on the main line, which are read and scaled once for all branches."""

    def __init__(
        self, track: Track, main: BranchView, threshold: float, floor: float, run_order: Mapping[int, int]
    ) -> None:
        """`run_order` numbers the runs, oldest first."""
        self.series = track.series
        self._track, self._main, self._run_order = track, main, run_order
        self._threshold, self._floor = threshold, floor
        self._values = {main.branch.name: main.run_values(track.series)}

    def points(self, view: BranchView) -> list[Point]:
        """Return the points on a line, oldest first."""
        if view.branch.is_main:
            return list(self._main_points)
        values = self._own_values(view)
        first = self._scale_before(values[0].run) if values else None
        scales = run_scales(values, self._threshold, self._floor, self._main_scales, first)
        shared = bisect_left(self._main_points, view.branch.shared, key=lambda point: point.position)
        return self._main_points[:shared] + scaled_points(values, scales)

    def imported_changes(self, view: BranchView) -> list[Change]:
        """Return the shifts in the imported values of a line's own versions."""
        values = self._own_values(view)
        if all(each.run != IMPORTED for each in values):
            return []
        shared = [each for each in self._own_values(self._main) if each.position < view.branch.shared]
        found = imported_changes(self._track, [*shared, *values], view.versions, self._threshold)
        return [each for each in found if view.branch.is_main or view.owns(each.version)]

    @cached_property
    def _main_scales(self) -> dict[int, float]:
        return run_scales(self._own_values(self._main), self._threshold, self._floor)

    @cached_property
    def _main_points(self) -> list[Point]:
        return scaled_points(self._own_values(self._main), self._main_scales)

    @cached_property
    def _main_runs(self) -> list[int]:
        return list(self._main_scales)

    def _own_values(self, view: BranchView) -> Sequence[RunValue]:
        if view.branch.name not in self._values:
            self._values[view.branch.name] = view.run_values(self.series)
        return self._values[view.branch.name]

    def _scale_before(self, run: int) -> float | None:
        """Return the factor of the main line's last run before this one, whose machines are assumed."""
        at = bisect_left(self._main_runs, self._run_order[run], key=self._run_order.__getitem__)
        return self._main_scales[self._main_runs[max(0, at - 1)]] if self._main_runs else None
