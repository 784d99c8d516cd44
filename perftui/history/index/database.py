"""Creating, migrating and opening the history's SQLite index, which can be rebuilt from the store."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import tenacity

from perftui.model.errors import UsageError

_WAIT_SECONDS = 600
"""How long a writer waits for another one to finish."""
MIGRATIONS = (
    """
    CREATE TABLE objects (name TEXT PRIMARY KEY, problem TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE projects (name TEXT PRIMARY KEY, object TEXT NOT NULL, settings BLOB) WITHOUT ROWID;
    CREATE TABLE versions (
        id INTEGER PRIMARY KEY, project TEXT NOT NULL, name TEXT NOT NULL,
        subject TEXT NOT NULL, author TEXT NOT NULL, time INTEGER NOT NULL, described TEXT NOT NULL,
        parent TEXT NOT NULL, arrival REAL NOT NULL, rank INTEGER NOT NULL,
        is_listed INTEGER NOT NULL, is_run INTEGER NOT NULL, place INTEGER, UNIQUE (project, name)
    );
    CREATE INDEX versions_in_order ON versions (project, place);
    CREATE TABLE links (older INTEGER, newer INTEGER, PRIMARY KEY (newer, older)) WITHOUT ROWID;
    CREATE TABLE replaced (project TEXT, version TEXT, PRIMARY KEY (project, version)) WITHOUT ROWID;
    CREATE TABLE series (
        id INTEGER PRIMARY KEY, project TEXT NOT NULL, configuration TEXT NOT NULL, benchmark TEXT NOT NULL,
        metric TEXT NOT NULL, unit TEXT NOT NULL, better TEXT NOT NULL, size REAL,
        UNIQUE (project, configuration, benchmark, metric, unit, better)
    );
    CREATE TABLE points (
        series INTEGER, version INTEGER, run INTEGER, value REAL NOT NULL, low REAL, high REAL,
        rounds BLOB NOT NULL, PRIMARY KEY (series, version, run)
    ) WITHOUT ROWID;
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, object TEXT NOT NULL, project TEXT NOT NULL,
        configuration TEXT NOT NULL, created REAL NOT NULL, is_collected INTEGER NOT NULL,
        has_alerts INTEGER NOT NULL, rounds INTEGER NOT NULL, recipe TEXT NOT NULL
    );
    CREATE TABLE run_facts (run INTEGER PRIMARY KEY, facts BLOB NOT NULL);
    CREATE TABLE covered (
        run INTEGER, version INTEGER, has_values INTEGER NOT NULL, PRIMARY KEY (run, version)
    ) WITHOUT ROWID;
    CREATE TABLE changes (series INTEGER NOT NULL, run INTEGER NOT NULL, change BLOB NOT NULL);
    CREATE INDEX changes_by_series ON changes (series);
    CREATE INDEX changes_by_run ON changes (run)
    """,
    # Format 2 changed units and the values of rounds, so this empties the index to have every object re-read.
    """
    DELETE FROM objects; DELETE FROM projects; DELETE FROM versions; DELETE FROM links; DELETE FROM replaced;
    DELETE FROM series; DELETE FROM points; DELETE FROM runs; DELETE FROM run_facts; DELETE FROM covered;
    DELETE FROM changes;
    CREATE TABLE imports (name TEXT PRIMARY KEY, digest TEXT NOT NULL, made_up TEXT NOT NULL) WITHOUT ROWID;
    CREATE INDEX imports_by_digest ON imports (digest);
    CREATE TABLE noise (series INTEGER PRIMARY KEY, created REAL NOT NULL, noise REAL);
    CREATE TABLE listed (run INTEGER, version INTEGER, PRIMARY KEY (run, version)) WITHOUT ROWID;
    CREATE TABLE taken (project TEXT, version TEXT, owner TEXT NOT NULL, PRIMARY KEY (project, version))
    """,
    """
    CREATE TABLE accepted (
        project TEXT NOT NULL, configuration TEXT NOT NULL, benchmark TEXT NOT NULL, metric TEXT NOT NULL,
        version TEXT NOT NULL, object TEXT NOT NULL, note TEXT
    );
    CREATE INDEX accepted_by_version ON accepted (version)
    """,
    # Imports are told apart by more than before, so this has every object re-read.
    """
    DELETE FROM objects; DELETE FROM projects; DELETE FROM versions; DELETE FROM links; DELETE FROM replaced;
    DELETE FROM series; DELETE FROM points; DELETE FROM runs; DELETE FROM run_facts; DELETE FROM covered;
    DELETE FROM changes; DELETE FROM imports; DELETE FROM noise; DELETE FROM listed; DELETE FROM taken;
    DELETE FROM accepted;
    CREATE TABLE import_labels (
        project TEXT, stated TEXT, identity TEXT, configuration TEXT NOT NULL, benchmark TEXT NOT NULL,
        plain_configuration TEXT NOT NULL, plain_name TEXT NOT NULL, PRIMARY KEY (project, stated, identity)
    );
    CREATE INDEX import_labels_by_name ON import_labels (benchmark);
    CREATE TABLE code (series INTEGER, version INTEGER, hash TEXT NOT NULL, PRIMARY KEY (series, version))
    """,
    """
    CREATE TABLE branch_records (
        project TEXT, object TEXT, record BLOB NOT NULL, PRIMARY KEY (project, object)
    );
    CREATE TABLE branches (
        project TEXT, name TEXT, branch BLOB NOT NULL, reach BLOB NOT NULL, PRIMARY KEY (project, name)
    );
    CREATE TABLE branch_versions (
        project TEXT, branch TEXT, place INTEGER NOT NULL, version INTEGER,
        PRIMARY KEY (project, branch, version)
    ) WITHOUT ROWID;
    CREATE INDEX branch_versions_in_order ON branch_versions (project, branch, place);
    CREATE TABLE off_main (project TEXT, version TEXT, PRIMARY KEY (project, version)) WITHOUT ROWID
    """,
    # Each branch has its own noise, so this has the runs re-read to keep that of every run.
    """
    DELETE FROM objects WHERE name LIKE 'history/runs/%';
    DROP TABLE noise;
    CREATE TABLE noise (
        series INTEGER, created REAL, version INTEGER NOT NULL, noise REAL, PRIMARY KEY (series, created)
    ) WITHOUT ROWID
    """,
)
"""The SQL scripts that each advance the schema by one version. Never change one that was released."""
IMPORTED = 0
"""The run id that imported values have in the table `points`."""


def connect(path: Path | None, migrations: Sequence[str] = MIGRATIONS) -> sqlite3.Connection:
    """Open an index and migrate it to the current schema. Without a path, the index is in memory."""
    database = sqlite3.connect(path or ":memory:", timeout=_WAIT_SECONDS, isolation_level=None)
    try:
        _enable_wal(database)
        database.execute("PRAGMA synchronous = NORMAL")
        if _schema_version(database) != len(migrations):
            with writing(database):
                _migrate(database, migrations, path)
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def writing(database: sqlite3.Connection) -> Iterator[None]:
    """Run the body of a `with` statement as one write transaction.

    Until it ends, other writers wait, and readers see the earlier data.
    """
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def clear(database: sqlite3.Connection) -> None:
    for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        database.execute(f"DELETE FROM {table}")


@tenacity.retry(
    retry=tenacity.retry_if_exception_message(match=".*locked"),
    wait=tenacity.wait_random(0.01, 0.1),
    stop=tenacity.stop_after_delay(30),
    reraise=True,
)
def _enable_wal(database: sqlite3.Connection) -> None:
    """Switch the database to write-ahead logging.

    If two processes open a new file at once, the switch can fail, because SQLite does not wait for the lock.
    So this function is retried.
    """
    database.execute("PRAGMA journal_mode = WAL")


def _schema_version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _migrate(database: sqlite3.Connection, migrations: Sequence[str], path: Path | None) -> None:
    if (found := _schema_version(database)) > len(migrations):
        raise UsageError(
            f"The history's index, {path}, was written by a newer perftui. Upgrade, or delete that file: "
            "perftui rebuilds it from the store."
        )
    for script in migrations[found:]:
        # `executescript` would commit, and let another writer see half a schema.
        for statement in script.split(";"):
            database.execute(statement)
    database.execute(f"PRAGMA user_version = {len(migrations)}")
