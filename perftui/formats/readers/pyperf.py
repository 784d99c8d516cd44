"""Reading the JSON of pyperf and pyperformance (`--output`)."""

import math
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from perftui.formats.identity import Duplicates
from perftui.formats.readers.python_runtime import python_configuration
from perftui.formats.text.dates import seconds_of
from perftui.formats.text.json_in_log import json_documents
from perftui.formats.units import make_series
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin

_METRICS = {"second": ("s", "time"), "byte": ("B", "peak_memory"), "integer": ("", "value")}
"""perftui's unit and metric for each of pyperf's units. Its values are bytes if it has tracked memory."""
_SIGNATURE = re.compile(r'"runs"\s*:\s*\[\s*\{\s*"(metadata|values|warmups|samples)"')


class _Run(msgspec.Struct):
    metadata: dict[str, Any] = {}
    values: list[float | None] = []
    samples: list[float | None] = []
    """The values, before pyperf 1.0."""


class _Benchmark(msgspec.Struct):
    runs: list[_Run]
    metadata: dict[str, Any] = {}
    common_metadata: dict[str, Any] = {}
    """The metadata, before pyperf 1.0."""


class _Suite(msgspec.Struct):
    benchmarks: list[_Benchmark]
    metadata: dict[str, Any] = {}


def has_pyperf(text: str) -> bool:
    return bool(_SIGNATURE.search(text))


def read_pyperf(text: str) -> Iterator[Entry]:
    """Yield an entry for each worker process. One that only calibrated has no values, and is left out."""
    for suite in json_documents(text, "runs", _Suite, "pyperf"):
        duplicates = Duplicates()
        runs = [
            # pyperf moves a key up as far as all below share its value.
            (place, run, suite.metadata | benchmark.common_metadata | benchmark.metadata | run.metadata)
            for place, benchmark in enumerate(suite.benchmarks)
            for run in benchmark.runs
        ]
        started = min(filter(None, (seconds_of(facts.get("date")) for *_, facts in runs)), default=None)
        for place, run, facts in runs:
            if not (name := str(facts.get("name") or "")):
                raise ResultError(f"benchmark number {place + 1} has no name in its metadata; give it one")
            unit, metric = _METRICS.get(spelt := str(facts.get("unit", "second")), (spelt, ""))
            if values := [e for e in run.values or run.samples if e is not None and math.isfinite(e)]:
                series = make_series(duplicates.name(name, place), unit, values, metric)
                yield Entry(_origin(facts, started), series)


def _origin(facts: dict[str, Any], started: float | None) -> Origin:
    implementation, version, platform, commit, flags = (
        str(facts.get(key) or "")
        for key in ("python_implementation", "python_version", "platform", "commit_id", "python_config_args")
    )
    if "--disable-gil" in flags:
        version = re.sub(r"^\d+\.\d+", r"\g<0>t", version)
    system = [
        platform.partition("-")[0],
        *re.findall(r"aarch64|arm\w*|ppc\w+|s390x|riscv64|i686", platform)[:1],
    ]
    # With a commit, pyperformance has built Python itself, whose version changes along the history.
    configuration = python_configuration(implementation, "" if commit else version, *system)
    return Origin(commit, seconds_of(facts.get("commit_date")) or started, "", configuration, "")
