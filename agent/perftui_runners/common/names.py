"""Benchmark names that include parameters, like `Parse.large[mode=fast,size=10]`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Mapping
from urllib.parse import quote, unquote

from .stable_names import numbered, stable_name

_RESERVED = re.compile(r"[%,=\[\]\x00-\x1f\x85\u2028\u2029]")


def with_params(name: str, params: Mapping[str, object]) -> str:
    """Return the name with its parameters appended, sorted and escaped."""
    pairs = ",".join(f"{_escape(key)}={_escape(str(value))}" for key, value in sorted(params.items()))
    return f"{name}[{pairs}]" if pairs else name


def split_params(benchmark: str) -> tuple[str, dict[str, str]]:
    """Split a name like `sort[size=10]` into `sort` and its parameters. This reverses `with_params`.

    Brackets that don't hold `key=value` items, such as pytest's `[10-fast]`, stay part of the name.
    """
    match = re.fullmatch(r"(?s)(.+)\[([^,=\[\]]+=[^,=\[\]]*(?:,[^,=\[\]]+=[^,=\[\]]*)*)\]", benchmark)
    if match is None:
        return benchmark, {}
    pairs = (pair.partition("=") for pair in match[2].split(","))
    return match[1], {unquote(key): unquote(value) for key, _, value in pairs}


def _escape(text: str) -> str:
    return _RESERVED.sub(lambda found: quote(found[0], safe=""), text)


def asv_names(
    name: str, keys: list[str], reprs: list[list[str]], labels: Callable[[list[str]], list[str]] | None = None
) -> list[str]:
    """Return a name for each combination of an asv benchmark's parameters, in asv's order.

    `labels` replaces the usual way to label the values of a parameter.
    """
    if len(set(keys)) < len(keys):
        keys = [f"{key}{number}" for number, key in enumerate(keys, 1)]
    combinations = itertools.product(*map(labels or _labels, reprs))
    return [with_params(name, dict(zip(keys, values))) for values in combinations]


def _labels(reprs: list[str]) -> list[str]:
    """Return a distinct label for each value of a parameter, given the values' `repr` texts.

    A string loses its quotes, unless another value would then have the same label.
    """
    stable = [stable_name(text) for text in reprs]
    known, counts, labels = set(stable), dict.fromkeys(stable, 0), []
    for text in stable:
        counts[text] += 1
        unquoted = re.sub(r"^'([^']+)'$", r"\1", text)
        labels.append(numbered(text if unquoted in known else unquoted, counts[text]))
    return labels
