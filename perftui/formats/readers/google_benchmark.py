"""Reading Google Benchmark's JSON (`--benchmark_format=json` or `--benchmark_out`)."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PureWindowsPath
from typing import Any

import msgspec

from perftui.formats.identity import Duplicates
from perftui.formats.limits import check_series_count
from perftui.formats.readers.google_benchmark_text import has_rows, read_reports
from perftui.formats.reading import Reading
from perftui.formats.text.dates import seconds_of
from perftui.formats.text.json_in_log import convert, json_documents
from perftui.formats.units import canonical, is_rate, make_series, rescale
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin
from perftui.model.results import Series

_TOOL = "Google Benchmark"
_SIGNATURE = re.compile(r'"(?:real_time|cpu_time|mhz_per_cpu)"\s*:')
_PLACE_KEYS = ("family_index", "per_family_instance_index")
"""The keys that say which of a program's benchmarks a row belongs to."""
_NOT_COUNTERS = {
    *("family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads"),
    *("iterations", "real_time", "cpu_time"),
}
_THROUGHPUTS = {"bytes_per_second": "B/s", "items_per_second": "items/s"}
_MEMORY = {"allocs_per_iter": "allocs/op", "max_bytes_used": "B"}
_RATE_NAME = re.compile(r"(?i)(per_?sec(ond)?|/s(ec)?)$")
_OLD_AGGREGATE = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)")
# Old versions print NaN and infinity as C does, which is not valid JSON.
_NOT_FINITE = re.compile(r'(?m)(?<=": )-?(?:nan|inf)(?=,?\s*$)')


class _Run(msgspec.Struct):
    name: str
    run_name: str = ""
    aggregate_name: str = ""
    real_time: float | None = None
    cpu_time: float | None = None
    time_unit: str = "ns"
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""

    def identity(self) -> tuple[str, str]:
        """Return the benchmark's name, and this row's statistic, such as "mean" ("" for a repetition)."""
        if not self.run_name and (old := _OLD_AGGREGATE.fullmatch(self.name)):
            return old[1], old[2]
        return self.run_name or self.name, self.aggregate_name


class _Report(msgspec.Struct):
    benchmarks: list[dict[str, Any]]
    context: dict[str, Any] = {}


def parse_google_benchmark(text: str, counter_units: Mapping[str, str] | None = None) -> list[Series]:
    """Return the series in one round's JSON report, with a value for each repetition.

    If the report has only statistics, the value is the mean, or else the median. Benchmarks that reported an
    error or skipped themselves are left out.

    The JSON gives no units for counters, so `counter_units` supplies them by name: "/s" for a count per
    second, and "s" for seconds per count.
    """
    found = _series(_read(text), counter_units or {})
    check_series_count(found)
    return found


def has_google_benchmark(text: str) -> bool:
    return bool(_SIGNATURE.search(text)) or has_rows(text)


def read_google_benchmark(text: str, reading: Reading) -> Iterator[Entry]:
    """Yield an entry for each series of a report. An entry holds all repetitions, as they share a process."""
    if _SIGNATURE.search(text):
        documents = json_documents(
            _NOT_FINITE.sub("NaN", text), "mhz_per_cpu|benchmarks", _Report, _TOOL, floats=True
        )
    else:
        documents = (_Report(rows, context) for rows, context in read_reports(text, reading))
    for report in documents:
        origin = Origin(time=seconds_of(report.context.get("date")))
        program = PureWindowsPath(str(report.context.get("executable") or "")).name.removesuffix(".exe")
        rows = [(convert(each, _Run, _TOOL), each) for each in report.benchmarks]
        for series in _series(rows if reading.is_format_1 else _with_own_names(rows), {}):
            yield Entry(origin, series, program and f"{program}::{series.benchmark}")


def _with_own_names(rows: list[tuple[_Run, dict[str, Any]]]) -> list[tuple[_Run, dict[str, Any]]]:
    """Return a report's rows, each with the name of its benchmark in `run_name`.

    Benchmarks that share a name are numbered. A name like `BM_Stats_mean` stays whole, unless the report
    shows that it is a statistic of `BM_Stats`.
    """
    counts, duplicates, named = Counter(run.name for run, _ in rows), Duplicates(), []
    for run, fields in rows:
        name, statistic = run.identity()
        has_repeated = counts[name] > 1 or counts[f"{name}_stddev"] or _is_summary(name, counts)
        if not run.run_name and statistic in ("mean", "median", "cv") and not has_repeated:
            name, statistic = run.name, ""
        elif not statistic or statistic in ("mean", "median"):
            name = duplicates.name(name, repr([fields.get(key) for key in _PLACE_KEYS]))
        named.append((msgspec.structs.replace(run, run_name=name, aggregate_name=statistic), fields))
    return named


def _is_summary(name: str, counts: Counter[str]) -> bool:
    """Return whether a report's rows, counted by their names, have only the statistics of a benchmark."""
    return not counts[name] and bool(counts[f"{name}_mean"] and counts[f"{name}_median"])


def _series(rows: list[tuple[_Run, dict[str, Any]]], counter_units: Mapping[str, str]) -> list[Series]:
    failed = _problems(rows)
    runs: defaultdict[str, defaultdict[str, list[tuple[_Run, dict[str, Any]]]]]
    runs = defaultdict(lambda: defaultdict(list))
    for run, fields in rows:
        name, statistic = run.identity()
        if name not in failed:
            runs[name][statistic].append((run, fields))
    values: defaultdict[tuple[str, str, str], list[float]] = defaultdict(list)
    medians: defaultdict[tuple[str, str, str], list[float]] = defaultdict(list)
    for name, kinds in runs.items():
        for numbers, own in (
            (values, kinds[""] or kinds["mean"] or kinds["median"]),
            (medians, [] if kinds[""] else kinds["median"]),
        ):
            for run, fields in own:
                for metric, unit, value in _numbers(run, fields, counter_units):
                    if math.isfinite(value):
                        numbers[name, metric, unit].append(value)
    if runs and not any(kinds[""] or kinds["median"] or kinds["mean"] for kinds in runs.values()):
        raise ResultError(
            "the report has no measured times, only rows such as the standard deviation; "
            "save Google Benchmark's whole report, with each repetition or the mean or median"
        )
    if not (values or medians):
        raise ResultError(next(iter(failed.values()), "Google Benchmark reported no result"))
    return [_summarised(key, each, medians.get(key)) for key, each in (medians | values).items()]


def _summarised(key: tuple[str, str, str], values: list[float], medians: list[float] | None) -> Series:
    name, metric, unit = key
    series = make_series(name, unit, values, metric)
    if not medians:
        return series
    return msgspec.structs.replace(series, medians=make_series(name, unit, medians).values)


def rate_counter(name: str) -> tuple[str, float] | None:
    """Return the metric and the factor for values of a counter that is named after a rate, or else None.

    For example, the counter `GFLOPS` gives `FLOPS` and 1e9.
    """
    if name in _THROUGHPUTS or not is_rate(name):
        return None
    unit, factor = canonical(name)
    ends = (name[start:].lstrip() for start in range(len("million") + 1))
    return next(((end, factor) for end in ends if canonical(end) == (unit, 1)), (name, 1.0))


def problems(text: str) -> dict[str, str]:
    """Return a message for each benchmark that reported an error or skipped itself, by its name."""
    return _problems(_read(text))


def _problems(rows: list[tuple[_Run, dict[str, Any]]]) -> dict[str, str]:
    found = {}
    for run, _ in rows:
        name = run.identity()[0]
        if run.error_occurred:
            found[name] = f"{name} reported an error: {run.error_message}"
        elif run.skipped:
            found[name] = f"{name} skipped itself: {run.skip_message}"
    return found


def _read(text: str) -> list[tuple[_Run, dict[str, Any]]]:
    if not (text := text.removeprefix("\ufeff").strip()):
        return []
    try:
        document = json.loads(_NOT_FINITE.sub("NaN", text), strict=False, parse_int=float)
        return [(msgspec.convert(each, _Run), each) for each in msgspec.convert(document, _Report).benchmarks]
    except msgspec.ValidationError as error:
        raise ResultError(f"the result is not in Google Benchmark's format: {error}") from error
    except (ValueError, RecursionError) as error:
        raise ResultError(f"Google Benchmark's result is cut short or is not JSON: {error}") from error


def _numbers(run: _Run, fields: dict[str, Any], units: Mapping[str, str]) -> Iterator[tuple[str, str, float]]:
    """Yield the metric, unit and value of each number in a row.

    A metric is secondary if it is computed from the time, or if it is unknown whether lower or higher is
    better.
    """
    if canonical(run.time_unit)[0] != "s":
        raise ResultError(
            f"{run.name} has the time unit {run.time_unit!r}; the known ones are ns, us, ms and s"
        )
    for metric, time in (("time", run.real_time), ("time:cpu", run.cpu_time)):
        if time is not None:
            yield metric, run.time_unit, time
    for name, value in fields.items():
        if name in _NOT_COUNTERS or not isinstance(value, float):
            continue
        own = "time-counter" if name == "time" else name
        if name in _THROUGHPUTS:
            yield f"time:{name}", _THROUGHPUTS[name], value
        elif name in _MEMORY:
            yield name, _MEMORY[name], value
        elif units.get(name) == "s":
            yield own, "s", value
        elif counter := rate_counter(name):
            yield counter[0], "1/s", rescale(value, counter[1])
        elif units.get(name) == "/s" or _RATE_NAME.search(name):
            yield own, "1/s", value
        else:
            yield f"time:{name}", "", value
