"""Listing the tests that can be timed, and finding the packages that they are missing."""

from __future__ import annotations

import inspect
import json
import traceback
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

from ..common.context import RunnerError, Site, print_note
from ..common.stand_ins import write_stand_ins
from ..python.import_check import verify_imports
from ..python.import_effects import noting_writes
from ..python.skips import follows_project_failure, is_project_module
from .case_order import save_cases
from .session import make_temporary_root, run_pytest


def list_tests(site: Site, tests: list[str], args: list[str], listing: str, missing: str = "") -> None:
    """Write the ids of the tests that should pass to the file `listing`.

    If `missing` names a file, the packages that the tests are missing are written to it. An empty string
    there stands for a package whose name is not known.
    """
    present = [path for path in tests if (site.checkout / path).exists()]
    for path in tests:
        if path not in present:
            print_note(f"this version has no {path}")
    lister, code = _Lister(site), 0
    if present or not tests:
        make_temporary_root()
        with noting_writes(site):
            code = run_pytest(site, lister, args, present)
    if missing:
        Path(missing).write_text(json.dumps(sorted(lister.missing)))
    verify_imports(site)
    if lister.errors or code not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        raise RunnerError(": ".join(["pytest can't collect the tests", *lister.errors[:1]]))
    write_stand_ins(site, {name: name for name in lister.broken}, lister.broken)
    names = [*lister.names, *lister.broken]
    Path(listing).write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
    print_note(f"tests to time: {len(lister.names)}")


class _Lister:
    """A pytest plugin that collects the tests and runs none."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self.broken: dict[str, str] = {}
        """The traceback of each test module that was skipped because of an error in the project's code.

        The key is the prefix of that module's test ids.
        """
        self.names: list[str] = []
        self.errors: list[str] = []
        self.missing: set[str] = set()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        report = (yield).get_result()
        caught = getattr(getattr(report, "call", None), "excinfo", None)
        if report.skipped and caught and self._is_projects_fault(caught.value):
            prefix = collector.nodeid + ("::" if ".py" in collector.nodeid else "/")
            self.broken[prefix] = "".join(traceback.format_exception(caught.type, caught.value, caught.tb))

    def _is_projects_fault(self, skip: BaseException) -> bool:
        *_, (frame, _) = traceback.walk_tb(skip.__traceback__)
        if frame.f_code.co_name == "importorskip":
            return is_project_module(self._site, frame.f_locals["modname"])
        return follows_project_failure(self._site, skip)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            cause = report.longreprtext.strip().rpartition("\n")[2].removeprefix("E ").strip()
            self.errors.append(f"{report.nodeid}: {cause}")
        elif report.skipped and "could not import" in report.longreprtext:
            self.missing.add("")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        for item in session.items:
            if isinstance(item, pytest.Function) and _should_pass(item):
                self.names.append(item.nodeid)
                self.missing |= _missing_packages(item)
        save_cases(self._site, session.items)
        return True


def _should_pass(item: pytest.Function) -> bool:
    """Return whether a test is neither skipped nor expected to fail."""
    flags = ("__unittest_skip__", "__unittest_expecting_failure__")
    if any(getattr(owner, flag, False) for owner in (item.cls, item.obj) for flag in flags):
        return False
    try:
        return not (evaluate_skip_marks(item) or evaluate_xfail_marks(item))
    except pytest.fail.Exception:
        return True  # A broken condition fails this one test, when it is measured.


def _missing_packages(item: pytest.Function) -> set[str]:
    """Return the plugins that a test needs and that are not installed, with "" for an unknown one."""
    undefined = set(item.fixturenames) - set(item._fixtureinfo.name2fixturedefs) - {"request"}
    missing = {"pytest-benchmark" if name == "benchmark" else "" for name in undefined}
    has_plugin = item.config.pluginmanager.has_plugin
    if inspect.iscoroutinefunction(item.obj) and not has_plugin("asyncio"):
        if item.get_closest_marker("asyncio"):
            missing.add("pytest-asyncio")
        elif not (has_plugin("anyio") or has_plugin("trio")):
            missing.add("")
    return missing
