"""Describing a branch of a clone for the store."""

from msgspec.structs import replace

from perftui.history.branches.records import BranchCommits, BranchState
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
