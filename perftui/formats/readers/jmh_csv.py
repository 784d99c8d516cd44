"""Reading JMH's tables (`-rf csv` and `-rf scsv`), which hold only the mean of all forks."""

import math
import re
from collections.abc import Iterable, Iterator

from perftui.formats.readers.jmh import jmh_names, jmh_series
from perftui.formats.reading import Reading
from perftui.formats.text.csv_rows import read_table
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin

COLUMNS = ("benchmark", "mode", "unit", "score")
_PARAM = "param:"


def read_jmh_csv(lines: Iterable[str], reading: Reading) -> Iterator[Entry]:
    rows, numbers = read_table(lines, COLUMNS, "score", reading)
    for row in rows:
        if not math.isfinite(score := numbers.read(row.cell("score"), row.line)):
            continue
        name, _, label = row.cell("benchmark").partition(":")
        if not name or not (label or row.cell("unit")):
            raise ResultError(f"line {row.line} lacks its benchmark or its unit; fix or remove it")
        params = {
            column[len(_PARAM) :].strip(): value
            for column in row.header.names
            if column.lower().startswith(_PARAM) and (value := row.cell(column.lower()))
        }
        mode = row.cell("mode").lower()
        # A spreadsheet may have written 8 as 8.0.
        name, identity, plain = jmh_names(name, params, re.sub(r"[.,]0*$", "", row.cell("threads")))
        yield Entry(Origin(), jmh_series(name, mode, label, row.cell("unit"), [score]), identity, plain)
