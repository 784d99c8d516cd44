"""Choosing, detecting and sorting the performance changes that the history shows for a track.

A change is either a run's finding, or a shift that is detected here in imported values.
"""

import re
import shlex
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from perftui.history.index.database import IMPORTED
from perftui.history.index.join import RunValue
from perftui.history.model import UNVERSIONED, Change, Track
from perftui.model.findings import ChangeKind, Status
from perftui.model.results import DEFAULT_CONFIGURATION, Better
from perftui.model.version import Version, is_release
from perftui.stats.scale import ratios_of
from perftui.stats.shifts import find_shifts, is_short


def current_changes(changes: Iterable[Change]) -> list[Change]:
    """Return one change for each version: the one from the newest run, unless that run dismissed it.

    `changes` must be in the order of their runs, oldest first. A later run that only suspects a change does
    not override an earlier run that confirmed or dismissed it.
    """
    by_version: dict[str, Change] = {}
    for change in changes:
        earlier = by_version.get(change.version)
        if not earlier or change.status is not Status.SUSPECTED or earlier.status is Status.SUSPECTED:
            by_version[change.version] = change
    return [each for each in by_version.values() if each.status is not Status.DISMISSED]


def reversed_change(change: Change) -> Change:
    """Return the change with regression and improvement swapped. A timeout stays a regression."""
    if change.kind is ChangeKind.TIMEOUT:
        return change
    return replace(change, is_regression=not change.is_regression)


def is_below_floor(change: Change, floor: float) -> bool:
    """Return whether a change is smaller than the least absolute difference that counts for its metric."""
    if change.kind is ChangeKind.TIMEOUT or change.before is None or change.after is None:
        return False
    return abs(change.after - change.before) < floor


def imported_changes(
    track: Track, run_values: Sequence[RunValue], versions: Sequence[Version], threshold: float
) -> Iterator[Change]:
    """Detect shifts in a track's imported values, and yield each as a suspected change.

    A shift is left out if a single run has measured both of its versions in several rounds, because that
    run's findings are more reliable.
    """
    imported = sorted({each.position: each for each in run_values if each.run == IMPORTED}.values())
    runs: defaultdict[int, set[int]] = defaultdict(set)
    for run_value in run_values:
        has_several_rounds = len(run_value.rounds) > array("d").itemsize
        if run_value.run != IMPORTED and has_several_rounds:
            runs[run_value.position].add(run_value.run)
    values = [each.value for each in imported]
    rounds = [array("d", each.rounds) for each in imported] if is_short(values) else []
    for shift in find_shifts(values, rounds, threshold):
        before, after = imported[shift.place - 1].position, imported[shift.place].position
        if runs[before].isdisjoint(runs[after]):
            yield Change(
                track.project,
                track.configuration,
                track.benchmark,
                track.metric,
                track.unit,
                versions[before].id,
                versions[after].id,
                *ratios_of(shift.seen),
                shift.seen.before,
                shift.seen.after,
                (shift.seen.estimate.change > 0) == (track.better is Better.LOWER),
                Status.SUSPECTED,
                is_exact=versions[after].parent == versions[before].id,
            )


def with_bisect_command(change: Change, configuration: str, benchmark: str) -> Change:
    """Return a suspected change with `command` set to the `perftui bisect` call that would confirm it.

    `configuration` and `benchmark` are the names that a run would use. Other changes, and those with a
    placeholder for a version, are returned as they are.
    """
    ends = [end if is_release(end) else end[:12] for end in (change.previous, change.version)]
    if change.status is not Status.SUSPECTED or any(end.startswith((UNVERSIONED, "-")) for end in ends):
        return change
    # `--benchmark` matches the name that a harness lists, which has no parameters or nested parts.
    # In pytest's names, which have "::", a slash is part of a file's path.
    listed_name = re.split(r"\[" if "::" in benchmark else r"[\[/]", benchmark)[0]
    words = ["perftui", "bisect", *ends, "--benchmark", re.escape(listed_name).replace(r"\ ", " ") or "."]
    if configuration != DEFAULT_CONFIGURATION:
        words += ["--configuration", configuration]
    return replace(change, command=shlex.join(words))


def by_rank(change: Change) -> tuple[bool, bool, bool, float]:
    """Return a sort key that puts confirmed changes first, then open regressions, and then the largest."""
    size = max(change.ratio, 1 / change.ratio) if change.ratio and change.ratio > 0 else float("inf")
    return change.status is not Status.CONFIRMED, not change.is_regression, change.is_accepted, -size
