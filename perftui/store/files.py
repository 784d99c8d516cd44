"""Writing files so that a crash leaves the old content or the new, never half."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A hidden file to fill and then rename; it is removed if it is still there afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=folder, prefix=".draft-")
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def write_durably(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def write_atomically(path: Path, data: bytes) -> None:
    with draft_in(path.parent) as draft:
        write_durably(draft, data)
        draft.replace(path)


def whole_lines(data: bytes) -> bytes:
    """Without the torn last line that a crash during an append leaves."""
    return data[: data.rfind(b"\n") + 1]
