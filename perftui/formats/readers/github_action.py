"""Reading `data.js`, in which github-action-benchmark keeps the whole history of a project's benchmarks."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from perftui.formats.identity import Duplicates
from perftui.formats.readers.go import go_series
from perftui.formats.readers.go_names import qualified_names
from perftui.formats.readers.jmh import jmh_names
from perftui.formats.text.dates import seconds_of
from perftui.formats.text.json_in_log import json_documents
from perftui.formats.text.numbers import Numbers
from perftui.formats.units import canonical, make_series
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin
from perftui.model.results import Better
from perftui.model.text import one_line

_ASSIGNMENT = re.compile(r"(?m)^\s*window\.BENCHMARK_DATA\s*=\s*")
_DIRECTIONS = {"customBiggerIsBetter": Better.HIGHER, "customSmallerIsBetter": Better.LOWER}
_GO_NAME = re.compile(r"(?s)(\S+)(?: \((\S+)\))?( - \S+)?")
_DEFAULT_SUITE = "Benchmark"


class _Bench(msgspec.Struct):
    name: str
    value: float | str | None = None
    unit: str = ""
    extra: object = ""

    def fact(self, pattern: str) -> str:
        """Return the first match of a pattern's group in the action's note on the result, or ""."""
        return found[1] if (found := re.search(pattern, str(self.extra))) else ""


class _Commit(msgspec.Struct):
    id: str
    message: str | None = None
    timestamp: str | None = None


class _Run(msgspec.Struct):
    commit: _Commit
    benches: list[_Bench]
    tool: str = ""
    date: float | None = None
    """When the action ran, in Unix milliseconds."""


class _Data(msgspec.Struct):
    entries: dict[str, list[_Run]]


def has_action_data(text: str) -> bool:
    return bool(_ASSIGNMENT.search(text)) or ('"benches"' in text and '"repoUrl"' in text)


def read_action_data(text: str) -> Iterator[Entry]:
    """Yield an entry for each result of each run. A suite's name becomes its configuration."""
    documents = json_documents(_ASSIGNMENT.sub("", text), "entries|benches", _Data, "github-action-benchmark")
    for suite, runs in (each for data in documents for each in data.entries.items()):
        packages = _sole_packages(runs)
        for run in runs:
            time = seconds_of(run.commit.timestamp) or seconds_of(run.date and run.date / 1000)
            subject = one_line((run.commit.message or "").partition("\n")[0])
            configuration = "" if suite == _DEFAULT_SUITE else one_line(suite)
            origin = Origin(run.commit.id, time, "", configuration, subject=subject)
            yield from _go_entries(run, origin, packages) if run.tool == "go" else _entries(run, origin)


def _values(run: _Run) -> Iterator[tuple[_Bench, float]]:
    # The action does not check the values of a custom tool, which may be text.
    numbers = Numbers(each.value for each in run.benches if isinstance(each.value, str))
    for bench in run.benches:
        value = bench.value
        if isinstance(value, str):
            value = numbers.read(value, f"{bench.name} at {run.commit.id[:12]}")
        if value is not None and math.isfinite(value):
            yield bench, value


def _entries(run: _Run, origin: Origin) -> Iterator[Entry]:
    """Yield a run's results, with the names and metrics that the tool's own files give."""
    duplicates: defaultdict[str, Duplicates] = defaultdict(Duplicates)
    for bench, value in _values(run):
        name, unit, identity, plain = bench.name.strip(), bench.unit, "", ""
        if run.tool == "pytest" and unit == "iter/sec" and value > 0:
            unit, value = "s", 1 / value
        elif run.tool == "jmh":
            name, identity, plain = jmh_names(*_split_jmh(name), bench.fact(r"threads: (\d+)"))
        elif run.tool == "googlecpp" and re.search(r"_(stddev|cv|BigO|RMS)$", name):
            continue
        # Only Google Benchmark lists its repetitions one by one.
        mark = "" if run.tool == "googlecpp" else None
        if (own := duplicates[canonical(unit)[0]].name(name, mark)) != name:
            identity = plain = ""
        series = make_series(own, unit, [value], better=_DIRECTIONS.get(run.tool))
        yield Entry(origin, series, identity, plain)


def _split_jmh(name: str) -> tuple[str, dict[str, object]]:
    """Split a name like `Cart.fill ( {"size":"10"} )` into the benchmark and its parameters."""
    if not (found := re.fullmatch(r"(?s)(\S+) \( (\{.*\}) \)", name)):
        return name, {}
    try:
        return found[1], json.loads(found[2])
    except (ValueError, RecursionError) as error:
        raise ResultError(f"the parameters of {name[:80]} are not JSON; fix them") from error


def _split_go(name: str) -> tuple[str, ...]:
    """Return the benchmark, the package and the unit in a name. The last two may be empty."""
    return found.groups("") if (found := _GO_NAME.fullmatch(name)) else (name, "", "")


def _sole_packages(runs: list[_Run]) -> dict[str, str]:
    """Return the package of each Go benchmark that is in only one.

    The action names packages only in the runs that have several, which would split a benchmark's history.
    """
    packages: defaultdict[str, set[str]] = defaultdict(set)
    for name, package, _ in map(_split_go, {each.name for run in runs for each in run.benches}):
        packages[name].update(filter(None, [package]))
    return {name: min(each) for name, each in packages.items() if len(each) == 1}


def _go_entries(run: _Run, origin: Origin, packages: dict[str, str]) -> Iterator[Entry]:
    """Yield the results of a run of Go.

    The action has stored a line's other numbers in three ways: in the unit of the first, as results of their
    own that have the unit in their names, or as both.
    """
    whole_lines: set[tuple[str, str, str]] = set()
    duplicates, previous, place = Duplicates(), ("", ""), 0
    for bench, value in _values(run):
        name, package, unit_in_name = _split_go(bench.name)
        processors = bench.fact(r"(\d+) procs")
        # Repetitions follow each other. A name that returns later is from a package that is not named.
        place, previous = place + ((name, package) != previous), (name, package)
        own_name = duplicates.name(f"{package} {name}", place).partition(" ")[2]
        unit, *rest = bench.unit.split() or [""]
        if rest:
            whole_lines.add((name, package, processors))
        elif unit_in_name and (name, package, processors) in whole_lines:
            continue
        numbers = (Numbers(()).read(word, f"the unit of {name}") for word in rest[::2])
        values = {unit: value} | {k: v for k, v in zip(rest[1::2], numbers, strict=False) if math.isfinite(v)}
        configuration = ",".join(filter(None, [origin.configuration, processors and f"procs={processors}"]))
        own = msgspec.structs.replace(
            origin, configuration=configuration, plain_configuration=origin.configuration
        )
        plain, identity = qualified_names(package or packages.get(name, ""), own_name)
        yield from (Entry(own, series, identity, plain) for series in go_series(own_name, values, {}))
