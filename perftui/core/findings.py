"""A run's findings: its suspects and trials, reduced to one entry for each change."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from perftui.core.criteria import Allowance, allowance_of, criteria_of
from perftui.core.state.evidence import TrialState, has_changed
from perftui.core.state.run import RunState
from perftui.core.trials.significance import is_worse
from perftui.model import events as ev
from perftui.model.findings import ChangeKind, Comparison, Status, Suspect, Trial, TrialResult
from perftui.model.manifest import Mode
from perftui.model.version import Version
from perftui.stats.scale import centred, ratios_of

_ORDER = (Status.CONFIRMED, Status.SUSPECTED, Status.DISMISSED)


class Finding(NamedTuple):
    """A suspected, confirmed or dismissed change of one series between two versions."""

    suspect: Suspect
    older: Version
    newer: Version
    kind: ChangeKind
    status: Status
    comparison: Comparison
    is_exact: bool
    """Whether no commit lies between the two versions, or none that can affect the benchmark."""
    pairs: int = 0
    """The number of pairs from which `comparison` was computed, or 0 if it is from the planned rounds."""
    reason: str = ""
    """Why the trial could neither confirm nor dismiss the change, or ""."""
    merge: Version | None = None
    """The merge commit that brought in the branch on which the two versions lie, if any."""
    is_direction_guessed: bool = False
    is_gated: bool = True
    """Whether the rules let a regression of this series fail a gate."""
    allowance: Allowance | None = None
    """The largest regression that is accepted here, if any is."""

    @property
    def is_regression(self) -> bool:
        return self.kind is ChangeKind.TIMEOUT or is_worse(self.suspect.series, self.comparison)

    @property
    def is_accepted(self) -> bool:
        """Whether this is a regression that is no larger than one that was accepted."""
        return self.is_regression and self.allowance is not None and self.allowance.covers(self.comparison)

    @property
    def is_unaccepted_regression(self) -> bool:
        return self.is_regression and not self.is_accepted

    @property
    def fails_gate(self) -> bool:
        """Whether this is a confirmed regression of a gated series, and surely larger than any accepted."""
        is_too_large = self.allowance is None or self.allowance.is_surely_exceeded_by(self.comparison)
        return self.is_regression and self.status is Status.CONFIRMED and self.is_gated and is_too_large

    @property
    def is_confounded(self) -> bool:
        """Whether the two versions ran on different instances, which may explain the difference.

        This is always false for a finding that was measured in pairs.
        """
        return self.suspect.confounded and not self.pairs

    def ratios(self) -> tuple[float | None, float | None, float | None]:
        """Return the ratio of the new value to the old, and the low and high end of its interval.

        Each is None if it is unknown or unbounded.
        """
        return (None, None, None) if self.kind is ChangeKind.TIMEOUT else ratios_of(self.comparison)


def find_findings(state: RunState) -> list[Finding]:
    """Return a run's findings: first the confirmed, then the suspected, then the dismissed ones.

    Within each status, regressions come first, with the accepted ones last among them, and larger changes
    come before smaller ones.
    """
    evidence = state.work.evidence
    # A trial that the operator asked for is not a suspicion, so it counts only once it is decided.
    trials = [tried for tried in evidence.trials.values() if not tried.trial.asked or _are_decided([tried])]
    latest = {(tried.trial.parent, tried.trial.suspect.key): tried for tried in trials}
    last_of_suspect = {tried.trial.suspect.key: tried for tried in trials}
    parts: defaultdict[int, list[TrialState]] = defaultdict(list)
    for tried in latest.values():
        parts[tried.trial.parent].append(tried)
    roots = [
        tried
        for tried in parts[0]
        if has_changed(tried.trial, tried.result) or last_of_suspect[tried.trial.suspect.key] is tried
    ]
    found = _findings_of_all(state, roots, parts)
    found += _changes_from_start(state, roots, parts, found)
    found += [_untried(state, suspect) for suspect in evidence.suspects if suspect.key not in last_of_suspect]
    return sorted(
        (_with_gate_pairs(state, each) for each in found if not _is_explained_by_member(state, each, found)),
        key=lambda each: (
            _ORDER.index(each.status),
            not each.is_regression,
            each.is_accepted,
            -abs(each.comparison.estimate.change),
        ),
    )


def _changes_from_start(
    state: RunState,
    roots: Sequence[TrialState],
    parts: Mapping[int, Sequence[TrialState]],
    found: Sequence[Finding],
) -> list[Finding]:
    """Return the changes that were tried again from a fork, but that a gate or a bisection must not hide.

    Both ask about their oldest version, even if it is faster only because of a fix on its own branch.
    """
    first, last = state.work.timeline[:1], state.work.timeline[-1:]
    confirmed = [each for each in found if each.status is Status.CONFIRMED]
    kept: list[Finding] = []
    for tried in roots:
        suspect, children = tried.trial.suspect, parts.get(tried.trial.id, ())
        if suspect.older in first and any(each.trial.is_from_fork for each in children):
            others = [each for each in (*confirmed, *kept) if each.suspect.series == suspect.series]
            if state.manifest.is_gate:
                is_kept = suspect.newer in last and not any(each.is_regression for each in others)
            else:
                # Another change may be the merge that has brought the fix.
                is_kept = state.manifest.mode is Mode.BISECT and not others
            if is_kept:
                kept.append(finding_of_trial(state, tried.trial, tried.result))
    return kept


def _with_gate_pairs(state: RunState, finding: Finding) -> Finding:
    """Return the finding with the gate's estimate of the change in place of its own, where that applies.

    The gate's estimate uses all pairs of the two versions. Timeouts are returned unchanged. So are confirmed
    findings, unless those pairs are needed to tell whether they are small enough to be accepted.
    """
    suspect = finding.suspect
    check = state.work.evidence.checks.get(suspect.series)
    if (
        (finding.status is Status.CONFIRMED and not finding.allowance)
        or finding.kind is ChangeKind.TIMEOUT
        or not (check and check.found)
    ):
        return finding
    is_same = (check.older, check.newer) == (suspect.older, suspect.newer)
    if not is_same and finding.allowance and finding.allowance.is_surely_exceeded_by(check.found):
        return finding._replace(allowance=finding.allowance._replace(is_used_up=True))
    # The gate's estimate must not reverse a suspected change, or an undecided regression might pass.
    is_same_direction = (
        finding.status is Status.DISMISSED or is_worse(check.series, check.found) == finding.is_regression
    )
    if is_same and is_same_direction and check.found.estimate.low is not None:
        return finding._replace(comparison=check.found, pairs=check.pairs)
    return finding


def _is_explained_by_member(state: RunState, finding: Finding, found: Sequence[Finding]) -> bool:
    """Return whether a finding is about a batch, and a finding about one of its members explains it."""
    if (batch := state.work.selection.batches.get(finding.suspect.benchmark)) is None:
        return False
    start, end = map(state.work.timeline.index, (finding.suspect.older, finding.suspect.newer))
    span = state.work.timeline[start + 1 : end + 1]
    return any(
        each.suspect.benchmark in batch.members
        and (each.suspect.newer in span or each.suspect.newer not in state.work.timeline)
        and _ORDER.index(each.status) <= _ORDER.index(finding.status)
        and each.is_regression == finding.is_regression
        for each in found
    )


def findings_in(event: ev.Event, state: RunState) -> list[Finding]:
    """Return the findings that an event raises or decides, for reporting them as they happen.

    A trial within a bisection gives a finding only if it found a change, or the user asked for it. `state`
    may already include many later events, for example when a viewer joins a run and catches up.
    """
    evidence = state.work.evidence
    match event:
        case ev.SuspectsFound():
            new = (each for each in event.suspects if evidence.first_screened.get(each.key) == event.time)
            return [_untried(state, suspect) for suspect in new]
        case ev.TrialsOpened():
            earlier = (
                tried.trial for tried in evidence.trials.values() if tried.trial.id < event.trials[0].id
            )
            reported = {*evidence.first_screened, *(trial.suspect.key for trial in earlier)}
            roots = (trial for trial in event.trials if not (trial.parent or trial.asked))
            return [
                finding_of_trial(state, trial, None) for trial in roots if trial.suspect.key not in reported
            ]
        case ev.TrialDecided():
            trial, result = evidence.trials[event.trial].trial, event.result
            is_notable = has_changed(trial, result) if trial.parent else result.status is not Status.SUSPECTED
            if is_notable or trial.asked:
                return [finding_of_trial(state, trial, result)]
    return []


def finding_of_trial(state: RunState, trial: Trial, result: TrialResult | None) -> Finding:
    """Return the finding of one trial, given its result so far."""
    merge = None if trial.merge is None else state.versions[trial.merge]
    finding = _untried(state, trial.suspect)._replace(merge=merge)
    if merge:
        finding = finding._replace(allowance=_allowance(state, trial.suspect, merge))
    if result is None:
        return finding
    finding = finding._replace(status=result.status, reason=result.reason)
    # A trial that ended after a pair or two is less precise than the rounds that raised the suspicion.
    found = result.found
    if found and (found.estimate.low is not None or trial.parent):
        return finding._replace(comparison=found, pairs=result.pairs)
    return finding


def _untried(state: RunState, suspect: Suspect) -> Finding:
    """Return the finding of a suspect as it is before any trial."""
    older, newer = state.versions[suspect.older], state.versions[suspect.newer]
    work = state.work
    alike = state.versions[work.selection.last_alike(work.timeline, suspect.older, suspect.benchmark)]
    is_exact = newer.parent in (older.id, alike.id) or bool(state.manifest.sides)
    kind = ChangeKind.STEP if is_exact and suspect.kind is ChangeKind.DRIFT else suspect.kind
    seen = suspect.seen
    if seen.before is not None and seen.after is not None:
        seen = centred(seen.estimate, seen.before, seen.after)  # Format 1 stored values of another fit.
    return Finding(
        suspect,
        older,
        newer,
        kind,
        Status.SUSPECTED,
        seen,
        is_exact,
        is_direction_guessed=suspect.series in work.evidence.guessed,
        is_gated=criteria_of(state.manifest, suspect.series).is_gated,
        allowance=_allowance(state, suspect),
    )


def _allowance(state: RunState, suspect: Suspect, merge: Version | None = None) -> Allowance | None:
    """Return the largest regression that is accepted between a suspect's versions. A timeout never is.

    `merge` is the merge commit that has brought those versions in, if any.
    """
    if not state.manifest.acceptances or suspect.kind is ChangeKind.TIMEOUT:
        return None
    timeline, span = state.work.timeline, set[int]()
    newer = state.versions[suspect.newer]
    if suspect.older in timeline and suspect.newer in timeline:
        span.update(timeline[timeline.index(suspect.older) + 1 : timeline.index(suspect.newer) + 1])
    covering = (
        each
        for each in state.manifest.acceptances
        if each.version is None or each.version in span or each.landed == (merge or newer).id
    )
    return allowance_of(covering, suspect.series)


def _findings_of_all(
    state: RunState, trials: Sequence[TrialState], parts: Mapping[int, Sequence[TrialState]]
) -> list[Finding]:
    """Return the findings of these trials, one for each series and pair of versions.

    Among duplicates, a confirmed finding wins over a suspected one, and that over a dismissed one.
    """
    found = [each for tried in trials for each in _findings_of(state, tried, parts)]
    found.sort(key=lambda each: -_ORDER.index(each.status))
    return list({each.suspect.key: each for each in found}.values())


def _findings_of(
    state: RunState, tried: TrialState, parts: Mapping[int, Sequence[TrialState]]
) -> Iterator[Finding]:
    """Yield a trial's finding, or the findings of its bisection if those account for the whole change.

    `parts` maps a trial's id to the trials of the shorter ranges of commits that it was split into.
    """
    own = finding_of_trial(state, tried.trial, tried.result)
    least = criteria_of(state.manifest, own.suspect.series).log_threshold
    if not has_changed(tried.trial, tried.result):
        estimate = own.comparison.estimate
        is_likely = own.pairs and estimate.excludes_zero and abs(estimate.change) >= least
        is_whole = not tried.trial.parent or tried.trial.is_from_fork
        if is_whole or (own.status is Status.SUSPECTED and is_likely):
            yield own
        return
    if (
        own.kind is ChangeKind.TIMEOUT
        and state.work.cells[own.suspect.newer, own.suspect.benchmark].has_worked
    ):
        yield own._replace(status=Status.DISMISSED)  # The benchmark has finished on a retry.
        return
    children = parts.get(tried.trial.id, ())
    inner = _findings_of_all(state, children, parts)
    if any(each.trial.is_from_fork for each in children):
        yield from inner
        return
    if own.kind is ChangeKind.TIMEOUT:
        yield from [each for each in inner if each.status is Status.SUSPECTED] or [own]
        return
    confirmed = [each for each in inner if each.status is Status.CONFIRMED]
    drifts = sum(each.kind is ChangeKind.DRIFT for each in confirmed)
    is_spread = own.kind is ChangeKind.DRIFT or drifts or (len(children) > 1 and _are_decided(children))
    if confirmed and drifts <= 1 and not _leaves_unexplained(own, confirmed, least):
        yield from (each for each in inner if each in confirmed or not drifts)
    elif is_spread and not own.is_exact:
        yield own._replace(kind=ChangeKind.DRIFT)
        # Each commit of a drift adds a little, so only one that surely adds more is named.
        yield from (
            each for each in confirmed if each.kind is ChangeKind.STEP and _surely_exceeds(each, least)
        )
    else:
        yield from (own, *inner)


def _are_decided(trials: Sequence[TrialState]) -> bool:
    return all(tried.result and tried.result.status is not Status.SUSPECTED for tried in trials)


def _surely_exceeds(finding: Finding, least: float) -> bool:
    """Return whether a change's confidence interval is wholly above `least`, or wholly below `-least`."""
    estimate = finding.comparison.estimate
    return (estimate.low or 0.0) > least or (estimate.high or 0.0) < -least


def _leaves_unexplained(whole: Finding, parts: Sequence[Finding], least: float) -> bool:
    """Return whether the changes in `parts` fail to add up to the change in `whole`.

    A remainder of up to `least`, which is a log ratio, is ignored.
    """
    estimates = [each.comparison.estimate for each in (whole, *parts)]
    rest = estimates[0].change - sum(each.change for each in estimates[1:])
    margin = math.hypot(*((each.high or 0.0) - (each.low or 0.0) for each in estimates))
    # However wide the intervals, parts that show under half of the change don't account for it.
    return abs(rest) > max(least, margin) or (abs(rest) > least and rest / estimates[0].change > 0.5)
