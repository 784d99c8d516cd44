"""Choosing the branches that `collect` measures."""

from collections import deque
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from typing import NamedTuple

import pygit2

from perftui.config.schema import Config, Versions
from perftui.history.branches.main_branch import MainLine, find_main_line, read_branches
from perftui.history.branches.records import BranchRecord
from perftui.model.errors import UsageError
from perftui.model.text import one_line, suggestion
from perftui.versions.branch import followed_branch, followed_remote
from perftui.versions.branch_layout import remote_of
from perftui.versions.git.commits import first_parents
from perftui.versions.select import DEFAULT_COMMITS, is_bounded, resolve


class Target(NamedTuple):
    """A branch to collect."""

    name: str = ""
    """It is "" if `[versions]` names releases or commits, or if its range does not end at a branch."""
    ref: str = ""
    """The branch's ref, or "" for the versions that `[versions]` itself names."""
    is_side: bool = False
    """Whether it is another branch than the main one."""

    @property
    def side_name(self) -> str:
        """The branch's name, or "" for the main line."""
        return self.name if self.is_side else ""


class Targets(NamedTuple):
    """The branches that one `collect` measures, the main one first."""

    targets: list[Target]
    main: MainLine | None = None
    """It is None if the project measures releases."""
    refs: Mapping[str, str] = {}
    """The ref of each of the branches, by its name."""
    warnings: Sequence[str] = ()


def remotes_to_fetch(repository: pygit2.Repository, config: Config, patterns: Sequence[str]) -> list[str]:
    """Return the remote at which `versions.range` ends, and those that the branches' patterns start with."""
    remotes = (
        followed_remote(repository, config.versions),
        *(remote_of(repository, each) for each in patterns),
    )
    return list(dict.fromkeys(filter(None, remotes)))


def choose_targets(config: Config, only: Sequence[str], latest: BranchRecord | None) -> Targets:
    """Return the branches that the patterns in `only` match, or without any, those that the config names.

    `latest` is the project's newest branch record.
    """
    patterns = only or config.collect.branches
    if config.versions.releases or config.versions.commits:
        if patterns:
            raise UsageError(
                f"{'--branch' if only else 'collect.branches'} can't be combined with versions.releases or "
                "versions.commits, which follow no branch. Remove one of them."
            )
        if config.versions.releases:
            return Targets([Target()])
    branches, refs, warnings = read_branches(config), dict[str, str](), []
    followed = followed_branch(branches.repository, config.versions)
    for pattern in patterns:
        if not (found := branches.matching(pattern)):
            problem = f"no branch of this clone matches '{pattern}'. {suggestion(pattern, branches.refs)}"
            if only:
                raise UsageError(f"--branch: {problem}")
            warnings.append(one_line(f"collect.branches: {problem}"))
        refs = found | refs
    has_followed = not only or (followed is not None and followed.name in refs)
    if followed and has_followed:
        refs[followed.name] = followed.ref
    main = find_main_line(config, branches, latest, refs)
    layout, name = main.layout, followed.name if followed else ""
    targets = [Target(name, "", name not in ("", layout.main))] if has_followed else []
    for other, ref in sorted(refs.items()):
        if other == name:
            continue
        line = layout.side_line(branches.commits[ref])
        if line.fork is None:
            del refs[other]
            warnings.append(
                f"{other} is not collected, as it shares no commit with {layout.main or 'a main branch'} "
                "in this clone. Fetch the full history of both, or set history.main_branch."
            )
        elif line.commits or other == layout.main:
            targets.append(Target(other, ref, other != layout.main))
    return Targets(sorted(targets, key=lambda each: each.is_side), main, refs, warnings)


def ending_at(repository: pygit2.Repository, settings: Versions, ref: str) -> Versions:
    """Return the settings with a range that ends at `ref`, for a main branch that they don't follow."""
    start, dots, _ = (settings.range or "").partition("..")
    if not dots:
        commits = islice(
            first_parents(resolve(repository, ref)), None if is_bounded(settings) else DEFAULT_COMMITS
        )
        start = str(deque(commits, maxlen=1)[0].id)
    return settings.with_range(f"{start}..{ref}")


def title(project: str, configuration: str, side_branch: str = "") -> str:
    """Return words like "shop (default)" or "shop (default) on release/1.x", with which a message starts."""
    return f"{project} ({configuration})" + (f" on {side_branch}" if side_branch else "")


def is_wanted(repository: pygit2.Repository, name: str, patterns: Sequence[str]) -> bool:
    """Return whether a branch's name, which has no remote's prefix, matches one of the patterns."""
    return any(
        fnmatchcase(name, each.removeprefix(f"{remote_of(repository, each) or ''}/")) for each in patterns
    )
