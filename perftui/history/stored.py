"""Reading and writing the history's objects in the store. docs/reference/storage.md describes them."""

import contextlib
import gzip
import io
import json
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import msgspec
from msgspec import Struct, field

from perftui.history.branches.records import BranchRecord
from perftui.history.model import Acceptances, Project, RunSummary
from perftui.history.projects.claims import CLAIMS
from perftui.history.upgrade import upgraded_summary
from perftui.model.errors import DamagedError
from perftui.model.version import Version
from perftui.store.bucket import Bucket
from perftui.store.parallel_reads import read_all
from perftui.store.records import pack, safe_name, unpack

RUNS, IMPORTS, PROJECTS = "history/runs/", "history/imports/", "history/projects/"
ACCEPTED, BRANCHES = "history/accepted/", "history/branches/"
ROUND_NUMBER = "{n}"
"""The text in `--version` that is replaced by the number of each round."""
Document = TypeVar("Document")


class ImportOptions(Struct, frozen=True, omit_defaults=True):
    """The flags that the user gave to `perftui import`.

    A flag that was not given is "". One that was given overrides what the imported file says.
    """

    project: str = ""
    version: str = ""
    configuration: str = ""
    format: str = ""
    unit: str = ""
    default_project: str = field(default="", name="usual_project")
    """The project for results if neither the user nor the file names one."""
    stored_names: dict[str, str] = field(default_factory=dict, name="kept_as")
    """The name under which each project is stored, by its usual name. Only names that differ are listed."""
    branch: str = ""

    def name_of(self, project: str) -> str:
        """Return a project's name in the history."""
        return self.stored_names.get(project, project)

    @property
    def is_numbered(self) -> bool:
        """Whether `--version` contains `{n}`, which makes each round of a series a version of its own."""
        return ROUND_NUMBER in self.version


class ImportRecord(Struct, frozen=True):
    """The header of a stored import. The contents of the imported files follow it."""

    name: str
    time: float
    options: ImportOptions = field(name="filing")
    sizes: dict[str, int]
    """The size in bytes of each file, by its name, in the order in which they are stored."""
    versions: tuple[tuple[str, str, Version], ...]
    """For each version: its project, its spelling in the file, and the version that it resolved to."""
    replaces: str = ""
    """The placeholder version that an earlier import of these results, without `--version`, would have got.

    The history hides that version, so that the results don't appear twice. It is "" if there is none to hide.
    """
    is_format_1: bool = field(default=True, name="guesses_encoding")
    """Whether the import was stored in format 1, and so must be read as it was then.

    Such records lack this key, which is why the default is true. New imports set it to false.
    """
    labels: tuple[tuple[str, str, str, str], ...] = ()
    """For each benchmark with several possible names: its configuration, its identity, and its `Label`."""


class StoredHistory:
    """The run summaries, imports, project settings, branches and accepted regressions in a store."""

    def __init__(self, bucket: Bucket) -> None:
        self.bucket = bucket
        self._fetched: dict[str, bytes | None] = {}

    def names(self) -> list[str]:
        """Return the names of the history's stored objects.

        Claims come first, because they decide which project the other objects belong to.
        """
        kinds = (CLAIMS, RUNS, IMPORTS, PROJECTS, ACCEPTED, BRANCHES)
        return [name for name in self.bucket.names("history/") if name.startswith(kinds)]

    def prefetch(self, names: Sequence[str]) -> Iterator[str]:
        """Download objects in parallel, and yield each name once its object has arrived.

        Until the next name is yielded, the `read_` methods read that object from memory.
        """
        try:
            for name, data in read_all(self.bucket, names):
                self._fetched = {name: data}
                yield name
        finally:
            self._fetched = {}

    def add_run(self, summary: RunSummary, journal_size: int) -> None:
        """Store a run's summary.

        The object's name includes `journal_size`, so a later summary of the same run sorts after an earlier
        one.
        """
        self.bucket.create(f"{RUNS}{summary.facts.id}.{journal_size:014}.jsonl.gz", pack(_json_line(summary)))

    def add_project(self, project: Project) -> None:
        self.bucket.create(_newest_name(PROJECTS), pack(_json_line(project)))

    def add_acceptances(self, acceptances: Acceptances) -> None:
        self.bucket.create(_newest_name(ACCEPTED), pack(_json_line(acceptances)))

    def add_branch_record(self, record: BranchRecord) -> None:
        self.bucket.create(_newest_name(f"{BRANCHES}{safe_name(record.project)}/"), pack(_json_line(record)))

    def latest_branch_record(self, project: str) -> BranchRecord | None:
        """Return a project's newest branch record that can be read, if there is one."""
        for name in reversed(self.bucket.names(f"{BRANCHES}{safe_name(project)}/")):
            with contextlib.suppress(DamagedError):  # The index reports the damage.
                return self.read_branch_record(name)
        return None

    def read_branch_record(self, name: str) -> BranchRecord:
        return self._decode(name, self._read(name), BranchRecord)

    def add_import(self, name: str, record: ImportRecord, files: Mapping[str, bytes]) -> bool:
        """Store an import. Return False if one of that name exists already."""
        return self.bucket.create(name, pack(_json_line(record), *files.values()))

    def read_run(self, name: str) -> RunSummary:
        data = self._read_compressed(name)
        summary = self._decode(name, unpack(data, f"{self.bucket.url}/{name}"), RunSummary)
        with gzip.open(io.BytesIO(data)) as file:
            return upgraded_summary(summary) if json.loads(file.readline())["format"] == 1 else summary

    def read_project(self, name: str) -> Project:
        return self._decode(name, self._read(name), Project)

    def read_acceptances(self, name: str) -> Acceptances:
        return self._decode(name, self._read(name), Acceptances)

    def read_import(self, name: str) -> tuple[ImportRecord, dict[str, bytes]]:
        """Return an import's header, and the content of each of its files by name."""
        data = self._read(name)
        start = data.find(b"\n") + 1
        record, files = self._decode(name, data[:start], ImportRecord), {}
        for path, size in record.sizes.items():
            files[path] = data[start : start + size]
            start += size
        return record, files

    def _read(self, name: str) -> bytes:
        return unpack(self._read_compressed(name), f"{self.bucket.url}/{name}")

    def _read_compressed(self, name: str) -> bytes:
        return self._fetched.get(name) or self.bucket.read(name) or b""

    def _decode(self, name: str, line: bytes, kind: type[Document]) -> Document:
        try:
            return msgspec.json.decode(line, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise DamagedError(f"{self.bucket.url}/{name} is damaged ({error}).") from error


def import_name(digest: str) -> str:
    """Return the name in the store of the import with this digest."""
    return f"{IMPORTS}{digest}.gz"


def run_id_of(name: str) -> str:
    """Return the id of the run, given the name of its summary in the store."""
    return name.removeprefix(RUNS).partition(".")[0]


def _newest_name(prefix: str) -> str:
    """Return a new object's name that sorts after the names of those that were written earlier."""
    return f"{prefix}{time.time_ns():020}-{secrets.token_hex(4)}.jsonl.gz"


def _json_line(document: Struct) -> bytes:
    return msgspec.json.encode(document) + b"\n"
