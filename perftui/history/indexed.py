"""A store's history together with its local index, which is kept up to date with the store."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from perftui.config.home import private_folder
from perftui.config.schema import Store
from perftui.formats.registry import Source
from perftui.history.importing.arrays import RoundArrays
from perftui.history.index.database import clear, connect, writing
from perftui.history.index.query import History
from perftui.history.index.write import Indexer
from perftui.history.model import Project
from perftui.history.projects.claims import CLAIMS, read_claim
from perftui.history.stored import ACCEPTED, BRANCHES, PROJECTS, RUNS, ImportRecord, StoredHistory
from perftui.model.errors import DamagedError, PerftuiError, ResultError
from perftui.store.open import open_bucket

_BATCH = 200
"""The number of objects that are indexed in one transaction."""


class IndexedHistory:
    """A store's history and its local SQLite index. What is written through this class goes into both."""

    def __init__(self, stored_history: StoredHistory, database: sqlite3.Connection) -> None:
        self.stored_history = stored_history
        self.database = database

    def history(self, configured: Project | None = None) -> History:
        """Return a `History` for querying the index.

        `configured` has a project's settings from the current config, which override the stored ones.
        """
        return History(self.database, configured)

    def problems(self) -> list[str]:
        """Return a message for each stored object that could not be indexed."""
        return [text for (text,) in self.database.execute("SELECT problem FROM objects WHERE problem != ''")]

    def has(self, name: str) -> bool:
        """Return whether the stored object of this name is in the index."""
        return bool(self.database.execute("SELECT 1 FROM objects WHERE name = ?", [name]).fetchone())

    def has_import(self, name: str) -> bool:
        """Return whether the import with this name is stored already.

        An earlier release of perftui may have stored the same results under another name, because it
        converted them to other units. That counts too.
        """
        known = self.database.execute("SELECT 1 FROM imports WHERE name = ?", [name]).fetchone()
        return bool(known) or self.has(name)

    def placeholder_version(self, digest: str) -> str:
        """Return the placeholder version of an earlier import of the same results, or "" if there is none.

        Results get a placeholder when they are imported without a version. `digest` identifies the results.
        """
        query = "SELECT coalesce(max(made_up), '') FROM imports WHERE digest = ?"
        return str(self.database.execute(query, [digest]).fetchone()[0])

    def catch_up(self, rebuild: bool = False) -> None:
        """Add the store's new objects to the index.

        The index is rebuilt from scratch if `rebuild` is set, if an object was deleted from the store, or if
        a new claim moves results to another project.
        """
        # The index is read before the store, so an object that another writer adds in between
        # does not look as if it had been deleted.
        (names,) = self.database.execute("SELECT json_group_array(name) FROM objects").fetchone()
        indexed = set(msgspec.json.decode(names))
        stored = self.stored_history.names()
        unindexed = [name for name in stored if name not in indexed]
        if rebuild or indexed.difference(stored) or any(map(self._moves_results, unindexed)):
            with writing(self.database):
                clear(self.database)
                self._index(self.stored_history.names())
            return
        for start in range(0, len(unindexed), _BATCH):
            with writing(self.database):
                self._index(unindexed[start : start + _BATCH])

    def add_import(
        self, name: str, record: ImportRecord, files: Mapping[str, bytes], arrays: RoundArrays
    ) -> None:
        """Store an import and index it."""
        if not self.stored_history.add_import(name, record, files):
            self.catch_up()
            return
        with writing(self.database):
            if not self.has(name):
                indexer = Indexer(self.database)
                indexer.add_import(record, arrays)
                indexer.put_in_order()
                self.database.execute("INSERT INTO objects VALUES (?, '')", [name])

    def save_project(self, project: Project, abandoned: Mapping[str, str] | None = None) -> None:
        """Write a project's settings to the store if they have changed.

        People without the project's config then also get its benchmark renames and commit URLs. `abandoned`
        maps each commit that a force-push removed to its former branch. None keeps the stored commits.
        """
        stored = self.history().project(project.name)
        project = replace(project, abandoned=stored.abandoned, abandoned_by=stored.abandoned_by)
        if abandoned is not None:
            project = replace(project, abandoned=tuple(sorted(abandoned)), abandoned_by=dict(abandoned))
        if project != stored:
            self.stored_history.add_project(project)
            self.catch_up()

    def _moves_results(self, name: str) -> bool:
        """Return whether the stored object `name` is a `Claim` that moves results to another project."""
        try:
            return name.startswith(CLAIMS) and bool(read_claim(self.stored_history.bucket, name).taken)
        except DamagedError:
            return False  # The damage is recorded when the object is indexed.

    def _index(self, names: Sequence[str]) -> None:
        """Index stored objects. For one that can't be read, record the problem and continue."""
        indexer = Indexer(self.database)
        for name in self.stored_history.prefetch([name for name in names if not self.has(name)]):
            problem = ""
            try:
                self._index_one(indexer, name)
            except DamagedError as error:
                problem = f"{error} Restore or delete it, and run `perftui history --rebuild`."
            except ResultError as error:
                problem = f"{self.stored_history.bucket.url}/{name} can't be read: {error}."
            self.database.execute("INSERT INTO objects VALUES (?, ?)", (name, problem))
        indexer.put_in_order()

    def _index_one(self, indexer: Indexer, name: str) -> None:
        if name.startswith(RUNS):
            indexer.add_run(name, self.stored_history.read_run(name))
        elif name.startswith(CLAIMS):
            indexer.add_claim(read_claim(self.stored_history.bucket, name))
        elif name.startswith(PROJECTS):
            indexer.add_project(name, self.stored_history.read_project(name))
        elif name.startswith(BRANCHES):
            indexer.add_branch_record(name, self.stored_history.read_branch_record(name))
        elif name.startswith(ACCEPTED):
            indexer.add_acceptances(name, self.stored_history.read_acceptances(name))
        else:
            record, files = self.stored_history.read_import(name)
            record = indexer.with_claimed_names(record)
            source = Source(record.name, files, record.is_format_1)
            indexer.add_import(record, RoundArrays(source, record.options))


def index_file(store: Store) -> Path:
    """Return the path of a store's index on this machine."""
    key = hashlib.sha256(f"{store.url} {store.endpoint}".encode()).hexdigest()[:24]
    return private_folder("history") / f"{key}.sqlite"


@contextmanager
def open_indexed_history(
    store: Store, warn: Callable[[str], object], rebuild: bool = False
) -> Iterator[IndexedHistory]:
    """Open a store's history, with its index up to date. `warn` gets a message for each unreadable object."""
    path = index_file(store)
    try:
        with closing(connect(path)) as database:
            indexed = IndexedHistory(StoredHistory(open_bucket(store)), database)
            indexed.catch_up(rebuild)
            for problem in indexed.problems():
                warn(problem)
            yield indexed
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF not in (
            sqlite3.SQLITE_CORRUPT,
            sqlite3.SQLITE_NOTADB,
        ):
            raise PerftuiError(
                f"Can't use the history's index, {path}: {error}. Check its permissions and free space."
            ) from error
        for file in path.parent.glob(f"{path.name}*"):
            file.unlink(missing_ok=True)
        raise PerftuiError(
            f"The history's index was damaged ({error}), so perftui removed it. Nothing is lost: "
            "run the command again, and it will rebuild the index from the store."
        ) from error
