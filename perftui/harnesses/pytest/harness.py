"""The harness that times pytest tests, each version in a virtual environment of its own."""

from msgspec.structs import asdict, replace
from pydantic import Field, field_validator

from perftui.config.values import Duration, InnerPath, Texts
from perftui.harnesses.base import MEASURE_STEP, Detection, ReadFiles, Site, Step, Survey, Tracing
from perftui.harnesses.benchmark_files import as_globs
from perftui.harnesses.pytest.detect import detect_tests, files_of_tests, modules_of_tests
from perftui.harnesses.pytest.source import files_of_test, source_of_test
from perftui.harnesses.python import layout as python_layout
from perftui.harnesses.python.base import (
    PROFILED_SECONDS,
    PythonHarness,
    PythonSettings,
    Samples,
    Warmup,
    package_version,
)


class PytestSettings(PythonSettings):
    """The keys of `[harness]` for pytest."""

    tests: list[InnerPath] = Field(default_factory=list)
    args: Texts = Field(default_factory=list)
    extras: Texts | None = None
    groups: Texts | None = None
    samples: Samples = 10
    sample_time: Duration = 0.02
    warmup: Warmup = 0.1
    memory: bool = True

    @field_validator("tests", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("tests")
    @classmethod
    def _only_paths(cls, paths: list[str]) -> list[str]:
        for path in paths:
            if "::" in path or "*" in path:
                raise ValueError(f"'{path}' is not a file or folder; choose tests with harness.include")
        return paths


class PytestHarness(PythonHarness[PytestSettings]):
    """Runs pytest tests as benchmarks, with or without pytest-benchmark."""

    settings_type = PytestSettings
    runner_folders = ("python", "pytest")
    family = r".*?::"
    memory_metrics = ("peak_memory", "resident_memory")

    @classmethod
    def detect(cls, project: Survey) -> Detection | None:
        return detect_tests(project)

    def benchmark_files(self, project: Survey) -> list[str]:
        return files_of_tests(project, self.settings.tests)

    def swappable_files(self, project: Survey) -> list[str]:
        modules = modules_of_tests(project, self.settings.tests)
        return as_globs(python_layout.swappable(project, modules, ("test", "bench")), project.paths)

    def build(self, site: Site) -> list[Step]:
        options = self.settings.model_dump(
            include={"tests", "args", "extras", "groups", "requirements", "locked"}
        )
        options["version"] = package_version(site.version.describe)
        return [
            *super().build(site),
            self._call_with_its_python("build", site, "pytest.build.build", **options),
        ]

    def renew(self, site: Site) -> list[Step]:
        return [
            self._call_with_its_python(
                "renew", site, "python.environment.builder.refresh_dependencies", locked=self.settings.locked
            )
        ]

    def install(self, site: Site) -> list[Step]:
        return [self._call_with_its_python("install", site, "python.environment.virtualenv.install")]

    def list_benchmarks(self, site: Site) -> list[Step]:
        options = self.settings.model_dump(include={"tests", "args"})
        step = self._call_in_venv("list", site, "pytest.listing.list_tests", listing=site.listing, **options)
        # With one seed, cases that are taken from a set get the same positions at every version.
        seeded = 'export PYTHONHASHSEED="${PYTHONHASHSEED:-0}"; exec "$@"'
        return [replace(step, argv=("/bin/sh", "-c", seeded, "sh", *step.argv))]

    def measure(self, site: Site, benchmark: str) -> Step:
        options = self._measuring(site) | {"test": benchmark}
        step = self._call_in_venv(MEASURE_STEP, site, "pytest.measure.measure", **options)
        return replace(step, server=benchmark.partition("::")[0])

    def measure_together(self, site: Site, names: str) -> Step:
        options = self._measuring(site) | {"names": names}
        return self._call_in_venv(MEASURE_STEP, site, "pytest.measure.measure_together", **options)

    def trace(self, site: Site, tracing: Tracing) -> list[Step]:
        options = asdict(tracing) | {"args": self.settings.args, "output": site.output}
        return [self._call_in_venv("trace", site, "pytest.trace.trace", **options)]

    def profile(self, site: Site, benchmark: str) -> list[Step]:
        options = self.settings.model_dump(include={"args", "warmup"})
        options |= {"test": benchmark, "output": site.output, "seconds": PROFILED_SECONDS}
        return [self._call_in_venv("profile", site, "pytest.profile.profile", **options)]

    def profile_memory(self, site: Site, benchmark: str, metric: str) -> list[Step]:
        options = {"args": self.settings.args, "test": benchmark, "output": site.output}
        return [self._call_in_venv("profile", site, "pytest.profile.profile_memory", **options)]

    def measure_batch(self, site: Site, names: str) -> Step:
        options = self._timing() | {"args": self.settings.args, "names": names, "output": site.output}
        return self._call_in_venv(MEASURE_STEP, site, "pytest.trace.measure_batch", **options)

    def selects(self, benchmark: str) -> bool:
        is_stand_in = benchmark.endswith(("::", "/"))
        return self._selects_stand_in(benchmark, benchmark) if is_stand_in else super().selects(benchmark)

    def own_source(self, benchmark: str, read: ReadFiles) -> object:
        files = files_of_test(benchmark, read)
        return source_of_test(benchmark, files), python_layout.helper_sources(files, read)

    def _measuring(self, site: Site) -> dict[str, object]:
        """Return the runner's arguments for a round, besides the tests to measure."""
        return self._timing() | self.settings.model_dump(include={"args", "memory"}) | {"output": site.output}
