"""The files beside the config that a setup or a hook names, and that instances so need."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from perftui.store.blobs import Member, file_member

_MAX_SCRIPT_BYTES = 64 * 2**20


def scripts_named_in(folder: Path, *commands: str | None) -> Iterator[Member]:
    words = {Path(word.rstrip(";")) for command in commands for word in _words(command or "")}
    inner = sorted(word for word in words if not word.is_absolute() and ".." not in word.parts)
    return (file_member(folder / word, word.as_posix()) for word in inner if _is_script(folder / word))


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
