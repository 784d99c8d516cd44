"""Estimating each series' values in one place, so that all reports and views show the same numbers.

A series' values come from its rounds. They are then adjusted to agree with its findings and its gate check,
because those use additional pairs. A finding's values before and after the change are in turn read from the
series.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from perftui.core.findings import Finding, find_findings
from perftui.core.gate.versions import current_check
from perftui.core.state.run import RunState
from perftui.model.findings import ChangeKind, Comparison, Status, Suspect
from perftui.model.manifest import Mode
from perftui.model.results import SeriesKey
from perftui.stats.samples import FIELDS, Samples, SamplesSnapshot
from perftui.stats.scale import centred

if TYPE_CHECKING:
    from perftui.stats.series import FittedSeries

Span = tuple[int, int]
"""An older and a newer version."""


class SeriesData(NamedTuple):
    """A snapshot of one series' rounds and findings, which `fit_series` can use in another thread."""

    samples: Samples
    size: int
    """The number of rows that `samples` had when the snapshot was taken. Later rows are ignored."""
    timeline: Sequence[int]
    stated: Mapping[Span, Comparison]
    """The changes from findings and the gate that the fitted values must match, the most important first."""
    anchor: Span | None
    """The span whose measured values fix the series' absolute level. All other values follow by ratios."""
    spans: Mapping[Span, Span]
    """Maps each finding's two versions to the key in `stated` under which its change is recorded."""


def series_data(state: RunState, key: SeriesKey, findings: Sequence[Finding]) -> SeriesData:
    """Return what is needed to fit a series. `findings` are the series' own, the most important first."""
    work = state.work
    changes = [each for each in findings if each.kind is not ChangeKind.TIMEOUT]
    within: defaultdict[Span, list[Finding]] = defaultdict(list)
    for finding in changes:
        within[_enclosing_span(state, finding.suspect)].append(finding)
    stated: dict[Span, Comparison] = {}
    spans: dict[Span, Span] = {}
    for span, inside in within.items():
        own = [each for each in inside if _on_timeline(state, each.suspect.key[1:]) == span]
        # A lone finding at a bisection point accounts for the whole span around it.
        for finding in own or (inside if len(inside) == 1 else ()):
            stated[span], spans[finding.suspect.key[1:]] = finding.comparison, span
    anchor = next((span for ends, span in spans.items() if _on_timeline(state, ends) == span), None)
    check = current_check(work, key)
    if check and check.found and state.manifest.mode is Mode.COMPARE:
        anchor = _on_timeline(state, (check.older, check.newer))
        stated.setdefault(anchor, check.found)
    samples = _samples_of(state, key)
    return SeriesData(samples, len(samples), work.timeline, stated, anchor, spans)


def fit_series(data: SeriesData) -> "FittedSeries":
    """Estimate a series' value at each version, adjusted to agree with its findings.

    This call is blocking.
    """
    from perftui.stats.series import build_fitted_series  # numpy and scipy would delay the start.

    return build_fitted_series(data.samples.rows(data.size), data.timeline).agreeing_with(
        data.stated, data.anchor
    )


def with_fitted_values(finding: Finding, data: SeriesData, fitted: "FittedSeries") -> Finding:
    """Return the finding with its values before and after the change taken from the fitted series."""
    span = data.spans.get(finding.suspect.key[1:])
    if span is None or not set(span) <= set(fitted.versions):
        return finding
    before, after = (fitted.value(fitted.versions.index(each)) for each in span)
    if before * after <= 0:  # Such a change has no ratio for the series to agree with.
        return finding._replace(comparison=Comparison(finding.comparison.estimate, before, after))
    if span == data.anchor:
        return finding
    return finding._replace(comparison=centred(finding.comparison.estimate, before, after))


class PairData(NamedTuple):
    """A snapshot of one series' rounds at two versions, which another thread can use."""

    ends: Span
    planned: SamplesSnapshot
    added: Sequence[tuple[float, float]]
    """The older and the newer value of each complete pair that a trial or the gate has added."""

    def values(self) -> list[tuple[float, float]]:
        """Return the older and the newer value of each pair. A block that measured both is a pair too."""
        rows, (older, newer) = self.planned.rows(), self.ends
        blocks: defaultdict[float, dict[float, float]] = defaultdict(dict)
        for start in range(0, len(rows), FIELDS):
            if rows[start] in self.ends:
                blocks[rows[start + 1]][rows[start]] = rows[start + FIELDS - 1]
        return [*((each[older], each[newer]) for each in blocks.values() if len(each) == 2), *self.added]


def pair_data(state: RunState, key: SeriesKey, ends: Span) -> PairData:
    evidence = state.work.evidence
    samples = evidence.samples[key]
    records = evidence.pair_set(samples.benchmark, *ends).pairs
    values = ((each.value(ends[0], key), each.value(ends[1], key)) for each in records)
    added = [(old, new) for old, new in values if old is not None and new is not None]
    return PairData(ends, samples.snapshot(), added)


def by_series(findings: Sequence[Finding]) -> defaultdict[SeriesKey, list[Finding]]:
    grouped: defaultdict[SeriesKey, list[Finding]] = defaultdict(list)
    for finding in findings:
        grouped[finding.suspect.series].append(finding)
    return grouped


def needs_fit(data: SeriesData) -> bool:
    """Return whether `with_fitted_values` can change any finding of the series."""
    lacks_ratio = any((each.before or 0) * (each.after or 0) <= 0 for each in data.stated.values())
    return lacks_ratio or any(span != data.anchor for span in data.spans.values())


def reported_findings(state: RunState) -> list[Finding]:
    """Return a run's findings, with the same values before and after each change as reports show.

    This call is blocking.
    """
    findings, fits = find_findings(state), {}
    for key, own in by_series(findings).items():
        if any(each.status is not Status.DISMISSED for each in own) and needs_fit(
            data := series_data(state, key, own)
        ):
            fits[key] = data, fit_series(data)
    return [
        with_fitted_values(each, *fits[key]) if (key := each.suspect.series) in fits else each
        for each in findings
    ]


def _samples_of(state: RunState, key: SeriesKey) -> Samples:
    """Return a series' rounds. If the run compares two versions, the rounds of their pairs are included."""
    work = state.work
    planned = work.evidence.samples[key]
    if state.manifest.mode is not Mode.COMPARE or len(work.timeline) != 2:
        return planned
    check = current_check(work, key)
    ends: tuple[int, ...] = (check.older, check.newer) if check else work.timeline
    ends = ends if len(planned) else state.manifest.fallback_versions
    # After a fallback, the planned rounds are of another benchmark.
    samples = planned.copy() if ends == work.timeline else Samples(planned.benchmark)
    for record in work.evidence.pair_set(planned.benchmark, *ends).pairs:
        for version in record.block.versions:
            if (value := record.value(version, key)) is not None:
                samples.add(ends.index(version), record.block.id, record.block.round, 0, value)
    return samples


def _on_timeline(state: RunState, span: Span) -> Span:
    """Return the base and the head in place of their fallback versions, and any other span as it is."""
    return (0, 1) if span == state.manifest.fallback_versions else span


def _enclosing_span(state: RunState, suspect: Suspect) -> Span:
    """Return the narrowest span around a suspect whose ends are both on the timeline.

    That is the suspect's own span, unless it ends at a bisection point.
    """
    spans = (_on_timeline(state, each.key[1:]) for each in _with_parents(state, suspect))
    return next((span for span in spans if set(span) <= set(state.work.timeline)), suspect.key[1:])


def _with_parents(state: RunState, suspect: Suspect) -> Iterator[Suspect]:
    """Yield a suspect, then those of the trials that were bisected to reach it, narrowest first."""
    yield suspect
    trials = state.work.evidence.trials
    trial = next((t.trial for t in reversed(trials.values()) if t.trial.suspect.key == suspect.key), None)
    # A trial from a fork starts at another version than its parent, so it says nothing of the parent's span.
    while trial and trial.parent and not trial.is_from_fork:
        trial = trials[trial.parent].trial
        yield trial.suspect
