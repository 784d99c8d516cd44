"""The `lines` format: each line that is a JSON object with `values` is a result, and the rest is log."""

import json
import re

import msgspec

from perftui.formats.names import with_params
from perftui.formats.units import make_series
from perftui.model.errors import ResultError
from perftui.model.results import Better, Series


class _Line(msgspec.Struct):
    values: list[float]
    unit: str = ""
    name: str = ""
    metric: str = ""
    params: dict[str, str | int | float | bool] = {}
    size: int | float | None = None
    better: Better | None = None


def parse_lines(text: str, benchmark: str, *, nest: bool = True) -> list[Series]:
    """Lines of one name and metric join into one series. With `nest`, names go below the benchmark's."""
    found: dict[tuple[str, str], Series] = {}
    for number, raw in enumerate(re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff")), 1):
        line = _read(raw.strip(), number)
        if line is None:
            continue
        params = line.params if line.size is None else {**line.params, "size": line.size}
        name = with_params(_full_name(benchmark, line.name, nest), params)
        series = make_series(name, line.unit, line.values, line.metric, line.better)
        if earlier := found.get((name, series.metric)):
            if earlier.unit != series.unit:
                raise ResultError(
                    f"line {number} gives {name} in '{series.unit}' after '{earlier.unit}'; "
                    "give the two a different `metric`"
                )
            series = msgspec.structs.replace(earlier, values=earlier.values + series.values)
        found[name, series.metric] = series
    if not found:
        raise ResultError('it printed no result; print a line like {"unit": "ms", "values": [1.2, 1.3]}')
    return list(found.values())


def _read(raw: str, number: int) -> _Line | None:
    if not raw.startswith("{") or '"values"' not in raw:
        return None
    try:
        document = json.loads(raw)
    except (ValueError, RecursionError):
        return None
    if "values" not in document:
        return None
    try:
        return msgspec.convert({key: value for key, value in document.items() if value is not None}, _Line)
    except msgspec.ValidationError as error:
        raise ResultError(f"the result on line {number} is malformed: {error}") from error


def _full_name(benchmark: str, name: str, nest: bool) -> str:
    if not name:
        return benchmark
    stands_alone = not nest or name == benchmark or name.startswith(f"{benchmark}/")
    return name if stands_alone else f"{benchmark}/{name}"
