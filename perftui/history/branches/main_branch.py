"""Deciding which branch is a project's main line."""

from collections.abc import Collection
from typing import NamedTuple

from perftui.config.schema import Config
from perftui.history.branches.records import BranchRecord
from perftui.model.errors import UsageError
from perftui.model.text import suggestion
from perftui.versions.branch import followed_branch, followed_remote, followed_tip
from perftui.versions.branch_layout import CloneBranches, Layout
from perftui.versions.git.repository import open_repository


class MainLine(NamedTuple):
    """A project's main branch, as one clone shows it."""

    layout: Layout
    is_collected: bool
    """Whether `collect` has followed it."""


def read_branches(config: Config) -> CloneBranches:
    repository = open_repository(config.project.repo)
    return CloneBranches(repository, followed_remote(repository, config.versions))


def find_main_line(
    config: Config,
    branches: CloneBranches,
    latest: BranchRecord | None,
    collected: Collection[str] = (),
    is_range_configured: bool = True,
) -> MainLine:
    """Return the project's main line.

    `latest` is the newest record in the store, and `collected` names the branches that are being collected.
    `is_range_configured` is false if `versions.range` comes from a flag, and so says nothing of the project.
    """
    default, stored = branches.default_name(), latest.main if latest else ""
    followed = branch.name if (branch := followed_branch(branches.repository, config.versions)) else ""
    start = (config.versions.range or "").partition("..")[0].strip()
    # `v1.0..develop` names the line that the project follows, but `main..feature` does not.
    names_main = (
        is_range_configured and followed_tip(config.versions) != "HEAD" and not branches.matching(start)
    )
    was_collected = bool(latest and latest.is_main_collected)
    is_renamed = default and stored not in branches.refs
    # A CI job's clone may have only the branch that it builds.
    has_all = not branches.repository.is_shallow and len(branches.refs) > 1
    if (configured := config.history.main_branch) and has_all and configured not in (stored, *branches.refs):
        advice = suggestion(configured, branches.refs)
        raise UsageError(f"history.main_branch: the repository has no branch '{configured}'. {advice}")
    candidates = (
        configured,
        default in collected and default,
        was_collected and not is_renamed and stored,
        names_main and followed,
        default,
        stored,
        followed,
    )
    name = next((each for each in candidates if isinstance(each, str) and each), "")
    return MainLine(Layout(branches, name), name in collected or (was_collected and name == stored))
