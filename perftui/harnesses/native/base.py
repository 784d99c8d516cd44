"""The base of the harnesses for compiled benchmarks. Their runners build programs, and run them directly."""

import re
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, TypeVar

import msgspec
from msgspec.structs import replace

from perftui.config.values import InnerPath
from perftui.formats.limits import shortened
from perftui.harnesses.base import MEASURE_STEP, OUTPUT, Harness, HarnessSettings, Site, Step
from perftui.harnesses.runner_call import call_runner
from perftui.model.errors import ResultError
from perftui.model.results import Series, TaskResult

USUAL_PATH = 'PATH="$PATH:$HOME/.cargo/bin:/usr/local/go/bin"'
"""A prefix for shell commands that adds the usual folders of Rust and Go to PATH, as the runners do."""
_THIRD_PARTY = re.compile(
    r"(?i)(^|/)(vendor(ed)?|(third|3rd)[-_]?party|extern(als?)?|_?deps|examples?|samples?|testdata|fixtures"
    r"|node_modules|\.[^/]+)/"
)


class CompiledSettings(HarnessSettings):
    """The keys of `[harness]` that Go, Criterion and Google Benchmark share."""

    module: InnerPath | None = None


Settings = TypeVar("Settings", bound=CompiledSettings)


class _Part(msgspec.Struct):
    """What one benchmark executable reported in a round."""

    names: dict[str, str]
    """perftui's name for each benchmark, keyed by the name that the program reports."""
    report: Any


class CompiledHarness(Harness[Settings]):
    """A harness whose benchmarks are compiled into executables."""

    artifacts = ("artifacts",)
    measure_function: ClassVar[str]
    """The dotted name of the runner function that measures a round, such as `go.run.measure`."""

    @abstractmethod
    def arguments(self) -> list[str]:
        """Return the user's arguments for the benchmark programs."""

    @abstractmethod
    def parse_report(self, report: Any) -> list[Series]:
        """Return the series in one program's report, under the names that the program uses."""

    def _call(self, step: str, site: Site, function: str, **arguments: object) -> Step:
        return call_runner(step, site.python, site, function, **arguments)

    def measure(self, site: Site, benchmark: str) -> Step:
        return self._round(site, benchmark=benchmark, names_file="")

    def measure_together(self, site: Site, names: str) -> Step:
        return self._round(site, benchmark="", names_file=names)

    def parse(self, result: TaskResult) -> list[Series]:
        try:
            parts = msgspec.json.decode(result.files.get(OUTPUT, ""), type=list[_Part])
        except msgspec.DecodeError as error:
            raise ResultError(f"the round's result is missing or cut short: {error}") from error
        found = []
        for part in parts:
            names = {shortened(own): shortened(name) for own, name in part.names.items()}
            reported = [series for series in self.parse_report(part.report) if series.benchmark in names]
            if missing := names.keys() - {series.benchmark for series in reported}:
                raise ResultError(
                    f"{min(missing)} reported no result; check that its name is the same in every process"
                )
            found += [replace(series, benchmark=names[series.benchmark]) for series in reported]
        return found

    def _round(self, site: Site, **options: str) -> Step:
        function = self.measure_function
        return self._call(MEASURE_STEP, site, function, output=site.output, args=self.arguments(), **options)


def project_paths(paths: Iterable[str]) -> list[str]:
    """Return the paths without vendored code, examples and test data, the shallowest first."""
    return sorted(
        (path for path in paths if not _THIRD_PARTY.search(path)), key=lambda path: (path.count("/"), path)
    )
