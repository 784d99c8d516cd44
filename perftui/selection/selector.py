"""Deciding which benchmarks to measure at each version, and which to batch. All calls are blocking."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator

from perftui.config.schema import Config
from perftui.core.selection.group_batches import Members, form_batches
from perftui.core.selection.request import Choice, SelectionRequest, SelectionResult
from perftui.formats.limits import is_shortened
from perftui.harnesses.registry import load_harness
from perftui.model.errors import UsageError
from perftui.model.manifest import Manifest
from perftui.selection.base_benchmarks import BaseBenchmarks
from perftui.selection.checkouts import Checkouts
from perftui.selection.trace_cache import Listing, TraceCache
from perftui.selection.trace_index import TraceIndex

BASELINE, NEW, ALL = "it is the baseline", "it is new", "selection is off"
_BUILT_AHEAD = 20
"""How many versions ahead of selection are built in advance, if the run's `window` is 0."""
_NO_TRACES = (
    "No benchmark could be traced, so none is skipped or batched. `perftui logs --failures` says why."
)


class _NeedsTracesError(Exception):
    """Raised when selection needs more traces. `traces` has the benchmarks to trace, by version number."""

    def __init__(self, traces: dict[int, list[str]]) -> None:
        self.traces = traces


class Selector:
    """Decides, version by version, which benchmarks a change can affect, and then forms batches.

    Everything that it remembers can be computed again from a request, so a new selector can take over at any
    point.
    """

    def __init__(self, manifest: Manifest, config: Config) -> None:
        self._manifest, self._config, self._measure = manifest, config, config.measure
        self._suffix = load_harness(config).traced_suffix
        self._cache = TraceCache(manifest, config)
        self._checkouts = Checkouts(manifest, config, self._suffix)
        self._changes_code: dict[int, bool] = {}
        self._has_warned = False
        self._lock = threading.Lock()
        self._restart()

    def select(self, request: SelectionRequest) -> SelectionResult:
        """Select benchmarks for as many versions as possible, and list the builds and traces needed next."""
        with self._lock:  # If the run was cancelled and resumed, an earlier call may still be running.
            is_same_timeline = self._decided == list(request.timeline[: len(self._decided)])
            if not (is_same_timeline and request.reasons.keys() >= set(self._decided)):
                self._restart()
            self._request, self._warning = request, ""
            self._awaited: int | None = None
            """The version whose build selection is waiting for."""
            choices: list[Choice] = []
            try:
                for choice in self._walk():
                    choices.append(choice)
                batches, traces = self._batches(), {}
            except _NeedsTracesError as need:
                batches, traces = None, need.traces
            return SelectionResult(choices, batches, list(self._builds()), traces, self._warning)

    def _restart(self) -> None:
        self._index = TraceIndex(self._cache, self._checkouts)
        self._decided: list[int] = []
        """The numbers of the versions whose benchmarks have been selected, oldest first."""
        self._common: set[str] = set()
        """The benchmarks that exist in every version in `_decided`, ignoring those that failed to build."""
        self._artifact = ""
        """The digest of the artifact of the last version that was built."""
        self._unmeasured: dict[str, str] = {}
        """The benchmarks that were selected at versions that failed to build, each with its reason.

        They are selected again at the next version that builds.
        """

    def _walk(self) -> Iterator[Choice]:
        """Yield the selection for each remaining version, stopping at one that must be built first."""
        request = self._request
        for version in request.timeline[len(self._decided) :]:
            if version in request.reasons:
                choice = self._earlier_choice(version)
            elif not (decided := self._decide(version)):
                self._awaited = version
                return
            elif not (narrowed := self._with_fallback(decided)):
                self._awaited = self._manifest.fallback_versions[0]
                return
            else:
                yield (choice := narrowed)
            self._record(choice)
        self._index.save()

    def _earlier_choice(self, version: int) -> Choice:
        """Return the benchmarks that the run has already selected for a version."""
        reasons, names = self._request.reasons[version], self._request.names
        chosen = {names[number]: reason for number, reason in (reasons or {}).items()}
        return Choice(version, self._request.listing(version), chosen, ALL if reasons is None else "")

    def _record(self, choice: Choice) -> None:
        self._decided.append(choice.version)
        if choice.listing is None:
            self._unmeasured |= choice.reasons
            return
        version, self._unmeasured = self._id(choice.version), {}
        names = set(choice.listing)
        self._common = self._common & names if self._index.versions else names
        self._index.advance(version, choice.listing, names if choice.rest else choice.reasons)
        if listing := self._listing(choice.version):
            self._artifact = listing.artifact

    def _decide(self, version: int) -> Choice | None:
        """Return which benchmarks to measure at a version, or None if its build is needed first."""
        listing, is_broken = self._listing(version), version in self._request.broken
        if not (self._index.versions and self._manifest.selects):
            if not (listing or is_broken):
                return None
            rest = BASELINE if self._manifest.selects else ALL
            return Choice(version, listing.names if listing else None, {}, rest)
        is_unknown = not (listing or is_broken)
        try:
            reasons = self._affected(version, listing.artifact if listing else "")
            needs_build = bool(
                reasons or self._checkouts.change(self._index.versions[-1], self._id(version)).code
            )
        except UsageError as error:
            reasons = dict.fromkeys(self._index.names, f"the repository can't be read: {error}")
            needs_build = True
        if is_unknown:
            return None if needs_build else Choice(version, self._index.names, {})
        if listing is None:
            return Choice(version, None, reasons)
        had = set(self._index.names)
        chosen = {name: reasons.get(name) if name in had else NEW for name in listing.names}
        return Choice(version, listing.names, {name: reason for name, reason in chosen.items() if reason})

    def _with_fallback(self, choice: Choice) -> Choice | None:
        """Return the choice, without the unaffected benchmarks that the base can run only from its own files.

        Return None if the base must first be built with those files.
        """
        manifest, request = self._manifest, self._request
        lacking = set(choice.listing or ()).difference(self._index.names)
        if not (manifest.selects and manifest.fallback and choice.version == 1 and lacking):
            return choice
        base = manifest.fallback_versions[0]
        if (own := request.listing(base)) is None:
            return choice if base in request.broken else None
        if lacking.isdisjoint(own):
            return choice
        try:
            benchmarks = BaseBenchmarks(manifest, self._config, self._suffix)
            self._require_traces_at((name, base) for name in benchmarks.untraced(own))
            affected = benchmarks.affected(own)
        except UsageError:
            return choice
        reasons = {name: reason for name, reason in choice.reasons.items() if name not in lacking}
        reasons |= dict.fromkeys(lacking.difference(own), NEW)
        reasons |= {name: reason for name, reason in affected.items() if name in lacking}
        return Choice(choice.version, choice.listing, reasons)

    def _affected(self, version: int, artifact: str) -> dict[str, str]:
        """Return the benchmarks that this version's changes can affect, each with the reason."""
        index = self._index
        change = self._checkouts.change(index.versions[-1], self._id(version))
        if not self._suffix:
            return self._unmeasured | change.choose_untraced(
                index.names, bool(artifact) and artifact == self._artifact
            )
        footprints = index.footprints() if change.needs_traces else dict.fromkeys(index.names)
        if change.needs_traces:
            self._require_traces(
                (name, index.where_to_trace(name)) for name, each in footprints.items() if not each
            )
            # With a fallback, the only "benchmark" here may be a module that the base can't import.
            self._warn_unless(any(footprints.values()) or not footprints or bool(self._manifest.fallback))
        return self._unmeasured | change.choose(footprints)

    def _batches(self) -> list[Members] | None:
        """Group tiny benchmarks into batches. Return None if the run needs none, or if it is too early."""
        request, index = self._request, self._index
        if not request.awaits_batches or (not index.versions and len(self._decided) < len(request.timeline)):
            return None
        if not index.versions:
            return []
        names = sorted(self._common)
        records = {name: trace.own for name, _, trace in index.traces_at(index.versions[0], names)}
        self._require_traces((name, index.versions[0]) for name in names if name not in records)
        if len(self._decided) < len(request.timeline):
            return None
        self._warn_unless(bool(records) or not names)
        measure, earlier = self._measure, self._cache.batches()
        batches = form_batches(records, measure.batch_under, measure.batch_until, earlier)
        self._cache.save_batches(
            [*map(list, batches), *(each for each in earlier if records.keys().isdisjoint(each))]
        )
        return batches

    def _require_traces(self, wanted: Iterable[tuple[str, str]]) -> None:
        """Call `_require_traces_at`, for versions of the timeline that are given by their ids."""
        versions = {self._id(version): version for version in self._request.timeline}
        self._require_traces_at((name, versions[version]) for name, version in wanted)

    def _require_traces_at(self, wanted: Iterable[tuple[str, int]]) -> None:
        """Raise `_NeedsTracesError` for any (benchmark, version) in `wanted` that the run has yet to trace.

        Tracing that was tried and failed is not asked for again.
        """
        request, traces = self._request, defaultdict(list)
        numbers = {name: number for number, name in enumerate(request.names)}
        for name, version in wanted:
            if numbers.get(name) not in request.traced.get(version, ()):
                traces[version].append(name)
        if traces:
            raise _NeedsTracesError(dict(traces))

    def _builds(self) -> Iterator[int]:
        """Yield the upcoming versions that must be built before their benchmarks can be selected."""
        start, timeline = len(self._decided), self._request.timeline
        if self._awaited in self._manifest.fallback_versions:
            yield self._manifest.fallback_versions[0]
        for place in range(start, min(start + (self._manifest.window or _BUILT_AHEAD), len(timeline))):
            version = timeline[place]
            is_known = version in self._request.absent or self._listing(version)
            if not is_known and (version == self._awaited or self._needs_build(timeline[place - 1], version)):
                yield version

    def _needs_build(self, older: int, version: int) -> bool:
        if not self._manifest.selects:
            return True
        if version not in self._changes_code:
            try:
                self._changes_code[version] = bool(
                    self._checkouts.change(self._id(older), self._id(version)).code
                )
            except UsageError:
                return True
        return self._changes_code[version]

    def _listing(self, version: int) -> Listing | None:
        """Return a version's benchmarks from this run or from the cache, or None if they are unknown."""
        saved = self._cache.listing(self._id(version))
        if (names := self._request.listing(version)) is None:
            return None if version in self._request.broken else saved
        listing = Listing(names, self._request.artifacts.get(version) or (saved.artifact if saved else ""))
        # Only a build can tell a later run what a shortened name stands for.
        if listing != saved and not any(map(is_shortened, names)):
            self._cache.save_listing(self._id(version), listing)
        return listing

    def _warn_unless(self, has_traces: bool) -> None:
        if not (has_traces or self._has_warned):
            self._has_warned, self._warning = True, _NO_TRACES

    def _id(self, version: int) -> str:
        return self._request.versions[version].id
