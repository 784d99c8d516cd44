"""The harness for vitest. Each version installs its own dependencies, and is run by its own vitest."""

import posixpath
from typing import Annotated

from pydantic import BeforeValidator, Field

from perftui.config.values import Duration, InnerPath, Text, parse_duration
from perftui.formats.readers.lines import parse_lines
from perftui.harnesses.arguments import Words, reject_flags
from perftui.harnesses.base import (
    MEASURE_STEP,
    OUTPUT,
    Detection,
    Harness,
    HarnessSettings,
    ReadFiles,
    Site,
    Step,
    Survey,
    Tool,
)
from perftui.harnesses.benchmark_files import as_globs
from perftui.harnesses.runner_call import call_runner
from perftui.harnesses.vitest.detect import detect_benchmarks
from perftui.harnesses.vitest.layout import Layout
from perftui.harnesses.vitest.source import source_of_benchmark
from perftui.model.errors import ResultError
from perftui.model.results import Series, TaskResult

_REFUSED = {
    r"t|testNamePattern|changed|shard": (
        "benchmarks are selected with harness.include and harness.exclude, not with this flag"
    ),
    r"w|watch|ui|api(\..*)?|coverage(\..*)?|inspect(-brk|Brk)?": "this flag would disturb the measurements",
    r"reporter|outputFile(\..*)?|outputJson|compare": "perftui collects the results itself",
    r"browser(\..*)?": "perftui measures benchmarks only in Node",
}
_NODE_CHECK = "console.log(process.version); process.exit(parseInt(process.versions.node) < 18 ? 1 : 0)"


class VitestSettings(HarnessSettings):
    """The keys of `[harness]` for vitest."""

    module: InnerPath | None = None
    args: Annotated[Words, reject_flags(_REFUSED)] = Field(default_factory=list)
    install: Text | None = None
    script: Text | None = None
    time: Duration | None = None
    warmup: Annotated[float, BeforeValidator(parse_duration), Field(ge=0, allow_inf_nan=False)] | None = None
    list_timeout: Duration = 120.0


class VitestHarness(Harness[VitestSettings]):
    """Runs the benchmarks of a JavaScript or TypeScript project."""

    settings_type = VitestSettings
    runner_folders = ("vitest",)
    artifacts = ("artifacts",)
    builds_incrementally = False
    family = r".*? > "

    @classmethod
    def detect(cls, project: Survey) -> Detection | None:
        return detect_benchmarks(project)

    def tools(self, project: Survey) -> list[Tool]:
        tools = [Tool("node", f"node -e '{_NODE_CHECK}'", "Install Node.js 18 or later.")]
        if not self.settings.install:
            tools.append(Tool("npm", "npm --version", "Install npm. It also downloads pnpm and Yarn."))
        return tools

    def benchmark_files(self, project: Survey) -> list[str]:
        return as_globs(Layout(project, self.settings.module or "").pinned(), project.paths)

    def swappable_files(self, project: Survey) -> list[str]:
        return as_globs(Layout(project, self.settings.module or "").swappable(), project.paths)

    def toolchain(self, site: Site) -> str:
        return "echo Node.js $(node --version)"

    def build(self, site: Site) -> list[Step]:
        options = self.settings.model_dump(include={"module", "install", "script"})
        return [self._call("build", site, "vitest.build.build", command=self.build_command, **options)]

    def install(self, site: Site) -> list[Step]:
        options = self.settings.model_dump(include={"module", "install"})
        return [self._call("install", site, "vitest.build.restore", **options)]

    def list_benchmarks(self, site: Site) -> list[Step]:
        options = self.settings.model_dump(include={"module", "args"})
        options |= {"listing": site.listing, "timeout": self.settings.list_timeout}
        return [self._call("list", site, "vitest.listing.list_benchmarks", **options)]

    def measure(self, site: Site, benchmark: str) -> Step:
        return self._round(MEASURE_STEP, site, "measure", benchmark=benchmark, names_file="")

    def measure_together(self, site: Site, names: str) -> Step:
        return self._round(MEASURE_STEP, site, "measure", benchmark="", names_file=names)

    def profile(self, site: Site, benchmark: str) -> list[Step]:
        return [self._round("profile", site, "profile", benchmark=benchmark)]

    def why_no_lockstep(self) -> str:
        return ""

    def why_no_profile(self) -> str:
        return ""

    def parse(self, result: TaskResult) -> list[Series]:
        if OUTPUT not in result.files:
            raise ResultError("the benchmark's process exited before the timing was finished")
        return parse_lines(result.files[OUTPUT], result.about.benchmark, nest=False)

    def selects(self, benchmark: str) -> bool:
        if benchmark.endswith(" >") and not self.settings.share_process:
            return self._selects_stand_in(benchmark, f"{benchmark} ")
        return super().selects(benchmark)

    def own_source(self, benchmark: str, read: ReadFiles) -> object:
        return source_of_benchmark(benchmark, posixpath.normpath(self.settings.module or "."), read)

    def _round(self, name: str, site: Site, function: str, /, **arguments: object) -> Step:
        lengths = self.settings.model_dump(include={"time", "warmup"})
        return self._call(name, site, f"vitest.run.{function}", output=site.output, **lengths, **arguments)

    def _call(self, name: str, site: Site, function: str, /, **arguments: object) -> Step:
        return call_runner(name, site.python, site, function, **arguments)
