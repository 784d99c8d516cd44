"""Reading what `perftui export --format csv` writes, which is a row for each iteration."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

from perftui.formats.reading import Reading
from perftui.formats.series_cache import BoundedCache, SeriesTemplate
from perftui.formats.text.csv_rows import Row, read_table, without_formula_guard
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin
from perftui.model.results import Better

COLUMNS = ("version", "benchmark", "metric", "unit", "better", "value", "iteration")
_ROUND = ("version", "configuration", "benchmark", "metric", "unit", "better", "instance", "block", "round")


def read_export_csv(lines: Iterable[str], reading: Reading) -> Iterator[Entry]:
    """Yield an entry for each round."""
    rows, numbers = read_table(lines, COLUMNS, "value", reading)
    templates = BoundedCache[SeriesTemplate]()
    for key, group in groupby(rows, _round_of):
        first = next(group)
        version, configuration, labels = (
            without_formula_guard(key[0]),
            without_formula_guard(key[1]),
            key[2:6],
        )
        template = templates.get(labels) or templates.add(labels, _template(labels, reading.unit, first.line))
        values = (numbers.read(row.cell("value"), row.line) for row in chain([first], group))
        if finite := list(filter(math.isfinite, values)):
            yield Entry(Origin(version, configuration=configuration), template.fill(finite))


def _round_of(row: Row) -> tuple[str, ...]:
    return tuple(map(row.cell, _ROUND))


def _template(labels: tuple[str, ...], usual_unit: str | None, line: int) -> SeriesTemplate:
    benchmark, metric, unit, better = map(without_formula_guard, labels)
    if not benchmark:
        raise ResultError(f"line {line} has nothing in the column benchmark; fix or remove it")
    if better not in ("", *Better):
        raise ResultError(f"line {line} has {better[:40]!r} in the column better; write lower or higher")
    return SeriesTemplate.from_export(
        benchmark, unit or usual_unit or "", metric, Better(better) if better else None
    )
