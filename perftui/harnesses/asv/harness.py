"""The harness for airspeed velocity (asv).

asv's own library runs the suite, in a virtual environment for each version.
"""

import contextlib
import glob
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict, replace
from pydantic import Field

from perftui.config.values import Duration, InnerPath, Value, Variable
from perftui.harnesses.asv.thresholds import threshold_rules
from perftui.harnesses.base import MEASURE_STEP, Detection, ReadFiles, Site, Step, Survey, Tracing
from perftui.harnesses.benchmark_files import as_globs
from perftui.harnesses.pytest.source import normalised_code
from perftui.harnesses.python import layout as python_layout
from perftui.harnesses.python.base import (
    PROFILED_SECONDS,
    PythonHarness,
    PythonSettings,
    Samples,
    Warmup,
    package_files,
    package_version,
    project_paths,
)
from perftui.harnesses.runner_call import RUNNERS
from perftui.model.encoding import open_text
from perftui.model.rules import Rule
from perftui.store.blobs import Member
from perftui_runners.asv.matrix import Environment, first_environment, variables
from perftui_runners.common.names import split_params

_LIBRARIES = f"{RUNNERS}/asv/lib"
_CONFIGS = ("asv.conf.json", "asv.conf.jsonc")
_PACKAGING = ("setup.py", "pyproject.toml")
_KINDS = ("time_", "timeraw_", "mem_", "peakmem_", "track_")
_BENCHMARK = re.compile(
    rb"(?m)^\s*def ((time|timeraw|mem|peakmem|track)_|(Time|Timeraw|Mem|PeakMem|Track)[A-Z_])"
)


class AsvSettings(PythonSettings):
    """The keys of `[harness]` for asv."""

    config: InnerPath | None = None
    matrix: bool = True
    env_nobuild: dict[Variable, Value] = Field(default_factory=dict)
    samples: Samples = 10
    sample_time: Duration = 0.01
    warmup: Warmup = 0.1


class AsvHarness(PythonHarness[AsvSettings]):
    """Runs the benchmarks of an asv suite."""

    settings_type = AsvSettings
    memory_metrics = ("peakmem",)
    runner_folders = ("python", "asv")
    family = r"[^.\[]+\.?(?:[a-z_]\w*\.)*"

    @classmethod
    def detect(cls, project: Survey) -> Detection | None:
        configs = (path for path in project_paths(project) if posixpath.basename(path) in _CONFIGS)
        for config in sorted(configs, key=lambda path: (path.count("/"), path)):
            found = read_config(project.read, config)
            suite = _suite_folder(found)
            is_package = any(posixpath.basename(path) in _PACKAGING for path in project.paths)
            if found and re.match(r"\w+://|git@", str(found[1].get("repo"))) and not is_package:
                continue  # This repository holds only the benchmarks of another one.
            if suite and any(path.startswith(f"{suite}/") and path.endswith(".py") for path in project.paths):
                settings: dict[str, object] = {} if config in _CONFIGS else {"config": config}
                return Detection(f"an asv suite in {suite}", settings, pins=True)
        return None

    def benchmark_files(self, project: Survey) -> list[str]:
        found = self._config(project.read)
        suite = _suite_folder(found)
        return [glob.escape(found[0]), f"{glob.escape(suite)}/**"] if found and suite else []

    def swappable_files(self, project: Survey) -> list[str]:
        if (suite := _suite_folder(self._config(project.read))) is None:
            return []
        sources = project.read([posixpath.join(glob.escape(suite), "**/*.py")])
        modules = [path for path, source in sources.items() if _BENCHMARK.search(source)]
        return as_globs(python_layout.swappable(project, modules, _KINDS), project.paths)

    def can_swap(self, one: Survey, other: Survey) -> bool:
        return _suite_folder(self._config(one.read)) == _suite_folder(self._config(other.read))

    def libraries(self) -> Iterator[Member]:
        yield from super().libraries()
        for package in ("asv_runner", "json5", "pympler"):
            yield from package_files(package, _LIBRARIES)

    def build(self, site: Site) -> list[Step]:
        options = self.settings.model_dump(
            include={"config", "requirements", "locked", "matrix", "env_nobuild"}
        )
        options["version"] = package_version(site.version.describe)
        return [*super().build(site), self._call_with_its_python("build", site, "asv.build.build", **options)]

    def renew(self, site: Site) -> list[Step]:
        return [self._call_with_its_python("renew", site, "asv.build.renew", locked=self.settings.locked)]

    def install(self, site: Site) -> list[Step]:
        version = package_version(site.version.describe)
        return [self._call_with_its_python("install", site, "asv.install.install", version=version)]

    def list_benchmarks(self, site: Site) -> list[Step]:
        options = self.settings.model_dump(include={"include", "exclude"}) | {"listing": site.listing}
        return [self._call_in_venv("list", site, "asv.listing.list_benchmarks", **options)]

    def measure(self, site: Site, benchmark: str) -> Step:
        options = self._timing() | {"name": benchmark, "output": site.output}
        step = self._call_in_venv(MEASURE_STEP, site, "asv.measure.measure", **options)
        return replace(step, server=found[0] if (found := re.match(self.family, benchmark)) else benchmark)

    def measure_together(self, site: Site, names: str) -> Step:
        options = self._timing() | {"names": names, "output": site.output}
        return self._call_in_venv(MEASURE_STEP, site, "asv.measure.measure_together", **options)

    def trace(self, site: Site, tracing: Tracing) -> list[Step]:
        return [self._call_in_venv("trace", site, "asv.trace.trace", output=site.output, **asdict(tracing))]

    def profile(self, site: Site, benchmark: str) -> list[Step]:
        options = self.settings.model_dump(include={"warmup"})
        options |= {"name": benchmark, "output": site.output, "seconds": PROFILED_SECONDS}
        return [self._call_in_venv("profile", site, "asv.profile.profile", **options)]

    def profile_memory(self, site: Site, benchmark: str, metric: str) -> list[Step]:
        options = {"name": benchmark, "output": site.output}
        return [self._call_in_venv("profile", site, "asv.profile.profile_memory", **options)]

    def measure_batch(self, site: Site, names: str) -> Step:
        options = self._timing() | {"names": names, "output": site.output}
        return self._call_in_venv(MEASURE_STEP, site, "asv.trace.measure_batch", **options)

    def own_source(self, benchmark: str, read: ReadFiles) -> object:
        if (suite := _suite_folder(self._config(read))) is None:
            return None
        parts = split_params(benchmark)[0].split(".")
        for inner in (1, 2):
            module = glob.escape(posixpath.join(suite, *parts[:-inner]))
            for path, source in read([f"{module}.py", posixpath.join(module, "__init__.py")]).items():
                return normalised_code(source, parts[-inner:], _KINDS), python_layout.helper_sources(
                    {path: source}, read
                )
        # A benchmark that has a `benchmark_name` may be anywhere.
        sources = read([posixpath.join(glob.escape(suite), "**/*.py")]).values()
        return [normalised_code(source, []) for source in sources if b"benchmark_name" in source]

    def rules(self, read: ReadFiles) -> list[Rule]:
        return threshold_rules(*found) if (found := self._config(read)) else []

    def matrix_environment(self, read: ReadFiles) -> Environment:
        """Return the environment that a build takes from asv's matrix. It is empty if there is none."""
        if self.settings.matrix and (found := self._config(read)):
            with contextlib.suppress(AttributeError, TypeError, re.error):  # The build reports a bad matrix.
                return first_environment(found[1])
        return {}

    def overridden_variables(self, read: ReadFiles) -> dict[str, str]:
        environment = self.matrix_environment(read)
        in_matrix = variables(environment, "env") | variables(environment, "env_nobuild")
        return {
            **super().overridden_variables(read),
            **dict.fromkeys(
                in_matrix, "asv's matrix sets it too. Set harness.matrix = false to ignore that."
            ),
            **dict.fromkeys(self.settings.env_nobuild, "harness.env_nobuild sets it too. Remove it there."),
        }

    def selects(self, benchmark: str) -> bool:
        """Return True, because `include` and `exclude` were already applied when benchmarks were listed.

        The listing also names each module that failed to import and may hold a selected benchmark.
        """
        return True

    def would_measure(self, benchmark: str) -> bool:
        return super().selects(benchmark)

    def _config(self, read: ReadFiles) -> tuple[str, dict[str, Any]] | None:
        return read_config(read, self.settings.config)


def read_config(read: ReadFiles, given: str | None) -> tuple[str, dict[str, Any]] | None:
    """Return the path and content of asv's config, which is at the path `given` or else at a usual one.

    Returns None if none exists. A malformed config counts as empty, because the build will report the error.
    """
    import json5

    for path, data in sorted(read([glob.escape(path) for path in ([given] if given else _CONFIGS)]).items()):
        try:
            return path, dict(json5.loads(open_text(data).read()))
        except (ValueError, TypeError):
            return path, {}
    return None


def _suite_folder(config: tuple[str, dict[str, Any]] | None) -> str | None:
    """Return the folder of the asv benchmarks, given the path and content of asv's config.

    The result is "" if that is the project's top folder. It is None if there is no config, or if the folder
    is outside the project.
    """
    if config is None:
        return None
    path, content = config
    folder = posixpath.join(posixpath.dirname(path), str(content.get("benchmark_dir", "benchmarks")))
    folder = posixpath.normpath(folder)
    return None if re.match(r"/|\.\.(/|$)", folder) else "" if folder == "." else folder
