"""Reading projects, tracks, points and changes from the index."""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Self

import msgspec
from msgspec.structs import replace

from perftui.formats.directions import direction_of
from perftui.formats.rules import combined_rule, direction_from_rules, floor_with
from perftui.formats.sizes import split_size
from perftui.history.changes import (
    current_changes,
    is_below_floor,
    reversed_change,
    with_bisect_command,
)
from perftui.history.index.branch_view import BranchView, sql_list
from perftui.history.index.branches import VERSION_COLUMNS
from perftui.history.index.database import IMPORTED, connect, writing
from perftui.history.index.imported import measured_as, with_edit
from perftui.history.index.track_values import TrackValues
from perftui.history.index.write import Indexer
from perftui.history.model import UNNAMED_MAIN, Branch, Change, Point, Project, RunFacts, RunSummary, Track
from perftui.history.projects.describe import current_name
from perftui.model.errors import UsageError
from perftui.model.results import Better
from perftui.model.text import suggestion
from perftui.model.version import Version


class History:
    """Reads the history from its SQLite index.

    It caches what it has read, so make a new `History` after the index has changed.
    """

    def __init__(self, database: sqlite3.Connection, configured: Project | None = None) -> None:
        """Prepare to query the index in `database`.

        `configured` has the current config's settings, which override those stored for its project.
        """
        self._database, self._execute = database, database.execute
        self._configured = configured
        self._projects: dict[str, Project] = {}
        self._branches: dict[str, dict[str, Branch]] = {}
        self._views: dict[tuple[str, str], BranchView] = {}
        self._cached_values: TrackValues | None = None
        self._cached_changes: tuple[object, list[Change]] = None, []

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

    def branches(self, project: str) -> list[Branch]:
        """Return a project's main line, and then by name each branch that has measured commits of its own."""
        return list(self._branches_of(project).values())

    def branch(self, project: str, name: str | None = None) -> Branch:
        """Return the branch of this name, or else the main line. Raise `UsageError` for an unknown name."""
        branches = self._branches_of(project)
        if name is not None and name not in branches:
            raise UsageError(f"The history of {project} has no branch '{name}'. {suggestion(name, branches)}")
        return next(iter(branches.values())) if name is None else branches[name]

    def versions(self, project: str, branch: str | None = None) -> list[Version]:
        """Return the versions on a branch's line, or on the main line, oldest first.

        Hidden ones and bisection points are left out.
        """
        return self._view(project, branch).versions

    def all_versions(self, project: str) -> list[Version]:
        """Return the versions of the main line, and then each branch's own."""
        lines = (self.versions(project, each.name)[each.shared :] for each in self.branches(project))
        return list(dict.fromkeys(version for line in lines for version in line))

    def version(self, project: str, id: str) -> Version:
        """Return a version by its id, even if it is hidden or only a trial measured it."""
        query = f"SELECT {VERSION_COLUMNS} FROM versions WHERE project = ? AND name = ?"
        return Version(*self._execute(query, (project, id)).fetchone() or [id])

    def benchmarks(self, project: str) -> set[str]:
        """Return the current names of a project's benchmarks."""
        rows = self._execute("SELECT DISTINCT benchmark FROM series WHERE project = ?", [project])
        return {current_name(name, self.project(project).renamed) for (name,) in rows}

    def tracks(
        self, project: str, is_wanted: Callable[[str], object] = bool, branch: str | None = None
    ) -> list[Track]:
        """Return the tracks that have values on a branch's line, or on the main line.

        `is_wanted` filters them by current benchmark name.
        """
        settings, view = self.project(project), self._view(project, branch)
        groups: defaultdict[tuple[str, str, str, str], dict[int, Better]] = defaultdict(dict)
        query = "SELECT id, benchmark, metric, configuration, unit, better FROM series WHERE project = ?"
        for id, old, metric, configuration, unit, better in self._execute(query, [project]):
            if is_wanted(name := current_name(old, settings.renamed)):
                groups[name, metric, configuration, unit][id] = Better(better)
        tracks = []
        for (name, metric, configuration, unit), directions in sorted(groups.items()):
            if first := view.end_version(ids := tuple(directions), "ASC"):
                family, size = split_size(name)
                is_retired = any(re.fullmatch(pattern, name) for pattern in settings.retired)
                better = direction_from_rules(settings.rules, name, metric)
                better = better or self._newest_direction(directions, direction_of(metric, unit))
                about = (project, configuration, name, metric, unit, better, size, family)
                last = view.end_version(ids, "DESC")
                tracks.append(Track(*about, first, last, is_retired, ids, view.branch.name))
        return tracks

    def names_of(self, track: Track) -> set[str]:
        """Return the current name of a track's benchmark, and every name that it was measured under."""
        rows = self._execute(f"SELECT benchmark FROM series WHERE id IN {sql_list(track.series)}")
        return {track.benchmark, *(name for (name,) in rows)}

    def metrics_of(self, track: Track) -> set[str]:
        """Return the current name of a track's metric, and its former names in stored changes."""
        rows = self._execute(f"SELECT change FROM changes WHERE series IN {sql_list(track.series)}")
        former = (msgspec.json.decode(change, type=Change).former_metric for (change,) in rows)
        return {track.metric, *filter(None, former)}

    def points(self, track: Track) -> list[Point]:
        """Return a track's points, oldest first."""
        return self._values(track).points(self._view(track.project, track.branch))

    def latest(self, track: Track) -> float:
        """Return the value at a track's newest version as it was measured, without scaling between runs."""
        query = f"""
            SELECT value FROM points LEFT JOIN runs ON runs.id = run WHERE series IN {sql_list(track.series)}
            AND version = (SELECT id FROM versions WHERE project = ? AND name = ?) ORDER BY created DESC
        """
        return float(self._execute(query, (track.project, track.last)).fetchone()[0])

    def noise(self, track: Track) -> list[float | None]:
        """Return a list with one item: the track's noise in the newest run on its line that recorded it.

        The item is None if that run could not estimate the noise. The list is empty if no run recorded any.
        """
        return self._view(track.project, track.branch).noise(track.series)

    def changes(self, track: Track) -> list[Change]:
        """Return the confirmed and suspected changes on a track's line, from both runs and imports."""
        view, main = self._view(track.project, track.branch), self.branch(track.project)
        found = self.found_by_runs(track)
        if not view.branch.is_main:
            found += filter(view.has, self._imported_changes(replace(track, branch=main.name)))
        return self._with_commands(found + self._imported_changes(track), track)

    def own_changes(self, track: Track) -> list[Change]:
        """Return a track's changes without those that its branch shares with the main line."""
        view = self._view(track.project, track.branch)
        stored = self._stored_changes(track)
        if not view.branch.is_main:
            stored = [each for each in stored if view.owns(each.version)]
        return self._with_commands(self._current(stored, track) + self._imported_changes(track), track)

    def found_by_runs(self, track: Track, only_alerting: bool = False) -> list[Change]:
        """Return the confirmed and suspected changes that runs found in a track.

        With `only_alerting`, only runs that had a hook or a webhook configured count.
        """
        return self._current(self._stored_changes(track, only_alerting), track)

    def changes_of_every_run(self, track: Track) -> list[Change]:
        """Return a track's changes on all lines as runs reported them, even dismissed ones, oldest first."""
        query = f"""
            SELECT change FROM changes JOIN runs ON runs.id = run
            WHERE series IN {sql_list(track.series)} ORDER BY created
        """
        stored = (msgspec.json.decode(change, type=Change) for (change,) in self._execute(query))
        return [replace(change, benchmark=track.benchmark) for change in stored]

    def first_arrivals(self) -> dict[str, float]:
        """Return when the first result of each project entered the history."""
        return dict(self._execute("SELECT project, min(arrival) FROM versions GROUP BY project"))

    def runs(self) -> list[RunFacts]:
        """Return the description of every run in the history, newest first."""
        rows = self._execute("SELECT facts FROM run_facts JOIN runs ON runs.id = run ORDER BY created DESC")
        return [msgspec.json.decode(facts, type=RunFacts) for (facts,) in rows]

    def branches_of_runs(self, project: str) -> dict[str, list[str]]:
        """Return the names of the lines that each of a project's runs measured, by the run's id.

        A branch's run also measures the fork, so one version of the main line does not count beside others.
        """
        main, *others = (self._view(project, each.name) for each in self.branches(project))
        query = """
            SELECT runs.name, versions.name, place IS NOT NULL FROM runs JOIN listed ON run = runs.id
            JOIN versions ON versions.id = version WHERE runs.project = ?
        """
        on_main, off_main = Counter[str](), defaultdict[str, list[str]](list)
        for run, id, is_on_main in self._execute(query, [project]):
            on_main[run] += is_on_main
            off_main[run] += [] if is_on_main else [id]
        lines = {}
        for run, ids in off_main.items():
            names = [view.branch.name for view in others if any(map(view.had, ids))]
            lines[run] = [main.branch.name] * (on_main[run] > 1 or not names) + names
        return lines

    def branches_of_commit(self, project: str, id: str) -> list[str]:
        """Return the branches that have a commit as their own or had it, or else the main line."""
        main, *others = self.branches(project)
        return [each.name for each in others if self._view(project, each.name).had(id)] or [main.name]

    def _stored_changes(self, track: Track, only_alerting: bool = False) -> list[Change]:
        """Return the changes that runs found in a track on all lines, oldest run first."""
        if self._cached_changes[0] != (key := (track.series, track.better, only_alerting)):
            query = f"""
                SELECT change, better FROM changes JOIN runs ON runs.id = run
                JOIN series ON series.id = series
                WHERE series IN {sql_list(track.series)} AND has_alerts >= ? ORDER BY created
            """
            changes = []
            for stored, better in self._execute(query, [only_alerting]):
                change = msgspec.json.decode(stored, type=Change)
                changes.append(change if better == track.better else reversed_change(change))
            self._cached_changes = key, changes
        return self._cached_changes[1]

    def _current(self, stored: list[Change], track: Track) -> list[Change]:
        """Return those of the runs' changes that are on a track's line, and that still stand."""
        if not stored:
            return []
        view = self._view(track.project, track.branch)
        abandoned, (_, floor) = self.project(track.project).abandoned, self._threshold_and_floor(track)
        return [
            self._with_acceptance(self._with_branch(replace(each, benchmark=track.benchmark), track))
            for each in current_changes(filter(view.has, stored))
            if (each.version not in abandoned or view.owns(each.version)) and not is_below_floor(each, floor)
        ]

    def _imported_changes(self, track: Track) -> list[Change]:
        """Return the shifts in the imported values of the own versions of a track's line."""
        if ":" in track.metric:
            return []
        return [
            self._with_acceptance(self._with_branch(with_edit(self._database, track, each), track))
            for each in self._values(track).imported_changes(self._view(track.project, track.branch))
            if not is_below_floor(each, self._threshold_and_floor(track)[1])
        ]

    def _with_commands(self, changes: list[Change], track: Track) -> list[Change]:
        return [with_bisect_command(each, *measured_as(self._database, track)) for each in changes]

    def _branches_of(self, project: str) -> dict[str, Branch]:
        if project not in self._branches:
            rows = self._execute("SELECT branch FROM branches WHERE project = ?", [project])
            branches = [msgspec.json.decode(branch, type=Branch) for (branch,) in rows]
            if not branches:  # The project has not changed since an earlier release indexed it.
                query = "SELECT count(place) FROM versions WHERE project = ?"
                branches = [Branch(UNNAMED_MAIN, True, self._execute(query, [project]).fetchone()[0])]
            branches.sort(key=lambda each: (not each.is_main, each.name))
            self._branches[project] = {each.name: each for each in branches}
        return self._branches[project]

    def _threshold_and_floor(self, track: Track) -> tuple[float, float]:
        """Return the smallest relative change and the smallest absolute change that count in a track."""
        project = self.project(track.project)
        rule = combined_rule(project.rules, track.benchmark, track.metric, track.unit)
        threshold = project.threshold if rule.threshold is None else rule.threshold
        return threshold, floor_with(rule, track.metric, track.unit)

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
            LEFT JOIN runs ON runs.id = run WHERE series IN {sql_list(list(directions))}
            ORDER BY run = ? AND better = ?, place DESC, created DESC LIMIT 1
        """
        return Better(self._execute(query, (IMPORTED, usual or Better.LOWER)).fetchone()[0])

    def _view(self, project: str, branch: str | None) -> BranchView:
        found = self.branch(project, branch)
        if (key := (project, found.name)) not in self._views:
            self._views[key] = BranchView(self._database, project, found)
        return self._views[key]

    @cached_property
    def _run_order(self) -> dict[int, int]:
        rows = self._execute("SELECT id FROM runs ORDER BY created")
        return {IMPORTED: -1} | {id: number for number, (id,) in enumerate(rows)}

    def _values(self, track: Track) -> TrackValues:
        if not self._cached_values or self._cached_values.series != track.series:
            main, limits = self._view(track.project, None), self._threshold_and_floor(track)
            self._cached_values = TrackValues(track, main, *limits, self._run_order)
        return self._cached_values

    def _with_branch(self, change: Change, track: Track) -> Change:
        """Return a change with the track's branch, or with the main one if it happened before the fork."""
        view, main = self._view(track.project, track.branch), self.branch(track.project)
        return replace(change, branch=track.branch if view.owns(change.version) else main.name)
