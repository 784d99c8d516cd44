"""Reading one line of a project's history from the index: the main line, or that of another branch."""

import sqlite3
from collections.abc import Sequence
from functools import cached_property
from itertools import starmap

import msgspec

from perftui.history.index.branches import VERSION_COLUMNS, Reach
from perftui.history.index.join import RunValue
from perftui.history.model import Branch, Change
from perftui.model.version import Version


class BranchView:
    """The versions, values and changes on one line. A branch's line is the main one's up to its fork."""

    def __init__(self, database: sqlite3.Connection, project: str, branch: Branch) -> None:
        self._execute, self._project, self.branch = database.execute, project, branch
        self._parameters = {"project": project, "branch": branch.name, "shared": branch.shared}

    @cached_property
    def versions(self) -> list[Version]:
        query = f"SELECT {VERSION_COLUMNS} FROM versions WHERE project = :project AND place IS NOT NULL"
        if self.branch.is_main:
            return list(starmap(Version, self._execute(f"{query} ORDER BY place", self._parameters)))
        query = f"""
            SELECT {VERSION_COLUMNS} FROM (
                SELECT id, place FROM versions WHERE project = :project AND place < :shared UNION ALL
                SELECT version, place FROM branch_versions WHERE project = :project AND branch = :branch
            ) AS line JOIN versions USING (id) ORDER BY line.place
        """
        return list(starmap(Version, self._execute(query, self._parameters)))

    def end_version(self, series: Sequence[int], direction: str) -> str:
        """Return the id of the first ("ASC") or last ("DESC") version at which the series have a value."""
        has_value = (
            f"EXISTS (SELECT 1 FROM points WHERE series IN {sql_list(series)} AND version = versions.id)"
        )
        shared = "IS NOT NULL" if self.branch.is_main else "< :shared"
        queries = [f"versions WHERE project = :project AND place {shared} AND {has_value} ORDER BY place"]
        if not self.branch.is_main:
            own = f"""
                branch_versions AS own JOIN versions ON versions.id = own.version
                WHERE own.project = :project AND branch = :branch AND {has_value} ORDER BY own.place
            """
            queries.insert(len(queries) if direction == "ASC" else 0, own)
        for query in queries:
            if row := self._execute(
                f"SELECT name FROM {query} {direction} LIMIT 1", self._parameters
            ).fetchone():
                return str(row[0])
        return ""

    def run_values(self, series: Sequence[int]) -> list[RunValue]:
        """Return each run's value at each of the line's own versions, oldest run first."""
        columns, runs = "place, run, value, low, high, points.rounds", "LEFT JOIN runs ON runs.id = run"
        if self.branch.is_main:
            source = f"points JOIN versions ON versions.id = version {runs} WHERE place IS NOT NULL"
        else:
            # CROSS JOIN makes SQLite start from the branch's few versions.
            source = f"""
                branch_versions AS own CROSS JOIN points USING (version) {runs}
                WHERE own.project = :project AND branch = :branch
            """
        query = f"SELECT {columns} FROM {source} AND series IN {sql_list(series)} ORDER BY created"
        return list(starmap(RunValue, self._execute(query, self._parameters)))

    def noise(self, series: Sequence[int]) -> list[float | None]:
        """Return the noise of the newest run that ended on this line, in a list that is empty if none did."""
        on_line = "place IS NOT NULL"
        if not self.branch.is_main:
            on_line = """place < :shared OR EXISTS (SELECT 1 FROM branch_versions AS own
                WHERE own.project = :project AND branch = :branch AND own.version = versions.id)"""
        query = f"""
            SELECT noise FROM noise JOIN versions ON versions.id = version
            WHERE series IN {sql_list(series)} AND ({on_line}) ORDER BY created DESC LIMIT 1
        """
        return [noise for (noise,) in self._execute(query, self._parameters)]

    def had(self, id: str) -> bool:
        """Return whether a commit is one of a branch's own, or was until a rebase or a force-push."""
        return self.owns(id) or (not self.branch.is_main and id in self._reach.lost)

    def owns(self, id: str) -> bool:
        """Return whether a commit is one of a branch's own. That is never so on the main line."""
        return not self.branch.is_main and id in self._reach.commits

    def has(self, change: Change) -> bool:
        """Return whether a change that a run found happened on this line."""
        ends = (change.previous, change.version)
        if not (off_main := [id for id in ends if self._is_off_main(id)]):
            return self.branch.is_main or self._is_shared(change.version)
        if not self.branch.is_main:
            own = self._reach.commits
            return change.version in own and (
                change.previous in own
                or (change.previous not in off_main and self._is_shared(change.previous))
            )
        # A bisection of the main line may end at a commit of a branch that was merged into it.
        query = """
            SELECT 1 FROM runs JOIN listed ON run = runs.id JOIN versions ON versions.id = listed.version
            JOIN off_main ON (off_main.project, off_main.version) = (versions.project, versions.name)
            WHERE runs.name = ?
        """
        return not self._execute(query, [change.run]).fetchone()

    @cached_property
    def _reach(self) -> Reach:
        query = "SELECT reach FROM branches WHERE project = :project AND name = :branch"
        return msgspec.json.decode(self._execute(query, self._parameters).fetchone()[0], type=Reach)

    def _is_off_main(self, id: str) -> bool:
        query = "SELECT 1 FROM off_main WHERE project = ? AND version = ?"
        return bool(self._execute(query, (self._project, id)).fetchone())

    def _is_shared(self, id: str) -> bool:
        """Return whether this branch contains a commit of the main line. A bisection point has no place."""
        query = "SELECT place, time FROM versions WHERE project = ? AND name = ?"
        place, time = self._execute(query, (self._project, id)).fetchone() or (None, 0)
        if place is not None:
            return bool(place < self.branch.shared)
        return id in self._reach.shared or bool(self.branch.fork and 0 < time < self.branch.fork.time)


def sql_list(ids: Sequence[int]) -> str:
    return f"({', '.join(map(str, ids))})"
