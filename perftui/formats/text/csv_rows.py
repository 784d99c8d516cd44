"""Reading CSV a line at a time. The table may use any common separator, and have other text around it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from perftui.formats.reading import Reading
from perftui.formats.text.log_noise import strip_log_noise
from perftui.formats.text.numbers import Numbers
from perftui.model.errors import ResultError

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 2000
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d*)?\s*")
# An export puts this apostrophe before text that a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"""(?<![^,;\t\n])'(?=[ "]*[=+@-])""")


class Header(NamedTuple):
    """The header row of a table."""

    separator: str
    names: list[str]
    places: dict[str, int]
    """The index of each column, by its name in lower case."""


class Row(NamedTuple):
    """A data row of a table, with its line number."""

    line: int
    header: Header
    cells: list[str]
    """The row's cells. There are at least as many as the header has."""

    def cell(self, column: str) -> str:
        """Return the stripped text in a column, or "" if the table has no such column."""
        place = self.header.places.get(column)
        return "" if place is None else self.cells[place].strip()


def has_table(text: str, columns: Sequence[str]) -> bool:
    """Return whether the text has a header with all these columns.

    `columns` must be in lower case. Only lines that contain the last of them are parsed, so for speed it
    should be a word that is rare in logs.
    """
    lines = text.lower().split("\n")
    return any(_header(line, columns) for line in lines if columns[-1] in line)


def read_table(
    lines: Iterable[str], columns: Sequence[str], number: str, reading: Reading
) -> tuple[Iterator[Row], Numbers]:
    """Return the rows of the table whose header has `columns`, and a parser for its numbers.

    The parser infers the decimal mark from the column named `number`. `lines` must keep their line feeds.
    """
    rows = _rows(lines, columns, reading.is_format_1)
    first = list(islice(rows, _SAMPLE_ROWS))
    return chain(first, rows), Numbers(row.cell(number) for row in first)


def without_formula_guard(cell: str) -> str:
    """Return a cell without the apostrophes that an export adds so that it is not run as a formula."""
    return _FORMULA_GUARD.sub("", cell.strip())


def _rows(lines: Iterable[str], columns: Sequence[str], is_lenient: bool) -> Iterator[Row]:
    header, previous = None, ""
    for number, line in enumerate(lines, 1):
        if not line.isascii() or "\x1b" in line or "\x1a" in line or "Z " in line:
            line = strip_log_noise(line)
        # Files that were joined each have a header, and the headers may differ.
        if columns[-1] in line.lower() and (found := _header(line, columns)):
            header = found
        elif header and not line.startswith(("#", '"#')):
            cells, width = _split(line, header.separator), len(header.names)
            if cells and len(cells) >= width and (cells[1].strip() or any(map(str.strip, cells[2:]))):
                if len(cells) > width and any(map(str.strip, cells[width:])):
                    if _is_log(cells, previous, is_lenient):
                        continue
                    raise ResultError(
                        f"line {number} has more cells than the header; "
                        f"put quotes around any cell that contains {header.separator!r}"
                    )
                previous = cells[0]
                yield Row(number, header, cells)
            elif _is_damaged(line, cells, header, previous, is_lenient):
                raise ResultError(f"line {number} is cut short or lacks cells; fix or remove it")
    if header is None:
        raise ResultError(f"it has no header with the columns {', '.join(columns)}")


def _is_damaged(line: str, cells: list[str] | None, header: Header, previous: str, is_lenient: bool) -> bool:
    """Return whether a line that did not parse as a row is a damaged row, and not blank or part of a log."""
    if cells is None:
        return line.startswith('"') or header.separator in line
    if not any(map(str.strip, cells[1:])):
        # A row that is cut after its first cell is told from a log by beginning like the row above.
        if not is_lenient and 1 < len(cells) < len(header.names) and previous:
            return cells[0].split()[:1] == previous.split()[:1]
        return not line.endswith("\n") and bool(cells[0]) and previous.startswith(cells[0])
    return not _is_log(cells, previous, is_lenient)


def _is_log(cells: list[str], previous: str, is_lenient: bool) -> bool:
    """Return whether a line is from a log, given its cells and the first cell of the previous row.

    A line counts as log text if its first cell has several words and differs from the previous row's, and no
    other cell is a number. With `is_lenient`, numbers don't count.
    """
    is_text = cells[0] != previous and bool(re.search(r"\S\s+\S", cells[0]))
    return is_text and (is_lenient or not any(map(_NUMBER.fullmatch, cells[1:])))


def _header(line: str, columns: Sequence[str]) -> Header | None:
    for separator in _SEPARATORS:
        names = [" ".join(cell.split()) for cell in _split(line, separator) or []]
        while names and not names[-1]:
            names.pop()
        places = {name.lower(): place for place, name in enumerate(names)}
        if all(column in places for column in columns):
            return Header(separator, names, places)
    return None


def _split(line: str, separator: str) -> list[str] | None:
    """Return a line's cells, or None if a quote is left open.

    Each line is parsed on its own, so that a stray quote in a log does not swallow the rows after it.
    """
    if '"' not in line:
        return line.rstrip("\n").split(separator)
    try:
        cells = next(csv.reader([line.rstrip("\n") + separator], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return None
    return None if cells.pop() else cells
