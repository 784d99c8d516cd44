"""Go's benchmark text, as `go test -bench` prints it."""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from perftui.formats.limits import check_series_count
from perftui.formats.units import is_rate, make_series
from perftui.model.errors import ResultError
from perftui.model.results import Better, Series

NAME = r"Benchmark(?![a-z])\S*"
_NUMBERS = re.compile(r"\s*\d+((?:\s+(?:[-+]?[\d.,]+(?:[eE][-+]?\d+)?|NaN|[-+]?Inf)\s+\S+)+)\s*")
_SETTING = re.compile(r"([a-z][^\sA-Z:]*):[ \t]+(.*)")
_MOST_SETTINGS = 100
_PROCESSORS = re.compile(r"-\d+$")
_COSTS = {"ns", "us", "µs", "ms", "s", "sec", "B", "kB", "KB", "MB", "GB", "bytes", "allocs", "cycles"}


class _Row(NamedTuple):
    package: str
    name: str
    is_exact: bool
    """Whether the name is known to lack the suffix for GOMAXPROCS."""
    values: dict[str, float]
    settings: dict[str, str]
    """The configuration lines above it, such as `goos: linux`."""


def parse_go(text: str) -> list[Series]:
    """A series per benchmark and unit. With several packages, names begin with what tells them apart."""
    lines = text.removeprefix("\ufeff").splitlines()
    if not (rows := list(rows_of(lines))):
        raise no_result(text)
    values: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for name, numbers in named_rows(rows, prefixes_of(rows)):
        for unit, value in numbers.items():
            values[name, unit].append(value)
        check_series_count(values)
    declared = declared_directions(lines)
    return [go_series(name, unit, each, declared) for (name, unit), each in values.items()]


def no_result(text: str) -> ResultError:
    failed = re.search(rf"--- FAIL: ({NAME})", text)
    return ResultError(
        f"{failed[1]} failed" if failed else "there is no line like `BenchmarkParse-8  1000  1234 ns/op`"
    )


def named_rows(rows: list[_Row], prefixes: dict[str, str]) -> Iterator[tuple[str, dict[str, float]]]:
    """Of one run: each row's benchmark, and its values by unit."""
    # With one processor there is no suffix, and with `-cpu 1,2` it tells results apart.
    suffixes = {
        match[0] if (match := _PROCESSORS.search(row.name)) else "" for row in rows if not row.is_exact
    }
    suffix = suffixes.pop() if len(suffixes) == 1 else ""
    for row in rows:
        yield (
            prefixes[row.package] + (row.name if row.is_exact else row.name.removesuffix(suffix)),
            row.values,
        )


def declared_directions(lines: list[str]) -> dict[str, str]:
    return dict(re.findall(r"(?m)^Unit\s+(\S+)\s.*?\bbetter=(lower|higher)\b", "\n".join(lines)))


def go_series(benchmark: str, unit: str, values: list[float], declared: dict[str, str]) -> Series:
    return make_series(benchmark, unit, values, *_meaning(unit, declared))


def rows_of(lines: list[str]) -> Iterator[_Row]:
    # With -v, a benchmark's plain name comes on a line of its own first.
    announced, waiting = "", ""
    settings: dict[str, str] = {}
    found: list[tuple[_Row, str]] = []
    for line in lines:
        if setting := _SETTING.fullmatch(line):
            if setting[1] in settings or setting[1] == "pkg" or len(settings) < _MOST_SETTINGS:
                settings = settings | {setting[1]: setting[2].strip()}
        elif re.fullmatch(NAME, line):
            announced = line
        elif named := re.match(rf"({NAME})(\s.*)", line):
            waiting, line = named[1], named[2]
        # What a benchmark prints comes between its name and its numbers.
        if waiting and (values := _values(line)):
            plain = announced if announced in (waiting, _PROCESSORS.sub("", waiting)) else ""
            found.append((_Row(settings.get("pkg", ""), waiting, False, values, settings), plain))
            waiting = ""
    spellings: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for row, plain in found:
        spellings[row.package, plain].add(row.name)
    for row, plain in found:
        is_exact = bool(plain) and len(spellings[row.package, plain]) == 1
        yield row._replace(name=plain, is_exact=True) if is_exact else row


def _values(text: str) -> dict[str, float]:
    words = match[1].split() if (match := _NUMBERS.fullmatch(text)) else []
    try:
        numbers = [float(word.replace(",", ".")) for word in words[::2]]
    except ValueError:
        return {}
    return {unit: number for unit, number in zip(words[1::2], numbers, strict=True) if math.isfinite(number)}


def prefixes_of(rows: list[_Row]) -> dict[str, str]:
    packages = {row.package for row in rows}
    shared = posixpath.commonpath([f"/{package}" for package in packages])
    rests = {package: f"/{package}".removeprefix(shared).strip("/") for package in packages}
    return {package: f"{rest}." if rest else "" for package, rest in rests.items()}


def _meaning(unit: str, declared: dict[str, str]) -> tuple[str, Better | None]:
    """The metric and its direction. One that repeats the time, or may be good either way, is secondary."""
    if unit in ("ns/op", "sec/op"):
        return "time", Better.LOWER
    if unit in declared:
        return unit, Better(declared[unit])
    if is_rate(unit):
        return f"time:{unit}" if unit == "MB/s" else unit, None
    is_cost = unit.endswith("/op") or not _COSTS.isdisjoint(re.split(r"[-_]", unit.partition("/")[0]))
    return unit if is_cost else f"time:{unit}", None
