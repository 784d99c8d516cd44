"""Reading BenchmarkDotNet's JSON (`--exporters json` or `fulljson`)."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from perftui.formats.identity import Duplicates
from perftui.formats.text.json_in_log import json_documents
from perftui.formats.text.numbers import Numbers
from perftui.formats.units import make_series, summary_series
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin
from perftui.model.results import Series
from perftui_runners.common.names import with_params

_KEYS = "HostEnvironmentInfo|DisplayInfo|Benchmarks"
_JOB = re.compile(r"(?s)([^\[(]*)(?:\((.*?)\))?(?: \[.*)?")
_LENGTH_OF_RUN = re.compile(
    r"(Min|Max)?(Iteration|Warmup|WarmupIteration|Launch|Invocation)(Count|Time)|UnrollFactor|PowerPlanMode"
    r"|Max(Relative|Absolute)Error|OutlierMode|AnalyzeLaunchVariance|Baseline"
)
"""A job's settings that change only how precisely it measures."""
_STOCK_JOB = re.compile(r"Job-[A-Z]{6}|DefaultJob|Default|(Short|Medium|Long|VeryLong)Run")
_Number = float | str | None
"""A number in BenchmarkDotNet's JSON. One that is not finite is text."""


class _Statistics(msgspec.Struct, rename="pascal"):
    original_values: list[float] = []
    mean: _Number = None
    median: _Number = None


class _Measurement(msgspec.Struct, rename="pascal"):
    iteration_mode: str = ""
    iteration_stage: str = ""
    launch_index: float = 0
    operations: float = 0
    nanoseconds: float = 0


class _Memory(msgspec.Struct, rename="pascal"):
    bytes_allocated_per_operation: float | None = None


class _Benchmark(msgspec.Struct, rename="pascal"):
    display_info: str = ""
    namespace: str | None = None
    type: str = ""
    method: str = ""
    method_title: str = ""
    parameters: str | None = None
    full_name: str = ""
    statistics: _Statistics | None = None
    memory: _Memory | None = None
    measurements: list[_Measurement] = []


class _Host(msgspec.Struct, rename="pascal", frozen=True):
    runtime_version: str = ""
    os_version: str = ""
    architecture: str = ""


class _Report(msgspec.Struct, rename="pascal"):
    benchmarks: list[_Benchmark]
    host_environment_info: _Host = _Host()


def has_benchmarkdotnet(text: str) -> bool:
    return bool(
        re.search(r'"HostEnvironmentInfo"\s*:|"Benchmarks"\s*:\s*\[\s*\{\s*"(DisplayInfo|Namespace)"', text)
    )


def read_benchmarkdotnet(text: str) -> Iterator[Entry]:
    """Yield an entry for each launch of each benchmark. A benchmark that has failed has none."""
    for report in json_documents(text, _KEYS, _Report, "BenchmarkDotNet"):
        duplicates: defaultdict[str, Duplicates] = defaultdict(Duplicates)
        for benchmark in report.benchmarks:
            configuration = _configuration(benchmark, report.host_environment_info)
            origin = Origin(configuration=configuration, plain_configuration="")
            name = duplicates[configuration].name(_name(benchmark))
            yield from (Entry(origin, series) for series in _series(name, benchmark))


def _name(benchmark: _Benchmark) -> str:
    """Return a name like `Shop.Cart.Total[Size=10]`."""
    if not benchmark.method:
        raise ResultError(f"the benchmark {benchmark.display_info[:80]!r} has no `Method`; save it again")
    name = ".".join(filter(None, [benchmark.namespace, benchmark.type, benchmark.method]))
    pairs = (each.partition("=") for each in re.split(r"&(?=\w+=)", benchmark.parameters or "") if each)
    return with_params(name, {key: value for key, _, value in pairs})


def _configuration(benchmark: _Benchmark, host: _Host) -> str:
    """Return what a benchmark ran on, such as `.NET 8.0,Server=True`: its runtime, system and job."""
    title = f"{benchmark.method_title or benchmark.method}: "
    job = _JOB.fullmatch(
        benchmark.display_info.partition(title if title in benchmark.display_info else ": ")[2]
    )
    job_name, settings = (job[1].strip(), re.split(r", (?=\w+=)", job[2] or "")) if job else ("", [])
    pairs = dict(each.split("=", 1) for each in settings if "=" in each)
    runtime = pairs.pop("Runtime", "") or "".join(re.findall(r"^\D*\d+\.\d+", host.runtime_version))
    system = re.findall(r"Windows|macOS", host.os_version)[:1]
    architecture = "" if host.architecture.lower() in ("x64", "64bit", "64-bit") else host.architecture
    own_name = "" if _STOCK_JOB.fullmatch(job_name) or job_name == runtime else job_name
    rest = (f"{key}={value}" for key, value in sorted(pairs.items()) if not _LENGTH_OF_RUN.fullmatch(key))
    return ",".join(filter(None, [runtime, *system, architecture, own_name, *rest]))


def _series(name: str, benchmark: _Benchmark) -> Iterator[Series]:
    if (statistics := benchmark.statistics) is None:
        return
    launches: defaultdict[float, list[float]] = defaultdict(list)
    for each in benchmark.measurements:
        if "Result" in (each.iteration_stage, each.iteration_mode) and each.operations > 0:
            launches[each.launch_index].append(each.nanoseconds / each.operations)
    rounds = (list(filter(math.isfinite, each)) for each in launches.values() or [statistics.original_values])
    if times := [make_series(name, "ns", values) for values in rounds if values]:
        yield from times
    elif summary := summary_series(name, "ns", _number(statistics.mean), _number(statistics.median)):
        yield summary
    allocated = benchmark.memory.bytes_allocated_per_operation if benchmark.memory else None
    if series := summary_series(name, "B/op", allocated, metric="allocated"):
        yield series


def _number(value: _Number) -> float | None:
    return Numbers(()).read(value, "a benchmark's `Statistics`") if isinstance(value, str) else value
