"""The files beside the config that a setup or a hook names, and that instances so need."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from perftui.store.blobs import Member, file_member

_MAX_SCRIPT_BYTES = 64 * 2**20


def paths_named_in(*commands: str | None) -> list[str]:
    """The words that could be paths inside a folder."""
    words = {Path(word.rstrip(";")) for command in commands for word in _words(command or "")}
    return sorted(word.as_posix() for word in words if not word.is_absolute() and ".." not in word.parts)


def scripts_named_in(folder: Path, *commands: str | None) -> Iterator[Member]:
    return (
        file_member(folder / path, path) for path in paths_named_in(*commands) if _is_script(folder / path)
    )


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return command.split()


def _is_script(path: Path) -> bool:
    try:
        return path.is_file() and path.stat().st_size <= _MAX_SCRIPT_BYTES
    except OSError:
        return False
