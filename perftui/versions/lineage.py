"""Reading the commits between the versions of a run, and the files of each version."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import takewhile

import pygit2
from pygit2.enums import FileMode

from perftui.model.errors import UsageError
from perftui.model.version import Version
from perftui.versions.checkout.globs import matching
from perftui.versions.checkout.trees import Entry, list_files, read_blob
from perftui.versions.git.commits import commits_after, first_parents, reaches, refuse_if_cut_off
from perftui.versions.git.descriptions import as_versions
from perftui.versions.git.objects import find_commit
from perftui.versions.git.repository import open_repository

_Span = tuple[pygit2.Commit, pygit2.Commit]
_MAX_LINKS = 8


class Lineage:
    """Read access to a repository's history and files.

    Its methods are blocking. Any thread may call them, but only one at a time.
    """

    def __init__(self, repo: str) -> None:
        self._repo = repo
        # Each benchmark asks about the same few versions.
        self._entries = lru_cache(maxsize=8)(self._list)

    @cached_property
    def _repository(self) -> pygit2.Repository:
        return open_repository(self._repo)

    def between(self, older: Version, newer: Version) -> list[Version]:
        """Return the commits strictly between two versions, following first parents, oldest first."""
        if newer.parent == older.id:
            return []
        with self._reading() as repository:
            ends = find_commit(repository, older.id), find_commit(repository, newer.id)
            return as_versions(repository, commits_after(repository, *ends)[:0:-1])

    def fork(self, older: Version, newer: Version) -> Version | None:
        """Return the commit at which the branch of `older` left that of `newer`, even if it was merged since.

        Return None if the two versions are on one line of first parents.
        """
        if newer.parent == older.id:
            return None
        with self._reading() as repository:
            start, end = find_commit(repository, older.id), find_commit(repository, newer.id)
            shared: pygit2.Oid | None = repository.merge_base(start.id, end.id)
            if shared == start.id and (own := commits_after(repository, start, end)):
                shared = next(iter(own[-1].parent_ids), None)
            if shared is None or shared in (start.id, end.id):
                return None
            return as_versions(repository, [repository[shared].peel(pygit2.Commit)])[0]

    def branches(self, merge: Version) -> list[tuple[Version, Version]]:
        """Return the ranges of commits that a merge brought in, each as (start, end).

        A merged branch is split into several ranges wherever the main branch was merged into it, so that each
        range has only the branch's own work.
        """
        with self._reading() as repository:
            parents = find_commit(repository, merge.id).parents
            spans = [span for tip in parents[1:] for span in _spans(repository, parents[0], tip)]
            ends = as_versions(repository, [commit for span in spans for commit in span])
            return list(zip(ends[::2], ends[1::2], strict=True))

    def paths(self, version: Version) -> list[str]:
        """Return the paths of a version's files."""
        with self._reading():
            return list(self._entries(version.id))

    def files(self, version: Version, patterns: Sequence[str]) -> dict[str, bytes]:
        """Return the content of a version's files that match the globs, which start at the repository's top.

        A symbolic link gives its target's content, an LFS file its pointer, and a large file a placeholder.
        """
        with self._reading():
            entries = self._entries(version.id)
            return {path: _follow(entries, path) for path in matching(entries, patterns)}

    def _list(self, id: str) -> dict[str, Entry]:
        return list_files(self._repository, str(find_commit(self._repository, id).id))

    @contextmanager
    def _reading(self) -> Iterator[pygit2.Repository]:
        try:
            yield self._repository
        except (KeyError, OSError, pygit2.GitError) as error:
            raise UsageError(
                f"Can't read the history in {self._repo} ({error}). Fetch what it lacks, or start a new run."
            ) from error


def _spans(repository: pygit2.Repository, main: pygit2.Commit, tip: pygit2.Commit) -> list[_Span]:
    chain = _own_commits(repository, main, tip)
    if not chain:
        return []
    refuse_if_cut_off(repository, chain[0])
    spans = []
    start = chain[0].parents[0] if chain[0].parent_ids else chain[0]
    for commit in chain:
        merged = commit.parent_ids[1:]
        # This merge only brings in the main line's own changes.
        if merged and all(reaches(repository, main.id, parent) for parent in merged):
            spans.append((start, commit.parents[0]))
            start = commit
    return [(older, newer) for older, newer in [*spans, (start, tip)] if older.id != newer.id]


def _own_commits(
    repository: pygit2.Repository, main: pygit2.Commit, tip: pygit2.Commit
) -> list[pygit2.Commit]:
    """Return `tip` and its first parents, oldest first, without `main` and its ancestors."""
    walker = repository.walk(tip.id)
    walker.hide(main.id)
    unmerged = {commit.id for commit in walker}
    chain = list(takewhile(lambda commit: commit.id in unmerged, first_parents(tip)))
    # The walker relies on commit dates, and goes too far if they are out of order.
    while chain and reaches(repository, main.id, chain[-1].id):
        chain.pop()
    return chain[::-1]


def _follow(entries: dict[str, Entry], path: str) -> bytes:
    """Return a file's content, following symbolic links within the version."""
    for _ in range(_MAX_LINKS):
        data = read_blob(path, entries[path])
        if entries[path].mode != FileMode.LINK:
            break
        path = posixpath.normpath(posixpath.join(posixpath.dirname(path), data.decode(errors="replace")))
        if path not in entries:
            break
    return data
