"""Parsing Go's benchmark text, as `go test -bench` prints it."""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from perftui.formats.readers.go_metrics import GO_SPEED, go_metric
from perftui.formats.rounds import join_series
from perftui.formats.text.numbers import Numbers
from perftui.formats.units import make_series
from perftui.model.errors import ResultError
from perftui.model.results import Better, Series

NAME = r"Benchmark(?![a-z])\S*"
_NUMBERS = re.compile(r"\s*\d+((?:\s+(?:[-+]?[\d.,]+(?:[eE][-+]?\d+)?|NaN|[-+]?Inf)\s+\S+)+)\s*")
_SETTING = re.compile(r"([a-z][^\sA-Z:]*):[ \t]+(.*)")
_REPORTED_SPEED = "Unit MB/s own=true"
"""The line that the Go harness adds to the output if a benchmark may report its own speed in MB/s.

A benchmark does that with `ReportMetric`. Such a speed becomes a primary metric.
"""
_MAX_SETTINGS = 100
PROCESSORS = re.compile(r"-\d+$")
_AFTER_OUTPUT = re.compile(r"(Benchmark(?![a-z])\S{0,10000}+)( *\t *\d+ *\t.*)")
"""A result whose line begins with something that the program has printed."""
_BEGUN = re.compile(r"\s+\d+(\s+\d.*)?\s*")
_LAST_NUMBERS = re.compile(r"\d *\t *[\d.]+ ns/op.*")
_CUT_UNIT = re.compile(r" (ns|B|allocs)/o?\s*$")
_END = re.compile(r"^(PASS$|FAIL(\s|$)|ok +\t|pkg: |panic: )|--- (FAIL|SKIP)")
_ReadNumber = Callable[[str, int], float]
"""A function that returns the number in a word, given the word and its line's number."""


class Row(NamedTuple):
    """One line of results, with its values by unit."""

    package: str
    name: str
    is_exact: bool
    """Whether the name is known to lack the suffix, such as `-8`, that Go adds for GOMAXPROCS."""
    values: dict[str, float]
    settings: dict[str, str]
    """The `key: value` lines that were printed before this result, such as `goos: linux`."""
    printed: str = ""
    """The name on the result's own line, with any suffix."""
    announced: str = ""
    """The name without a suffix, if Go has printed that before, as it does with -v."""


def parse_go(text: str) -> list[Series]:
    """Return a series for each benchmark and unit in a round's output.

    If there are several Go packages, each benchmark's name is prefixed with its package's path, without the
    folders that all the packages have in common.
    """
    lines = text.removeprefix("\ufeff").splitlines()
    if not (rows := list(rows_of(lines))):
        raise no_result_error(text)
    declared = declared_directions(lines)
    named = named_rows(rows, prefixes_of(rows))
    is_reported = _REPORTED_SPEED in lines
    return join_series(
        each for name, values in named for each in go_series(name, values, declared, is_reported)
    )


def no_result_error(text: str) -> ResultError:
    """Return the error for output without a result. It names the benchmark that failed, if one did."""
    failed = re.search(rf"--- FAIL: ({NAME})", text)
    return ResultError(
        f"{failed[1]} failed"
        if failed
        else "the output has no result line like `BenchmarkParse-8  1000  1234 ns/op`"
    )


def named_rows(rows: list[Row], prefixes: dict[str, str]) -> Iterator[tuple[str, dict[str, float]]]:
    """Yield the benchmark name and the values of each row. The rows must be from one call of `go test`."""
    # The GOMAXPROCS suffix is removed only if all rows have the same one. With one processor there is none,
    # and with `-cpu 1,2` it tells results apart.
    suffixes = {
        match[0] if (match := PROCESSORS.search(row.name)) else "" for row in rows if not row.is_exact
    }
    suffix = suffixes.pop() if len(suffixes) == 1 else ""
    for row in rows:
        yield (
            prefixes[row.package] + (row.name if row.is_exact else row.name.removesuffix(suffix)),
            row.values,
        )


def declared_directions(lines: list[str]) -> dict[str, str]:
    """Return "lower" or "higher" for each unit that a `Unit ... better=` line declares."""
    return dict(re.findall(r"(?m)^Unit\s+(\S+)\s.*?\bbetter=(lower|higher)\b", "\n".join(lines)))


def go_series(
    benchmark: str, values: dict[str, float], declared: dict[str, str], is_speed_reported: bool = False
) -> Iterator[Series]:
    """Yield a series for each value in one line of a benchmark's results.

    `values` and `declared` are keyed by unit. `declared` says whether "lower" or "higher" is better.
    """
    for unit, value in values.items():
        better = Better(declared[unit]) if unit in declared else None
        metrics = [go_metric(unit, unit in declared)]
        # A speed is usually secondary, as it follows from the time. It is also primary if the line has no
        # time, or if the benchmark reported the speed itself.
        if unit == GO_SPEED and not better:
            names, judged = {go_metric(each).name for each in values}, go_metric(unit, force_primary=True)
            if "time" not in names or (is_speed_reported and judged.name not in names):
                metrics.append(judged)
        for name, plain in metrics:
            series = make_series(benchmark, plain, [value], name, None if name == "time" else better)
            yield replace(series, metric=name)  # This keeps the name `ns/row`, which would become `s/row`.


def rows_of(lines: list[str], is_strict: bool = False) -> Iterator[Row]:
    """Yield a row for each result in the lines. With `is_strict`, a damaged result raises `ResultError`."""
    # With -v, a benchmark's plain name comes on a line of its own first.
    announced, waiting, begun_on = "", "", 0
    settings: dict[str, str] = {}
    found: list[Row] = []
    read = _number_reader(lines, is_strict)
    for number, line in enumerate(lines, 1):
        named = re.match(rf"({NAME})(\s.*)", line) or (_AFTER_OUTPUT.search(line) if is_strict else None)
        if is_strict and named and waiting and "\t" not in line and not _BEGUN.fullmatch(named[2]):
            named = None  # The benchmark has printed its own name. Go's line would have a tab.
        if is_strict and waiting and (named or _END.search(line)):
            if begun_on and "--- " not in line:
                raise ResultError(f"the result on line {begun_on} is cut short; fix or remove it")
            waiting = ""
        if (setting := _SETTING.fullmatch(line)) and not named:
            if setting[1] in settings or setting[1] == "pkg" or len(settings) < _MAX_SETTINGS:
                settings = settings | {setting[1]: setting[2].strip()}
        elif re.fullmatch(NAME, line):
            announced = line
        elif named:
            waiting, line = named[1], named[2]
            begun_on = number if _BEGUN.fullmatch(line) else 0
        # What a benchmark prints comes between its name and its numbers.
        if is_strict and waiting and not _NUMBERS.fullmatch(line) and (last := _LAST_NUMBERS.search(line)):
            line = last[0]
        if waiting and (values := _values(line, read, number)):
            if is_strict and _CUT_UNIT.search(line):
                raise ResultError(f"the result on line {number} is cut short; fix or remove it")
            plain = announced if announced in (waiting, PROCESSORS.sub("", waiting)) else ""
            found.append(Row(settings.get("pkg", ""), waiting, False, values, settings, waiting, plain))
            waiting = ""
        elif is_strict and not waiting and " ns/op" in line and _values(line, read, number):
            raise ResultError(f"line {number} has a result but no name; put the name before it")
        elif _NUMBERS.fullmatch(line):
            begun_on = 0  # It is whole, but has no finite number.
    if is_strict and waiting and begun_on:
        raise ResultError(f"the result on line {begun_on} is cut short; fix or remove it")
    spellings: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for row in found:
        spellings[row.package, row.announced].add(row.name)
    for row in found:
        is_exact = bool(row.announced) and len(spellings[row.package, row.announced]) == 1
        yield row._replace(name=row.announced, is_exact=True) if is_exact else row


def _number_reader(lines: list[str], is_strict: bool) -> _ReadNumber:
    """Return the function that reads the numbers. Go prints no commas, but an edited file may have some."""
    if not is_strict:
        return lambda word, _: float(word.replace(",", "."))
    text = "\n".join(lines)
    return Numbers(re.findall(r"\s([\d.,]+) \w+/", text) if re.search(r"\d,\d", text) else ()).read


def _values(text: str, read: _ReadNumber, line: int) -> dict[str, float]:
    words = match[1].split() if (match := _NUMBERS.fullmatch(text)) else []
    try:
        numbers = [read(word, line) for word in words[::2]]
    except ValueError:
        return {}
    return {unit: number for unit, number in zip(words[1::2], numbers, strict=True) if math.isfinite(number)}


def prefixes_of(rows: list[Row]) -> dict[str, str]:
    """Return the text to put before the benchmark names of each package.

    For the packages `app/json` and `app/xml`, that is `json.` and `xml.`. For a single package it is "".
    """
    packages = {row.package for row in rows}
    shared = posixpath.commonpath([f"/{package}" for package in packages])
    rests = {package: f"/{package}".removeprefix(shared).strip("/") for package in packages}
    return {package: f"{rest}." if rest else "" for package, rest in rests.items()}
