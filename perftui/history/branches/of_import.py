"""Recording which branches imported results are on."""

import contextlib
from collections.abc import Collection, Sequence

from perftui.config.schema import Config, History, Project
from perftui.history.branches.describe import describe_branch
from perftui.history.branches.main_branch import MainLine, find_main_line, read_branches
from perftui.history.branches.records import BranchCommits, BranchRecord
from perftui.history.branches.update import update_branches
from perftui.history.indexed import IndexedHistory
from perftui.model.errors import UsageError
from perftui.model.version import Version, is_release
from perftui.versions.branch_layout import remote_of
from perftui.versions.git.repository import open_repository


def main_line_in_clone(
    indexed: IndexedHistory, project: str, versions: Collection[str], repo: str | None, config: Config | None
) -> MainLine | None:
    """Return a project's main line as the repository `repo` shows it.

    Return None unless that has one of the imported `versions`, which makes it a clone of the project.
    """
    if repo is None or not (commits := [id for id in versions if not is_release(id)]):
        return None
    latest = indexed.stored_history.latest_branch_record(project)
    if not (config and config.project_name == project):
        # The stored main line may come from a config, and so must win over the clone's default branch.
        history = History.model_construct(main_branch=(latest and latest.main) or None)
        config = Config.model_construct(project=Project.model_construct(repo=repo), history=history)
    try:
        branches = read_branches(config)
    except UsageError:
        return None
    # Without any of these, the main line would be whichever branch a CI job has checked out.
    knows_main = config.history.main_branch or config.versions.range or latest or branches.default_name()
    if knows_main and any(id in branches.repository for id in commits):
        return find_main_line(config, branches, latest)
    return None


def place_imported(
    indexed: IndexedHistory, project: str, versions: Collection[str], main: MainLine, began: float
) -> None:
    """Put imported commits on the lines of the branches on which a clone has them.

    `began` is the time at which the import began.
    """
    layout = main.layout
    in_clone = [id for id in versions if not is_release(id) and id in layout.branches.repository]
    update_branches(indexed, project, main, imported=in_clone)
    # A CI job's clone may show no fork. A commit that is new to the history then counts for its branch.
    query = "SELECT name FROM versions WHERE project = ? AND arrival >= ? AND place IS NOT NULL"
    new = {id for (id,) in indexed.database.execute(query, (project, began))}.intersection(in_clone)
    new -= layout.merged(new)
    for name, line in layout.holders(new):
        own = [indexed.history().version(project, id) for id in line.commits if id in new]
        new.difference_update(line.commits)
        name_imported(indexed, project, name, own, began, main)


def name_imported(
    indexed: IndexedHistory,
    project: str,
    branch: str,
    versions: Sequence[Version],
    when: float,
    main: MainLine | None = None,
) -> str:
    """Put imported versions on the line of `branch`, and return that line's name.

    `when` is the time in the import's record. A version that was on the main line before then stays there, as
    does one that the clone shows there. Without a clone's `main`, the branch's fork is unknown.
    """
    latest, history = indexed.stored_history.latest_branch_record(project), indexed.history()
    role = (latest.main, latest.is_main_collected) if latest else ("", False)
    ids, on_main, branches = [each.id for each in versions], list[str](), list[BranchCommits]()
    if main:
        role, repository = (main.layout.main, main.is_collected), main.layout.branches.repository
    if branch == (role[0] or history.branch(project).name):
        on_main = ids
    else:
        if main:
            layout = main.layout
            on_main = [id for id in ids if id in layout.main_line]
            own = (id for id in ids if not (is_release(id) or id in layout.main_line) and id in repository)
            line = max(map(layout.side_line, own), key=lambda each: len(each.commits), default=None)
            if line and line.fork:
                branches.append(describe_branch(layout, branch, line))
        placed = set(on_main).union(*(each.commits for each in branches))
        if rest := [each for each in versions if each.id not in placed]:
            known = (each for each in history.branches(project) if each.name == branch)
            earlier = [one for each in known for one in history.versions(project, branch)[each.shared :]]
            branches.append(BranchCommits(branch, _in_order(earlier, rest)))
    indexed.stored_history.add_branch_record(
        BranchRecord(project, when, *role, tuple(on_main), tuple(branches))
    )
    indexed.catch_up()
    return branch


def without_remote(branch: str, repo: str | None) -> str:
    """Return a branch's name without the prefix of one of the repository's remotes, such as `origin/`."""
    with contextlib.suppress(UsageError):
        repository = open_repository(repo) if repo else None
        if (
            repository
            and (remote := remote_of(repository, branch))
            and branch not in repository.branches.local
        ):
            return branch.removeprefix(f"{remote}/")
    return branch


def _in_order(earlier: Sequence[Version], added: Sequence[Version]) -> tuple[str, ...]:
    """Return the ids to record for a line that has the versions `earlier`, and gains `added`.

    Versions are in the order of their times if all have one, and else in the order of their import.
    """
    known = {each.id for each in earlier}
    versions = [*earlier, *(each for each in added if each.id not in known)]
    if all(each.time for each in versions):
        versions.sort(key=lambda each: each.time)
    ids = tuple(dict.fromkeys(each.id for each in versions))
    return ids[len(earlier) :] if versions[: len(earlier)] == list(earlier) else ids
