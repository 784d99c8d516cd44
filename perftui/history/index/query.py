"""Reading projects, tracks, points and changes from the index."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import starmap
from typing import Self

import msgspec
from msgspec.structs import replace

from perftui.formats.directions import direction_of
from perftui.formats.names import split_size
from perftui.formats.rules import combined_rule, direction_from_rules, floor_with
from perftui.history.changes import (
    current_changes,
    imported_changes,
    is_below_floor,
    reversed_change,
    with_bisect_command,
)
from perftui.history.index.database import IMPORTED, connect, writing
from perftui.history.index.join import RunValue, join
from perftui.history.index.write import Indexer
from perftui.history.model import Change, Point, Project, RunFacts, RunSummary, Track
from perftui.history.projects.describe import current_name
from perftui.model.results import Better
from perftui.model.version import Version

_VERSIONS = "SELECT name, subject, author, time, described, parent FROM versions WHERE project = ?"


class History:
    """Reads the history from its SQLite index.

    It caches what it has read, so make a new `History` after the index has changed.
    """

    def __init__(self, database: sqlite3.Connection, configured: Project | None = None) -> None:
        """Prepare to query the index in `database`.

        `configured` has the current config's settings, which override those stored for its project.
        """
        self._execute = database.execute
        self._configured = configured
        self._projects: dict[str, Project] = {}
        self._versions: dict[str, list[Version]] = {}
        self._cached_values: tuple[Track | None, list[RunValue]] = None, []

    @classmethod
    def of_run(cls, summary: RunSummary, project: Project) -> Self:
        """Return a history in memory that holds only one run."""
        database = connect(None)
        with writing(database):
            indexer = Indexer(database)
            indexer.add_run("run", summary)
            indexer.put_in_order()
        return cls(database, project)

    def projects(self) -> list[Project]:
        """Return the projects that have results, sorted by name."""
        names = self._execute("SELECT name FROM projects WHERE name IN (SELECT project FROM series)")
        return [self.project(name) for (name,) in sorted(names)]

    def project(self, name: str) -> Project:
        if name not in self._projects:
            row = self._execute("SELECT settings FROM projects WHERE name = ?", [name]).fetchone()
            project = msgspec.json.decode(row[0], type=Project) if row and row[0] else Project(name)
            if self._configured and self._configured.name == name:
                project = replace(
                    self._configured, abandoned=project.abandoned, abandoned_by=project.abandoned_by
                )
            self._projects[name] = project
        return self._projects[name]

    def versions(self, project: str) -> list[Version]:
        """Return a project's versions, oldest first. Hidden ones and bisection points are left out."""
        if project not in self._versions:
            rows = self._execute(f"{_VERSIONS} AND place IS NOT NULL ORDER BY place", [project])
            self._versions[project] = list(starmap(Version, rows))
        return self._versions[project]

    def version(self, project: str, id: str) -> Version:
        """Return a version by its id, even if it is hidden or only a trial measured it."""
        return Version(*self._execute(f"{_VERSIONS} AND name = ?", (project, id)).fetchone() or [id])

    def benchmarks(self, project: str) -> set[str]:
        """Return the current names of a project's benchmarks."""
        rows = self._execute("SELECT DISTINCT benchmark FROM series WHERE project = ?", [project])
        return {current_name(name, self.project(project).renamed) for (name,) in rows}

    def tracks(self, project: str, is_wanted: Callable[[str], object] = bool) -> list[Track]:
        """Return a project's tracks that have values. `is_wanted` filters them by current benchmark name."""
        settings = self.project(project)
        groups: defaultdict[tuple[str, str, str, str], dict[int, Better]] = defaultdict(dict)
        query = "SELECT id, benchmark, metric, configuration, unit, better FROM series WHERE project = ?"
        for id, old, metric, configuration, unit, better in self._execute(query, [project]):
            if is_wanted(name := current_name(old, settings.renamed)):
                groups[name, metric, configuration, unit][id] = Better(better)
        tracks = []
        for (name, metric, configuration, unit), directions in sorted(groups.items()):
            if first := self._end_version(project, ids := tuple(directions), "ASC"):
                family, size = split_size(name)
                is_retired = any(re.fullmatch(pattern, name) for pattern in settings.retired)
                better = direction_from_rules(settings.rules, name, metric)
                better = better or self._newest_direction(directions, direction_of(metric, unit))
                about = (project, configuration, name, metric, unit, better, size, family)
                tracks.append(Track(*about, first, self._end_version(project, ids, "DESC"), is_retired, ids))
        return tracks

    def names_of(self, track: Track) -> set[str]:
        """Return the current name of a track's benchmark, and every name that it was measured under."""
        rows = self._execute(f"SELECT benchmark FROM series WHERE id IN {_sql_list(track.series)}")
        return {track.benchmark, *(name for (name,) in rows)}

    def metrics_of(self, track: Track) -> set[str]:
        """Return the current name of a track's metric, and its former names in stored changes."""
        rows = self._execute(f"SELECT change FROM changes WHERE series IN {_sql_list(track.series)}")
        former = (msgspec.json.decode(change, type=Change).former_metric for (change,) in rows)
        return {track.metric, *filter(None, former)}

    def points(self, track: Track) -> list[Point]:
        """Return a track's points, oldest first."""
        return join(self._run_values(track), *self._threshold_and_floor(track))

    def latest(self, track: Track) -> float:
        """Return the value at a track's newest version as it was measured, without scaling between runs."""
        query = f"""
            SELECT value FROM points LEFT JOIN runs ON runs.id = run WHERE series IN {_sql_list(track.series)}
            AND version = (SELECT id FROM versions WHERE project = ? AND name = ?) ORDER BY created DESC
        """
        return float(self._execute(query, (track.project, track.last)).fetchone()[0])

    def noise(self, track: Track) -> list[float | None]:
        """Return a list with one item: the track's noise in the newest run that recorded it.

        The item is None if that run could not estimate the noise. The list is empty if no run recorded any.
        """
        query = (
            f"SELECT noise FROM noise WHERE series IN {_sql_list(track.series)} ORDER BY created DESC LIMIT 1"
        )
        return [noise for (noise,) in self._execute(query)]

    def changes(self, track: Track) -> list[Change]:
        """Return a track's confirmed and suspected changes, from both runs and imports."""
        found = self.found_by_runs(track)
        if ":" not in track.metric:
            (threshold, floor), versions = self._threshold_and_floor(track), self.versions(track.project)
            imported = imported_changes(track, self._run_values(track), versions, threshold)
            imported = (self._with_edit(track, each) for each in imported if not is_below_floor(each, floor))
            found += map(self._with_acceptance, imported)
        return list(map(with_bisect_command, found))

    def found_by_runs(self, track: Track, only_alerting: bool = False) -> list[Change]:
        """Return the confirmed and suspected changes that runs found in a track.

        With `only_alerting`, only runs that had a hook or a webhook configured count.
        """
        query = f"""
            SELECT change, better FROM changes JOIN runs ON runs.id = run JOIN series ON series.id = series
            WHERE series IN {_sql_list(track.series)} AND has_alerts >= ? ORDER BY created
        """
        changes = []
        for stored, better in self._execute(query, [only_alerting]):
            change = msgspec.json.decode(stored, type=Change)
            changes.append(change if better == track.better else reversed_change(change))
        abandoned, (_, floor) = self.project(track.project).abandoned, self._threshold_and_floor(track)
        return [
            self._with_acceptance(replace(each, benchmark=track.benchmark))
            for each in current_changes(changes)
            if each.version not in abandoned and not is_below_floor(each, floor)
        ]

    def runs(self) -> list[RunFacts]:
        """Return the description of every run in the history, newest first."""
        rows = self._execute("SELECT facts FROM run_facts JOIN runs ON runs.id = run ORDER BY created DESC")
        return [msgspec.json.decode(facts, type=RunFacts) for (facts,) in rows]

    def _threshold_and_floor(self, track: Track) -> tuple[float, float]:
        """Return the smallest relative change and the smallest absolute change that count in a track."""
        project = self.project(track.project)
        rule = combined_rule(project.rules, track.benchmark, track.metric, track.unit)
        threshold = project.threshold if rule.threshold is None else rule.threshold
        return threshold, floor_with(rule, track.metric, track.unit)

    def _with_edit(self, track: Track, change: Change) -> Change:
        """Return a change with `benchmark_changed` set if the imported hashes of its source differ."""
        query = f"""
            SELECT count(DISTINCT hash) FROM code JOIN versions ON versions.id = version
            WHERE series IN {_sql_list(track.series)} AND name IN (?, ?)
        """
        (hashes,) = self._execute(query, (change.previous, change.version)).fetchone()
        return replace(change, benchmark_changed=hashes > 1)

    def _with_acceptance(self, change: Change) -> Change:
        """Return a change with the note of the latest `perftui accept` that names it, if any does."""
        query = """
            SELECT benchmark, note FROM accepted
            WHERE version = ? AND project = ? AND configuration = ? AND metric = ? ORDER BY object
        """
        renamed, note = self.project(change.project).renamed, change.acceptance
        key = change.version, change.project, change.configuration, change.metric
        for benchmark, marked in self._execute(query, key):
            if change.benchmark in (benchmark, current_name(benchmark, renamed)):
                note = marked
        return replace(change, acceptance=note if change.is_regression else None)

    def _newest_direction(self, directions: Mapping[int, Better], usual: Better | None) -> Better:
        """Return whether lower or higher is better for a track, according to its newest value.

        `directions` has the direction of each of the track's rows in the table `series`. `usual` is the
        default for the track's metric and unit.
        """
        if len(set(directions.values())) == 1:
            return next(iter(directions.values()))
        # An import that merely has the unit's usual direction sorts last. It had no config, so it must
        # not override a direction that a run's config set.
        query = f"""
            SELECT better FROM points JOIN series ON series.id = series JOIN versions ON versions.id = version
            LEFT JOIN runs ON runs.id = run WHERE series IN {_sql_list(list(directions))}
            ORDER BY run = ? AND better = ?, place DESC, created DESC LIMIT 1
        """
        return Better(self._execute(query, (IMPORTED, usual or Better.LOWER)).fetchone()[0])

    def _end_version(self, project: str, series: Sequence[int], direction: str) -> str:
        """Return the id of the first ("ASC") or last ("DESC") version at which the series have a value."""
        query = f"""
            SELECT name FROM versions WHERE project = ? AND place IS NOT NULL AND EXISTS (
                SELECT 1 FROM points WHERE series IN {_sql_list(series)} AND version = versions.id
            ) ORDER BY place {direction} LIMIT 1
        """
        return str((self._execute(query, [project]).fetchone() or [""])[0])

    def _run_values(self, track: Track) -> list[RunValue]:
        if self._cached_values[0] != track:
            query = f"""
                SELECT place, run, value, low, high, points.rounds
                FROM points JOIN versions ON versions.id = version LEFT JOIN runs ON runs.id = run
                WHERE series IN {_sql_list(track.series)} AND place IS NOT NULL ORDER BY created
            """
            self._cached_values = track, list(starmap(RunValue, self._execute(query)))
        return self._cached_values[1]


def _sql_list(ids: Sequence[int]) -> str:
    return f"({', '.join(map(str, ids))})"
