"""Laying out a project's branches in the index, from its branch records and its measured versions."""

import sqlite3
from collections.abc import Mapping, Sequence

import msgspec

from perftui.history.branches.lines import Line, Lines
from perftui.history.branches.records import BranchRecord
from perftui.history.model import UNNAMED_MAIN, Branch
from perftui.model.version import Version

VERSION_COLUMNS = "name, subject, author, time, described, parent"
"""The columns of the table `versions` that make a `Version`."""
_DECODER = msgspec.json.Decoder(BranchRecord)


class Reach(msgspec.Struct, frozen=True):
    """Which commits a branch contains. It is kept apart from `Branch`, because it may be large."""

    commits: frozenset[str]
    """Its commits that are not on the main line, whether they were measured or not."""
    shared: frozenset[str]
    """The fork, and its nearest ancestors."""
    lost: frozenset[str] = frozenset()
    """The commits that it had before a rebase or a force-push."""


def read_lines(database: sqlite3.Connection, project: str) -> Lines:
    rows = database.execute("SELECT record FROM branch_records WHERE project = ? ORDER BY object", [project])
    records = [_DECODER.decode(record) for (record,) in rows]
    query = "SELECT name, arrival FROM versions WHERE project = ? AND is_listed"
    has_branches = any(each.branches or each.merged for each in records)
    return Lines(records, dict(database.execute(query, [project])) if has_branches else {})


def write_branches(
    database: sqlite3.Connection,
    project: str,
    lines: Lines,
    main_line: Sequence[tuple[str, int]],
    ids: Mapping[str, int],
) -> None:
    """Replace a project's branches in the index.

    `main_line` has the id and the commit time of each version on the main line, in order. `ids` has the row
    id of each version that a run or an import lists.
    """
    for table in ("branches", "branch_versions", "off_main"):
        database.execute(f"DELETE FROM {table} WHERE project = ?", [project])
    database.executemany("INSERT INTO off_main VALUES (?, ?)", ((project, id) for id in lines.off_main))
    places = {id: place for place, (id, _) in enumerate(main_line)}
    branches = [
        (
            Branch(lines.main or UNNAMED_MAIN, is_main=True, own=len(main_line)),
            Reach(frozenset(), frozenset()),
        )
    ]
    for name, line in lines.branches.items():
        commits = lines.own_commits(name)
        if own := [id for id in commits if id in ids]:
            fork, ancestors = _fork(database, project, line, len(line.commits) - len(commits))
            shared = _count_shared(fork, ancestors, main_line, places)
            branch = Branch(name, False, len(own), shared, fork, line.state)
            lost = (line.ever & lines.off_main).difference(commits)
            branches.append((branch, Reach(frozenset(commits), frozenset(ancestors), frozenset(lost))))
            rows = ((project, name, place, ids[id]) for place, id in enumerate(own, shared))
            database.executemany("INSERT INTO branch_versions VALUES (?, ?, ?, ?)", rows)
    encode = msgspec.json.encode
    database.executemany(
        "INSERT OR IGNORE INTO branches VALUES (?, ?, ?, ?)",
        ((project, branch.name, encode(branch), encode(reach)) for branch, reach in branches),
    )


def _fork(
    database: sqlite3.Connection, project: str, line: Line, landed: int
) -> tuple[Version | None, list[str]]:
    """Return a branch's fork, and the ids of the fork and its nearest ancestors, newest first.

    `landed` is how many of the line's first commits have reached the main line, which moves the fork.
    """
    ancestors = [*line.commits[:landed][::-1], *([line.fork.id] if line.fork else []), *line.before_fork]
    if not landed:
        return line.fork, ancestors
    query = f"SELECT {VERSION_COLUMNS} FROM versions WHERE project = ? AND name = ?"
    row = database.execute(query, (project, ancestors[0])).fetchone()
    return Version(*row) if row else Version(ancestors[0], time=line.fork.time if line.fork else 0), ancestors


def _count_shared(
    fork: Version | None,
    ancestors: Sequence[str],
    main_line: Sequence[tuple[str, int]],
    places: Mapping[str, int],
) -> int:
    """Return how many of the main line's first versions a branch contains."""
    if (place := next((places[id] for id in ancestors if id in places), None)) is not None:
        return place + 1
    forked = fork.time if fork else 0
    return next((at for at, (_, time) in enumerate(main_line) if not 0 < time < forked), len(main_line))
