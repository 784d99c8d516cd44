"""Which files instances get for a harness."""

import subprocess
import sys

import pytest

from perftui.config.schema import Config
from perftui.config.validation import validate
from perftui.harnesses.command.harness import CommandHarness, CommandSettings
from perftui.harnesses.registry import harness_type
from perftui.harnesses.step_builder import StepBuilder
from tests.support.programs import oldest_python
from tests.support.toolchains.runners import ship_runners

IMPORT_ALL = """
import importlib, pkgutil, sys
from unittest.mock import MagicMock
sys.modules.update(dict.fromkeys(sys.argv[1:], MagicMock()))
for module in pkgutil.walk_packages(["perftui_runners"], "perftui_runners."):
    print(importlib.import_module(module.name).__name__)
"""
LIBRARIES = ("pytest", "_pytest.runner", "_pytest.skipping", "perftui_runners.asv.lib.names")


def shipped(harness):
    config = validate(Config, {"harness": {"run": "true"}})
    return [member.path for member in StepBuilder(harness, config).files()]


def test_a_harness_gets_only_the_runners_of_its_own_tool():
    go = harness_type("go")

    paths = shipped(go(go.settings_type(), None))

    assert {path.split("/")[1] for path in paths} == {"launch.py", "common", "native", "go"}
    assert "perftui_runners/go/bodies.go" in paths


def test_a_plugin_gets_its_own_files_by_their_names_and_no_runner(tmp_path):
    (tmp_path / "launch.py").touch()

    class Plugin(CommandHarness):
        probes = (str(tmp_path / "launch.py"),)

    assert shipped(Plugin(CommandSettings(run="true"), None)) == ["launch.py"]


@pytest.mark.parametrize(
    "kind", ["pytest", "asv", "jmh", "junit", "go", "criterion", "google-benchmark", "vitest"]
)
@pytest.mark.parametrize("is_oldest", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["own", "3.9"])
def test_the_shipped_runners_import_nothing_that_was_left_behind(tmp_path, kind, is_oldest):
    ship_runners(tmp_path, [*harness_type(kind).runner_folders, "hunt"])
    command = [oldest_python() if is_oldest else sys.executable, "-S", "-E", "-c", IMPORT_ALL, *LIBRARIES]

    imported = subprocess.check_output(command, cwd=tmp_path, text=True).split()

    assert f"perftui_runners.{kind.replace('-', '_')}.build" in imported
