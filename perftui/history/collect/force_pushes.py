"""Finding the measured commits that a force-push has removed from the branch that `collect` follows."""

import contextlib
from collections import defaultdict
from collections.abc import Collection

import msgspec
import pygit2

from perftui.config.schema import Config
from perftui.history.index.ancestry import CommitGraph, reachable
from perftui.history.indexed import IndexedHistory
from perftui.history.model import RunFacts
from perftui.model.errors import StoreError
from perftui.store.records import RunRecords
from perftui.versions.branch import (
    Branch,
    branch_name,
    followed_branch,
    followed_tip,
    named_commits,
    reachable_from,
    shallow_horizon,
)
from perftui.versions.git.repository import open_repository
from perftui.versions.select import resolve

_TAGS = "refs/tags/"


def abandoned_commits(indexed: IndexedHistory, config: Config) -> dict[str, str]:
    """Return the measured commits that a force-push removed, each with the name of its former branch.

    The history hides these commits. A commit is included only if there is evidence that it was once on the
    branch, and only until the branch or a tag contains it again.
    """
    stored = indexed.history().project(config.project_name)
    if config.versions.releases or config.versions.commits:
        return dict(stored.abandoned_by)
    repository = open_repository(config.project.repo)
    branch = followed_branch(repository, config.versions)
    tip = branch.tip if branch else resolve(repository, followed_tip(config.versions)).id
    query = "SELECT name FROM versions WHERE project = ? AND is_run"
    graph = CommitGraph(indexed.database, stored.name)
    off_branch = {id for (id,) in indexed.database.execute(query, [stored.name]) if id in graph.times}
    off_branch -= reachable_from(repository, [tip], off_branch)
    # The other lines have their own lists of commits, which `update_branches` keeps up to date.
    query = "SELECT version FROM off_main WHERE project = ?"
    off_branch.difference_update(id for (id,) in indexed.database.execute(query, [stored.name]))
    if not off_branch:
        return {}
    runs, refs = _collected_runs(indexed, stored.name), named_commits(repository)
    others = {run.branch for run in runs if run.branch} - {branch.name if branch else ""}
    protecting_tips = (id for ref, id in refs.items() if ref.startswith(_TAGS) or branch_name(ref) in others)
    off_branch -= reachable_from(repository, protecting_tips, off_branch)
    abandoned = {id: name for id, name in stored.abandoned_by.items() if id in off_branch}
    if branch and (off_branch := off_branch.difference(abandoned)):
        horizon = shallow_horizon(repository, branch.tip)
        # A commit that is older than a shallow clone's history may only seem to be off the branch.
        off_branch = {id for id in off_branch if graph.times[id] > horizon or id in stored.abandoned}
        in_reflog = {
            id
            for id in reachable_from(repository, branch.former_tips, off_branch)
            if graph.times[id] > horizon
        }
        collected = _collected_on(indexed, repository, branch, runs, off_branch)
        collected = off_branch & reachable(graph.parents, collected)
        unsure = _ahead_of_clone(repository, branch, graph, collected).difference(stored.abandoned)
        abandoned |= dict.fromkeys(in_reflog | (collected - unsure), branch.name)
    return abandoned


def _collected_runs(indexed: IndexedHistory, project: str) -> dict[RunFacts, set[str]]:
    """Return the runs that `collect` started, each with the ids of its versions."""
    execute, versions = indexed.database.execute, defaultdict(set)
    query = """
        SELECT run, versions.name FROM runs JOIN listed ON run = runs.id
        JOIN versions ON versions.id = version WHERE runs.project = ? AND is_collected
    """
    for run, id in execute(query, [project]):
        versions[run].add(id)
    query = "SELECT run, facts FROM run_facts JOIN runs ON runs.id = run WHERE project = ? AND is_collected"
    return {
        msgspec.structs.replace(msgspec.json.decode(facts, type=RunFacts), instances=()): versions[run]
        for run, facts in execute(query, [project])
    }


def _collected_on(
    indexed: IndexedHistory,
    repository: pygit2.Repository,
    branch: Branch,
    runs: dict[RunFacts, set[str]],
    off_branch: set[str],
) -> set[str]:
    """Return those commits in `off_branch` that were on `branch` when `collect` measured them."""
    found = {id for run, ids in runs.items() if run.branch == branch.name for id in ids & off_branch}
    # A run of format 1 records no branch. The end of its range names one, unless that is HEAD.
    unnamed = {id for run, ids in runs.items() if run.branch is None for id in ids & off_branch}
    refs = named_commits(repository)
    unnamed -= reachable_from(
        repository, (refs[ref] for ref in refs if branch_name(ref) != branch.name), unnamed
    )
    for run, ids in runs.items():
        if run.branch is None and (ids & unnamed) - found and _may_have_followed(indexed, run.id, branch):
            found |= ids & unnamed
    return found


def _may_have_followed(indexed: IndexedHistory, run: str, branch: Branch) -> bool:
    """Return whether a run may have measured `branch`, judging by `versions.range` in its config.

    This is for runs of storage format 1, which don't record their branch.
    """
    with contextlib.suppress(StoreError):
        if manifest := RunRecords(indexed.stored_history.bucket, run).read_manifest():
            versions = manifest.config.get("versions", {})
            end = versions.get("range", "").rpartition("..")[2].strip() or "HEAD"
            return not versions.get("commits") and f"/{end}".endswith(("/HEAD", f"/{branch.name}"))
    return False


def _ahead_of_clone(
    repository: pygit2.Repository, branch: Branch, graph: CommitGraph, commits: Collection[str]
) -> set[str]:
    """Return those of `commits` that seem to be off the branch only because this clone is out of date."""
    tip = repository[branch.tip].peel(pygit2.Commit)
    ahead = reachable(graph.followers, [str(branch.tip)])
    named = reachable_from(repository, named_commits(repository).values(), commits)

    def is_ahead(id: str) -> bool:
        if id in repository:
            return id in named and repository.descendant_of(id, branch.tip)
        # After a force-push, the tip would be newer than the commits that it replaced.
        return id in ahead or graph.times[id] > tip.commit_time

    return set(filter(is_ahead, commits))
