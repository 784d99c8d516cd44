"""The benchmarks of a run, which become known as its versions are built."""

import copy
from collections.abc import Mapping, Sequence
from typing import Self

from perftui.model.events import BenchmarksListed
from perftui.model.inputs import SAVED
from perftui.model.manifest import Manifest, Mode
from perftui.model.work import MeasurementKind


class BenchmarkCatalogue:
    """The names, numbers and kinds of a run's benchmarks, and which versions have each."""

    def __init__(self, manifest: Manifest) -> None:
        self._saved_inputs = {SAVED + name for name in manifest.config.get("hunt", {}).get("saved", ())}
        self._listed_kind = _kind_of_listed(manifest)
        self.names: list[str] = []
        self.kinds: list[MeasurementKind] = []
        """The kind of each benchmark, by its number."""
        self.numbers: dict[str, int] = {}
        self.full_names: dict[str, str] = {}
        self.qualified_names: dict[str, str] = {}
        self._synthetic: set[int] = set()
        """The benchmarks that perftui made itself: batches and input groups.

        Every version counts as having them.
        """
        self._listings: dict[int, tuple[int, frozenset[int]]] = {}

    def __len__(self) -> int:
        return len(self.names)

    def snapshot(self) -> Self:
        """Return a copy that later events don't change."""
        copied = copy.copy(self)
        copied.names, copied.kinds, copied.numbers = self.names[:], self.kinds[:], dict(self.numbers)
        copied._synthetic, copied._listings = set(self._synthetic), dict(self._listings)
        return copied

    def is_listed(self, version: int) -> bool:
        """Return whether a build of the version has listed its benchmarks."""
        return version in self._listings

    def is_absent(self, version: int, benchmark: int) -> bool:
        """Return whether a version is known to lack a benchmark.

        This is false until its build has listed them.
        """
        if (listing := self._listings.get(version)) is None:
            return False
        known_then, absent = listing
        return (benchmark >= known_then or benchmark in absent) and benchmark not in self._synthetic

    def absent_in(self, version: int) -> set[int]:
        """Return the benchmarks that a version is known to lack."""
        known_then, absent = self._listings.get(version, (len(self), frozenset()))
        return {*absent, *range(known_then, len(self))} - self._synthetic

    def listings(self) -> dict[int, tuple[int, frozenset[int]]]:
        """Return for each listed version: (how many benchmarks were known then, which of those it lacks).

        The version also lacks every benchmark that became known later.
        """
        return dict(self._listings)

    def known_as(self, names: Sequence[str], qualified: Mapping[str, str]) -> list[str]:
        """Return this run's names for the benchmarks that a version lists.

        A benchmark keeps the name under which it was first listed, even if this version lists it with its
        program's name because another program has got a benchmark of that name, or the other way round.
        """
        known = {each: name for name, each in self.qualified_names.items()} if qualified else {}
        return list(dict.fromkeys(known.get(qualified.get(name, ""), name) for name in names))

    def listing_event(self, version: int, names: Sequence[str]) -> BenchmarksListed:
        """Return the event that records a version's list of benchmarks. The catalogue is not changed."""
        present = set(names)
        added = tuple(name for name in names if name not in self.numbers)
        absent = tuple(number for number, name in enumerate(self.names) if name not in present)
        return BenchmarksListed(version=version, added=added, absent=absent)

    def lacking_in(self, version: int, names: Sequence[str]) -> tuple[int, ...]:
        """Return the benchmarks that the version's first listing has, and that are not among these names."""
        left_out = self.absent_in(version) | self._synthetic
        return tuple(each for each in self.listing_event(version, names).absent if each not in left_out)

    def add_synthetic(self, name: str, kind: MeasurementKind) -> int:
        """Add a benchmark that perftui composed, such as a batch, and return its number."""
        self._synthetic.add(self._add(name, kind))
        return self.numbers[name]

    def apply(self, event: BenchmarksListed) -> None:
        for name in event.added:
            self._add(name, MeasurementKind.SAVED_INPUT if name in self._saved_inputs else self._listed_kind)
        # These are replaced and not updated, as snapshots share them.
        self.full_names = self.full_names | event.full_names
        self.qualified_names = self.qualified_names | event.qualified_names
        self._listings[event.version] = (len(self.names), frozenset(event.absent))

    def _add(self, name: str, kind: MeasurementKind) -> int:
        self.numbers[name] = len(self.names)
        self.names.append(name)
        self.kinds.append(kind)
        return self.numbers[name]


def _kind_of_listed(manifest: Manifest) -> MeasurementKind:
    """Return the kind of the benchmarks that the run's harness lists."""
    if manifest.mode is Mode.EXPLAIN:
        return MeasurementKind.PROFILE
    if manifest.config.get("harness", {}).get("share_process"):
        return MeasurementKind.FAMILY
    return MeasurementKind.BENCHMARK
