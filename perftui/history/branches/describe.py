"""Describing a branch of a clone for the store."""

from collections.abc import Collection, Container, Sequence

from msgspec.structs import replace

from perftui.history.branches.records import BranchCommits, BranchState, MergedCommit, MergedLine
from perftui.versions.branch_layout import Layout, SideLine, nearest_ancestors
from perftui.versions.git.descriptions import as_version

_BEFORE_FORK = 100
"""How many ancestors of a fork are stored. If none of them is measured, dates place the fork."""


def describe_branch(layout: Layout, name: str, line: SideLine) -> BranchCommits:
    state = BranchState.MERGED if layout.merged(line.commits[-1:]) else BranchState.OPEN
    branch = BranchCommits(name, tuple(line.commits), state=state)
    if line.fork is None:
        return branch
    return replace(
        branch, fork=as_version(line.fork, ""), before_fork=nearest_ancestors(line.fork, _BEFORE_FORK)
    )


def lines_of(
    layout: Layout, commits: Collection[str], first: Sequence[str] = (), also_main: Container[str] = ()
) -> dict[str, SideLine]:
    """Return lines that together have the commits, by name. The arguments are those of `Layout.holders`."""
    lines = dict(layout.holders(commits, first, also_main))
    return lines | dict(layout.detached(set(commits).difference(*(each.commits for each in lines.values()))))


def describe_merged(
    layout: Layout, commits: Collection[str], first: Sequence[str] = (), measured: Container[str] = ()
) -> tuple[MergedLine, ...]:
    """Describe merged commits that count as part of the main line. `measured` keeps the description short."""
    tagged = {str(id) for ref, id in layout.branches.commits.items() if ref.startswith("refs/tags/")}

    def described(id: str) -> MergedCommit:
        path = layout.path_to_merge(id)
        if displacing := next((each for each in path[1:-1] if each in measured), None):
            return MergedCommit(id, (displacing,))
        return MergedCommit(id, tuple(path[1:-1]), () if tagged.issuperset(path[-2:]) else tuple(path[-2:]))

    found, left = [], set(commits)
    for name, line in lines_of(layout, commits, first).items():
        own = tuple(described(id) for id in line.commits if id in left)
        left.difference_update(line.commits)
        found.append(MergedLine(describe_branch(layout, name, line), own))
    return tuple(found)
