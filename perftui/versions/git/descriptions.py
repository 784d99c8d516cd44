"""Turning commits into versions, with the descriptions that `git describe` would give them."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

import pygit2
from pygit2.enums import DescribeStrategy

from perftui.model.text import one_line
from perftui.model.version import Version
from perftui.versions.git.commits import reaches


def as_versions(repository: pygit2.Repository, commits: Sequence[pygit2.Commit]) -> list[Version]:
    """Return a version for each commit. This is quickest if each commit descends from the one before."""
    return list(map(as_version, commits, _descriptions(repository, commits)))


def tagged_commits(repository: pygit2.Repository, pattern: str) -> set[pygit2.Oid]:
    """Return the commits that have a tag whose name matches the glob."""
    return set(matching_tags(repository, pattern).values())


def matching_tags(repository: pygit2.Repository, pattern: str) -> dict[str, pygit2.Oid]:
    """Return the commit of each tag whose name matches the glob, by the tag's name."""
    tagged = {}
    for name in repository.references:
        if name.startswith("refs/tags/") and fnmatchcase(name.removeprefix("refs/tags/"), pattern):
            try:
                tagged[name.removeprefix("refs/tags/")] = repository.references[name].peel(pygit2.Commit).id
            except (ValueError, pygit2.GitError):
                continue  # A tag may point at a tree or a file.
    return tagged


def _descriptions(repository: pygit2.Repository, commits: Sequence[pygit2.Commit]) -> Iterator[str]:
    """Yield what `git describe --tags` prints for each commit.

    Searching for the nearest tag is slow, so where possible this adds to the previous commit's distance from
    its tag.
    """
    tagged = tagged_commits(repository, "*")
    tag, distance = "", 0
    for previous, commit in zip([None, *commits], commits, strict=False):
        since = _commits_between(repository, previous, commit) if previous and tagged else []
        if tagged and (not since or not tagged.isdisjoint(since)):
            tag, distance = _nearest_tag(repository, commit)
        else:
            distance += len(since)
        yield f"{tag}-{distance}-g{commit.short_id}" if tag and distance else tag


def _commits_between(
    repository: pygit2.Repository, older: pygit2.Commit, newer: pygit2.Commit
) -> list[pygit2.Oid]:
    """Return the commits in `older..newer`, or an empty list if `newer` does not descend from `older`."""
    if newer.parent_ids == [older.id]:
        return [newer.id]
    if older.id not in newer.parent_ids and not reaches(repository, newer.id, older.id):
        return []
    walker = repository.walk(newer.id)
    walker.hide(older.id)
    return [commit.id for commit in walker]


def _nearest_tag(repository: pygit2.Repository, commit: pygit2.Commit) -> tuple[str, int]:
    try:
        described = repository.describe(
            commit, describe_strategy=DescribeStrategy.TAGS, always_use_long_format=True
        )
    except (KeyError, pygit2.GitError):
        return "", 0
    tag, distance, _ = described.rsplit("-", 2)
    return tag, int(distance)


def as_version(commit: pygit2.Commit, described: str) -> Version:
    return Version(
        id=str(commit.id),
        subject=one_line(commit.raw_message.decode(errors="replace").strip().partition("\n")[0]),
        author=one_line(commit.author.raw_name.decode(errors="replace")),
        time=commit.commit_time,
        describe=described,
        parent=str(commit.parent_ids[0]) if commit.parent_ids else "",
    )
