"""Reading hyperfine's `--export-json` and `--export-csv`.

The metrics have the same names as those of the `command` harness with `format = "wall"`.
"""

import io
import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, repeat

import msgspec

from perftui.formats.identity import Duplicates
from perftui.formats.reading import Reading
from perftui.formats.text.csv_rows import has_table, read_table
from perftui.formats.text.json_in_log import json_documents
from perftui.formats.units import make_series, summarised
from perftui.model.imported import Entry, Origin
from perftui.model.text import one_line
from perftui_runners.common.names import with_params

_SIGNATURES = (r'"results"\s*:\s*\[', r'"command"\s*:', r'"(mean|median|times)"\s*:')
_COLUMNS = ("command", "mean", "median", "stddev")
_PARAM = "parameter_"


class _Result(msgspec.Struct):
    command: str
    times: list[float | None] | None = None
    exit_codes: list[int | None] = []
    median: float | None = None
    mean: float | None = None
    user: float | None = None
    system: float | None = None
    memory_usage_byte: list[float | None] | None = None
    parameters: dict[str, str] = {}


class _Export(msgspec.Struct):
    results: list[_Result]


def has_hyperfine(text: str) -> bool:
    return all(re.search(signature, text) for signature in _SIGNATURES) or has_table(text, _COLUMNS)


def read_hyperfine(text: str, reading: Reading) -> Iterator[Entry]:
    """Yield an entry for each time that hyperfine executed a command, because each is a separate process."""
    for result, duplicates in _table(text, reading) if has_table(text, _COLUMNS) else _documents(text):
        name = duplicates.name(plain := _name(result))
        centre = result.mean if result.mean is not None and math.isfinite(result.mean) else result.median
        times = _passed(result.times or [centre], result)
        median = None if result.times else result.median
        found = [summarised(make_series(name, "s", [time]), median) for time in times]
        if times and result.user is not None and result.system is not None:
            # hyperfine reports only the mean CPU time, which includes any run that failed.
            cpu = result.user + result.system
            if math.isfinite(cpu) and all(code == 0 for code in result.exit_codes):
                found.append(make_series(name, "s", [cpu], "process:cpu_time"))
        for peak in filter(None, _passed(result.memory_usage_byte or [], result)):
            found.append(make_series(name, "B", [peak], "process:peak_memory"))
        if any(code != 0 for code in result.exit_codes):
            found = [msgspec.structs.replace(series, has_failed_runs=True) for series in found]
        yield from (
            Entry(Origin(), series, plain_name=plain if reading.is_format_1 else "") for series in found
        )


def _passed(values: Sequence[float | None], result: _Result) -> list[float]:
    """Return the finite values of the runs that exited with 0."""
    runs = zip(values, chain(result.exit_codes, repeat(0)), strict=False)
    return [value for value, code in runs if code == 0 and value is not None and math.isfinite(value)]


def _documents(text: str) -> Iterator[tuple[_Result, Duplicates]]:
    """Yield each result, with the `Duplicates` of its export."""
    for export in json_documents(text, "results", _Export, "hyperfine"):
        yield from zip(export.results, repeat(Duplicates()))


def _table(text: str, reading: Reading) -> Iterator[tuple[_Result, Duplicates]]:
    rows, numbers = read_table(io.StringIO(text), _COLUMNS, "median", reading)
    header, duplicates = None, Duplicates()
    for row in rows:
        if row.header is not header:
            header, duplicates = row.header, Duplicates()
        figures = {key: numbers.read(row.cell(key), row.line) for key in ("mean", "median", "user", "system")}
        keys = (key for key in row.header.names if key.lower().startswith(_PARAM))
        params = {key[len(_PARAM) :]: row.cell(key.lower()) for key in keys}
        yield msgspec.structs.replace(_Result(row.cell("command"), parameters=params), **figures), duplicates


def _name(result: _Result) -> str:
    """Return the benchmark's name, which is the command with its parameters.

    If a parameter's value occurs exactly once in the command, it is replaced by `{name}`. So `sleep 1` and
    `sleep 2` become `sleep {n}[n=1]` and `sleep {n}[n=2]`.
    """
    command = one_line(result.command) or "''"
    for key, value in result.parameters.items():
        parts = re.split(rf"(?<![^\W_])(?<!\d\.){re.escape(value)}(?![^\W_]|\.\d)", command)
        if value and len(parts) == 2:
            command = f"{{{key}}}".join(parts)
    return with_params(command, result.parameters)
