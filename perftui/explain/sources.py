"""Matching a profile's frames to the functions in a version's sources, and diffing those functions."""

import difflib
import glob
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from perftui.explain.folded import RawFrame
from perftui.harnesses.base import Survey
from perftui.impact.languages import outline_of
from perftui.impact.outline import Kind, Unit
from perftui.impact.script_outline import SCRIPT_SUFFIXES, script_functions
from perftui.model.text import printable

_CHECKOUT = re.compile(r"/(?:[0-9a-f]{12}|incremental)/src/(.+)")
_THIRD_PARTY = re.compile(r"(^|/)(_?vendor|node_modules|site-packages)/")
_JVM_SOURCES = (".java", ".kt", ".scala", ".groovy")
_MAX_DIFF_LINES, _MAX_LINE_LENGTH = 200, 300
_CONTEXT_LINES = 3

LineRange = tuple[int, int]
"""The first and the last line, counted from 1."""


class FunctionId(NamedTuple):
    """What identifies a function in both versions. Only the project's own functions have a path."""

    name: str
    path: str = ""


class Sources:
    """The source files of one version, in which the functions of a profile are looked up.

    If perftui can't parse a file's language, it estimates where a function is from the line numbers of the
    frames that have been passed to `identify`.
    """

    def __init__(self, project: Survey, subfolder: str = "") -> None:
        self._project, self._subfolder = project, subfolder
        self._paths = {path for path in project.paths if not _THIRD_PARTY.search(path)}
        self._paths_by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in sorted(self._paths, key=lambda each: (len(each), each)):
            self._paths_by_name[posixpath.basename(path)].append(path)
        self._jvm_folders = {posixpath.dirname(path) for path in self._paths if path.endswith(_JVM_SOURCES)}
        self._sampled_lines: defaultdict[FunctionId, set[int]] = defaultdict(set)
        self.identify, self.text = cache(self._identify), cache(self._text)
        self._file, self._functions = cache(self._find_file), cache(self._outline)

    def units(self, function: FunctionId) -> list[Unit]:
        """Return a function's definitions in the parsed source file, one for each overload.

        Overloads count as one function, because its parameters may differ between the versions.
        """
        return [unit for unit in self._functions(function.path) if _name(unit) == function.name]

    def line_ranges(self, function: FunctionId) -> list[LineRange]:
        """Return the first and the last line of each definition of a function.

        If no definition is found, return one range around the lines that the profiler sampled in the
        function.
        """
        if units := self.units(function):
            return [unit.lines for unit in units]
        lines = self._sampled_lines.get(function, set()) - {0}
        return [(max(1, min(lines) - _CONTEXT_LINES), max(lines) + _CONTEXT_LINES)] if lines else []

    def _identify(self, frame: RawFrame) -> FunctionId:
        """Return the function that a frame belongs to."""
        if not (path := self._file(frame.path)):
            return FunctionId(frame.name)
        # A lambda or a closure is part of its function, as its own name may change with any commit.
        enclosing = [unit for unit in self._functions(path) if unit.lines[0] <= frame.line <= unit.lines[1]]
        last = frame.name.rpartition(".")[2]
        enclosing.sort(
            key=lambda unit: (_name(unit).rpartition(".")[2] != last, unit.lines[1] - unit.lines[0])
        )
        function = FunctionId(_name(enclosing[0]) if enclosing else frame.name, path)
        self._sampled_lines[function].add(frame.line)
        return function

    def _find_file(self, path: str) -> str:
        """Return the project's file that a frame's path refers to, or "" if there is none.

        The path may lack leading folders, such as src/main/java.
        """
        if path.startswith("/"):
            inside = _CHECKOUT.search(path)
            path = inside[1].removeprefix(f"{self._subfolder}/") if inside else ""
        path = path.removeprefix("./")
        matching = (
            each for each in self._paths_by_name[posixpath.basename(path)] if f"/{each}".endswith(f"/{path}")
        )
        return next(matching, "") or (self._file_declaring(path) if path.endswith(".java") else "")

    def _file_declaring(self, path: str) -> str:
        """Return the project's file that declares a JVM class, or "" if there is none.

        `path` is made from the class's name, such as `com/shop/Cart.java`. The real file may have another
        name.
        """
        package, name = posixpath.split(path.removesuffix(".java"))
        folders = {each for each in self._jvm_folders if not package or f"/{each}".endswith(f"/{package}")}
        declaration = re.compile(rf"\b(class|interface|enum|record|object|trait)\s+{re.escape(name)}\b")
        if not folders:
            return ""
        for each in sorted(self._paths):
            if posixpath.dirname(each) in folders and each.endswith(_JVM_SOURCES):
                is_facade = posixpath.basename(each) == f"{name.removesuffix('Kt')}.kt"
                if is_facade or declaration.search(self.text(each)):
                    return each
        return ""

    def _text(self, path: str) -> str:
        return self._project.read([glob.escape(path)]).get(path, b"").decode(errors="replace")

    def _outline(self, path: str) -> list[Unit]:
        if path in self._paths and path.endswith(SCRIPT_SUFFIXES):
            return script_functions(path, self.text(path).encode())
        outline = outline_of(path, self.text(path).encode()) if path in self._paths else None
        return [unit for unit in outline.units.values() if unit.kind is Kind.FUNCTION] if outline else []


def function_diff(function: FunctionId, older: Sources, newer: Sources) -> str:
    """Return a function's diff, or "" if the versions differ at most in its comments and formatting."""
    if not function.path or older.text(function.path) == newer.text(function.path):
        return ""
    digests = [[unit.digest for unit in each.units(function)] for each in (older, newer)]
    if digests[0] and digests[0] == digests[1]:
        return ""
    old, new = (each.text(function.path).split("\n") for each in (older, newer))
    lines = list(_hunks(old, new, older.line_ranges(function), newer.line_ranges(function)))
    if len(lines) > _MAX_DIFF_LINES:
        lines[_MAX_DIFF_LINES:] = [f"… {len(lines) - _MAX_DIFF_LINES} more lines"]
    return "\n".join(printable(line)[:_MAX_LINE_LENGTH] for line in lines)


def _hunks(
    old: list[str], new: list[str], old_ranges: list[LineRange], new_ranges: list[LineRange]
) -> Iterator[str]:
    """Yield the unified diff from `old` to `new`, limited to the given line ranges of each."""
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes():
        rows = []
        for kind, old_start, old_end, new_start, new_end in group:
            if kind != "equal":
                removed = _within(old_start, old_end, old_ranges)
                rows += [(f"-{old[at]}", at, new_start) for at in removed]
            added = _within(new_start, new_end, new_ranges)
            if kind == "equal":
                rows += [(f" {new[at]}", old_start + at - new_start, at) for at in added]
            else:
                rows += [(f"+{new[at]}", old_end, at) for at in added]
        if any(text[0] != " " for text, _, _ in rows):
            yield f"@@ -{rows[0][1] + 1} +{rows[0][2] + 1} @@"
            yield from (text for text, _, _ in rows)


def _within(start: int, end: int, line_ranges: list[LineRange]) -> list[int]:
    return [at for at in range(start, end) if any(first <= at + 1 <= last for first, last in line_ranges)]


def _name(unit: Unit) -> str:
    return re.split(r"[(#]", unit.key)[0]
