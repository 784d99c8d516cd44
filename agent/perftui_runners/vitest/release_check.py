"""Refusing benchmarks that import a published release of one of the repository's own packages."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ..common.context import RunnerError
from ..common.releases import in_place_of_commit
from .node import read_package

_LOCAL = ("file:", "link:", "portal:", "workspace:")


def refuse_releases(manifests: list[Path], modules: list[str], benchmark_files: Collection[str]) -> None:
    """Raise `RunnerError` if the modules include a release of an own package, and none of its sources.

    `manifests` are the repository's package.json files, and `modules` the files that the benchmarks import.
    """
    packages: dict[Path, dict[str, Any]] = {}
    for manifest in manifests:
        with contextlib.suppress(RunnerError):  # It may be a template, or the input of a test.
            packages[manifest.parent] = read_package(manifest.parent)
    names = {folder: each["name"] for folder, each in packages.items() if isinstance(each.get("name"), str)}
    # A package manager may copy a local package into node_modules.
    built = {
        name
        for package in packages.values()
        for key in ("dependencies", "devDependencies")
        for name, source in (package.get(key) or {}).items()
        if str(source).startswith(_LOCAL)
    }
    for module in modules:
        if "/node_modules/" not in module and module not in benchmark_files:
            built.add(next((names[folder] for folder in Path(module).parents if folder in names), ""))
    released = {name for name in names.values() if any(f"/node_modules/{name}/" in each for each in modules)}
    if wrong := in_place_of_commit(released, built):
        raise RunnerError(
            f"The benchmarks import a release of {wrong[0]} from node_modules, so this version's code would "
            "not run. Import its sources, or depend on it through a workspace or with `file:`."
        )
