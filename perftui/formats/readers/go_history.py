"""Reading saved output of Go's benchmarks, which may hold several runs with different settings."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from perftui.formats.readers.go import (
    NAME,
    Row,
    declared_directions,
    go_series,
    named_rows,
    no_result_error,
    prefixes_of,
    rows_of,
)
from perftui.formats.readers.go_names import qualified_names, split_processors
from perftui.formats.readers.lines import json_object
from perftui.formats.reading import Reading
from perftui.formats.text.dates import seconds_of
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin

_SIGNATURE = re.compile(
    rf'(?m)^(?:{NAME}\s+\d+\s+[-+]?[\d.,]+\S*\s+\S|goos: \w+\s*$|--- FAIL: {NAME})|"Output":"goos: '
)
_ORIGIN_KEYS = ("pkg", "commit", "commit-time", "date")
_USUAL_SETTINGS = {"goos": "linux", "goarch": "amd64", "note": ""}
"""The settings that always tell results apart, each with the value that goes without saying.

Any other may be a line of the log, or differ in each job, so it counts only where nothing else differs.
"""
_USUAL_UNITS = ("ns/op", "B/op", "allocs/op", "MB/s")


def has_go(text: str) -> bool:
    return bool(_SIGNATURE.search(text))


def read_go(text: str, reading: Reading) -> Iterator[Entry]:
    """Yield an entry for each number of each result line."""
    lines = _unwrap(text).split("\n")
    if not (rows := list(rows_of(lines, is_strict=not reading.is_format_1))):
        raise no_result_error("\n".join(lines))
    _check_end(lines[-1], {unit for row in rows[:-1] for unit in row.values})
    # A key that first appears after a result is more likely part of the log.
    keys = [key for key in rows[0].settings if key not in _ORIGIN_KEYS]
    varying = _varying_keys(rows, keys)
    runs = defaultdict(list)
    for row in rows:
        time = seconds_of(row.settings.get("commit-time") or row.settings.get("date"))
        plain = ",".join(f"{key}={row.settings[key]}" for key in varying)
        runs[Origin(row.settings.get("commit", ""), time, plain_configuration=plain)].append(row)
    declared, former_prefixes = declared_directions(lines), prefixes_of(rows)
    for run, own in runs.items():
        names, former_names = list(split_processors(own)), named_rows(own, former_prefixes)
        has_several = len({processors for _, processors in names}) > 1
        for row, (name, processors), (former, _) in zip(own, names, former_names, strict=True):
            origin = replace(run, configuration=_configuration(row, keys, varying, processors))
            usual, identity = qualified_names(row.package, name)
            plain = qualified_names(row.package, row.printed)[0] if has_several else ""
            for series in go_series(usual, row.values, declared):
                yield Entry(origin, series, identity, former if reading.is_format_1 else plain)


def _varying_keys(rows: list[Row], keys: list[str]) -> list[str]:
    """Return the settings that have several values for one benchmark at one version."""
    seen: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for row in rows:
        for key in keys:
            seen[key, row.settings.get("commit", ""), row.package, row.name].add(row.settings[key])
    return sorted({key for (key, *_), values in seen.items() if len(values) > 1})


def _configuration(row: Row, keys: list[str], varying: list[str], processors: int) -> str:
    """Return a row's configuration, such as `goos=darwin,procs=8`."""
    telling = {key for key in keys if key in _USUAL_SETTINGS and row.settings[key] != _USUAL_SETTINGS[key]}
    telling |= set(varying) - _USUAL_SETTINGS.keys()
    return ",".join([*(f"{key}={row.settings[key]}" for key in sorted(telling)), f"procs={processors}"])


def _unwrap(text: str) -> str:
    """Convert the output of `go test -json` to plain text, grouped by package. Other text is unchanged."""
    if '"Action":' not in text:
        return text
    outputs: defaultdict[str, list[str]] = defaultdict(list)
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith(('{"Time"', '{"Action"')):
            if not (event := json_object(line)):
                raise ResultError(f"line {number} is cut short or is not JSON; fix or remove it")
            outputs[str(event.get("Package"))].append(str(event.get("Output", "")))
    return "".join(piece for pieces in outputs.values() for piece in pieces) or text


def _check_end(last: str, units: set[str]) -> None:
    """Raise `ResultError` if `last`, the text after the last line feed, is a result that is cut short."""
    words, known = last.split(), {*units, *_USUAL_UNITS}
    if words and re.fullmatch(NAME, words[0]):
        is_part = words[-1] not in known and any(unit.startswith(words[-1]) for unit in known)
        if len(words) < 4 or len(words) % 2 or is_part:
            raise ResultError("its last line is cut short; fix or remove it")
