"""Deciding what a gate does next: which changes need a trial, and how many more pairs to measure."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from perftui.core.criteria import Criteria, criteria_of
from perftui.core.gate.check import CheckedSeries, check_series
from perftui.core.gate.inputs import GateInput
from perftui.core.gate.versions import fails_more
from perftui.core.trials.assign_pairs import PAIRS_IN_A_ROW, PairRequest
from perftui.core.trials.request import AnalysisRequest, TrialSnapshot
from perftui.core.trials.significance import is_within_threshold, may_be_regression
from perftui.model.findings import ChangeKind, Comparison, GateCheck, Status, Suspect
from perftui.model.manifest import Manifest, Mode
from perftui.model.results import SeriesKey
from perftui.stats.bounds import FEWEST_PAIRS

_BUDGET_UNDER_TIME_LIMIT = 10_000
"""A gate's most pairs per benchmark in a run with a time limit. It replaces the configured maximum."""
_NEAR_THRESHOLD = 0.75
"""A series looks changed from this fraction of the threshold on, as a few pairs often understate a change."""
_CLEAR_FACTOR, _CLEAR_BUDGET_FACTOR = 2.5, 2
"""A comparison goes on while an interval reaches a regression of the first multiple of the threshold.

The series may have the second multiple of `measure.confirm_rounds` pairs for that.
"""
_PAIRS_FOR_A_HINT = 2
"""How many pairs a series gets at once because it looks changed."""
_FAILURES_TO_STOP = 3
"""A gate stops asking for pairs once the newer version has this many more failed rounds than the older.

Further pairs would only fail or hang too.
"""


class GateStep(NamedTuple):
    """The suspects that a gate wants tried, and the pairs that it wants measured."""

    suspects: list[Suspect]
    requests: list[PairRequest]


def gate_budget(request: AnalysisRequest) -> int:
    """Return the most pairs that a gate measures of one benchmark."""
    return _BUDGET_UNDER_TIME_LIMIT if request.gate.has_time_limit else request.manifest.detect_rounds


class GateChecker:
    """Works out what size of regression each series rules out, and what the gate must measure next.

    Its only state is a cache, so a new checker may replace it at any time.
    """

    def __init__(self) -> None:
        self._cache: dict[SeriesKey, tuple[object, CheckedSeries]] = {}

    def new_checks(self, request: AnalysisRequest) -> list[GateCheck]:
        """Return the gate's checks that are new, or have changed since they were last journalled."""
        checks = (each.check for _, checked in self._check_all(request) for each in checked)
        return [check for check in checks if check != request.gate.checks.get(check.series)]

    def next_step(self, request: AnalysisRequest, untried: Sequence[Suspect] = ()) -> GateStep:
        """Return the suspects that need a trial, and the pairs that the gate still needs.

        `untried` are the suspects that get no trial because `measure.confirm` is off. A series asks for no
        more pairs if one of them may be a regression in it.
        """
        trials: defaultdict[SeriesKey, list[TrialSnapshot]] = defaultdict(list)
        for snapshot in request.evidence.trials:
            trials[snapshot.suspect.series].append(snapshot)
        manifest = request.manifest
        stopped = {each.series for each in untried if _holds_back(each, each.seen, request)}
        replaced = {each.trial.parent for each in request.evidence.trials if each.trial.is_from_fork}
        step = GateStep([], [])
        for inputs, checked in self._check_all(request):
            wanted = 0
            for series in checked:
                check, its_trials = series.check, trials[series.check.series]
                # A trial that was repeated from a fork counts only if it has the gate's own two versions.
                counted = (
                    each
                    for each in its_trials
                    if each.trial.id not in replaced or each.suspect.key[1:] == (check.older, check.newer)
                )
                if check.series in stopped or any(_stops_pairs(each, check, request) for each in counted):
                    continue
                criteria = criteria_of(manifest, check.series)
                suspect = _new_suspect(check, its_trials, request) if manifest.confirm_rounds else None
                if suspect and series.shows_change and criteria.is_large_enough(suspect.seen):
                    step.suspects.append(suspect)
                    continue
                wanted = max(wanted, _pairs_wanted(check, criteria))
                if not fails_more(*check.failures):
                    most = _pairs_for_precision(series, suspect is not None, criteria, manifest)
                    wanted = max(wanted, min(_PAIRS_FOR_A_HINT, most - check.pairs))
            # A benchmark that falls back to the base's source has no check before its first pairs.
            if not (any(inputs.unpaired) or inputs.paired_rounds):
                wanted = FEWEST_PAIRS
            wanted = min(wanted, gate_budget(request) - inputs.spent)
            if wanted > 0 and not inputs.is_given_up:
                step.requests.append(PairRequest(inputs.benchmark, inputs.ends, wanted))
        return step

    def _check_all(self, request: AnalysisRequest) -> list[tuple[GateInput, list[CheckedSeries]]]:
        """Check each benchmark that has no pairs under way, and return its input with its checked series.

        A series is left out unless both versions report it.
        """
        keys: defaultdict[int, list[SeriesKey]] = defaultdict(list)
        for key, samples in request.evidence.samples.items():
            keys[samples.benchmark].append(key)
        found = []
        for inputs in request.gate.inputs:
            if not inputs.is_busy:
                checked = (self._check(key, inputs, request) for key in keys[inputs.benchmark])
                shared = [each for each in checked if all(f.failed < f.rounds for f in each.check.failures)]
                found.append((inputs, shared))
        return found

    def _check(self, key: SeriesKey, inputs: GateInput, request: AnalysisRequest) -> CheckedSeries:
        samples = request.evidence.samples[key]
        revision = (
            samples,
            inputs.ends,
            len(inputs.pairs),
            inputs.paired_rounds,
            inputs.failed,
            inputs.unpaired,
            request.manifest.acceptances,
        )
        if key not in self._cache or self._cache[key][0] != revision:
            criteria, is_guessed = criteria_of(request.manifest, key), key in request.evidence.guessed
            self._cache[key] = revision, check_series(key, samples.rows(), inputs, criteria, is_guessed)
        return self._cache[key][1]


def _stops_pairs(snapshot: TrialSnapshot, check: GateCheck, request: AnalysisRequest) -> bool:
    """Return whether a trial makes it pointless for the gate to ask for more pairs of its series.

    It does while it is under way, or if it has ended so that more pairs can't change the gate's outcome.
    """
    if snapshot.result is None:
        return True
    suspect, status = snapshot.suspect, snapshot.result.status
    is_part = snapshot.trial.parent and not snapshot.trial.is_from_fork
    if status is Status.DISMISSED or snapshot.may_retry or is_part:
        return False
    # A change that is undecided at one commit may still be confirmed between the gate's two versions.
    if status is Status.SUSPECTED and (suspect.older, suspect.newer) != (check.older, check.newer):
        return False
    if suspect.kind is ChangeKind.TIMEOUT:
        return True
    is_remeasured = check.found and (suspect.older, suspect.newer) == (check.older, check.newer)
    found = snapshot.result.found or suspect.seen
    if criteria_of(request.manifest, check.series).allowance and is_remeasured and check.found:
        found = check.found
    return _holds_back(suspect, found, request)


def _holds_back(suspect: Suspect, found: Comparison, request: AnalysisRequest) -> bool:
    """Return whether a change may be a regression, and one that is larger than any that is accepted."""
    allowance = criteria_of(request.manifest, suspect.series).allowance
    is_regression = may_be_regression(suspect.series, found, request.evidence.guessed)
    return is_regression and (allowance is None or allowance.is_surely_exceeded_by(found))


def _new_suspect(
    check: GateCheck, trials: Sequence[TrialSnapshot], request: AnalysisRequest
) -> Suspect | None:
    """Return a suspect if a series looks changed in a way that may get a trial, once the change is clear."""
    found, manifest, guessed = check.found, request.manifest, request.evidence.guessed
    if found is None or not criteria_of(manifest, check.series).is_large_enough(found, _NEAR_THRESHOLD):
        return None
    # In a history, the planned rounds find improvements at their commits.
    if not (manifest.mode is Mode.COMPARE or may_be_regression(check.series, found, guessed)):
        return None
    suspect = Suspect(check.series, check.benchmark, check.older, check.newer, ChangeKind.STEP, found)
    earlier = [each for each in trials if each.suspect.key == suspect.key and not each.may_retry]
    # Only a dismissed suspect is tried again, and only once most of the pairs are new.
    were_dismissed = all(each.result and each.result.status is Status.DISMISSED for each in earlier)
    fresh = (each.result.pairs - len(each.trial.earlier) for each in earlier if each.result)
    are_mostly_new = check.pairs >= 3 * sum(pairs + 2 for pairs in fresh)
    return suspect if were_dismissed and are_mostly_new else None


def _pairs_for_precision(
    series: CheckedSeries, may_get_trial: bool, criteria: Criteria, manifest: Manifest
) -> int:
    """Return how many pairs a series may have in all, to show a change that would not fail the gate yet."""
    harmless = max(_CLEAR_FACTOR * criteria.log_threshold, math.log(criteria.accepted_factor))
    is_in_doubt = series.worse_end > harmless and (manifest.mode is Mode.COMPARE or criteria.allowance)
    if is_in_doubt and criteria.is_gated:
        return _CLEAR_BUDGET_FACTOR * manifest.confirm_rounds
    return manifest.confirm_rounds if may_get_trial and series.hints_at_change else 0


def _pairs_wanted(check: GateCheck, criteria: Criteria) -> int:
    """Return how many more pairs a series gets now, in order to pass or to fail."""
    if not criteria.is_gated:
        return 0
    older, newer = check.failures
    if fails_more(older, newer):
        return PAIRS_IN_A_ROW if newer.failed - older.failed < _FAILURES_TO_STOP else 0
    if criteria.are_met_by(check) or is_within_threshold(check, criteria):
        return 0
    # The step grows with the pairs so far, so that a long gate takes few analyses.
    most = max(PAIRS_IN_A_ROW, check.pairs // 4)
    # The estimate of the pairs that are needed is rough, and one outlier among a few pairs inflates it.
    likely = max(math.ceil(check.pairs_needed / 3), FEWEST_PAIRS - check.pairs, check.pairs // 10)
    return min(likely, most) if check.pairs_needed else most
