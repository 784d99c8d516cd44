"""Finding a project's vitest benchmarks, the folder in which to run vitest, and the script that builds."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from perftui.harnesses.base import Detection, Survey
from perftui.harnesses.native.base import project_paths
from perftui.harnesses.vitest.layout import Layout, candidates_for, imports_bench, imports_of

_CONFIG = re.compile(r"(.*/)?(vitest\.(config|workspace|projects)|vite\.config)\.[cm]?[jt]s(on)?")
_BENCH_COMMAND = re.compile(r"\bvitest\s+bench\b[^&|;]*?\s(?:-c|--config)[ =]([\w./-]+)")


def detect_benchmarks(project: Survey) -> Detection | None:
    """Return the settings for the project's benchmarks, or None if it has none for vitest."""
    if not (manifests := project.read(["**/package.json"])):
        return None
    packages = {posixpath.dirname(path): _parse(manifests[path]) for path in project_paths(manifests)}
    has_vitest = {posixpath.dirname(path) for path, data in manifests.items() if b'"vitest"' in data}
    layout = Layout(project, "")
    files = layout.benchmarks
    # Other tools' files have the same names. With `globals`, those for vitest need not import it.
    found = [
        path
        for path in project_paths(files)
        if imports_bench(files[path])
        or (_nearest(path, has_vitest) is not None and re.search(rb"(?m)^\s*bench\(", files[path]))
    ]
    if not found:
        return None
    module = _module_of(found, project.paths, packages, has_vitest)
    settings: dict[str, object] = {"module": module} if module else {}
    scripts = packages.get(module, {}).get("scripts")
    if config := _BENCH_COMMAND.search(
        " ; ".join(map(str, scripts.values())) if isinstance(scripts, dict) else ""
    ):
        settings["args"] = f"--config {config[1]}"
    if _needs_build(layout.used_by(found), project, packages) and any(
        "build" in (package.get("scripts") or ())
        for folder, package in packages.items()
        if _holds(folder, module)
    ):
        settings["script"] = "build"
    return Detection(f"vitest benchmarks in {module}/" if module else "vitest benchmarks", settings)


def _module_of(files: list[str], paths: Iterable[str], packages: Iterable[str], has_vitest: set[str]) -> str:
    """Return the folder with the most benchmarks among those that configure vitest or depend on it.

    If several packages have benchmarks, a config at the top is taken to be for all of them.
    """
    configs = {posixpath.dirname(path) for path in paths if _CONFIG.fullmatch(path)}
    places = (configs & {*packages}) | has_vitest
    nearest = Counter(_nearest(path, places) or "" for path in files)
    if len(nearest) > 1 and "" in configs:
        return ""
    return nearest.most_common(1)[0][0]


def _needs_build(sources: dict[str, bytes], project: Survey, packages: dict[str, dict[str, Any]]) -> bool:
    """Return whether the sources import a file that is not committed, or an own package that is built."""
    paths = set(project.paths)
    unbuilt = {
        str(package.get("name"))
        for package in packages.values()
        if re.search(
            r"\b(dist|build|lib|out)/", json.dumps([package.get(key) for key in ("main", "exports")])
        )
    }
    for path, data in sources.items():
        for name in imports_of(data):
            is_missing = name.startswith(".") and paths.isdisjoint(candidates_for(path, name))
            if is_missing or any(f"{name}/".startswith(f"{each}/") for each in unbuilt):
                return True
    return False


def _nearest(path: str, folders: Iterable[str]) -> str | None:
    return max((folder for folder in folders if _holds(folder, path)), key=len, default=None)


def _holds(folder: str, path: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def _parse(manifest: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(manifest))
    except (ValueError, TypeError):
        return {}
