"""Adding up a project's branch records, to find which line of the history each commit is on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from perftui.history.branches.records import BranchCommits, BranchRecord, BranchState
from perftui.model.version import Version


@dataclass
class Line:
    """A branch other than the main one."""

    commits: list[str] = field(default_factory=list)
    """The ids of its commits since `fork`, oldest first. The first ones may have reached the main line."""
    fork: Version | None = None
    before_fork: tuple[str, ...] = ()
    state: BranchState = BranchState.OPEN


class Lines:
    """The branches of a project, according to all its records."""

    def __init__(self, records: Iterable[BranchRecord], arrivals: Mapping[str, float]) -> None:
        """Add up the records, oldest first. `arrivals` says when each version entered the history."""
        self.main = ""
        self.branches: dict[str, Line] = {}
        self._on_main: set[str] = set()
        self._on_branches: set[str] = set()
        for record in records:
            self.main = record.main or self.main
            for branch in record.branches:
                self._add(branch, record, arrivals)
            self._on_main.update(record.on_main)
        if former := self.branches.pop(self.main, None):
            self._on_main.update(former.commits)
        for line in self.branches.values():
            landed = (at for at, id in enumerate(line.commits, 1) if id in self._on_main)
            self._on_main.update(line.commits[: max(landed, default=0)])
        self.off_main = self._on_branches - self._on_main
        """The commits that are not on the main line. That includes those which their branch has lost."""

    def own_commits(self, name: str) -> list[str]:
        """Return the commits of a branch that are not on the main line, oldest first."""
        return [id for id in self.branches[name].commits if id in self.off_main]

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
            if commits and not set(commits) <= set(line.commits):
                kept = line.commits.index(commits[0]) if commits[0] in line.commits else None
                line.commits = list(dict.fromkeys([*line.commits[:kept], *commits]))
        self._on_branches.update(commits)
        if record.is_complete and (seen.fork or seen.after):
            self._on_main.difference_update(commits)
