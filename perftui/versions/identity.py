"""Recognising clones of the same repository, by their commits and by where they were cloned from."""

import contextlib
import hashlib
import re
from collections import deque
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import pygit2

from perftui.model.errors import UsageError
from perftui.versions.git.commits import first_parents, missing_parents
from perftui.versions.git.program import common_folder
from perftui.versions.git.repository import open_exactly, open_repository, project_subfolder

_ADDRESS = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+(?=/))?[:/](?P<path>[^?#]*).*")
_MAX_SOURCES = 4


class Clone:
    """A project's repository on this machine."""

    def __init__(self, repository: pygit2.Repository, folder: str, tip: pygit2.Commit) -> None:
        self.repository, self._tip = repository, tip
        self.subfolder = project_subfolder(repository, folder)
        self._sources = [repository]
        """This repository, followed by the chain of local repositories that it was cloned from."""
        while len(self._sources) < _MAX_SOURCES and (source := _local_origin(self._sources[-1])):
            self._sources.append(source)

    @property
    def git_folders(self) -> list[str]:
        """This clone's git folder, and then those of the local repositories that it was cloned from."""
        return [str(common_folder(each).resolve()) for each in self._sources]

    @property
    def is_complete(self) -> bool:
        """Whether this clone, or a local repository that it was cloned from, has the full history."""
        return not all(each.is_shallow for each in self._sources)

    @cached_property
    def origin(self) -> str:
        """A digest of the remote's host and path, ignoring protocol and login, or "" if it has no remote."""
        url = _origin_url(self._sources[-1])
        if _is_local(url) or not (found := _ADDRESS.fullmatch(url)):
            return ""
        address = f"{found['host']}/{found['path'].strip('/').removesuffix('.git')}"
        return hashlib.sha256(address.lower().encode()).hexdigest()[:16]

    @cached_property
    def ends(self) -> tuple[str, ...]:
        """The ids of the oldest and the newest commit of the clone's branch."""
        oldest = self._tip
        for source in self._sources:
            if oldest.id in source:
                oldest = deque(first_parents(source[oldest.id].peel(pygit2.Commit)), maxlen=1)[0]
        return str(oldest.id), str(self._tip.id)

    def holds_any(self, commits: Iterable[str]) -> bool:
        """Return whether this clone has one of the commits.

        In a shallow clone, the missing parents of its oldest commits count too.
        """
        return any(id in self._cut_off or any(id in each for each in self._sources) for id in commits)

    def is_related_to(self, other: "Clone") -> bool:
        """Return whether this clone and `other` are clones of the same repository."""
        has_same_origin = bool(self.origin) and self.origin == other.origin
        return has_same_origin or self.holds_any(other.ends) or other.holds_any(self.ends)

    @cached_property
    def _cut_off(self) -> set[str]:
        """The ids of the commits that a shallow clone refers to as parents, but does not contain."""
        if not self.repository.is_shallow:
            return set()
        commits = self.repository.walk(self._tip.id)
        return {str(id) for commit in commits for id in missing_parents(self.repository, commit)}


def find_clone(folder: str, tip: str = "HEAD") -> Clone | None:
    """Return the repository that holds a folder, or None if there is none or it has no commit."""
    with contextlib.suppress(UsageError, OSError):
        repository = open_repository(folder)
        for name in (tip, "HEAD"):
            with contextlib.suppress(KeyError, ValueError, pygit2.GitError):
                return Clone(repository, folder, repository.revparse_single(name).peel(pygit2.Commit))
    return None


def has_local_origin(repository: pygit2.Repository) -> bool:
    """Return whether a repository was cloned from a folder, or not at all."""
    return _is_local(_origin_url(repository))


def _origin_url(repository: pygit2.Repository) -> str:
    urls = {remote.name: remote.url or "" for remote in repository.remotes}
    return urls.get("origin") or next(iter(urls.values()), "")


def _is_local(url: str) -> bool:
    return url.startswith("file://") or ":" not in url.partition("/")[0]


def _local_origin(repository: pygit2.Repository) -> pygit2.Repository | None:
    if (url := _origin_url(repository)) and _is_local(url):
        path = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
        with contextlib.suppress(pygit2.GitError, OSError, ValueError):
            return open_exactly(Path(repository.workdir or repository.path, path))
    return None
