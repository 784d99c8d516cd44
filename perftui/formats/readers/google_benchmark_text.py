"""Converting Google Benchmark's CSV and console table to the rows that its JSON would have."""

import io
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from perftui.formats.reading import Reading
from perftui.formats.text.csv_rows import has_table, read_table
from perftui.model.errors import ResultError

_COLUMNS = ("name", "time_unit", "real_time")
_TEXTS = ("name", "time_unit", "label", "error_message")
_HEADER = re.compile(r"(?m)^\s*Benchmark\s+Time\s+CPU\s+Iterations\b")
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ][\d:+-]{8,14}Z?(?=\W+Running )")
_PROGRAM = re.compile(r'(?m)^"?Running\s(.+?)[",;\t]*\n[\s",;]*Run\son\s\(')
_TIME = r"(\d+(?:[.,]\d+)?(?:e[-+]\d+)?) (ns|us|ms|s)\b"
_ROW = re.compile(rf"(?<=\S)\s+{_TIME}(?:\s+{_TIME}\s+\d)?")
# The columns are padded, unlike a line like "Setup: 5 ms" that a benchmark prints.
_CUT_ROW = re.compile(r"\S*[^\s:] {2,}[\d.]+( [num]?s?( +[\d.]+( [num]?s?)?)?)?\s*")
_OUTPUT_BEFORE_NAME = re.compile(r"^[^<>/]* [^<>/]*?(?<![\w:])(?=BM_)")


def has_rows(text: str) -> bool:
    return bool(_HEADER.search(text)) or has_table(text, _COLUMNS)


def read_reports(text: str, reading: Reading) -> Iterator[tuple[list[dict[str, Any]], dict[str, Any]]]:
    """Yield the rows and the context of each program's report in the text."""
    date = _DATE.search(text)
    starts = [found.start() for found in _PROGRAM.finditer(text)][1:]
    # Format 1 read all reports as one.
    for start, end in pairwise([0, *([] if reading.is_format_1 else starts), len(text)]):
        # The lines above are kept as empty ones, so that errors give the right line.
        if has_rows(part := "\n" * text.count("\n", 0, start) + text[start:end]):
            rows = _from_csv(part, reading) if has_table(part, _COLUMNS) else _from_console(part, reading)
            program = _PROGRAM.search(part)
            yield list(rows), {"date": date and date[0], "executable": program and program[1].strip('"')}


def _from_csv(text: str, reading: Reading) -> Iterator[dict[str, Any]]:
    # The row of a benchmark that failed ends before the columns of counters.
    text = re.sub(r'(?m)^"(.*)",{8}true,".*"$', "", text)
    rows, numbers = read_table(io.StringIO(text), _COLUMNS, "real_time", reading)
    for row in rows:
        fields: dict[str, Any] = {}
        for name in row.header.names:
            if not (cell := row.cell(key := name.lower())):
                continue
            if key == "error_occurred":
                fields[key] = cell.lower() == "true"
            elif key in _TEXTS:
                fields[key] = cell
            else:
                fields[key if key.endswith("_time") or key == "iterations" else name] = numbers.read(
                    cell, row.line
                )
        yield fields


def _from_console(text: str, reading: Reading) -> Iterator[dict[str, Any]]:
    """Yield the rows of the console table, with only their times.

    Counters are left out, because their `k` means 1,000 or 1,024 depending on the library's version.
    """
    header = _HEADER.search(text)
    lines = text[header.end() :].split("\n") if header else []
    for place, line in enumerate(lines, 1):
        if (row := _ROW.search(line)) and row[3]:
            real, cpu = (float(row[group].replace(",", ".")) for group in (1, 3))
            name = line[: row.start()].strip()
            name = name if reading.is_format_1 else _OUTPUT_BEFORE_NAME.sub("", name)
            yield {"name": name, "real_time": real, "cpu_time": cpu, "time_unit": row[2]}
        elif (row and place == len(lines) and " " not in line[: row.start()]) or (
            _CUT_ROW.fullmatch(line) and not reading.is_format_1
        ):
            number = text.count("\n") - len(lines) + place + 1
            raise ResultError(f"line {number} is cut short; fix or remove it")
