"""Starting pytest with the project's own config, but without the options that would distort timing."""

from __future__ import annotations

import argparse
import os
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from ..common.context import Site, venv_variables
from ..common.stable_names import StableNames
from .case_order import CaseOrder
from .codspeed import CodspeedSettings

# Without the plugin `warnings`, no warning is an error, and none is stored at each repetition.
# `unraisableexception` only warns too, and collects garbage several times at exit.
_BLOCKED_PLUGINS = (
    "warnings",
    "unraisableexception",
    "randomly",
    "random_order",
    "timeout",
    "codspeed",
    "sugar",
)
_OVERRIDES = ("required_plugins=", "strict_markers=false", "strict_config=false", "log_cli=false")
# These options are removed and not overridden, so that their plugins need not be installed.
_DROPPED_FLAGS = """
    --cov-append --cov-branch --cov-reset --no-cov --no-cov-on-fail --forked --looponfail --random-order
    --randomly-dont-reorganize --randomly-dont-reset-seed --benchmark-disable --benchmark-skip
    --benchmark-autosave --memray --profile --profile-svg --pdb --strict --strict-config
    --strict-markers
"""
_DROPPED_WITH_VALUE = """
    --cov --cov-config --cov-context --cov-fail-under --cov-precision --cov-report -n --numprocesses --dist
    --maxprocesses --max-worker-restart --tx --random-order-bucket --random-order-seed --randomly-seed
    --reruns --reruns-delay --timeout --timeout-method --session-timeout --benchmark-compare
    --benchmark-compare-fail --benchmark-cprofile --benchmark-histogram --benchmark-json --benchmark-save
"""


def run_pytest(site: Site, plugin: object, args: list[str], paths: list[str]) -> int:
    """Run pytest in this process with an extra plugin, and return its exit code."""
    # This variable is inherited when a test suite runs perftui, and would turn pytest-benchmark off.
    os.environ.pop("PYTEST_XDIST_WORKER", None)
    os.environ.update(venv_variables(site))
    os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", make_temporary_root())
    options = ["-q", "--tb=short", "--color=no", *args, "--rootdir=."]
    options += [word for name in _BLOCKED_PLUGINS for word in ("-p", f"no:{name}")]
    options += [f"--override-ini={setting}" for setting in _OVERRIDES]
    plugins = [_OptionFilter(), _StableIds(), CaseOrder(site), CodspeedSettings(), plugin]
    return int(pytest.main([*options, *paths], plugins=plugins))


def make_temporary_root() -> str:
    """Create the folder below which `tmp_path` lies, and return its path.

    When pytest exits, it deletes old folders there. In its usual root those are the user's own, and can be
    large enough for that to take minutes.
    """
    root = Path(tempfile.gettempdir(), f"perftui-pytest-{os.getuid()}")
    root.mkdir(mode=0o700, exist_ok=True)
    return str(root)


class _StableIds:
    """A pytest plugin that gives each test the same id in every process, as `stable_name` describes."""

    def __init__(self) -> None:
        self._names = StableNames()

    @pytest.hookimpl(tryfirst=True)
    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if (stable := self._names.of(item.nodeid)) == item.nodeid:
            return
        if hasattr(item, "_id"):  # From pytest 9.2 on, an id is an object.
            item._id = item._id.parse(stable)
        else:
            setattr(item, "_nodeid", stable)  # noqa: B010


class _OptionFilter:
    """A pytest plugin that removes options that would distort timing, such as `--cov`.

    They are removed from both the command line and `addopts`.
    """

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config, args: list[str]
    ) -> Generator[None, Any, None]:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument(*_DROPPED_FLAGS.split(), action="store_true")
        parser.add_argument(*_DROPPED_WITH_VALUE.split(), nargs="?")
        args[:] = parser.parse_known_args(args)[1]
        # pytest-cov starts tracing in this same hook, from options that are already parsed.
        early_config.known_args_namespace.cov_source = []
        yield
