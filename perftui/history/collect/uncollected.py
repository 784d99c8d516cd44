"""Finding the versions that `collect` still has to measure."""

import sqlite3
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import pygit2

from perftui.config.schema import Config
from perftui.history.run_summary import harness_digest
from perftui.model.errors import UsageError
from perftui.model.version import Version
from perftui.versions.branch import first_parent_line, followed_tip
from perftui.versions.branch_layout import Layout
from perftui.versions.filters import filter_commits
from perftui.versions.git.descriptions import as_versions, tagged_commits
from perftui.versions.git.repository import open_repository
from perftui.versions.select import line_with_merged, resolve, select_releases, select_versions
from perftui.versions.tags import with_merged

_COVERED = """
    FROM runs JOIN covered ON run = runs.id JOIN versions ON versions.id = version
    WHERE runs.project = ? AND configuration = ? AND (is_collected OR (recipe = ? AND rounds >= ?))
"""


class Coverage(NamedTuple):
    """The ids of the versions that have already been measured on one configuration."""

    done: set[str]
    """The versions at which nothing is left to measure."""
    with_values: set[str]
    """The versions of `done` that gave a value. The others did not build, or all their benchmarks failed."""
    collected: set[str]
    """The versions of `done` that `collect` measured, except as the baseline of another branch."""
    off_main: frozenset[str] = frozenset()
    """The commits of the history that are not on its main line."""


class Uncollected(NamedTuple):
    """What the next run of `collect` has to measure."""

    missing: list[Version]
    versions: list[Version]
    """All versions to measure: the missing ones, and their nearest neighbours that already have values.

    The neighbours are measured again so that the new values and the earlier ones can be put on one scale.
    """
    newest: str
    """The id of the newest version that the config names, whether it is missing or not."""


def read_coverage(
    database: sqlite3.Connection, config: Config, configuration: str, branch: str = ""
) -> Coverage:
    """Return the versions that have already been measured on a configuration.

    Every run of `collect` counts. A run that was started by hand counts if it had the same harness settings,
    and at least as many rounds as `collect` would use. `branch` is the name of the branch that is collected.
    """
    is_of_other_branch = """runs.id IN (
        SELECT run FROM listed JOIN versions ON versions.id = listed.version
        JOIN off_main ON (off_main.project, off_main.version) = (versions.project, versions.name)
        JOIN run_facts USING (run) WHERE json_extract(CAST(facts AS TEXT), '$.branch') NOT IN ('', ?)
    )"""
    query = f"SELECT versions.name, has_values, is_collected AND NOT {is_of_other_branch} {_COVERED}"
    rows = database.execute(query, (branch, *_covered_parameters(config, configuration))).fetchall()
    off_main = database.execute("SELECT version FROM off_main WHERE project = ?", [config.project_name])
    return Coverage(
        {row[0] for row in rows},
        {row[0] for row in rows if row[1]},
        {row[0] for row in rows if row[2]},
        frozenset(id for (id,) in off_main),
    )


def find_uncollected(config: Config, coverage: Coverage, retry_failed: bool = False) -> Uncollected:
    """Return the versions to measure. With `retry_failed`, those that gave no value count as missing."""
    done = coverage.with_values if retry_failed else coverage.done
    if config.versions.releases:
        wanted = select_releases(config.versions)
        missing = [each for each in wanted if each.id not in done]
        ids = _with_neighbours(
            [each.id for each in wanted], {each.id for each in missing}, coverage.with_values
        )
        return Uncollected(missing, [each for each in wanted if each.id in ids], wanted[-1].id)
    repository = open_repository(config.project.repo)
    wanted = select_versions(repository, config.versions)
    lines = [[each.id for each in wanted]]
    if not config.versions.commits:
        tip = wanted[-1].id
        if pattern := config.versions.tags:
            tip = str(resolve(repository, followed_tip(config.versions)).id)
            lines = _lines_with_tags(repository, tip, pattern)
        else:
            lines = [_with_baseline(_line_of(repository, tip, coverage), lines[0])]
        line = lines[0]
        # A range like `main~10..main` moves with the branch. It is extended back to the first commit
        # that was ever collected, so that no commit is skipped.
        earlier = (id for id in line[: line.index(wanted[0].id)] if id in coverage.collected)
        if not config.versions.since and (first := next(earlier, None)):
            wanted = select_versions(repository, config.versions.with_range(f"{first}..{tip}"))
    missing = [each for each in wanted if each.id not in done]
    return Uncollected(missing, _to_measure(repository, lines, missing, coverage), wanted[-1].id)


def find_uncollected_on(
    layout: Layout, ref: str, config: Config, coverage: Coverage, retry_failed: bool = False
) -> Uncollected:
    """Return the versions to measure on a branch: its own commits, and its fork from the main line.

    The filters of `[versions]` apply. `Uncollected.newest` is "" if they leave none of its own commits.
    """
    repository = layout.branches.repository
    own, fork = layout.side_line(tip := layout.branches.commits[ref])
    commits = [*filter(None, [fork]), *(repository[id].peel(pygit2.Commit) for id in own)]
    lines = [_line_of(repository, str(tip), coverage)]
    if pattern := config.versions.tags:
        lines, everything = _lines_with_tags(repository, str(tip), pattern), with_merged(repository, commits)
        from_main = layout.merged(str(each.id) for each in everything).difference(own)
        commits = [each for each in everything if str(each.id) not in from_main]
    try:
        chosen = filter_commits(repository, commits, config.versions.with_range(ref))
    except UsageError:  # No commit has a matching tag or date.
        chosen = []
    if not (chosen := [each for each in chosen if each != fork]):
        return Uncollected([], [], "")
    done = coverage.with_values if retry_failed else coverage.done
    wanted = [*filter(None, [fork]), *chosen]
    missing = as_versions(repository, [each for each in wanted if str(each.id) not in done])
    return Uncollected(missing, _to_measure(repository, lines, missing, coverage), str(chosen[-1].id))


def covering_run(database: sqlite3.Connection, config: Config, configuration: str, id: str) -> str | None:
    """Return the id of the newest run that has the version `id` in `Coverage.done`, or None."""
    query = f"SELECT runs.name {_COVERED} AND versions.name = ? ORDER BY created DESC"
    row = database.execute(query, (*_covered_parameters(config, configuration), id)).fetchone()
    return str(row[0]) if row else None


def _covered_parameters(config: Config, configuration: str) -> tuple[str, str, str, int]:
    return config.project_name, configuration, harness_digest(config.harness), config.measure.rounds


def _line_of(repository: pygit2.Repository, tip: str, coverage: Coverage) -> list[str]:
    """Return the ids of `tip` and its first parents, with the merged commits that are on the main line.

    Without those, a run would span a release that was measured before, and report its changes again.
    """
    line = first_parent_line(repository, tip)
    if not (merged := coverage.with_values.difference(line, coverage.off_main)):
        return line
    kept = merged.union(line)
    return [id for id in line_with_merged(repository, resolve(repository, tip)) if id in kept]


def _lines_with_tags(repository: pygit2.Repository, tip: str, pattern: str) -> list[list[str]]:
    """Return the ids of `tip` and its first parents: once with the tags on merged branches, and once without.

    A tag needs a neighbour on the second line too, because a merged tag may not be on the main line.
    """
    first_parents = first_parent_line(repository, tip)
    kept = {*first_parents, *map(str, tagged_commits(repository, pattern))}
    return [
        [id for id in line_with_merged(repository, resolve(repository, tip)) if id in kept],
        first_parents,
    ]


def _to_measure(
    repository: pygit2.Repository, lines: Sequence[list[str]], missing: Sequence[Version], coverage: Coverage
) -> list[Version]:
    """Return the missing versions and their neighbours on each line. The first line contains the others."""
    missing_ids = {each.id for each in missing}
    ids = {id for line in lines for id in _with_neighbours(line, missing_ids, coverage.with_values)}
    return as_versions(repository, [repository[id].peel(pygit2.Commit) for id in lines[0] if id in ids])


def _with_baseline(line: list[str], wanted: list[str]) -> list[str]:
    """Return `line`, the commit ids along a branch's first parents, changed if needed to contain `wanted[0]`.

    `wanted[0]` is the baseline. If it is on a merged branch, `line` lacks it, and it replaces everything
    before `wanted[1]`.
    """
    if wanted[0] in line:
        return line
    return [wanted[0], *line[line.index(wanted[1]) :]]


def _with_neighbours(
    line: Sequence[str], missing: Collection[str], with_values: Collection[str]
) -> list[str]:
    """Return the missing versions, and the nearest version with values on each side of them.

    `line` has the ids of the versions in order.
    """
    relevant = [id for id in line if id in missing or id in with_values]
    touching = {id for pair in pairwise(relevant) if any(each in missing for each in pair) for id in pair}
    return [id for id in relevant if id in missing or id in touching]
