"""Gathering the wheels of a version: its own, its dependencies' and those that its tests need."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
from pathlib import Path

from .python_environment import create_venv, install
from .python_pip import Pip
from .python_project import Project, Wanted
from .python_site import ProbeError, Site, say

_VERSION_VARIABLES = (
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
)
_UNNAMED = ""
# What pytest prints when a lack stops it before it has any tests to inspect.
_SYMPTOMS = {
    "pytest-benchmark": r"(No module named|unknown hook) 'pytest_benchmark|unrecognized .*--benchmark-",
    _UNNAMED: r"(No module named|unknown hook) '(?!pytest_benchmark)|unrecognized .*--(?!benchmark-)",
}


def build(
    site: Site,
    version: str,
    tests: list[str],
    args: list[str],
    extras: list[str] | None,
    groups: list[str] | None,
    requirements: list[str] | None,
) -> None:
    builder = _Builder(site)
    builder.build_project(version)
    wanted = Wanted(extras or [], groups or [], ["pytest", *(requirements or [])])
    builder.gather(wanted)

    lacks = _try_listing(site, tests, args)
    is_left_to_us = extras is None and groups is None and requirements is None
    if _UNNAMED in lacks and is_left_to_us and (usual := builder.project.usual()):
        say(f"the tests lack something; adding {usual}")
        try:
            builder.gather(wanted + usual)
        except ProbeError as error:
            say(f"{error}; going on without {usual}")
        else:
            wanted += usual
            lacks = _try_listing(site, tests, args)
    if plugins := sorted(lacks - {_UNNAMED}):
        say(f"the tests need {' and '.join(plugins)}")
        builder.gather(wanted + Wanted(requirements=plugins))


class _Builder:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._pip = Pip(site)
        # Empty, so that nothing that the instance has installed takes part.
        self._python = create_venv(site.home / "builder")
        self.project = Project(site, self._pip)
        site.artifacts.mkdir(exist_ok=True)

    def build_project(self, version: str) -> None:
        if not self.project.is_package:
            say("this version is not a package, so it runs from its checkout")
            return
        say("building the project's wheel")
        arguments = ["wheel", "--quiet", "--no-deps", f"--wheel-dir={self._site.project_wheels}", "."]
        env = dict.fromkeys(_VERSION_VARIABLES, version)
        self._pip.run(self._python, arguments, "the project's wheel does not build", env)

    def gather(self, wanted: Wanted) -> None:
        """Resolved along with the project, so that no dependency brings a released copy of it."""
        site = self._site
        draft, file = site.home / "wheels", site.home / "requirements.txt"
        shutil.rmtree(draft, ignore_errors=True)
        lines = dict.fromkeys(self.project.requirement_lines(wanted))
        file.write_text("\n".join(lines), encoding="utf-8")
        arguments = ["wheel", "--quiet", f"--wheel-dir={draft}", f"--requirement={file}"]
        self._pip.run(self._python, arguments, "pip can't get the dependencies")
        if own := site.project_wheel():
            (draft / own.name).unlink(missing_ok=True)
        shutil.rmtree(site.dependency_wheels, ignore_errors=True)
        draft.rename(site.dependency_wheels)
        names = sorted(" ".join(wheel.name.split("-")[:2]) for wheel in site.dependency_wheels.iterdir())
        say(f"dependencies: {', '.join(names)}")


def _try_listing(site: Site, tests: list[str], args: list[str]) -> set[str]:
    """What the tests lack. Any other failure is left for the real listing to report."""
    install(site)
    report = site.home / "lacks.json"
    report.write_text("[]")
    arguments = {"tests": tests, "args": args, "listing": str(site.home / "trial.txt"), "lacks": str(report)}
    launch = [str(site.python), str(Path(__file__).with_name("python_launch.py"))]
    command = [*launch, "pytest_listing.list_tests", site.to_json(), json.dumps(arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    output = done.stdout + done.stderr if done.returncode else ""
    noticed = {name for name, symptom in _SYMPTOMS.items() if re.search(symptom, output)}
    return noticed | set(json.loads(report.read_text()))
