"""The settings in which two configurations differ, as far as they can affect what is measured."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from perftui.config.schema import Config
from perftui.config.secrets import masked
from perftui.harnesses.registry import load_harness
from perftui.model.text import one_line

_WITHOUT_EFFECT = {"include", "exclude", "sources", "profile"}
_PYTHON = r"harness\.(python|requirements|locked)|env\.(UV_PYTHON|VIRTUAL_ENV|(PYENV|\w+_PYTHON)_VERSION)"
_JAVA = r"env\.(JAVA_HOME|(JENV|\w+_JAVA)_VERSION)"
_GO, _RUST = r"env\.(GOROOT|GOTOOLCHAIN)", r"env\.RUSTUP_TOOLCHAIN"
_CHOOSE_RUNTIME = {
    "pytest": _PYTHON,
    "asv": _PYTHON,
    "jmh": _JAVA,
    "junit": _JAVA,
    "go": _GO,
    "criterion": _RUST,
    "vitest": r"env\.(\w+_)?NODE(NV|JS)?_VERSION",
}
"""By harness, a pattern for the settings that choose its toolchain or dependencies."""
_LOGIN = re.compile(r"(?<=://)[^/\s]+@")
_LONGEST_VALUE = 60


class Difference(NamedTuple):
    """A setting with its values in the base and in the head. A value is None where it is not set."""

    key: str
    base: object
    head: object

    def __str__(self) -> str:
        return f"{self.key} ({_shown(self.base)} → {_shown(self.head)})"


def differences(base: Config, head: Config) -> list[Difference]:
    """Return how the head differs from the base. Both must have the same kind of harness."""
    one, other = _settings(base), _settings(head)
    found = (Difference(key, one.get(key), other.get(key)) for key in sorted({*one, *other}))
    return [each for each in found if each.base != each.head]


def only_choose_runtime(found: Iterable[Difference], kind: str) -> bool:
    """Return whether these settings can matter only by choosing another toolchain or other dependencies."""
    pattern = _CHOOSE_RUNTIME.get(kind, "|".join(_CHOOSE_RUNTIME.values()))
    return all(re.fullmatch(pattern, each.key) for each in found)


def _settings(config: Config) -> dict[str, object]:
    harness = load_harness(config).settings.model_dump(exclude=_WITHOUT_EFFECT)
    return {
        "build.command": config.build.command,
        **{f"env.{name}": value for name, value in config.env.set.items()},
        **{f"harness.{key}": value for key, value in harness.items()},
    }


def _shown(value: object) -> str:
    if value is None:
        return "not set"
    # Reports get posted in public, and a URL such as that of a package index may hold a login.
    text = one_line(_LOGIN.sub("***@", masked(json.dumps(value, ensure_ascii=False, default=str))))
    half = _LONGEST_VALUE // 2
    return text if len(text) <= _LONGEST_VALUE else f"{text[:half]}…{text[-half:]}"
