"""The harness for JMH, with Maven or Gradle.

Each `@Param` combination is a benchmark, and a round is a fork.
"""

import re
from pathlib import PurePosixPath
from typing import Annotated
from urllib.parse import quote

from msgspec.structs import replace
from pydantic import AfterValidator, Field

from perftui.config.values import InnerPath, Text
from perftui.formats.readers.jmh import ALLOCATED, parse_jmh
from perftui.harnesses.arguments import Words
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
    Tracing,
)
from perftui.harnesses.benchmark_files import as_globs
from perftui.harnesses.jmh.detect import benchmark_globs, benchmark_sources, detect_jmh
from perftui.harnesses.jvm import layout as jvm_layout
from perftui.harnesses.jvm.source import source_of_class
from perftui.harnesses.runner_call import call_runner
from perftui.model.errors import UsageError
from perftui.model.results import Series, TaskResult
from perftui.model.version import is_release
from perftui_runners.common.names import split_params

PROFILED_SECONDS = 2.0
"""The seconds for which a benchmark is profiled in each round."""
BUILD_KEYS = {"module", "maven_args", "gradle_args"}
"""The names of the `[harness]` keys that say how Maven or Gradle builds the project."""
_REFUSED = {
    r"(f|wf)(=.*|\d+)?": "perftui runs one JMH fork in each round; for more forks, raise measure.rounds",
    r"rff?(=.*)?": (
        "perftui needs to set the result file and its format itself; "
        "to get the results as a file, use `perftui export`"
    ),
    r"h|l|lp|lprof|lrf": "this flag keeps JMH from measuring",
}
_ONE_FORK = (["-f", "1"], ["-f1"], ["-f=1"])
_JDK = Tool("JDK", '"${JAVA_HOME:+$JAVA_HOME/bin/}javac" -version', "Install a JDK, or set JAVA_HOME to one.")
_MAVEN = Tool("Maven", "mvn --batch-mode --version", "Install Maven.")
_GRADLE = Tool("Gradle", "gradle --version | grep Gradle", "Install Gradle.")


def _check_jmh_arguments(words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        if [word] in _ONE_FORK or words[index : index + 2] in _ONE_FORK:
            continue
        for option, reason in _REFUSED.items():
            if re.fullmatch(f"--?(?:{option})", word):
                raise ValueError(f"remove '{word}', because {reason}")
    return words


class JmhSettings(HarnessSettings):
    """The keys of `[harness]` for JMH."""

    module: InnerPath | None = None
    jar: InnerPath | None = None
    args: Annotated[Words, AfterValidator(_check_jmh_arguments)] = Field(default_factory=list)
    maven_args: Words = Field(default_factory=list)
    gradle_args: Words = Field(default_factory=list)
    version_property: Text | None = None
    memory: bool = True


class JmhHarness(Harness[JmhSettings]):
    """Runs the JMH benchmarks of a Maven or Gradle project."""

    settings_type = JmhSettings
    runner_folders = ("jvm", "jmh")
    traced_suffix = ".java"
    artifacts = ("artifacts",)
    memory_metrics = (ALLOCATED,)

    def __init__(self, settings: JmhSettings, build_command: str | None) -> None:
        unused = {"gradle_args": settings.gradle_args}
        if not settings.version_property:
            unused["maven_args"] = settings.maven_args
        for key, words in unused.items():
            if build_command and words:
                raise UsageError(
                    f"harness.{key} has no effect, because build.command replaces the build tool's call. "
                    "Move the arguments into the command."
                )
        super().__init__(settings, build_command)

    @classmethod
    def detect(cls, project: Survey) -> Detection | None:
        return detect_jmh(project)

    def tools(self, project: Survey) -> list[Tool]:
        settings, paths = self.settings, set(project.paths)
        if self.build_command and not settings.version_property:
            return [_JDK]
        module = PurePosixPath(settings.module or "")
        has_pom = "pom.xml" in paths or str(module / "pom.xml") in paths
        has_gradle = any(re.fullmatch(r"(build|settings)\.gradle(\.kts)?", path) for path in paths)
        by_gradle = has_gradle and (bool(settings.gradle_args) or "pom.xml" not in paths)
        by_maven = bool(settings.version_property) or not by_gradle or (has_pom and not settings.gradle_args)
        needed = {"mvnw": _MAVEN} if by_maven else {}
        needed |= {"gradlew": _GRADLE} if by_gradle else {}
        return [_JDK, *(tool for wrapper, tool in needed.items() if wrapper not in paths)]

    def benchmark_files(self, project: Survey) -> list[str]:
        return benchmark_globs(project, self.settings.module)

    def swappable_files(self, project: Survey) -> list[str]:
        benchmarks = set(benchmark_sources(project, self.settings.module or "."))
        return as_globs(jvm_layout.swappable(project, benchmarks), project.paths)

    def toolchain(self, site: Site) -> str:
        return (
            '"${JAVA_HOME:+$JAVA_HOME/bin/}java" -version; '
            'for tool in mvn gradle; do readlink -f "$(command -v $tool)"; done'
        )

    def build(self, site: Site) -> list[Step]:
        options = self.settings.model_dump(include={"jar", "version_property", *BUILD_KEYS})
        release = site.version.id if is_release(site.version.id) else None
        return [
            _call("build", site, "jmh.build.build", command=self.build_command, release=release, **options)
        ]

    def list_benchmarks(self, site: Site) -> list[Step]:
        options = {"listing": site.listing, "args": self.settings.args, "memory": self.settings.memory}
        return [_call("list", site, "jmh.turns.list_benchmarks", **options)]

    def measure(self, site: Site, benchmark: str) -> Step:
        name, params = _for_launcher(benchmark)
        options = {"args": self.settings.args, "output": site.output, "memory": self.settings.memory}
        return _call(MEASURE_STEP, site, "jmh.turns.measure", name=name, params=params, **options)

    def why_no_lockstep(self) -> str:
        return ""

    def trace(self, site: Site, tracing: Tracing) -> list[Step]:
        options = self.settings.model_dump(include={"args", *BUILD_KEYS})
        options |= {"names": tracing.names, "timeout": tracing.timeout, "output": site.output}
        return [call_runner("trace", site.python, site, "jmh.trace.trace", **options)]

    def why_no_profile(self) -> str:
        return ""

    def profile(self, site: Site, benchmark: str) -> list[Step]:
        name, params = _for_launcher(benchmark)
        options = {"args": self.settings.args, "output": site.output, "seconds": PROFILED_SECONDS}
        function = "jmh.profile.profile"
        return [call_runner("profile", site.python, site, function, name=name, params=params, **options)]

    def profile_memory(self, site: Site, benchmark: str, metric: str) -> list[Step]:
        name, params = _for_launcher(benchmark)
        options = {"args": self.settings.args, "output": site.output}
        function = "jmh.profile.profile_memory"
        return [call_runner("profile", site.python, site, function, name=name, params=params, **options)]

    def parse(self, result: TaskResult) -> list[Series]:
        # The listed name is kept, as JMH drops some characters from the parameter values that it reports.
        found = parse_jmh(result.files.get(OUTPUT, ""))
        return [replace(series, benchmark=result.about.benchmark) for series in found]

    def own_source(self, benchmark: str, read: ReadFiles) -> object:
        return source_of_class(benchmark, read)


def _for_launcher(benchmark: str) -> tuple[str, str]:
    """Return a benchmark's name and parameters, percent-encoded for JmhLauncher.

    They must be ASCII, because the JVM decodes its arguments with the instance's locale.
    """
    name, params = split_params(benchmark)
    return quote(name), ",".join(f"{quote(key)}={quote(value)}" for key, value in params.items())


def _call(name: str, site: Site, function: str, /, **arguments: object) -> Step:
    """Return a step that calls a runner's function.

    Unlike `call_runner`, this makes Python ignore the user's environment with the flags `-E -s`, and
    overrides no variables. The commands that the runner starts thus see the user's variables.
    """
    step = call_runner(name, site.python, site, function, **arguments)
    return replace(step, argv=(site.python, "-E", "-s", "-u", *step.argv[1:]), env={})
