"""The branches of a clone, and where each one leaves the main line."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import pygit2

from perftui.model.version import short_id
from perftui.versions.branch import branch_name, named_commits, reachable_from
from perftui.versions.git.commits import first_parents, reaches
from perftui.versions.identity import has_local_origin

_USUAL_MAIN_NAMES = ("main", "master", "trunk")
_LOCAL, _REMOTES, _TAGS = "refs/heads/", "refs/remotes/", "refs/tags/"


class SideLine(NamedTuple):
    """A commit and its first parents, back to the main line."""

    commits: list[str]
    """The ids of those that are not on the main line, oldest first."""
    fork: pygit2.Commit | None
    """The newest that is on the main line, or None if the clone shows none."""


class CloneBranches:
    """The local and remote branches of a clone, by their names without a remote's prefix."""

    def __init__(self, repository: pygit2.Repository, remote: str | None = None) -> None:
        """Read the branches. Where several have one name, that of `remote` wins, or else the local one."""
        self.repository, self._remote = repository, remote
        self.commits = named_commits(repository)
        """The commit of each branch and tag, by ref."""
        self.refs: defaultdict[str, list[str]] = defaultdict(list)
        """The refs of each branch, the preferred one first."""
        order = (f"{_REMOTES}{remote}/", _LOCAL, f"{_REMOTES}origin/")
        for ref in sorted(self.commits, key=lambda ref: ([not ref.startswith(each) for each in order], ref)):
            if name := branch_name(ref):
                self.refs[name].append(ref)

    def default_name(self) -> str:
        """Return the name of the repository's default branch, or "" if the clone does not show it."""
        head = self.repository.references.get(f"{_REMOTES}{self._remote or 'origin'}/HEAD")
        of_remote = branch_name(head.target) if head and isinstance(head.target, str) else ""
        # The HEAD of a repository on this machine is just the branch that someone has checked out there.
        is_local = has_local_origin(self.repository)
        names = _USUAL_MAIN_NAMES if is_local else (of_remote, *_USUAL_MAIN_NAMES)
        return next((name for name in names if name in self.refs), "")

    def matching(self, pattern: str) -> dict[str, str]:
        """Return the ref of each branch that a name or a glob matches, by the branch's name.

        The pattern may start with a remote, as in `origin/release/*`. If a remote is preferred, a glob
        matches only that remote's branches.
        """
        only = f"{_REMOTES}{self._remote}/" if self._remote and pattern not in self.refs else ""
        found = {}
        for name, refs in self.refs.items():
            if fnmatchcase(name, pattern) and refs[0].startswith(only):
                found[name] = refs[0]
            elif remote_of(self.repository, pattern):
                found.update((name, ref) for ref in refs if fnmatchcase(ref, _REMOTES + pattern))
        return dict(sorted(found.items()))


class Layout:
    """Tells the commits of a clone's main line from those of its other branches."""

    def __init__(self, branches: CloneBranches, main: str) -> None:
        self.branches, self.main = branches, main
        self._repository = branches.repository
        # The local branch may be ahead of the remote one, or behind it.
        self._main_tips = [branches.commits[ref] for ref in branches.refs.get(main, ())]

    @cached_property
    def main_line(self) -> set[str]:
        """The ids of the main branch's tip and its first parents."""
        line: set[str] = set()
        for tip in self._main_tips:
            for commit in first_parents(self._repository[tip].peel(pygit2.Commit)):
                if (id := str(commit.id)) in line:
                    break
                line.add(id)
        return line

    @cached_property
    def _main_lines(self) -> list[list[pygit2.Oid]]:
        """The first parents of each ref of the main branch, oldest first."""
        tips = (self._repository[tip].peel(pygit2.Commit) for tip in dict.fromkeys(self._main_tips))
        return [[commit.id for commit in first_parents(tip)][::-1] for tip in tips]

    def path_to_merge(self, id: str) -> list[str]:
        """Return the main line from the newest commit that a merged commit contains, up to its merge.

        The list is empty if the main branch does not contain the commit, or the two share no ancestor.
        """
        repository, merged = self._repository, pygit2.Oid(hex=id)
        for line in self._main_lines:
            merge = bisect_left(line, True, key=lambda each: reaches(repository, each, merged))
            after = bisect_left(line, True, hi=merge, key=lambda each: not reaches(repository, merged, each))
            if after and merge < len(line):
                return [str(each) for each in line[after - 1 : merge + 1]]
        return []

    def side_line(self, tip: pygit2.Oid | str, also_main: Container[str] = ()) -> SideLine:
        """Return a commit's line. `also_main` has merged commits that count as part of the main line."""
        commits: list[str] = []
        for commit in first_parents(self._repository[tip].peel(pygit2.Commit)):
            if (id := str(commit.id)) in self.main_line or id in also_main:
                return SideLine(commits[::-1], commit)
            commits.append(id)
        return SideLine(commits[::-1], None)

    def merged(self, commits: Iterable[str]) -> set[str]:
        """Return those of the commits that the main branch contains."""
        return reachable_from(self._repository, self._main_tips, list(commits))

    def holders(
        self, commits: Iterable[str], first: Sequence[str] = (), also_main: Container[str] = ()
    ) -> Iterator[tuple[str, SideLine]]:
        """Yield the name and the line of branches, and then of tags, until they have all the commits.

        The branches named in `first` are tried first. `also_main` is as for `side_line`.
        """
        if not (wanted := set(commits)):
            return
        refs, tips = self.branches.refs, self.branches.commits
        named = [(name, tips[ref]) for name in refs if name != self.main for ref in refs[name]]
        # A branch that ends at one of the commits fits better than one that was started from it.
        named.sort(key=lambda each: (each[0] not in first, str(each[1]) not in wanted, each[0]))
        tags = [(ref.removeprefix(_TAGS), id) for ref, id in tips.items() if ref.startswith(_TAGS)]
        lines = ((name, self.side_line(id, also_main)) for name, id in named)
        seen = {self.main}
        for candidates in (lines, self._longest_first(tags, also_main)):
            for name, line in candidates:
                if name not in seen and not wanted.isdisjoint(line.commits):
                    seen.add(name)
                    yield name, line
                    if not (wanted := wanted.difference(line.commits)):
                        return

    def detached(self, commits: Iterable[str]) -> Iterator[tuple[str, SideLine]]:
        """Yield a made-up name and a line for commits that no branch or tag has, until all are on a line."""
        # A clone that has no ref of the main branch, as in some CI jobs, can't tell that a commit is off it.
        lines = [self.side_line(id) for id in commits] if self.main_line else []
        held: set[str] = set()
        for line in sorted(lines, key=lambda each: (-len(each.commits), each.commits)):
            if line.fork and line.commits and line.commits[-1] not in held:
                # Two lines may begin with the same commits.
                first = next(id for id in line.commits if id not in held)
                held.update(line.commits)
                yield f"detached-{short_id(first)}", line

    def off_main(self, versions: Sequence[str], are_releases: bool) -> list[str]:
        """Return those of a run's commits, given oldest first, that are not part of the main line.

        A merged commit is part of it if the next commit of the main line among `versions` contains it. That
        is so for the tags of release branches that were each merged before the next release. With
        `are_releases`, a merged commit at the end is part of it too.
        """
        off_main, following = [], None
        merged = self.merged(id for id in versions if id not in self.main_line)
        for id in reversed(versions):
            commit = pygit2.Oid(hex=id)
            if id in self.main_line or (
                id in merged and (reaches(self._repository, following, commit) if following else are_releases)
            ):
                following = commit
            else:
                off_main.append(id)
        return off_main[::-1]

    def _longest_first(
        self, tips: Iterable[tuple[str, pygit2.Oid]], also_main: Container[str]
    ) -> Iterator[tuple[str, SideLine]]:
        """Yield the tips' lines, the longest first, which keeps the releases of a deleted branch together."""
        lines = ((name, self.side_line(id, also_main)) for name, id in tips)
        yield from sorted(lines, key=lambda each: (-len(each[1].commits), each[0]))


def remote_of(repository: pygit2.Repository, name: str) -> str | None:
    """Return the remote with which a branch's name starts, such as `origin` for `origin/main`, or None."""
    return next((each for each in repository.remotes.names() if each and name.startswith(f"{each}/")), None)


def nearest_ancestors(commit: pygit2.Commit, count: int) -> tuple[str, ...]:
    """Return the ids of up to `count` first parents of a commit, newest first."""
    return tuple(str(each.id) for each in islice(first_parents(commit), 1, count + 1))
