"""Finding the tracks that a command's arguments name."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from perftui.history.index.query import History
from perftui.history.model import Branch, Change, Track
from perftui.history.projects.describe import current_name
from perftui.model.errors import UsageError
from perftui.model.results import is_secondary
from perftui.model.text import suggestion


def choose_tracks(
    history: History,
    benchmark: str | None,
    project: str | None = None,
    configuration: str | None = None,
    metric: str | None = None,
    with_retired: bool = False,
    branches: Sequence[str] = (),
) -> list[Track]:
    """Return the tracks that match, or raise `UsageError` for a name that the history lacks.

    `benchmark` is a current name, a former name or a pattern. Retired tracks are returned only with
    `with_retired`, or if no others match. `branches` has names and globs. Without any, the tracks are those
    of the main line.
    """
    projects = [each.name for each in history.projects()]
    _require_known("project", project, projects)
    projects = [project] if project else projects
    is_wanted: Callable[[str], object] = bool
    if benchmark is not None:
        names = set().union(*map(history.benchmarks, projects))
        exact = names & {
            benchmark,
            *(current_name(benchmark, history.project(each).renamed) for each in projects),
        }
        wanted = exact or set(filter(_matcher(benchmark), names))
        if not wanted:
            _require_known("benchmark", benchmark, names)
        is_wanted = wanted.__contains__
    lines = choose_branches(history, projects, branches)
    tracks = [track for name, branch in lines for track in history.tracks(name, is_wanted, branch.name)]
    _require_known("configuration", configuration, {each.configuration for each in tracks})
    tracks = [each for each in tracks if configuration in (None, each.configuration)]
    _require_known("metric", metric, {each.metric for each in tracks})
    tracks = [each for each in tracks if metric in (None, each.metric)]
    return [each for each in tracks if with_retired or not each.is_retired] or tracks


def choose_branches(
    history: History, projects: Sequence[str], patterns: Sequence[str]
) -> list[tuple[str, Branch]]:
    """Return the branches that match a name or a glob, each after its project's name.

    Without patterns, these are the main lines. Raises `UsageError` for a pattern that matches none.
    """
    branches = [(project, branch) for project in projects for branch in history.branches(project)]
    names = {branch.name for _, branch in branches}
    wanted = set()
    for pattern in patterns:
        if not (found := {name for name in names if fnmatchcase(name, pattern)}):
            _require_known("branch", pattern, names)
        wanted |= found or {pattern}
    return [each for each in branches if (each[1].name in wanted if patterns else each[1].is_main)]


def changes_in(history: History, tracks: Iterable[Track]) -> list[Change]:
    """Return the changes of the tracks. One that several branches share is returned once."""
    found: dict[Change, Change] = {}
    for track in tracks:
        for change in history.changes(track):
            found.setdefault(replace(change, branch=""), change)
    return list(found.values())


def without_secondary(tracks: Sequence[Track]) -> list[Track]:
    """Return the tracks without secondary metrics, except for the benchmarks that have no other metric."""
    with_primary_metric = {(each.project, each.benchmark) for each in tracks if not is_secondary(each.metric)}
    return [
        each
        for each in tracks
        if not is_secondary(each.metric) or (each.project, each.benchmark) not in with_primary_metric
    ]


def _matcher(pattern: str) -> Callable[[str], object]:
    """Return a test for names. A pattern that is not a valid regular expression is matched as plain text."""
    try:
        return re.compile(pattern).search
    except re.error:
        return lambda name: pattern in name


def _require_known(kind: str, name: str | None, known: Collection[str]) -> None:
    if name is not None and name not in known:
        advice = suggestion(name, known) if known else "The history is empty. Check --config and --store."
        raise UsageError(f"The history has no {kind} '{name}'. {advice}" if name != "*" else advice)
