"""Reading vitest's JSON: `--outputJson` of vitest 1.6 to 4, and `--reporter=json` of the other releases."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from perftui.formats.identity import Duplicates
from perftui.formats.text.json_in_log import convert, json_documents
from perftui.formats.units import summary_series
from perftui.model.imported import Entry, Origin

_TOOL = "vitest"
_SOURCE_FOLDER = re.compile(r"(?:^|/)((?:packages|apps|src|lib|tests?|bench(?:es|marks?)?|__\w+__)/.*)")


class _Latency(msgspec.Struct):
    mean: float | None = None
    p50: float | None = None


class _Benchmark(msgspec.Struct):
    """One benchmark, with its times in milliseconds. One that has failed has none."""

    name: str
    mean: float | None = None
    median: float | None = None
    latency: _Latency | None = None


class _Group(msgspec.Struct, rename="camel"):
    full_name: str
    benchmarks: list[_Benchmark] = []


class _File(msgspec.Struct):
    filepath: str = ""
    groups: list[_Group] = []


class _Comparison(msgspec.Struct):
    tasks: list[_Benchmark] = []


class _Test(msgspec.Struct, rename="camel"):
    title: str = ""
    ancestor_titles: list[str] = []
    benchmarks: list[_Comparison] = []


class _TestFile(msgspec.Struct, rename="camel"):
    name: str
    assertion_results: list[_Test] = []


class _Report(msgspec.Struct, rename="camel"):
    files: list[_File] = []
    test_results: Any = None
    start_time: float | None = None


def has_vitest(text: str) -> bool:
    return '"rme"' in text and bool(re.search(r'"(filepath|numTotalTestSuites)"\s*:', text))


def read_vitest(text: str) -> Iterator[Entry]:
    """Yield an entry for each benchmark that has a result."""
    for report in json_documents(text, "filepath|numTotalTestSuites", _Report, _TOOL):
        origin, duplicates = Origin(time=report.start_time and report.start_time / 1000), Duplicates()
        for folder, above, benchmark in _benchmarks(report):
            identity = duplicates.name(folder + " > ".join(filter(None, [*above, benchmark.name])))
            latency = benchmark.latency or _Latency(benchmark.mean, benchmark.median)
            if series := summary_series(identity.removeprefix(folder), "ms", latency.mean, latency.p50):
                yield Entry(origin, series, folder and folder + series.benchmark)


def _benchmarks(report: _Report) -> Iterator[tuple[str, list[str], _Benchmark]]:
    """Yield each benchmark after its project's folder, if known, and the names of its file and its suites."""
    for path, group in ((file.filepath, group) for file in report.files for group in file.groups):
        # In a workspace, only its folder tells a project from another with the same files.
        folder = _last_folder(path.replace("\\", "/").removesuffix(group.full_name.partition(" > ")[0]))
        yield from ((folder, [group.full_name], each) for each in group.benchmarks)
    if isinstance(report.test_results, dict):
        for suite, benchmarks in convert(report.test_results, dict[str, list[_Benchmark]], _TOOL).items():
            yield from (("", [suite], each) for each in benchmarks)
        return
    for file in convert(report.test_results or [], list[_TestFile], _TOOL):
        folder, path = _split_path(file.name)
        for test in file.assertion_results:
            above = [path, *test.ancestor_titles, test.title]
            # A test that has failed counts too, as it may have asserted that a benchmark is fast.
            yield from ((folder, above, each) for comparison in test.benchmarks for each in comparison.tasks)


def _split_path(path: str) -> tuple[str, str]:
    """Split an absolute path into the name of the project's folder, like `shop/`, and the path below it.

    The report does not name the project's folder, so the path is taken from the first usual folder of
    sources, such as `src`. Without one, it is the file's name.
    """
    path = re.sub(r"^(\w:)?/((usr|go)/src/|(home|Users)/[^/]+/(src/)?)?", "", path.replace("\\", "/"))
    below = found[1] if (found := _SOURCE_FOLDER.search(path)) else path.rpartition("/")[2]
    return _last_folder(path.removesuffix(below)), below


def _last_folder(path: str) -> str:
    return "".join(re.findall(r"[^/]+/$", path))
