"""The quarantine: copies of the files that `import` could not read, each with the reason."""

import contextlib
import hashlib
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct, field

from perftui.config.home import private_folder
from perftui.config.schema import Store
from perftui.formats.registry import Source
from perftui.history.importing.find_files import SourceFiles
from perftui.history.stored import ImportOptions
from perftui.model.errors import UsageError
from perftui.model.manifest import FORMAT, check_format
from perftui.model.text import suggestion
from perftui.store.files import write_atomically


class QuarantinedImport(Struct, frozen=True):
    """A result file that could not be imported, with the reason and the settings needed to try again."""

    format: int
    id: str
    name: str
    origin: str
    """The absolute path of the original result file."""
    reason: str
    time: float
    options: ImportOptions = field(name="filing")
    store: dict[str, str]
    repo: str | None
    copies: dict[str, str]
    """The file name of each copy in the quarantine, by the original's key in `Source.files`."""

    @property
    def folder(self) -> Path:
        return _quarantine_folder() / self.id

    @property
    def source_files(self) -> SourceFiles:
        """The quarantine's copies of the files, which the user may edit."""
        return SourceFiles(
            self.name, {name: self.folder / "files" / copy for name, copy in self.copies.items()}
        )

    def save(self) -> None:
        write_atomically(self.folder / "case.json", msgspec.json.encode(self))

    def drop(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def quarantine_source(
    source_files: SourceFiles,
    source: Source,
    reason: str,
    options: ImportOptions,
    store: Store,
    repo: str | None,
) -> QuarantinedImport:
    """Copy a result file and its companion files to the quarantine, and return the new entry.

    The entry's id depends on the content, so that tomorrow's broken `results.json` does not replace today's.
    """
    origin = os.fsencode(source_files.main.absolute()).decode(errors="replace")
    digest = hashlib.sha256(msgspec.json.encode((origin, options.version, store.url)))
    digest.update(options.branch.encode())
    for data in source.files.values():
        digest.update(data)
    copies = {}
    for number, name in enumerate(source.files):
        prefix = f"{number}-" if number else ""
        copies[name] = prefix + Path(name).name[-60:]
    settings = store.model_dump(exclude_none=True)
    entry = QuarantinedImport(
        FORMAT,
        digest.hexdigest()[:8],
        source_files.name,
        origin,
        reason,
        time.time(),
        options,
        settings,
        repo,
        copies,
    )
    for name, path in entry.source_files.paths.items():
        if not path.exists():  # The user may have begun to fix an earlier copy.
            write_atomically(path, source.files[name])
            with contextlib.suppress(OSError):
                os.utime(path, (entry.time, source_files.paths[name].stat().st_mtime))
    entry.save()
    return entry


def drop_imported(source_files: SourceFiles, source: Source, entries: Sequence[QuarantinedImport]) -> None:
    """Remove a file from the quarantine after it has been imported, for example with another flag.

    Only entries with the same original path and the same content are removed.
    """
    for entry in entries:
        with contextlib.suppress(OSError):
            if (
                entry.origin == str(source_files.main.absolute())
                and entry.source_files.read().files == source.files
            ):
                entry.drop()


def find_quarantined(ids: Sequence[str] = ()) -> list[QuarantinedImport]:
    """Return the entries with these ids, or all entries if none is given, oldest first."""
    entries = {}
    for path in _quarantine_folder().glob("*/case.json"):
        with contextlib.suppress(msgspec.DecodeError, FileNotFoundError):
            entry = msgspec.json.decode(path.read_bytes(), type=QuarantinedImport)
            check_format(entry.format, str(path))
            entries[entry.id] = entry
    for id in ids:
        if id not in entries:
            advice = suggestion(id, entries) if entries else "The quarantine is empty."
            raise UsageError(f"The quarantine has no file '{id}'. {advice}")
    return sorted((entries[id] for id in ids or entries), key=lambda entry: entry.time)


def _quarantine_folder() -> Path:
    return private_folder("quarantine")
