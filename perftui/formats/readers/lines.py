"""Parsing the `lines` format, where each line that is a JSON object with `values` is a result."""

import json
import re
import unicodedata
from typing import TypeVar

import msgspec

from perftui.formats.limits import check_series_count
from perftui.formats.units import make_series
from perftui.model.errors import ResultError
from perftui.model.results import Better, Series
from perftui.model.text import one_line
from perftui_runners.common.names import with_params
from perftui_runners.common.stable_names import StableNames

_EXAMPLE = '{"unit": "ms", "values": [1.2, 1.3]}'


class Labels(msgspec.Struct, kw_only=True, gc=False):
    """The keys of a result line other than `values`."""

    unit: str | None = None
    name: str = ""
    metric: str = ""
    params: dict[str, str | int | float | bool] | None = None
    size: int | float | None = None
    better: Better | None = None

    def full_name(self, benchmark: str, nest: bool) -> str:
        """Return the benchmark name for this line, with its parameters. `nest` is as in `parse_lines`."""
        params = (self.params or {}) | ({} if self.size is None else {"size": self.size})
        return with_params(
            _full_name(benchmark, self.name, nest), {k: _parameter_text(v) for k, v in params.items()}
        )


class _Line(Labels, gc=False):
    values: list[float]


_Shape = TypeVar("_Shape", bound=Labels)


def parse_lines(text: str, benchmark: str, *, nest: bool = True) -> list[Series]:
    """Return the series in a round's output. Lines with the same name and metric join into one series.

    With `nest`, the `name` in a line is appended to `benchmark`, as in `benchmark/name`. Otherwise it
    replaces `benchmark`.
    """
    found: dict[tuple[str, str], Series] = {}
    values: dict[tuple[str, str], list[float]] = {}
    near_miss, names = "", StableNames()
    for number, raw in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        # Joined files have a byte-order mark at the start of each.
        line = read_line(raw.removeprefix("\ufeff").strip(), number, _Line)
        if line is None:
            if not near_miss and "{" in raw and "values" in raw:
                near_miss = f" (line {number} is not a whole JSON object with `values`)"
            continue
        name = line.full_name(benchmark, nest)
        name = (
            benchmark + names.of(name.removeprefix(benchmark))
            if name.startswith(benchmark)
            else names.of(name)
        )
        series = make_series(name, line.unit or "", line.values, line.metric, line.better)
        first = found.setdefault((name, series.metric), series)
        if first.unit != series.unit:
            raise ResultError(
                f"line {number} gives {name} in '{series.unit}', "
                f"but an earlier line gives it in '{first.unit}'; use a different `metric` for each unit"
            )
        values.setdefault((name, series.metric), []).extend(series.values)
        check_series_count(found)
    if not found:
        raise ResultError(f"the output has no result{near_miss}; print a line like {_EXAMPLE}")
    return [msgspec.structs.replace(series, values=tuple(values[key])) for key, series in found.items()]


def read_line(raw: str, number: int, shape: type[_Shape]) -> _Shape | None:
    """Parse a line as a result of the type `shape`, or return None if the line is other output.

    `number` is the line number, for error messages.
    """
    if not raw.startswith("{") or '"values"' not in raw:
        return None
    document = json_object(raw)
    if "values" not in document:
        return None
    if isinstance(better := document.get("better"), str):
        document["better"] = word = better.strip().lower()
        if word not in ("lower", "higher"):
            raise ResultError(f'line {number} has {better[:40]!r} for `better`; write "lower" or "higher"')
    try:
        line = msgspec.convert({key: value for key, value in document.items() if value is not None}, shape)
        msgspec.json.encode(line)  # Half a surrogate pair is valid JSON, but can't be journalled.
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise ResultError(f"the result on line {number} is malformed: {error}") from error
    return line


def json_object(raw: str) -> dict[str, object]:
    """Return the JSON object on a line, or an empty dict if it has none. Trailing commas are allowed."""
    # A printf loop leaves a comma after its last item, and such a result must not be mistaken for log.
    return _strict_object(raw) or _strict_object(re.sub(r",\s*(?=[\]}]|$)", "", raw))


def _strict_object(raw: str) -> dict[str, object]:
    try:
        return dict(json.loads(raw))
    except (ValueError, RecursionError):
        return {}


def _parameter_text(value: str | float) -> str:
    """Return a parameter's value as text for a benchmark's name.

    10 and 10.0 give the same text, so that the name does not depend on how a program prints numbers.
    """
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value)


def _full_name(benchmark: str, name: str, nest: bool) -> str:
    name, parent = _normalise(name), _normalise(benchmark)
    if name in ("", parent):
        return benchmark
    if name.startswith(f"{parent}/"):
        return benchmark + name.removeprefix(parent)
    return f"{benchmark}/{name}" if nest else name


def _normalise(name: str) -> str:
    """Return a name without surrounding spaces or colour codes, and in Unicode's NFC form.

    This makes names that look the same compare as equal.
    """
    return unicodedata.normalize("NFC", one_line(name))
