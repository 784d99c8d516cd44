"""Reading Bencher Metric Format (BMF), in its versions 0 and 1."""

import re
from collections.abc import Iterator

import msgspec

from perftui.formats.directions import direction_of
from perftui.formats.readers.lines import Labels
from perftui.formats.text.json_in_log import json_documents
from perftui.formats.units import summary_series
from perftui.model.imported import Entry, Origin
from perftui.model.results import Series

_KEY = r'"(?:[^"\\\n]|\\.)++"\s*:\s*'
_VERSION_0 = rf'\{{\s*{_KEY}\{{\s*"(?:lower_|upper_)?value"'
_VERSION_1 = r'\[\s*\{\s*(?:"parameters"\s*:\s*\{[^{}]*\}\s*,\s*)?"measures"'
_SIGNATURE = re.compile(rf"(?m)^[ \t]*\{{\s*{_KEY}(?:{_VERSION_0}|{_VERSION_1})\s*:")
_BUILT_IN = {
    "latency": ("ns", "time"),
    "throughput": ("ops/s", "throughput"),
    "build-time": ("s", "build-time"),
    "file-size": ("B", "file-size"),
    "allocated": ("B/op", "allocated"),
    "instructions": ("instructions", "instructions"),
    "estimated-cycles": ("cycles", "estimated-cycles"),
}
"""The unit of each measure that Bencher defines, and perftui's name for its metric."""
_CENTRES = ("value", "mean", "typical", "median")
_Measures = dict[str, dict[str, float | None]]


class _Variant(msgspec.Struct):
    measures: _Measures
    parameters: dict[str, str | int | float | bool] | None = None


def has_bmf(text: str) -> bool:
    return bool(_SIGNATURE.search(text))


def read_bmf(text: str, unit: str | None) -> Iterator[Entry]:
    """Yield an entry for each measure of each benchmark. `unit` applies to the user's own measures."""
    for results in json_documents(text, "value|measures", dict[str, _Measures | list[_Variant]], "BMF"):
        for benchmark, variants in results.items():
            for variant in variants if isinstance(variants, list) else [_Variant(variants)]:
                # This suffix only turns Bencher's alerts off.
                name = re.sub(r"(?<=.)(-bencher-ignore|_bencher_ignore|BencherIgnore)$", "", benchmark)
                name = Labels(params=variant.parameters).full_name(name, nest=True)
                for measure, numbers in variant.measures.items():
                    yield from (Entry(Origin(), each) for each in _series(name, measure, numbers, unit or ""))


def _series(name: str, measure: str, numbers: dict[str, float | None], usual_unit: str) -> Iterator[Series]:
    """Yield the series of a measure's value, and a secondary one for each other statistic, such as `p99`."""
    slug = "-".join(measure.lower().split())
    unit, metric = _BUILT_IN.get(slug, (usual_unit or ("B" if slug.endswith("bytes") else ""), slug))
    centre = next((key for key in _CENTRES if key in numbers), "")
    for key, value in numbers.items():
        if key not in ("lower_value", "upper_value"):
            # Without a direction, a change can't be called a regression, so such a metric is secondary too.
            is_primary = key == centre and direction_of(metric, unit) is not None
            own = metric if is_primary else f"{metric}:{'raw' if key == centre else key}"
            if series := summary_series(name, unit, value, metric=own):
                yield series
