"""Grouping the benchmarks whose names differ only in their parameters."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from perftui_runners.common.names import split_params

Item = TypeVar("Item")
_IN_BRACKETS = re.compile(r"(?s)([^\[]+)\[(.*)\]")
_AFTER_SLASH = re.compile(r"(?s)(.+?)/((?:[^/]*=|-?\d|\w+:\d).*)")
"""Parameters as Go, Criterion and Google Benchmark write them, as in `Sort/size=10` and `BM_Sort/10`."""


def split_group(benchmark: str) -> tuple[str, dict[str, str]]:
    """Return a benchmark's name without its parameters, and those by name. An unnamed one has the key ""."""
    name, params = split_params(benchmark)
    if params:
        return name, params
    # In pytest's names, which have "::", a slash is part of a file's path.
    found = _IN_BRACKETS.fullmatch(benchmark) or (
        ".py::" not in benchmark and _AFTER_SLASH.fullmatch(benchmark)
    )
    return (found[1], {"": found[2]}) if found else (benchmark, {})


def parameter_groups(benchmarks: Iterable[str]) -> dict[str, list[str]]:
    """Return the benchmarks by their names without parameters, in the order in which they were given."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for name in benchmarks:
        groups[split_group(name)[0]].append(name)
    return dict(groups)


def spread_sample(benchmarks: Iterable[str], size: int) -> set[str]:
    """Return up to `size` benchmarks, from as many groups as possible and from all parts of the list."""
    groups = list(parameter_groups(benchmarks).values())
    if len(groups) >= size:
        # A group's first member is often its smallest, so it would make the rest look too quick.
        return {group[len(group) // 2] for group in _evenly_spaced(groups, size)}
    shares = [0] * len(groups)
    while sum(shares) < min(size, sum(map(len, groups))):
        with_more = (place for place, group in enumerate(groups) if shares[place] < len(group))
        shares[min(with_more, key=shares.__getitem__)] += 1
    return {
        name for group, share in zip(groups, shares, strict=True) for name in _evenly_spaced(group, share)
    }


def _evenly_spaced(items: Sequence[Item], count: int) -> list[Item]:
    return [items[(2 * place + 1) * len(items) // (2 * count)] for place in range(count)]
