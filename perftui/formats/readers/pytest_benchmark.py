"""Reading pytest-benchmark's JSON (`--benchmark-json`, `--benchmark-save` and `--benchmark-autosave`)."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec

from perftui.formats.identity import Duplicates
from perftui.formats.readers.python_runtime import python_configuration
from perftui.formats.text.dates import seconds_of
from perftui.formats.text.json_in_log import json_documents
from perftui.formats.units import make_series, summary_series
from perftui.model.imported import Entry, Origin
from perftui.model.results import Series

KEYS = "machine_info|commit_info|fullname"


class _Stats(msgspec.Struct):
    data: list[Any] | None = None
    median: float | None = None
    mean: float | None = None

    def series(self, name: str) -> Series | None:
        """Return a series of the samples, or else of their mean or median. Return None if it has no value."""
        # Samples that were abridged by hand no longer have the right mean, so the summary is used.
        if self.data and all(isinstance(value, float) for value in self.data):
            values = list(filter(math.isfinite, self.data))
            return make_series(name, "s", values) if values else None
        return summary_series(name, "s", self.mean, self.median)


class _Benchmark(msgspec.Struct):
    fullname: str
    stats: _Stats | None = None


class _Commit(msgspec.Struct, frozen=True):
    id: str | None = None
    time: str | None = None
    project: str | None = None


class _Session(msgspec.Struct):
    benchmarks: list[_Benchmark]
    commit_info: _Commit | None = None
    datetime: str | None = None
    machine_info: Any = None

    def configuration(self) -> str:
        # A project's hooks may put anything here.
        known = self.machine_info if isinstance(self.machine_info, dict) else {}
        keys = ("python_implementation", "python_version", "system", "machine")
        return python_configuration(*(str(known.get(key) or "") for key in keys))


def read_pytest_benchmark(text: str) -> Iterator[Entry]:
    for session in json_documents(text, KEYS, _Session, "pytest-benchmark", floats=True):
        commit = session.commit_info or _Commit()
        version = "" if commit.id in ("unversioned", "unknown") else commit.id or ""
        time = seconds_of(commit.time) or seconds_of(session.datetime)
        origin = Origin(version, time, commit.project or "", session.configuration(), "")
        duplicates = Duplicates()
        for benchmark in session.benchmarks:
            name = duplicates.name(benchmark.fullname)
            if benchmark.stats and (series := benchmark.stats.series(name)):
                yield Entry(origin, series)
