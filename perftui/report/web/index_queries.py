"""The queries of the history's index that only the web pages need."""

import msgspec
from msgspec.structs import replace

from perftui.history.index.query import History
from perftui.history.model import Change, Track


def changes_of_every_run(history: History, track: Track) -> list[Change]:
    """Return a track's changes as each run reported them, oldest run first. Dismissed ones are included."""
    query = f"""
        SELECT change FROM changes JOIN runs ON runs.id = run
        WHERE series IN ({", ".join("?" * len(track.series))}) ORDER BY created
    """
    stored = (msgspec.json.decode(row[0], type=Change) for row in history._execute(query, track.series))
    return [replace(change, benchmark=track.benchmark) for change in stored]


def first_arrivals(history: History) -> dict[str, float]:
    """Return when the first result of each project entered the history."""
    return dict(history._execute("SELECT project, min(arrival) FROM versions GROUP BY project"))
