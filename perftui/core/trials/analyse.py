"""One analysis of a run's evidence: find suspects, decide trials, and bisect confirmed changes.

It does the statistics, so it runs in a thread.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from perftui.core.criteria import criteria_of
from perftui.core.gate.next_step import GateChecker
from perftui.core.trials.alpha import alpha_for_earlier_pairs, share_alpha
from perftui.core.trials.bisect import find_subspans
from perftui.core.trials.decide import decide_trial
from perftui.core.trials.earlier_pairs import with_earlier_pairs
from perftui.core.trials.outlook import predict_follow_up
from perftui.core.trials.repository import Repository
from perftui.core.trials.request import AnalysisRequest, AnalysisResult
from perftui.core.trials.screening import Screener
from perftui.model import events as ev
from perftui.model.findings import Status, Suspect, Trial, TrialResult
from perftui.model.manifest import BenchmarkFiles
from perftui.model.version import Version
from perftui.model.work import MeasurementKind
from perftui.stats.scale import centred


class Analyser:
    """Finds suspects, decides trials and checks the gate, given a snapshot of a run.

    Its only state is caches, so a new analyser may replace it at any time.
    """

    def __init__(self, repository: Repository) -> None:
        self._screener = Screener()
        self._gate = GateChecker()
        self._repository = repository

    def analyse(self, request: AnalysisRequest) -> AnalysisResult:
        noisy = self._screener.too_noisy(request) if request.plan.is_done else []
        result = self._decide(request, noisy)
        # Once all rounds are in, each suspect has its trial, and there is nothing to screen for.
        screener = self._screener if noisy or not request.plan.is_done else None
        try:
            follow_up = predict_follow_up(request, result.events, screener, self._repository)
        except Exception:  # The prediction only serves the progress display, and must not end a run.
            follow_up = ev.FollowUpPredicted()
        return result._replace(follow_up=follow_up)

    def _decide(self, request: AnalysisRequest, noisy: Sequence[int]) -> AnalysisResult:
        events = self.check_gate(request)
        pairs: dict[int, int] = {}
        undecided = [each for each in request.evidence.trials if not each.result]
        for snapshot in undecided:
            if snapshot.is_busy:
                continue
            if isinstance(outcome := decide_trial(snapshot, request), TrialResult):
                result = self._at_typical_level(outcome, snapshot.suspect, request)
                events.append(ev.TrialDecided(snapshot.trial.id, result))
            else:
                pairs[snapshot.trial.id] = outcome
        if not request.plan.is_done:
            events.append(self.screen(request))
            return AnalysisResult(events, pairs, decided=self._screener.decided(request))
        if compared := self._compare_sources(request):
            return AnalysisResult([*events, compared], pairs)
        if noisy:
            return AnalysisResult([*events, *self._follow_up_while_noisy(request, noisy)], pairs)

        opening: list[ev.Event] = []
        if request.manifest.confirm_rounds:
            screened, step = ev.SuspectsFound(()), self._gate.next_step(request)
            opening += self._open_trials(request, self._suspects(request, for_trial=True), step.suspects)
        else:
            screened = self.screen(request)
            step = self._gate.next_step(request, screened.suspects)
        events += [*opening, screened]
        if not (opening or undecided or step.requests or any(each.is_busy for each in request.gate.inputs)):
            events.append(ev.AnalysisConcluded())
        # A new trial's pairs serve the gate too, so the gate waits for them.
        opened = (trial for each in opening if isinstance(each, ev.TrialsOpened) for trial in each.trials)
        on_trial = {trial.suspect.benchmark for trial in opened}
        return AnalysisResult(
            events, pairs, [each for each in step.requests if each.benchmark not in on_trial]
        )

    def _follow_up_while_noisy(self, request: AnalysisRequest, noisy: Sequence[int]) -> list[ev.Event]:
        """Return the events that open the other benchmarks' trials, or else give the noisy ones more rounds.

        New trials lead to another analysis at once, so their first pairs are queued before those rounds.
        """
        ready = [each for each in self._suspects(request, for_trial=True) if each.benchmark not in noisy]
        if opening := list(self._open_trials(request, ready, ())):
            waiting = tuple(each for each in self.screen(request).suspects if each.benchmark in noisy)
            return [*opening, ev.SuspectsFound(waiting)]
        return [self.screen(request), ev.ExtraRoundsAdded(tuple(noisy), request.plan.rounds)]

    def check_gate(self, request: AnalysisRequest) -> list[ev.Event]:
        """Return an event with the gate's checks that have changed, or no event if none has."""
        checks = self._gate.new_checks(request)
        return [ev.GateChecked(tuple(checks))] if checks else []

    def screen(self, request: AnalysisRequest) -> ev.SuspectsFound:
        """Return the suspects that are strong enough to report without a trial."""
        if request.plan.is_smoke:
            return ev.SuspectsFound(())
        suspects, versions = self._suspects(request, for_trial=False), request.plan.versions
        return ev.SuspectsFound(tuple(self._mark_if_edited(each, request, versions) for each in suspects))

    def _suspects(self, request: AnalysisRequest, for_trial: bool) -> list[Suspect]:
        suspects = self._screener.suspects(request, for_trial)
        if request.manifest.benchmark_files is not BenchmarkFiles.MISMATCHED:
            return suspects
        # A difference between two different benchmarks says nothing about the program.
        return [each for each in suspects if not self._is_edited(each.benchmark, request)]

    def _compare_sources(self, request: AnalysisRequest) -> ev.SourcesCompared | None:
        """Return the event that lists the benchmarks edited between the base and the head, or None.

        Only benchmarks that the head lacks are compared, or all if each version runs its own files. None
        means that the journal has this list already, or that the benchmarks' files are unknown.
        """
        if (files := request.manifest.benchmark_files) is BenchmarkFiles.UNKNOWN:
            return None
        catalogue, head = request.plan.catalogue, request.plan.timeline[-1]
        in_doubt = (
            number
            for number in range(len(catalogue))
            if files is BenchmarkFiles.MISMATCHED or catalogue.is_absent(head, number)
        )
        edited = tuple(number for number in in_doubt if self._is_edited(number, request))
        return None if request.gate.edited == set(edited) else ev.SourcesCompared(edited)

    def _is_edited(self, benchmark: int, request: AnalysisRequest) -> bool:
        """Return whether a benchmark's source differs between the two versions of a comparison."""
        catalogue, samples = request.plan.catalogue, request.evidence.samples
        names = [catalogue.names[benchmark]]
        if catalogue.kinds[benchmark] is MeasurementKind.FAMILY:
            names = [key.benchmark for key, each in samples.items() if each.benchmark == benchmark]
        return any(self._repository.benchmark_changed(name, *request.plan.versions[:2]) for name in names)

    def _at_typical_level(
        self, result: TrialResult, suspect: Suspect, request: AnalysisRequest
    ) -> TrialResult:
        """Return a trial's result with its before and after values rescaled to a typical instance's speed.

        The relative change stays the same.
        """
        found, fitted = result.found, self._screener.fit_all(request).get(suspect.series)
        if found is None or fitted is None or not {suspect.older, suspect.newer} <= set(fitted.versions):
            return result
        before, after = (fitted.value(fitted.versions.index(each)) for each in (suspect.older, suspect.newer))
        has_same_signs = before * (found.before or 0) > 0 and after * (found.after or 0) > 0
        return replace(result, found=centred(found.estimate, before, after)) if has_same_signs else result

    def _open_trials(
        self, request: AnalysisRequest, screened: Sequence[Suspect], gate_suspects: Sequence[Suspect]
    ) -> Iterator[ev.Event]:
        """Yield the events that open a trial for each new suspect, and for each part of a changed span."""
        earlier = request.evidence.trials
        versions = list(request.plan.versions)
        numbers = {version.id: number for number, version in enumerate(versions)}
        # A span that has changed is a new reason to try a part, even one that was dismissed on its own.
        tried = {(each.trial.parent, each.suspect.key) for each in earlier if not each.may_retry}
        suspects = [*screened, *_reversed_suspects(request)]
        # The gate's suspects span the whole history, so they wait for those that name a commit.
        suspected = {each.series for each in suspects}
        suspects += [each for each in gate_suspects if each.series not in suspected]
        drafts = {each.key: Trial(0, each, 0.0) for each in suspects}
        for whole, older, newer, merge, is_from_fork in find_subspans(request, self._repository):
            for version in (older, newer):
                if version.id not in numbers:
                    numbers[version.id] = len(versions)
                    versions.append(version)
            seen = (whole.result and whole.result.found) or whole.suspect.seen
            part = replace(whole.suspect, older=numbers[older.id], newer=numbers[newer.id], seen=seen)
            if (whole.trial.id, part.key) not in tried:
                part = replace(part, confounded=False)
                drafts[part.key] = Trial(0, part, 0.0, whole.trial.id, merge, is_from_fork=is_from_fork)
        if bisection_points := versions[len(request.plan.versions) :]:
            yield ev.BisectionPointsAdded(tuple(bisection_points))
        trials: list[Trial] = []
        alphas = share_alpha(len(earlier), len(drafts), alpha_for_earlier_pairs(request.manifest))
        for draft, alpha in zip(drafts.values(), alphas, strict=True):
            suspect = self._mark_if_edited(draft.suspect, request, versions)
            trial = replace(draft, id=len(earlier) + len(trials) + 1, alpha=alpha, suspect=suspect)
            trials.append(with_earlier_pairs(trial, request))
        if trials:
            yield ev.TrialsOpened(tuple(trials))

    def _mark_if_edited(
        self, suspect: Suspect, request: AnalysisRequest, versions: Sequence[Version]
    ) -> Suspect:
        """Return the suspect with `benchmark_changed` filled in."""
        catalogue = request.plan.catalogue
        is_family = catalogue.kinds[suspect.benchmark] is MeasurementKind.FAMILY
        name = suspect.series.benchmark if is_family else catalogue.names[suspect.benchmark]
        is_edited = self._repository.benchmark_changed(name, versions[suspect.older], versions[suspect.newer])
        return replace(suspect, benchmark_changed=is_edited)


def _reversed_suspects(request: AnalysisRequest) -> Iterator[Suspect]:
    """Yield a new suspect for each dismissed trial that found a clear change in the opposite direction.

    That happens when a slow build hid the change from the planned rounds. Such a span gets only one more
    trial.
    """
    trial_counts = Counter(each.suspect.key for each in request.evidence.trials)
    for trial, result, *_ in request.evidence.trials:
        if result and result.status is Status.DISMISSED and result.found and not trial.parent:
            suspect, estimate = trial.suspect, result.found.estimate
            is_opposed = estimate.change * suspect.seen.estimate.change < 0
            threshold = criteria_of(request.manifest, suspect.series).log_threshold
            is_clear = estimate.excludes_zero and abs(estimate.change) >= threshold
            if is_opposed and is_clear and trial_counts[suspect.key] == 1:
                yield replace(suspect, seen=result.found, confounded=False)
