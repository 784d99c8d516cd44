"""Reading JMH's JSON results (`-rf json`)."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from perftui.formats.limits import check_series_count, shortened
from perftui.formats.text.json_in_log import json_documents
from perftui.formats.units import make_series
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin
from perftui.model.results import Series
from perftui_runners.common.names import with_params

MODES = {"thrpt": "throughput", "avgt": "time", "sample": "sample-time", "ss": "single-shot-time"}
"""perftui's metric name for each of JMH's benchmark modes."""
ALLOCATED = "allocated"
"""The metric for the bytes that a JVM allocates in one operation."""
# Before JMH 1.37, derived metrics were labelled like `method·p0.50` and `·gc.count`.
_OLD_PREFIX = re.compile(r"(?<![^:·])[^:·]*·")
_INCIDENTAL = re.compile(r"[/\\]|^-D(user|file|java|jdk|sun|jmh|idea|org\.gradle|std\w+)\.|^-Xlog")
"""JVM options that have a path, or that a build tool or an IDE adds."""

_Number = float | str | None
"""A number in JMH's JSON. One that is not finite is text: "NaN", "+INF" or "-INF"."""


class _Metric(msgspec.Struct, rename="camel"):
    score_unit: str
    score: _Number = None
    raw_data: list[list[_Number]] = []
    """The values, by fork and then by iteration."""
    raw_data_histogram: list[list[list[tuple[_Number, float]]]] = []
    """Pairs of a value and its count, by fork and then by iteration."""


class _Result(msgspec.Struct, rename="camel"):
    benchmark: str
    mode: str
    primary_metric: _Metric
    secondary_metrics: dict[str, _Metric] = {}
    params: dict[str, str | int | float | bool] = {}


class _SavedResult(_Result, rename="camel"):
    threads: Any = None
    jdk_version: Any = None
    vm_name: Any = None
    jvm_args: Any = None

    def configuration(self) -> str:
        """Return the JVM and its tuning options, such as `JDK-21,-XX:+UseZGC`."""
        release = re.match(r"(?:1\.)?(\d+)", str(self.jdk_version))
        makers = re.findall(r"GraalVM|OpenJ9|Zing", str(self.vm_name))
        return ",".join([*([f"JDK-{release[1]}"] if release else []), *makers[:1], *self.options("-X")])

    def options(self, prefix: str) -> list[str]:
        """Return the JVM's options that begin with `prefix`, except those that differ from job to job."""
        words = map(str, self.jvm_args if isinstance(self.jvm_args, list) else [])
        return sorted({word for word in words if word.startswith(prefix) and not _INCIDENTAL.search(word)})


class _RoundResult(_Result, rename="camel"):
    perftui_allocated: float | None = None
    """The bytes per operation, which perftui's runner adds to one of a benchmark's results."""


def parse_jmh(text: str) -> list[Series]:
    """Return a round's series, one for each mode and secondary metric, with a value per iteration.

    If the round has counted allocations, their series comes last, and has one value.
    """
    found, allocated = [], []
    for result in _read(text.removeprefix("\ufeff")):
        name = with_params(result.benchmark, result.params)
        values = _values(result.primary_metric)
        if not values:
            raise ResultError(f"JMH's result for {name} in mode {result.mode} holds no finite number")
        found.append(jmh_series(name, result.mode, "", result.primary_metric.score_unit, values))
        for label, metric in result.secondary_metrics.items():
            if values := _values(metric):
                found.append(jmh_series(name, result.mode, label, metric.score_unit, values))
        if result.perftui_allocated is not None:
            allocated.append(make_series(name, "B/op", [result.perftui_allocated], ALLOCATED))
        check_series_count(found)
    if not found:
        raise ResultError("JMH reported no result; its log says why")
    return found + allocated


def read_jmh(text: str) -> Iterator[Entry]:
    """Yield an entry for each fork of each metric."""
    documents = json_documents(text, "jmhVersion|primaryMetric", list[_SavedResult], "JMH")
    for result in (result for document in documents for result in document):
        origin = Origin(configuration=result.configuration(), plain_configuration="")
        name, identity, plain = jmh_names(result.benchmark, result.params, str(result.threads or ""))
        if properties := result.options("-D"):
            identity = " ".join([identity or name, *properties])
        for label, metric in {"": result.primary_metric, **result.secondary_metrics}.items():
            for values in _forks(metric):
                series = jmh_series(name, result.mode, label, metric.score_unit, values)
                yield Entry(origin, series, identity, plain)


def jmh_names(benchmark: str, params: Mapping[str, object], threads: str) -> tuple[str, str, str]:
    """Return a result's usual name, identity and plain name, as `Entry` describes them.

    `threads` is the number of threads, or "" if the file does not give it.
    """
    plain = with_params(benchmark, params)
    if not threads:
        return plain, "", ""
    identity = with_params(benchmark, {**params, "jmh.threads": threads})
    if threads == "1":
        return plain, identity, ""
    return (
        identity if "threads" in params else with_params(benchmark, {**params, "threads": threads}),
        identity,
        plain,
    )


def jmh_series(benchmark: str, mode: str, label: str, unit: str, values: list[float]) -> Series:
    """Return the series for a benchmark's values in one JMH mode, such as `avgt`.

    `label` is the name of a secondary metric, such as `gc.count`, or "" for the primary metric.
    """
    if mode not in MODES:
        raise ResultError(f"{benchmark} has the mode {mode!r}; JMH's modes are {', '.join(MODES)}")
    metric = f"{MODES[mode]}:{_OLD_PREFIX.sub('', shortened(label))}" if label else MODES[mode]
    return make_series(benchmark, unit, values, metric)


def _read(text: str) -> list[_RoundResult]:
    if not text.strip():
        return []
    try:
        return msgspec.convert(json.loads(text, strict=False), list[_RoundResult])
    except msgspec.ValidationError as error:
        raise ResultError(f"the result is not in JMH's format: {error}") from error
    except (ValueError, RecursionError) as error:
        raise ResultError(f"JMH's result is cut short or is not JSON: {error}") from error


def _values(metric: _Metric) -> list[float]:
    return [value for fork in _forks(metric) for value in fork]


def _forks(metric: _Metric) -> list[list[float]]:
    """Return the finite values of each fork. Without raw data, the score counts as one fork."""
    forks = [list(map(_number, fork)) for fork in metric.raw_data if fork]
    forks = forks or [list(map(_mean, fork)) for fork in metric.raw_data_histogram if fork]
    finite = (list(filter(math.isfinite, fork)) for fork in forks or [[_number(metric.score)]])
    return [fork for fork in finite if fork]


def _mean(histogram: list[tuple[_Number, float]]) -> float:
    samples = sum(count for _, count in histogram)
    return sum(_number(value) * count for value, count in histogram) / samples if samples else math.nan


def _number(value: _Number) -> float:
    try:
        return math.nan if value is None else float(value)
    except ValueError as error:
        raise ResultError(f"JMH's result has {value!r} where a number belongs") from error
