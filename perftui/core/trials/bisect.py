"""Bisection: splitting a range of commits in which performance changed, to find the commits behind it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from perftui.core.state.evidence import has_changed
from perftui.core.trials.cell_health import CellHealth
from perftui.core.trials.repository import Repository
from perftui.core.trials.request import AnalysisRequest, TrialSnapshot
from perftui.core.trials.round_limits import bisection_point_count
from perftui.model.findings import ChangeKind
from perftui.model.manifest import Mode
from perftui.model.version import Version
from perftui.model.work import MeasurementKind

_MAX_SKIPPED = 12
"""How many nearby commits are considered to replace a bisection point that can't be measured.

Trying one costs a build.
"""


class Subspan(NamedTuple):
    """One part of a span in which a trial has found a change. The part itself may be unchanged."""

    whole: TrialSnapshot
    """The trial of the whole span."""
    older: Version
    newer: Version
    merge: int | None
    """The merge commit on whose branch the part lies, if any."""
    is_from_fork: bool = False
    """Whether the span's ends are on different branches, and the part starts at the fork of the two."""


def find_subspans(request: AnalysisRequest, repository: Repository) -> Iterator[Subspan]:
    """Yield the shorter ranges of commits to test within each range in which a trial found a change.

    Ranges that have already had a trial are included.
    """
    if request.manifest.mode is Mode.COMPARE:
        return
    numbers = {version.id: number for number, version in enumerate(request.plan.versions)}
    for snapshot in request.evidence.trials:
        # A batch that has changed is split into its members, and those are bisected instead.
        is_batch = request.plan.catalogue.kinds[snapshot.suspect.benchmark] is MeasurementKind.BATCH
        if has_changed(snapshot.trial, snapshot.result) and not is_batch:
            yield from _subspans_of(snapshot, request, repository, numbers)


def _subspans_of(
    whole: TrialSnapshot, request: AnalysisRequest, repository: Repository, numbers: dict[str, int]
) -> Iterator[Subspan]:
    plan, suspect, benchmark = request.plan, whole.suspect, whole.suspect.benchmark
    older, newer = plan.versions[suspect.older], plan.versions[suspect.newer]
    useless = {CellHealth.UNUSABLE}
    if suspect.kind is not ChangeKind.TIMEOUT:
        useless.add(CellHealth.HANGS)

    def may_work(version: Version) -> bool:
        return version.id not in numbers or request.health(numbers[version.id], benchmark) not in useless

    if fork := repository.fork(older, newer):
        # The difference may come from the older version's own branch, which no commit up to `newer` caused.
        yield Subspan(whole, fork, newer, whole.trial.merge, is_from_fork=True)
        return
    start = plan.versions[plan.selection.last_alike(plan.timeline, suspect.older, benchmark)]
    between = repository.between(start, newer)
    inside = [each for each in between if not plan.selection.skips(numbers.get(each.id, -1), benchmark)]
    if points := _choose_points(inside, bisection_point_count(len(request.manifest.instances)), may_work):
        yield from (Subspan(whole, *span, whole.trial.merge) for span in pairwise((older, *points, newer)))
    elif not inside and request.manifest.mode is Mode.BISECT:
        merge = suspect.newer if whole.trial.merge is None else whole.trial.merge
        for first, end in repository.branches(newer):
            # If an end of the branch is broken, the nearest commit inside it takes its place.
            if len(commits := list(filter(may_work, (first, *repository.between(first, end), end)))) > 1:
                yield Subspan(whole, commits[0], commits[-1], merge)


def _choose_points(
    commits: Sequence[Version], count: int, may_work: Callable[[Version], bool]
) -> list[Version]:
    """Return up to `count` evenly spaced commits, with the nearest neighbour in place of a broken one."""
    targets = sorted({(len(commits) + 1) * step // (count + 1) - 1 for step in range(1, count + 1)} - {-1})
    chosen = {place for place in targets if may_work(commits[place])}
    for target in [place for place in targets if place not in chosen]:
        near = sorted(range(len(commits)), key=lambda place: abs(place - target))[: _MAX_SKIPPED + 1]
        if free := [place for place in near if place not in chosen and may_work(commits[place])]:
            chosen.add(free[0])
    return [commits[place] for place in sorted(chosen)]
