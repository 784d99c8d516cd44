"""Keeping a file's results apart if they differ, and together if only their process differs."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache

from msgspec.structs import replace

from perftui.model.imported import Entry
from perftui.model.results import Series
from perftui_runners.common.stable_names import StableNames, numbered, stable_name

_MOST_CACHED = 50_000
_SET = re.compile(r"""\{['"<(]""")
"""The start of a set. One that is in order may become equal to another that is not."""


class Duplicates:
    """Numbers the benchmarks that have the same name in one run of a tool, which can't be rounds of one."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._given: dict[tuple[str, Hashable], str] = {}

    def name(self, name: str, mark: Hashable = None) -> str:
        """Return the name of the next benchmark that is called `name`.

        With a `mark`, such as the tool's own number for it, a benchmark may come several times.
        """
        if mark is None or (name, mark) not in self._given:
            self._counts[name] += 1
            self._given[name, mark] = numbered(name, self._counts[name])
        return self._given[name, mark]


def with_stable_names(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Yield the entries with names that have no memory addresses, and whose sets are in order."""
    is_stable = lru_cache(_MOST_CACHED)(lambda name: stable_name(name) == name and not _SET.search(name))
    processes: defaultdict[Hashable, StableNames] = defaultdict(StableNames)
    for entry in entries:
        name = entry.series.benchmark
        if is_stable(name):
            yield entry
            continue
        stable = processes[entry.origin].of(name)
        yield replace(
            entry,
            series=replace(entry.series, benchmark=stable),
            identity=entry.identity and processes[entry.origin, "identity"].of(entry.identity),
            plain_name=entry.plain_name or name,
        )


def named_for_round(entries: Iterable[Entry]) -> Iterator[Series]:
    """Yield the series of a command's output, with names that tell apart all results that differ.

    A round has only one configuration, so what would be several in an import becomes part of the names.
    """
    entries = list(entries)
    variants: defaultdict[str, dict[tuple[str, str], str]] = defaultdict(dict)
    for each in entries:
        variants[each.series.benchmark][each.origin.configuration, each.identity] = each.plain_name
    for each in entries:
        yield replace(each.series, benchmark=_distinct_name(each, variants[each.series.benchmark]))


def _distinct_name(entry: Entry, variants: dict[tuple[str, str], str]) -> str:
    """Return the shortest name that tells an entry from the others of its usual name.

    `variants` has the plain name of each of those, by its configuration and identity.
    """
    name, configuration = entry.series.benchmark, entry.origin.configuration
    if len(variants) == 1:
        return name
    if len(set(variants.values())) == len(variants):
        return entry.plain_name or name
    configurations, identities = map(set, zip(*variants, strict=True))
    if len(identities) > 1:
        name = entry.identity or name
    return f"{name} ({configuration})" if configuration and len(configurations) > 1 else name
