"""Reading the result files of airspeed velocity (asv), in its formats 1 and 2."""

import math
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from perftui.formats.reading import Reading
from perftui.formats.text.dates import seconds_of
from perftui.formats.text.json_in_log import convert, json_documents
from perftui.formats.units import make_series
from perftui.formats.upgrade_names import asv_labels
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin
from perftui.model.results import Series
from perftui_runners.common.names import asv_names

_METRICS = {"peakmemory": "peakmem", "memory": "mem"}


class _Benchmark(msgspec.Struct):
    type: str = "track"
    unit: str = "unit"
    param_names: list[str] = []


_KINDS = {
    r"time(raw)?_|Time(raw)?[A-Z_]": _Benchmark("time", "seconds"),
    r"mem_|Mem[A-Z_]": _Benchmark("memory", "bytes"),
    r"peakmem_|PeakMem[A-Z_]": _Benchmark("peakmemory", "bytes"),
}
"""The type and unit that asv gives a benchmark by the prefix of its name."""


class _Result(msgspec.Struct):
    result: float | list[float | None] | None = None
    params: list[list[str]] | None = None
    samples: list[list[float | None] | float | None] | None = None
    version: Any = None


class _File(msgspec.Struct):
    commit_hash: str
    results: dict[str, Any]
    result_columns: list[str] = []
    date: float | None = None
    """The commit's date, in Unix milliseconds."""
    env_name: str = ""
    python: str = ""
    params: dict[str, Any] = {}
    requirements: dict[str, Any] = {}
    benchmark_version: dict[str, Any] = {}
    """In asv's format 1, the hash of each benchmark's code."""


def has_asv(text: str) -> bool:
    return '"commit_hash"' in text and bool(re.search(r'"(results|requirements)"\s*:\s*\{', text))


def read_asv(
    text: str, reading: Reading, index: str | None = None, machine: str | None = None
) -> Iterator[Entry]:
    """Yield an entry for each benchmark in an asv result file.

    `index` is the text of asv's benchmarks.json, and `machine` is the text of its machine.json.
    """
    index_entries = None if index is None else _document(index, "benchmarks.json")
    for file in json_documents(text, "commit_hash", _File, "asv"):
        host = file.params.get("machine") or _document(machine or "", "machine.json").get("machine", "")
        configuration = "/".join(filter(None, [str(host), _environment(file)]))
        origin = Origin(file.commit_hash, seconds_of(file.date and file.date / 1000), "", configuration)
        found = [
            Entry(origin, series, "", former if reading.is_format_1 else "", code)
            for name, raw in file.results.items()
            for series, former, code in _series(name, raw, file, index_entries)
        ]
        if file.results and not found:
            raise ResultError(
                f"each of its {len(file.results):,} benchmarks failed or was skipped; run asv again"
            )
        yield from found


def _document(text: str, file: str) -> dict[str, Any]:
    try:
        return next(json_documents(text, "version|machine|unit", dict[str, Any], "asv"), {})
    except ResultError as error:
        raise ResultError(f"{file}: {error}") from error


def _environment(file: _File) -> str:
    pins = (f"{name}{pin}" for name, pin in sorted(file.requirements.items()) if pin is not None)
    return file.env_name or "-".join(filter(None, [file.python and f"py{file.python}", *pins]))


def _series(
    name: str, raw: object, file: _File, index_entries: dict[str, Any] | None
) -> Iterator[tuple[Series, str, str]]:
    """Yield each of a benchmark's series, with its name in format 1 and asv's hash of its code."""
    if file.result_columns and isinstance(raw, list):
        raw = dict(zip(file.result_columns, raw, strict=False))
    result = convert(raw if isinstance(raw, dict) else {"result": raw}, _Result, "asv")
    centres = result.result if isinstance(result.result, list) else [result.result]
    if not any(map(_finite, centres)):
        return
    params = result.params or []
    if math.prod(map(len, params)) != len(centres):
        raise ResultError(f"{name} does not have a result for each combination of its parameters")
    benchmark, keys = _describe(name, len(params), index_entries)
    samples = dict(enumerate(result.samples or []))
    code = str(result.version or file.benchmark_version.get(name) or "")
    former_names = asv_names(name, keys, params, asv_labels)
    for place, each in enumerate(asv_names(name, keys, params)):
        if centre := _finite(centres[place]):
            own_samples = samples.get(place)
            values = _finite(*own_samples) if isinstance(own_samples, list) else []
            series = make_series(each, benchmark.unit, values or centre, _METRICS.get(benchmark.type, ""))
            yield series, former_names[place], code


def _finite(*values: float | None) -> list[float]:
    return [value for value in values if value is not None and math.isfinite(value)]


def _describe(name: str, params: int, index_entries: dict[str, Any] | None) -> tuple[_Benchmark, list[str]]:
    """Return a benchmark's type and unit, and the names of its parameters.

    `params` is the number of parameters, and `index_entries` is the content of benchmarks.json. That file
    omits benchmarks that were removed from the suite, so those get asv's defaults.
    """
    function = name.rpartition(".")[2]
    kind = next((kind for prefix, kind in _KINDS.items() if re.match(prefix, function)), None)
    if index_entries is None and (params or kind is None):
        raise ResultError(
            f"the unit and parameter names of {name} are in benchmarks.json, which is missing; "
            "import asv's whole results folder"
        )
    benchmark = (
        convert(index_entries[name], _Benchmark, "asv")
        if index_entries and name in index_entries
        else kind or _Benchmark()
    )
    keys = benchmark.param_names
    return benchmark, keys if len(keys) == params else [f"param{number + 1}" for number in range(params)]
