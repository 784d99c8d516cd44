"""Choosing the versions of a run."""

import contextlib
from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import pygit2

from perftui.config.schema import Versions
from perftui.model.errors import UsageError
from perftui.model.text import suggestion
from perftui.model.version import Version
from perftui.versions.branch import followed_branch, followed_tip
from perftui.versions.filters import filter_commits
from perftui.versions.git.commits import UNSHALLOW, commits_after, first_parents, reaches, refuse_if_cut_off
from perftui.versions.git.descriptions import as_versions
from perftui.versions.git.objects import readable_id
from perftui.versions.tags import unmerged_tags, unmerged_warning, with_merged
from perftui.versions.worktree.snapshot import snapshot_worktree

DEFAULT_COMMITS = 10
"""How many of the latest commits a run measures if the config gives no range."""
_RANGE = "versions.range"


def select_versions(repository: pygit2.Repository, settings: Versions) -> list[Version]:
    """Return the commits that `[versions]` chooses, oldest first.

    The order follows first parents and never dates, which a rebase shuffles. `versions.tags` also finds the
    tags on merged branches.
    """
    if settings.commits:
        commits = _listed(repository, settings.commits)
    else:
        commits = _commits_in(repository, settings)
        commits = with_merged(repository, commits) if settings.tags else commits
    return as_versions(repository, filter_commits(repository, commits, settings))


def skipped_tags(
    repository: pygit2.Repository, settings: Versions, others: Sequence[pygit2.Oid] = ()
) -> list[str]:
    """Return a warning if tags that match `versions.tags` are on unmerged branches, or else an empty list.

    `others` are the tips of further branches whose tags are measured.
    """
    start, dots, _ = (settings.range or "..").partition("..")
    if not settings.tags or settings.commits or not dots:
        return []
    end = followed_tip(settings)
    baseline = resolve(repository, start.strip()).id if start.strip() else None
    is_end_fixed = end != "HEAD" and followed_branch(repository, settings) is None
    tips = [resolve(repository, end).id, *others]
    names = list(unmerged_tags(repository, settings.tags, baseline, tips, is_end_fixed))
    return [unmerged_warning(names, end)] if names else []


def line_with_merged(repository: pygit2.Repository, tip: pygit2.Commit) -> list[str]:
    """Return the ids of a commit and all its ancestors, in the order in which tags are measured."""
    return [str(commit.id) for commit in with_merged(repository, list(first_parents(tip))[::-1])]


def extended_versions(
    repository: pygit2.Repository, settings: Versions, known: Sequence[Version], range_: str
) -> list[Version]:
    """Return the `known` versions of a run with these settings, and those in `range_`, oldest first."""
    more = select_versions(repository, extended := settings.with_range(range_))
    if settings.tags:
        # Tags on parallel branches have an order only within a commit that has merged them all.
        versions = {each.id: each for each in (*more, *known)}
        for end in (followed_tip(extended), known[-1].id, followed_tip(settings)):
            with contextlib.suppress(UsageError):  # The run's branch may be gone.
                line = line_with_merged(repository, resolve(repository, end))
                if versions.keys() <= set(line):
                    return [versions[id] for id in line if id in versions]
    return merge_histories(repository, known, more)


def is_bounded(settings: Versions) -> bool:
    """Return whether a filter chooses among the whole history if no range is given."""
    return bool(settings.tags or settings.since or settings.until or settings.every)


def select_releases(settings: Versions) -> list[Version]:
    """Return every `step`-th release in `versions.releases`, and always the last one."""
    names = list(dict.fromkeys([*settings.releases[:: settings.step], settings.releases[-1]]))
    parents = ["", *names]
    return [Version(name, f"Release {name}", parent=parents[index]) for index, name in enumerate(names)]


def select_one(repository: pygit2.Repository, ref: str, source: str) -> Version:
    """Return a `Version` for a ref, with only its `id` set. `source` is the setting to name in errors."""
    return Version(str(resolve(repository, ref, source).id))


def select_single(repository: pygit2.Repository, ref: str | None, exclude: Sequence[Path] = ()) -> Version:
    """Return the version given with `--version`, or a snapshot of the working tree if `ref` is None."""
    if ref is None:
        return snapshot_worktree(repository, exclude)
    return as_versions(repository, [resolve(repository, ref, "--version")])[0]


def select_bisection_points(repository: pygit2.Repository, good: str, bad: str, count: int) -> list[Version]:
    """Return the commit `good`, up to `count` evenly spaced first-parent commits after it, and `bad`."""
    first, last = resolve(repository, good, "GOOD"), resolve(repository, bad, "BAD")
    if first.id == last.id:
        raise UsageError(
            f"GOOD '{good}' and BAD '{bad}' are the same commit, {str(first.id)[:10]}. "
            "For GOOD, name a commit from before the change."
        )
    if not reaches(repository, last.id, first.id):
        advice = _advice_for_unrelated(
            repository, first, last, "swap GOOD and BAD", lambda fork: f"{fork} as GOOD"
        )
        raise UsageError(f"GOOD '{good}' is not an ancestor of BAD '{bad}'. {advice}")
    line = [first, *reversed(commits_after(repository, first, last, "GOOD..BAD"))]
    gaps = min(max(count, 0) + 1, len(line) - 1)
    return as_versions(repository, [line[step * (len(line) - 1) // gaps] for step in range(gaps + 1)])


def merge_histories(
    repository: pygit2.Repository, known: Sequence[Version], more: Sequence[Version]
) -> list[Version]:
    """Merge two lists of versions, each oldest first.

    Raises `UsageError` if two versions can't be ordered, because neither descends from the other.
    """
    merged: list[Version] = []
    left, right = deque(known), deque(more)
    while left and right:
        if left[0].id == right[0].id:
            right.popleft()
        elif _descends(repository, right[0], left[0]):
            merged.append(left.popleft())
        elif _descends(repository, left[0], right[0]):
            merged.append(right.popleft())
        else:
            raise UsageError(
                f"--range: commit {right[0].short} and the run's commit {left[0].short} "
                "are on different branches. "
                "Give a range on the run's branch, or start a new run."
            )
    return [*merged, *left, *right]


def _descends(repository: pygit2.Repository, newer: Version, older: Version) -> bool:
    ids = [readable_id(repository, version.id) for version in (newer, older)]
    return all(id in repository for id in ids) and repository.descendant_of(*ids)


def _listed(repository: pygit2.Repository, refs: Sequence[str]) -> list[pygit2.Commit]:
    """Return the commits in the order given, except that an ancestor always comes before its descendants."""
    ordered: list[pygit2.Commit] = []
    for commit in {c.id: c for c in (resolve(repository, ref, "versions.commits") for ref in refs)}.values():
        is_next = ordered and reaches(repository, commit.id, ordered[-1].id)
        newer = (index for index, each in enumerate(ordered) if reaches(repository, each.id, commit.id))
        ordered.insert(len(ordered) if is_next else next(newer, len(ordered)), commit)
    return ordered


def _commits_in(repository: pygit2.Repository, settings: Versions) -> list[pygit2.Commit]:
    if settings.range is None:
        wanted = None if is_bounded(settings) else DEFAULT_COMMITS
        commits = list(islice(first_parents(resolve(repository, "HEAD")), wanted))
        if len(commits) != wanted:
            refuse_if_cut_off(repository, commits[-1], _RANGE)
        return commits[::-1]
    start, dots, end = (part.strip() for part in settings.range.partition(".."))
    if not dots:
        return [resolve(repository, start)]
    if not start or end.startswith(".") or ".." in end:
        raise UsageError(f"versions.range: '{settings.range}' is not a range. Write it like 'v1.0..main'.")
    end = end or "HEAD"
    baseline, tip = resolve(repository, start), resolve(repository, end)
    if not reaches(repository, tip.id, baseline.id):
        advice = _advice_for_unrelated(
            repository, baseline, tip, f"'{end}..{start}'", lambda fork: f"'{fork}..{end}'"
        )
        raise UsageError(f"versions.range: '{start}' is not an ancestor of '{end}'. {advice}")
    return [baseline, *reversed(commits_after(repository, baseline, tip, _RANGE))]


def _advice_for_unrelated(
    repository: pygit2.Repository,
    baseline: pygit2.Commit,
    tip: pygit2.Commit,
    swapped: str,
    from_fork: Callable[[str], str],
) -> str:
    """Return advice for a range whose start is not an ancestor of its end.

    `swapped` is how the user would write the reversed range. `from_fork` returns how they would write a range
    that starts at a given merge base.
    """
    fork = repository.merge_base(baseline.id, tip.id)
    if fork == tip.id:
        return f"The older commit must come first: {swapped}."
    if fork is not None:
        return f"They diverge at {str(fork)[:10]}, so use {from_fork(str(fork)[:10])}."
    return UNSHALLOW if repository.is_shallow else "They share no history; check both names."


def resolve(repository: pygit2.Repository, ref: str, source: str = _RANGE) -> pygit2.Commit:
    """Return the commit that a ref names.

    `source` is the setting or argument that the error message names.
    """
    try:
        return repository.revparse_single(ref).peel(pygit2.Commit)
    except (KeyError, ValueError, pygit2.GitError) as error:
        names = [name.split("/", 2)[-1] for name in repository.references]
        if not names:
            advice = "The repository has no commits yet."
        elif ".." in ref:
            advice = "Give one commit, not a range."
        elif repository.is_shallow:
            advice = UNSHALLOW
        elif "~" in ref or "^" in ref:
            advice = "Check that the history reaches that far back."
        else:
            advice = suggestion(ref, names)
        raise UsageError(f"{source}: '{ref}' names no commit in this repository. {advice}") from error
