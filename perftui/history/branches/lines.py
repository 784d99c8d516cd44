"""Adding up a project's branch records, to find which line of the history each commit is on."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field

from perftui.history.branches.records import (
    BranchCommits,
    BranchRecord,
    BranchState,
    MergedCommit,
    MergedLine,
)
from perftui.model.version import Version


@dataclass
class Line:
    """A branch other than the main one."""

    commits: list[str] = field(default_factory=list)
    """The ids of its commits since `fork`, oldest first. The first ones may have reached the main line."""
    fork: Version | None = None
    before_fork: tuple[str, ...] = ()
    state: BranchState = BranchState.OPEN
    ever: set[str] = field(default_factory=set)
    """Every commit that it has had, including those that it has lost."""


class Lines:
    """The branches of a project, according to all its records."""

    def __init__(self, records: Iterable[BranchRecord], arrivals: Mapping[str, float]) -> None:
        """Add up the records, oldest first. `arrivals` says when each measured version was added."""
        self.main = ""
        self.branches: dict[str, Line] = {}
        self._on_main: set[str] = set()
        self._on_branches: set[str] = set()
        self.merged: set[str] = set()
        """The commits that the records describe as a `MergedCommit`."""
        self._displaced: dict[str, BranchCommits] = {}
        for record in records:
            self.main = record.main or self.main
            for merged in record.merged:
                self._add_merged(merged, record, arrivals)
            for branch in record.branches:
                self._add(branch, record, arrivals)
            self._on_main.update(record.on_main)
        if former := self.branches.pop(self.main, None):
            self._on_main.update(former.commits)
        for line in self.branches.values():
            # A line that left the main one at a merged commit leaves it earlier once that is displaced.
            if line.fork and (before := self._displaced.get(line.fork.id)):
                line.commits[:0] = before.commits[: before.commits.index(line.fork.id) + 1]
                line.fork, line.before_fork = before.fork, before.before_fork
            landed = (at for at, id in enumerate(line.commits, 1) if id in self._on_main)
            self._on_main.update(line.commits[: max(landed, default=0)])
        self.off_main = self._on_branches - self._on_main
        """The commits that are not on the main line. That includes those which their branch has lost."""

    def own_commits(self, name: str) -> list[str]:
        """Return the commits of a branch that are not on the main line, oldest first."""
        return [id for id in self.branches[name].commits if id in self.off_main]

    def _add_merged(self, merged: MergedLine, record: BranchRecord, arrivals: Mapping[str, float]) -> None:
        """Move merged commits to their branch, from the first one that the measured versions displace."""
        self.merged.update(each.id for each in merged.commits)
        displaced = {each.id for each in merged.commits if _is_displaced(each, arrivals)}
        commits = merged.branch.commits
        first = next((at for at, id in enumerate(commits) if id in displaced or id in self._displaced), None)
        if first is not None:
            self._add(merged.branch, record, arrivals)
            self._displaced.update(dict.fromkeys(commits[first:], merged.branch))
            self._on_main.update(self.merged.intersection(commits[:first]))
            self._on_main.difference_update(commits[first:])

    def _add(self, seen: BranchCommits, record: BranchRecord, arrivals: Mapping[str, float]) -> None:
        line, commits = self.branches.setdefault(seen.name, Line()), list(seen.commits)
        line.state = seen.state
        if seen.fork:
            is_behind = line.fork == seen.fork and line.commits[: len(commits)] == commits
            if seen.is_rewound or not is_behind:
                line.commits, line.fork, line.before_fork = commits, seen.fork, seen.before_fork
        elif seen.after:
            if seen.is_rewound or commits:
                kept = line.commits.index(seen.after) + 1 if seen.after in line.commits else None
                line.commits = list(dict.fromkeys([*line.commits[:kept], *commits]))
        else:
            # Without a fork, the list may reach into the main line. What was there before stays there.
            earlier = (id for id in commits if arrivals.get(id, record.time) < record.time)
            self._on_main.update(id for id in earlier if id not in self._on_branches)
            if set(line.commits) < set(commits):
                line.commits = commits
            elif not set(commits) <= set(line.commits):
                kept = line.commits.index(commits[0]) if commits[0] in line.commits else None
                line.commits = list(dict.fromkeys([*line.commits[:kept], *commits]))
        self._on_branches.update(commits)
        line.ever.update(commits)
        if record.is_complete and (seen.fork or seen.after):
            self._on_main.difference_update(commits)


def _is_displaced(commit: MergedCommit, measured: Container[str]) -> bool:
    has_merge = bool(commit.merge) and all(id in measured for id in commit.merge)
    return has_merge or any(id in measured for id in commit.beside)
