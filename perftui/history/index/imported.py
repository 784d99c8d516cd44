"""Queries on what imported files say beside their values."""

import sqlite3

from msgspec.structs import replace

from perftui.history.index.branch_view import sql_list
from perftui.history.model import Change, Track


def with_edit(database: sqlite3.Connection, track: Track, change: Change) -> Change:
    """Return a change with `benchmark_changed` set if the imported hashes of its source differ."""
    query = f"""
        SELECT count(DISTINCT hash) FROM code JOIN versions ON versions.id = version
        WHERE series IN {sql_list(track.series)} AND name IN (?, ?)
    """
    (hashes,) = database.execute(query, (change.previous, change.version)).fetchone()
    return replace(change, benchmark_changed=hashes > 1)


def measured_as(database: sqlite3.Connection, track: Track) -> tuple[str, str]:
    """Return the configuration and the name under which a run would measure a track's benchmark."""
    query = """
        SELECT plain_configuration, plain_name FROM import_labels
        WHERE (project, configuration, benchmark) = (?, ?, ?)
    """
    own = (track.configuration, track.benchmark)
    configuration, name = database.execute(query, (track.project, *own)).fetchone() or own
    # What follows the track's name there is Go's suffix for GOMAXPROCS, which the harness leaves out.
    return configuration, track.benchmark if name.startswith(track.benchmark) else name
