"""Reading what Criterion.rs prints, in its own style or in the bencher style of `cargo bench`."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from perftui.formats.identity import Duplicates
from perftui.formats.reading import Reading
from perftui.formats.units import make_series
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin
from perftui.model.results import Series, is_secondary

# The unit of a custom measurement may have several words.
_QUANTITY = r"(\d+(?:[.,]\d+)?) ([^\s\]%]+(?: [^\W\d][^\s\]%]*){0,4})"
_INTERVAL = re.compile(rf"\s*{_QUANTITY}\s+{_QUANTITY}\s+{_QUANTITY}\s*\]")
_ESTIMATE = re.compile(r"\b(time|thrpt):\s+\[(?=\s*[\d.,]*(?: |$))")
_TEST = re.compile(r"test (.+?)\s+\.\.\. ?")
_BENCH = re.compile(r"bench:\s+(\d[\d,]*(?:\.\d+)?) (?:([^()]{1,40}?)/iter|(\S{1,40}) \(\+/-)")
_NO_RESULT = re.compile(r"(ok|FAILED)$|ignored\b")
_FINISHED = re.compile(r"Finished .*target\(s\) in ")
_RUNNING = re.compile(r"Running .*?([\w-]{1,200})-([0-9a-f]{16})(?:\.exe)?[)`]?(?: --bench.*)?")
_ANALYSING = re.compile(r"^Benchmarking (.+): Analyzing$")
_CHATTER = re.compile(
    r"^(Benchmarking |Running |Warning: |Found \d+ outliers|Gnuplot not|\d+ \([\d.]+%\) )"
    r"|(time|thrpt|change): +\[|^(No change in|Change within|Performance has) "
    r"|^\[?\d{4}-\d\d-\d\d[T ]|\b(TRACE|DEBUG|INFO|WARN|ERROR)\b[ \]:]"
)
"""The lines that Criterion prints besides names, and those of usual loggers."""
_NAME_COLUMN = 23
_SIGNATURE = re.compile(rf"\btime:\s+\[{_QUANTITY}\s|{_BENCH.pattern}")
_RATE = re.compile(r"([KMG]?)(i?)(B|b|elem)/s")
_RATES = {"B": "B/s", "b": "bits/s", "elem": "elements/s"}


def has_criterion_text(text: str) -> bool:
    return bool(_SIGNATURE.search(text))


def read_criterion_text(text: str, reading: Reading) -> Iterator[Entry]:
    """Yield an entry for each result in Criterion's console output.

    A benchmark's name begins with its bench target, if the text has Cargo's lines that name it.
    """
    target = program = name = ""
    of_programs, in_program = Duplicates(), Duplicates()
    for found in _results(text, reading):
        if isinstance(found, Series):
            if not target:
                name = found.benchmark
            elif not is_secondary(found.metric):
                # Two packages may have targets of one name. Only their programs' hashes then differ.
                name = of_programs.name(in_program.name(f"{target}::{found.benchmark}"), program)
            yield Entry(Origin(), replace(found, benchmark=name), plain_name=found.benchmark)
        elif running := _RUNNING.fullmatch(found):
            target, program, in_program = running[1], running[2], Duplicates()
        elif reading.has_many_versions and _FINISHED.match(found):
            of_programs = Duplicates()  # A program's hash changes with its dependencies.


def _results(text: str, reading: Reading) -> Iterator[Series | str]:
    """Yield the series of each result, and every other line as it is.

    For a result like `[1.0 ms 1.1 ms 1.2 ms]`, the value is the middle one, Criterion's best estimate.
    """
    name = above = test = analysed = ""
    is_after_gap = above_begins_paragraph = True
    is_strict = not reading.is_format_1
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        # What a benchmark prints may come between its name and its number.
        if started := _TEST.match(line):
            test = "" if is_strict and _NO_RESULT.match(line, started.end()) else started[1]
        if (bench := _BENCH.search(line)) and test:
            yield make_series(test, _unit_in(bench), [float(bench[1].replace(",", ""))])
            test = ""
        elif (started and line[started.end() :].startswith("bench:")) or (
            started and is_strict and line[started.end() :] in ("b", "be", "ben", "benc", "bench")
        ):
            raise _cut_short_error(number)
        elif bench and is_strict:
            raise _no_name_error(number)
        elif estimate := _ESTIMATE.search(line):
            if not (interval := _INTERVAL.match(line, estimate.end())):
                raise _cut_short_error(number)
            value, unit = float(interval[3].replace(",", ".")), interval[4]
            if estimate[1] == "time":
                before = line[: estimate.start()].strip()
                if not (
                    name := _name(before, above, above_begins_paragraph, analysed)
                    if is_strict
                    else before or above
                ):
                    raise _no_name_error(number)
                analysed = ""
                yield _time(name, value, unit)
            elif name and (rate := _RATE.fullmatch(unit)):
                factor = (1024 if rate[2] else 1000) ** ["", "K", "M", "G"].index(rate[1])
                unit = _RATES[rate[3]]
                yield make_series(name, unit, [value * factor], f"time:{unit}")
        else:
            analysed = found[1] if (found := _ANALYSING.search(line)) else analysed
            yield line
        if line:
            above, above_begins_paragraph = line, is_after_gap
        is_after_gap = not line


def _name(before: str, above: str, above_begins_paragraph: bool, analysed: str) -> str:
    """Return the name of a benchmark whose time follows the text `before`, or "" if it is not certain.

    `above` is the line above, and `analysed` is the benchmark that Criterion has last said it is analysing.
    """
    if analysed and (before or above).endswith(analysed):
        return analysed  # What the benchmark printed may stand in front of it.
    if before:
        return before
    # Criterion gives a name a line of its own only if it is too long for its column.
    may_be_name = len(above.encode()) > _NAME_COLUMN or (above_begins_paragraph and not analysed)
    return above if may_be_name and not _CHATTER.search(above) else analysed


def _unit_in(bench: re.Match[str]) -> str:
    """Return the unit in a match of `_BENCH`, which may or may not be per iteration."""
    return bench[2] or bench[3]


def printed_estimate(text: str, title: str) -> tuple[float, str] | None:
    """Return the middle value and its unit from a benchmark's line like `time: [1 ms 2 ms 3 ms]`.

    Returns None if the text has no such line for `title`.
    """
    # What a benchmark prints may stand in front of its title, so a title that begins a line comes first.
    for start in ("(?m)^", ""):
        if found := re.search(rf"{start}{re.escape(title)}\s+time:\s+\[{_INTERVAL.pattern}", text):
            return float(found[3].replace(",", ".")), found[4]
    return None


def bencher_unit(text: str, title: str) -> str | None:
    """Return a benchmark's unit from a line like `test NAME ... bench: 12 ns/iter`, or None."""
    found = re.search(rf"(?s)test {re.escape(title)} \.\.\. .*?{_BENCH.pattern}", text)
    return _unit_in(found) if found else None


def _time(name: str, value: float, unit: str) -> Series:
    # A console with the wrong code page garbles the µ, which is the only prefix that is not ASCII.
    if re.fullmatch(r"([^\x00-\x7f]|\?)+s", unit):
        unit = "µs"
    return make_series(name, unit, [value])


def _no_name_error(number: int) -> ResultError:
    return ResultError(f"line {number} has a result but no name; put the name before it")


def _cut_short_error(number: int) -> ResultError:
    return ResultError(f"the result on line {number} is cut short; fix or remove it")
