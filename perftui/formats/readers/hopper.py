"""Reading hopper's CSV, which has a row for each iteration and does not name its unit."""

import math
import re
from collections.abc import Iterable, Iterator
from operator import itemgetter

from perftui.formats.reading import Reading
from perftui.formats.series_cache import BoundedCache, SeriesTemplate
from perftui.formats.text.csv_rows import Row, read_table, without_formula_guard
from perftui.formats.text.dates import seconds_of
from perftui.formats.text.numbers import Numbers
from perftui.formats.units import UNKNOWN_METRIC, canonical
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin
from perftui_runners.common.names import with_params

COLUMNS = ("project", "version", "sha", "configuration", "test", "rawval")
_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_TIMES = ("time", "sample-time", "single-shot-time")


def read_hopper(lines: Iterable[str], reading: Reading) -> Iterator[Entry]:
    """Yield an entry for each group of consecutive rows with the same test, version and configuration.

    The file does not show where one JMH fork ends, so a group may hold several forks.
    """
    rows, numbers = read_table(lines, COLUMNS, "rawval", reading)
    templates, origins = BoundedCache[SeriesTemplate](), BoundedCache[Origin]()
    for key, values in _successive_rows(rows, numbers):
        source, test = key[:3], key[3:]
        origin = origins.get(source) or origins.add(source, _origin(*map(without_formula_guard, source)))
        template = templates.get(test) or templates.add(
            test, _template(*map(without_formula_guard, test), unit=reading.unit)
        )
        yield Entry(origin, template.fill(values))


def _successive_rows(rows: Iterable[Row], numbers: Numbers) -> Iterator[tuple[tuple[str, ...], list[float]]]:
    """Group consecutive rows that differ only in `RawVal`, and yield each group's other cells and values."""
    known = None
    key: tuple[str, ...] = ()
    values: list[float] = []
    for line, header, cells in rows:
        if header is not known:
            known, place = header, header.places["rawval"]
            labels = itemgetter(*(header.places[column] for column in COLUMNS[:-1]))
        if (row_key := labels(cells)) != key:
            if values:
                yield key, values
            key, values = row_key, []
        if math.isfinite(value := numbers.read(cells[place], line)):
            if not key[-1]:
                raise ResultError(f"line {line} has nothing in the column Test; fix or remove it")
            values.append(value)
    if values:
        yield key, values


def _origin(project: str, version: str, commit: str) -> Origin:
    date = seconds_of(version) if re.match(r"\d{4}[-/]\d\d[-/]\d\d", version) else None
    return Origin(commit if _COMMIT.fullmatch(commit) else version, date, project)


def _template(configuration: str, test: str, *, unit: str | None) -> SeriesTemplate:
    if configuration.lower() == "duration":
        return SeriesTemplate(test, "s")
    params = _params(configuration)
    is_mode = params.get("metric") in (*_TIMES, "throughput")
    metric = params.pop("metric") if is_mode else ""
    name = with_params(test, params)
    if not unit:
        return SeriesTemplate(name, "", f"{metric}:raw" if metric else UNKNOWN_METRIC)
    return SeriesTemplate(name, _unit_of_mode(unit, metric), metric)


def _params(configuration: str) -> dict[str, str]:
    if configuration in ("", "-"):
        return {}
    if "=" not in configuration:
        return {"configuration": configuration}
    pairs = (pair.partition("=") for pair in re.split(r"\s{2,}(?=[^\s=]+=)", configuration))
    return {key: value for key, _, value in pairs}


def _unit_of_mode(unit: str, metric: str) -> str:
    """Return the unit for the JMH mode in `metric`. `unit` may be the unit of another mode.

    JMH uses one unit of time for all modes, so if one is in `ms/op`, the throughput is in `ops/ms`.
    """
    top, _, bottom = unit.partition("/")
    if metric == "throughput" and canonical(unit)[0] == "s":
        return f"ops/{top}"
    return f"{bottom}/op" if metric in _TIMES and canonical(unit)[0] == "ops/s" else unit
