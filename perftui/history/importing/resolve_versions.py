"""Finding the commit that a version in a result file refers to."""

import contextlib
import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

import pygit2

from perftui.model.errors import UsageError
from perftui.model.version import Version
from perftui.versions.git.descriptions import as_version
from perftui.versions.git.repository import open_repository

_COMMIT_PREFIX = re.compile("[0-9a-fA-F]{7,40}")
_DIGITS = re.compile("[0-9a-fA-F]*")


class CommitResolver:
    """Looks up the versions that result files name, such as commit ids and tags, in a git repository.

    Tags and branches are looked up only for the results of `own_project`. Without a `repo`, nothing is found.
    """

    def __init__(self, repo: str | None, own_project: str) -> None:
        self._repository, self._own_project = None, own_project
        with contextlib.suppress(UsageError):
            self._repository = open_repository(repo) if repo else None

    def commit(self, project: str, spelling: str) -> Version | None:
        """Return the commit that an id, a tag or another git name refers to, or None."""
        is_id = _COMMIT_PREFIX.fullmatch(spelling)
        # Another project's `v1.0` is not this repository's tag, and build number 1234 is not a commit id.
        is_name = project == self._own_project and (self._is_ref(spelling) or not _DIGITS.fullmatch(spelling))
        if self._repository is not None and (is_id or is_name):
            with contextlib.suppress(KeyError, ValueError, pygit2.GitError):
                commit = self._repository.revparse_single(spelling).peel(pygit2.Commit)
                is_tag = f"refs/tags/{spelling}" in self._refs
                return as_version(commit, spelling if is_tag else "")
        return None

    def _is_ref(self, spelling: str) -> bool:
        return any(f"refs/{kind}/{spelling}" in self._refs for kind in ("tags", "heads"))

    @cached_property
    def _refs(self) -> set[str]:
        return set(self._repository.references) if self._repository else set()


def expand_commit_id(spelling: str, known: Sequence[str]) -> str:
    """Return the full commit id that `spelling` abbreviates, from the sorted list `known`.

    If no id or several ids match, return `spelling` itself.
    """
    if not _COMMIT_PREFIX.fullmatch(spelling):
        return spelling
    start = bisect_left(known, spelling.lower())
    fitting = [id for id in known[start : start + 2] if id.startswith(spelling.lower())]
    return fitting[0] if len(fitting) == 1 else spelling
