"""Finding a harness by its `kind`, among the built-in ones and those of plugins."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from perftui.config.schema import NO_HARNESS, Config
from perftui.config.validation import validate
from perftui.harnesses.base import Harness
from perftui.harnesses.hunt_steps import NoHarness
from perftui.model.errors import UsageError
from perftui.model.text import suggestion

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

ENTRY_POINT_GROUP = "perftui.harnesses"
_HARNESSES = {
    "asv": "perftui.harnesses.asv.harness:AsvHarness",
    "jmh": "perftui.harnesses.jmh.harness:JmhHarness",
    "criterion": "perftui.harnesses.criterion.harness:CriterionHarness",
    "go": "perftui.harnesses.go.harness:GoHarness",
    "google-benchmark": "perftui.harnesses.google_benchmark.harness:GoogleBenchmarkHarness",
    "vitest": "perftui.harnesses.vitest.harness:VitestHarness",
    "pytest": "perftui.harnesses.pytest.harness:PytestHarness",
    "junit": "perftui.harnesses.junit.harness:JunitHarness",
    "command": "perftui.harnesses.command.harness:CommandHarness",
}


def harness_kinds() -> list[str]:
    """Return the names of all harnesses, in the order in which `init` prefers them."""
    return list(dict.fromkeys((*sorted(_plugins().names), *_HARNESSES)))


def working_harnesses(warn: Callable[[str], object]) -> dict[str, type[Harness[Any]]]:
    """Return the harnesses that can be loaded, by kind, and warn about the others.

    A broken plugin must not stop a user who does not need it.
    """
    found = {}
    for kind in harness_kinds():
        try:
            found[kind] = harness_type(kind)
        except UsageError as error:
            warn(f"warning: {error}")
    return found


def harness_type(kind: str) -> type[Harness[Any]]:
    """Return the class of a harness. Raises `UsageError` if it is unknown or its plugin is broken."""
    if kind == NO_HARNESS:
        return NoHarness
    if kind in _HARNESSES:
        module, _, name = _HARNESSES[kind].partition(":")
        built_in: type[Harness[Any]] = getattr(import_module(module), name)
        return built_in
    if kind not in (plugins := _plugins()).names:
        raise UsageError(f"harness.kind: there is no harness '{kind}'. {suggestion(kind, harness_kinds())}")
    try:
        found = plugins[kind].load()
    except Exception as error:
        raise _plugin_error(kind, f"can't be loaded ({error!r})") from error
    if not (isinstance(found, type) and issubclass(found, Harness)):
        raise _plugin_error(kind, "is not a subclass of perftui.plugins.Harness")
    missing = set(found.__abstractmethods__)
    if not hasattr(found, "settings_type"):
        missing.add("settings_type")
    if missing:
        raise _plugin_error(kind, f"lacks {', '.join(sorted(missing))}")
    return found


def load_harness(config: Config) -> Harness[Any]:
    """Return the config's harness. Raises `UsageError` for settings that it does not support."""
    kind = str(config.harness.get("kind", "command"))
    harness = harness_type(kind)
    settings = validate(harness.settings_type, config.harness, table="harness")
    if settings.share_process and not harness.family:
        raise UsageError(
            f"harness.share_process: each {kind} benchmark needs its own process. Remove the key."
        )
    loaded = harness(settings, config.build.command)
    if config.measure.batch and (cause := loaded.why_no_batches()):
        raise UsageError(f"measure.batch: {cause}")
    if config.measure.batch and settings.share_process:
        raise UsageError("measure.batch and harness.share_process can't be combined. Remove one.")
    return loaded


def can_share_builds(config: Config) -> bool:
    """Return whether a build can be copied to other instances, which needs globs for its output files."""
    return bool(config.build.artifacts or load_harness(config).artifacts)


def _plugins() -> "EntryPoints":
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINT_GROUP)


def _plugin_error(kind: str, problem: str) -> UsageError:
    return UsageError(f"harness.kind: '{kind}' {problem}. Fix its package, or choose another harness.")
