"""Finding and reading the result files to import.

Some formats need companion files too, such as the file in which asv describes its benchmarks.
"""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from perftui.formats.folders import companion_files, group_sources
from perftui.formats.registry import Source
from perftui.model.errors import UsageError

MAX_BYTES = 2**30
"""The size of the largest file that can be imported."""
_IGNORED_NAMES = re.compile(r"\.|readme|licen[cs]e", re.IGNORECASE)


class SourceFiles(NamedTuple):
    """The paths of one result file to import, and of the companion files that its format needs."""

    name: str
    paths: dict[str, Path]
    """The path of each file, by the relative name that the format's parser sees. The main file is first."""
    is_from_folder: bool = False
    """Whether it was found in a folder, and not named by the user."""

    @property
    def main(self) -> Path:
        return next(iter(self.paths.values()))

    def read(self) -> Source:
        return Source(self.name, {name: _read(path) for name, path in self.paths.items()})


def find_sources(paths: Sequence[Path]) -> list[SourceFiles]:
    """Return the result files to import: each file in `paths`, and those found in each folder in `paths`."""
    for path in paths:
        if not path.exists():
            raise UsageError(f"There is no file or folder at {path}. Check its name.")
    found = [
        each for path in paths for each in (_in_folder(path) if path.is_dir() else [_with_companions(path)])
    ]
    if not found:
        raise UsageError(f"{paths[0]} has no files. Name a file or a folder with results.")
    return found


def _with_companions(path: Path) -> SourceFiles:
    beside = {name: path.parent / name for name in companion_files(path.absolute().as_posix())}
    needed = {name: each for name, each in beside.items() if each.is_file()}
    return SourceFiles(_as_text(str(path)), {_as_text(path.name): path, **needed})


def _in_folder(folder: Path) -> Iterator[SourceFiles]:
    files: dict[str, Path] = {}
    for top, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") or name in (".benchmarks", ".asv")]
        visible = (Path(top, name) for name in names if not _IGNORED_NAMES.match(name))
        files |= {_as_text(each.relative_to(folder).as_posix()): each for each in visible if each.is_file()}
    for name, members in sorted(group_sources(sorted(files)), key=lambda each: _by_number(each[0])):
        # A companion may lie outside the folder. asv describes the benchmarks above each machine's folder.
        outside = {
            each: path
            for each, path in _with_companions(files[members[0]]).paths.items()
            if path.name not in map(posixpath.basename, members)
        }
        paths = {each: files[each] for each in members} | outside
        yield SourceFiles(_as_text(str(folder / name)), paths, is_from_folder=True)


def _by_number(name: str) -> list[str]:
    """Return a sort key that puts `9.json` before `10.json`.

    The order matters because the history keeps versions without a timestamp in the order of their import.
    """
    return [part.zfill(20) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", name))]


def _read(path: Path) -> bytes:
    """Return a file's content, or raise `OSError` if it is too large."""
    with path.open("rb") as file:
        # The size of a pipe is unknown, so it is read up to the limit.
        data = (
            file.read() if path.is_file() and path.stat().st_size <= MAX_BYTES else file.read(MAX_BYTES + 1)
        )
    if len(data) > MAX_BYTES:
        raise OSError(0, "it is larger than 1 GiB; split it into smaller files", str(path))
    return data


def _as_text(name: str) -> str:
    """Return a file name with any bytes that are not UTF-8 replaced, so that it can be stored as JSON."""
    return os.fsencode(name).decode(errors="replace")
