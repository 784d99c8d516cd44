"""Keeping a test's cases apart if pytest names them by their position, as in `case0` and `case1`.

A set yields its items in another order in each process, so such a name could mean another case in each round.
"""

from __future__ import annotations

import json
import re
import reprlib
from collections.abc import Generator
from functools import cached_property
from typing import Any

import pytest

from ..common.context import Site
from ..common.stable_names import stable_name

_LISTED = "pytest-cases.json"
_HASHED_PER_PROCESS = re.compile(r"""['"<]|None""")
"""A sign of anything but numbers in a value's description. Sets of numbers keep their order."""


class _Describer(reprlib.Repr):
    """Describes a value briefly, and in the same way in every process."""

    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother, self.maxtuple, self.maxdict = 4, 200, 200, 20, 20

    def repr1(self, value: Any, level: int) -> str:
        try:
            return super().repr1(value, level)
        except Exception:  # For example, Python refuses to print a huge integer.
            return f"<{type(value).__name__}>"

    def repr_instance(self, value: Any, level: int) -> str:
        has_own_repr = any("__repr__" in vars(each) for each in type(value).__mro__[:-1])
        if has_own_repr:
            return stable_name(super().repr_instance(value, level))
        return f"<{type(value).__name__} {self.repr1(getattr(value, '__dict__', {}), level - 1)}>"


_describe = _Describer().repr


class CaseOrder:
    """A pytest plugin that sorts a set of cases, and fails a case that has taken another's position."""

    def __init__(self, site: Site) -> None:
        self._file = site.home / _LISTED

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None, Any, None]:
        parametrize = metafunc.parametrize

        def parametrize_in_order(argnames: Any, argvalues: Any, *more: Any, **options: Any) -> None:
            parametrize(argnames, _in_order(argvalues), *more, **options)

        setattr(metafunc, "parametrize", parametrize_in_order)  # noqa: B010
        yield

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """Fail the test if it has the values that another of its cases had when they were listed."""
        if not (values := _positional_values(item)):
            return
        listed = self._listed.get(_function_of(item), {})
        if values != listed.get(item.nodeid, values) and values in listed.values():
            pytest.fail("its cases come in another order in each process; sort them", pytrace=False)

    @cached_property
    def _listed(self) -> dict[str, dict[str, str]]:
        return dict(json.loads(self._file.read_text())) if self._file.exists() else {}


def save_cases(site: Site, items: list[pytest.Item]) -> None:
    """Record the values of the listed cases that are named by their position."""
    listed: dict[str, dict[str, str]] = {}
    for item in items:
        if values := _positional_values(item):
            listed.setdefault(_function_of(item), {})[item.nodeid] = values
    (site.home / _LISTED).write_text(json.dumps(listed))


def _in_order(cases: Any) -> Any:
    """Return the cases sorted, if they are a set whose order differs between processes."""
    if isinstance(cases, (set, frozenset)) and any(_HASHED_PER_PROCESS.search(_describe(c)) for c in cases):
        return sorted(cases, key=_describe)
    return cases


def _positional_values(item: pytest.Item) -> str:
    """Return a description of those of a case's values for which its id has only a position, or ""."""
    if (case := getattr(item, "callspec", None)) is None:
        return ""
    names = (name for name in case.params if re.search(rf"(^|-){re.escape(name)}\d+(-|$)", case.id))
    return ", ".join(_describe(case.params[name]) for name in names)


def _function_of(item: pytest.Item) -> str:
    return item.nodeid.partition("[")[0]
