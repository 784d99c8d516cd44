"""Adding stored run summaries, imports, settings, branches, acceptances and name claims to the index.

Claims must be added first, because they decide which project the results belong to. The order of the rest
does not matter.
"""

import math
import sqlite3
from array import array
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import pairwise, repeat
from statistics import median

import msgspec
import numpy as np
from msgspec.structs import astuple, replace

from perftui.formats.sizes import split_size
from perftui.history.branches.records import BranchRecord
from perftui.history.importing.arrays import RoundArrays, SeriesName
from perftui.history.importing.series_names import SeriesNames, labelled_series
from perftui.history.index.branches import read_lines, write_branches
from perftui.history.index.database import IMPORTED
from perftui.history.index.order import in_order
from perftui.history.model import UNVERSIONED, Acceptances, Change, Project, RunSummary
from perftui.history.projects.claims import Claim
from perftui.history.stored import ImportRecord
from perftui.model.results import Better, SeriesKey
from perftui.model.version import Version
from perftui.stats.scale import to_log
from perftui.stats.shifts import t_critical

_Row = tuple[int, int, int, float, float | None, float | None, bytes]
_ADD_POINTS = "INSERT OR REPLACE INTO points VALUES (?, ?, ?, ?, ?, ?, ?)"
_ADD_NOISE = "INSERT OR REPLACE INTO noise VALUES (?, ?, ?, ?)"
# A version's details from git, which include an author, take priority over those from a result file.
_ADD_VERSION = """
    INSERT INTO versions
        (project, name, subject, author, time, described, parent, arrival, rank, is_listed, is_run)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (project, name) DO UPDATE SET
        subject = CASE WHEN excluded.author > author THEN excluded.subject ELSE subject END,
        time = CASE WHEN excluded.author > author OR time = 0 THEN excluded.time
            WHEN excluded.author = author AND excluded.time > 0 THEN min(time, excluded.time) ELSE time END,
        author = max(author, excluded.author), parent = max(parent, excluded.parent),
        described = max(described, excluded.described), arrival = min(arrival, excluded.arrival),
        rank = CASE WHEN excluded.arrival < arrival THEN excluded.rank ELSE rank END,
        is_listed = max(is_listed, excluded.is_listed), is_run = max(is_run, excluded.is_run)
"""


class Indexer:
    """Adds stored objects, such as run summaries and imports, to the index.

    Use it within one transaction, and call `put_in_order` after the last object.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._projects: set[str] = set()
        self._taken: dict[str, dict[str, str]] = {}

    def add_claim(self, claim: Claim) -> None:
        rows = ((claim.wanted, id, claim.name) for id in claim.taken)
        self._database.executemany("INSERT OR IGNORE INTO taken VALUES (?, ?, ?)", rows)

    def with_claimed_names(self, record: ImportRecord) -> ImportRecord:
        """Return an import's record with its project names updated.

        A name changes if a `Claim` has moved one of the import's commits to another project.
        """
        owners = {
            name: self._owner(name, (each.id for project, _, each in record.versions if project == name))
            for name in {project for project, *_ in record.versions}
        }
        stored_names = owners | {
            old: owners.get(new, new) for old, new in record.options.stored_names.items()
        }
        versions = tuple((owners[project], spelling, each) for project, spelling, each in record.versions)
        return replace(record, options=replace(record.options, stored_names=stored_names), versions=versions)

    def add_project(self, name: str, project: Project) -> None:
        """Index a project's settings, read from the stored object `name`, unless newer ones are indexed."""
        self._ensure_project(project.name)
        self._database.execute(
            "UPDATE projects SET object = ?, settings = ? WHERE name = ? AND object < ?",
            (name, msgspec.json.encode(project), project.name, name),
        )

    def add_acceptances(self, name: str, acceptances: Acceptances) -> None:
        """Index the marks of one `perftui accept`, read from the stored object `name`."""
        project = self._owner(acceptances.project, (each.version for each in acceptances.changes))
        rows = ((project, *astuple(each), name, acceptances.note) for each in acceptances.changes)
        self._database.executemany("INSERT INTO accepted VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def add_branch_record(self, name: str, record: BranchRecord) -> None:
        """Index what a command saw of a project's branches, read from the stored object `name`."""
        self._ensure_project(record.project)
        row = (record.project, name, msgspec.json.encode(record))
        self._database.execute("INSERT OR REPLACE INTO branch_records VALUES (?, ?, ?)", row)

    def add_run(self, name: str, summary: RunSummary) -> None:
        """Index a run's summary, read from the stored object `name`, unless a later one is indexed.

        A run that was resumed or extended has several summaries. A later one has all the values of an earlier
        one.
        """
        execute = self._database.execute
        owner = self._owner(summary.facts.project, (each.id for each in summary.versions))
        facts = replace(summary.facts, project=owner)
        known = execute("SELECT id, object FROM runs WHERE name = ?", [facts.id]).fetchone()
        run, earlier = known or (None, "")
        if earlier > name:
            return
        place = (facts.project, facts.configuration)
        settings = (summary.is_collected, summary.has_alerts, summary.rounds, summary.harness_digest)
        row = (run, facts.id, name, *place, facts.created, *settings)
        run = execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
        execute("INSERT OR REPLACE INTO run_facts VALUES (?, ?)", (run, msgspec.json.encode(facts)))
        ids = [self._version(facts.project, each, facts.created, 0, is_run=True) for each in summary.versions]
        for point in summary.bisection_points:
            self._version(facts.project, point, facts.created, 0, is_listed=False)
        self._database.executemany("INSERT OR IGNORE INTO links VALUES (?, ?)", pairwise(ids))
        self._database.executemany("INSERT OR IGNORE INTO listed VALUES (?, ?)", zip(repeat(run), ids))
        series = {key: self._series((*place, *key)) for key, _ in summary.series}
        points = (
            (series[key], ids[each.version], run, each.value, each.low, each.high, _packed(each.rounds))
            for key, values in summary.series
            for each in values
        )
        self._database.executemany(_ADD_POINTS, points)
        noises = (
            (series[key], facts.created, ids[values[-1].version], noise)
            for (key, values), noise in zip(summary.series, summary.noise, strict=False)
            if values
        )
        self._database.executemany(_ADD_NOISE, noises)
        execute("DELETE FROM changes WHERE run = ?", [run])
        for change in summary.changes:
            number = series[_key_of(change, series)]
            stored = msgspec.json.encode(replace(change, project=owner))
            execute("INSERT INTO changes VALUES (?, ?, ?)", (number, run, stored))
        with_values = {each.version for _, values in summary.series for each in values}
        covered = set(summary.covered)
        self._database.executemany(
            "INSERT OR REPLACE INTO covered VALUES (?, ?, ?)",
            (
                (run, ids[at], at in with_values)
                for at, each in enumerate(summary.versions)
                if each.id in covered
            ),
        )

    def add_import(self, record: ImportRecord, arrays: RoundArrays) -> None:
        newest_series, newest_version = self._database.execute(
            "SELECT (SELECT coalesce(max(id), 0) FROM series), (SELECT coalesce(max(id), 0) FROM versions)"
        ).fetchone()
        known = {(project, spelling): version for project, spelling, version in record.versions}
        version_ids = [
            self._version(project, known.get((project, spelling)) or Version(spelling), record.time, rank)
            for (project, spelling), rank in arrays.versions.items()
        ]
        names = SeriesNames(arrays, record, self._database)
        series_ids = list(map(self._series, labelled_series(arrays, names.choose())))
        names.save()
        code = ((series_ids[series], version_ids[at], hash) for (series, at), hash in arrays.code.items())
        self._database.executemany("INSERT OR REPLACE INTO code VALUES (?, ?, ?)", code)
        placeholder = next((each.id for each in known.values() if each.id.startswith(UNVERSIONED)), "")
        self._database.execute(
            "INSERT OR IGNORE INTO imports VALUES (?, ?, ?)",
            (arrays.name(record), arrays.digest, placeholder),
        )
        if record.replaces:
            replaced = {(project, record.replaces) for project, _ in arrays.versions}
            self._database.executemany("INSERT OR IGNORE INTO replaced VALUES (?, ?)", replaced)

        def rows() -> Iterator[_Row]:
            for series, version, rounds in _cells(arrays, series_ids, version_ids):
                if series <= newest_series and version <= newest_version:
                    rounds = self._merge_rounds(series, version, rounds)
                yield series, version, IMPORTED, *_value_and_interval(rounds), _packed(rounds)

        self._database.executemany(_ADD_POINTS, rows())

    def put_in_order(self) -> None:
        """Sort the versions of each project that this indexer has changed, and save their positions.

        Only the versions on the main line get a position in the table `versions`.
        """
        execute = self._database.execute
        for project in self._projects:
            (settings,) = execute("SELECT settings FROM projects WHERE name = ?", [project]).fetchone()
            hidden = set(msgspec.json.decode(settings, type=Project).abandoned if settings else ())
            hidden.update(
                name for (name,) in execute("SELECT version FROM replaced WHERE project = ?", [project])
            )
            rows = execute(
                "SELECT id, name, parent, time, arrival, rank, place FROM versions "
                "WHERE project = ? AND is_listed",
                [project],
            ).fetchall()
            ids = {name: id for id, name, *_ in rows}
            precedence = {
                id: (time or arrival, arrival, rank, name)
                for id, name, _, time, arrival, rank, _ in rows
                if name not in hidden
            }
            links = [(ids[parent], id) for id, _, parent, *_ in rows if parent in ids]
            links += execute("SELECT older, newer FROM links")
            lines, about = read_lines(self._database, project), {row[0]: (row[1], row[3]) for row in rows}
            # The other branches are sorted too, as a run may link two versions only through one of theirs.
            main_line = [id for id in in_order(precedence, links) if about[id][0] not in lines.off_main]
            write_branches(self._database, project, lines, [about[id] for id in main_line], ids)
            places = {id: place for place, id in enumerate(main_line)}
            moved = ((places.get(id), id) for id, *_, place in rows if places.get(id) != place)
            self._database.executemany("UPDATE versions SET place = ? WHERE id = ?", moved)

    def _owner(self, project: str, versions: Iterable[str]) -> str:
        """Return the project under which to index results that were stored as `project` and have `versions`.

        That is `project` itself, unless a `Claim` has moved one of the versions to another project.
        """
        if project not in self._taken:
            query = "SELECT version, owner FROM taken WHERE project = ?"
            self._taken[project] = dict(self._database.execute(query, [project]))
        return next(filter(None, map(self._taken[project].get, versions)), project)

    def _ensure_project(self, project: str) -> None:
        if project not in self._projects:
            self._projects.add(project)
            self._database.execute("INSERT OR IGNORE INTO projects VALUES (?, '', NULL)", [project])

    def _version(
        self,
        project: str,
        version: Version,
        arrival: float,
        rank: int,
        is_listed: bool = True,
        is_run: bool = False,
    ) -> int:
        """Return a version's row id, after adding the row or filling in details such as its author."""
        self._ensure_project(project)
        about = (version.subject, version.author, version.time, version.describe, version.parent)
        self._database.execute(_ADD_VERSION, (project, version.id, *about, arrival, rank, is_listed, is_run))
        query = "SELECT id FROM versions WHERE project = ? AND name = ?"
        return int(self._database.execute(query, (project, version.id)).fetchone()[0])

    def _series(self, name: SeriesName) -> int:
        """Return the row id of a series, and add the series first if it is new."""
        columns = "project, configuration, benchmark, metric, unit, better"
        found = self._database.execute(f"SELECT id FROM series WHERE ({columns}) = (?, ?, ?, ?, ?, ?)", name)
        if row := found.fetchone():
            return int(row[0])
        insert = f"INSERT INTO series ({columns}, size) VALUES (?, ?, ?, ?, ?, ?, ?)"
        return self._database.execute(insert, (*name, split_size(name[2])[1])).lastrowid or 0

    def _merge_rounds(self, series: int, version: int, rounds: list[float]) -> list[float]:
        """Return `rounds` merged with the rounds that were imported earlier for this series and version.

        A value that is in both counts once, so a file that has grown since its last import adds only new
        rounds.
        """
        query = "SELECT rounds FROM points WHERE (series, version, run) = (?, ?, ?)"
        row = self._database.execute(query, (series, version, IMPORTED)).fetchone()
        known: list[float] = array("d", row[0] if row else b"").tolist()
        return sorted((Counter(known) | Counter(rounds)).elements())


def _key_of(change: Change, keys: Container[SeriesKey]) -> SeriesKey:
    """Return the one of a run's series `keys` that a change belongs to.

    If a benchmark switched between "lower is better" and "higher is better", two keys differ only in that.
    The one that agrees with `change.is_regression` is then returned.
    """
    has_risen = (change.after or 0) > (change.before or 0)
    both = [SeriesKey(change.benchmark, change.metric, change.unit, better) for better in Better]
    return max(
        both,
        key=lambda key: (key in keys, (key.better is Better.LOWER) == (has_risen == change.is_regression)),
    )


def _cells(
    arrays: RoundArrays, series_ids: Sequence[int], version_ids: Sequence[int]
) -> Iterator[tuple[int, int, list[float]]]:
    """Group an import's rounds by series and version, and yield the two row ids and the values of each group.

    The groups are sorted by the primary key of the table `points`, which makes inserting them fast.
    """
    series = np.take(series_ids, arrays.series_numbers)
    versions = np.take(version_ids, arrays.version_numbers)
    order = np.lexsort((np.asarray(arrays.round_values), versions, series))
    series, versions, values = series[order], versions[order], np.take(arrays.round_values, order)
    starts = np.flatnonzero(np.diff(series, prepend=-1) | np.diff(versions, prepend=-1))
    for start, end in pairwise(np.append(starts, len(order)).data):
        yield series.item(start), versions.item(start), values[start:end].tolist()


def _value_and_interval(rounds: Sequence[float]) -> tuple[float, float | None, float | None]:
    """Return the median of the rounds, and the low and high ends of its confidence interval.

    Both ends are None if there is only one round, or if the rounds vary too much for a useful interval.
    """
    if len(rounds) == 1:
        return rounds[0], None, None
    value, logs = median(rounds), list(map(to_log, rounds))
    mean, freedom = math.fsum(logs) / len(logs), len(logs) - 1
    margin = t_critical(freedom) * math.sqrt(sum((each - mean) ** 2 for each in logs) / freedom / len(logs))
    if margin > 10:
        return value, None, None
    low, high = sorted((value * math.exp(-margin), value * math.exp(margin)))
    return value, low, high


def _packed(rounds: Sequence[float]) -> bytes:
    return array("d", rounds).tobytes()
