from importlib import import_module
from typing import Any

from perftui.config.load import validate
from perftui.config.schema import Config
from perftui.harnesses.base import Harness
from perftui.model.errors import UsageError
from perftui.model.text import suggestion

_HARNESSES = {
    "command": "perftui.harnesses.command:CommandHarness",
    "jmh": "perftui.harnesses.jmh:JmhHarness",
    "pytest": "perftui.harnesses.pytest:PytestHarness",
}


def load_harness(config: Config) -> Harness[Any]:
    kind = str(config.harness.get("kind", "command"))
    if kind not in _HARNESSES:
        raise UsageError(f"harness.kind: there is no harness '{kind}'. {suggestion(kind, _HARNESSES)}")
    module, _, name = _HARNESSES[kind].partition(":")
    harness: type[Harness[Any]] = getattr(import_module(module), name)
    return harness(validate(harness.settings_type, config.harness, table="harness"), config.build.command)


def can_share_builds(config: Config) -> bool:
    return bool(config.build.artifacts or load_harness(config).artifacts)
