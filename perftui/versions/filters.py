"""Filtering commits by the settings `since`, `until`, `tags`, `every`, `skip_noncode` and `step`."""

from datetime import UTC, date, datetime
from itertools import pairwise

import pygit2

from perftui.config.schema import Versions
from perftui.model.errors import UsageError
from perftui.versions.git.descriptions import tagged_commits

Commits = list[pygit2.Commit]


def filter_commits(repository: pygit2.Repository, commits: Commits, settings: Versions) -> Commits:
    """Return the commits that pass the filters of `[versions]`. `step` never drops the newest."""
    if settings.since or settings.until:
        commits = _between_days(commits, settings)
    if settings.tags:
        commits = _tagged(repository, commits, settings.tags)
    if settings.every:
        commits = _one_per_period(commits, settings)
    if settings.skip_noncode:
        from perftui.versions.noncode import changes_code

        commits = [commits[0], *(new for old, new in pairwise(commits) if changes_code(old, new, repository))]
    stepped = commits[:: settings.step]
    return stepped if stepped[-1].id == commits[-1].id else [*stepped, commits[-1]]


def _day(commit: pygit2.Commit) -> date:
    try:
        return datetime.fromtimestamp(commit.commit_time, UTC).date()
    except (OverflowError, OSError, ValueError):
        return date.max


def _between_days(commits: Commits, settings: Versions) -> Commits:
    first, last = settings.since or str(date.min), settings.until or str(date.max)
    if chosen := [commit for commit in commits if first <= str(_day(commit)) <= last]:
        return chosen
    raise UsageError(
        f"versions.since and versions.until leave no commit: the history runs from {_day(commits[0])} "
        f"to {_day(commits[-1])}. Give dates within that period."
    )


def _tagged(repository: pygit2.Repository, commits: Commits, pattern: str) -> Commits:
    tagged = tagged_commits(repository, pattern)
    if chosen := [commit for commit in commits if commit.id in tagged]:
        return chosen
    raise UsageError(
        f"versions.tags: no commit in the range has a tag like '{pattern}'. "
        "Widen versions.range, end it at the branch that has the tags, or run `git fetch --tags`."
    )


def _one_per_period(commits: Commits, settings: Versions) -> Commits:
    """Return the last commit of each day or week.

    If `versions.range` is set and `versions.since` is not, the first day or week gives its first commit
    instead, so that the start of the range is measured. The newest commit is always kept.
    """
    periods = [_day(commit).isocalendar()[: 3 if settings.every == "day" else 2] for commit in commits]
    indexes = {period: index for index, period in enumerate(periods)}
    if settings.range and not settings.since:
        indexes[periods[0]] = 0
    return [commits[index] for index in sorted({*indexes.values(), len(commits) - 1})]
