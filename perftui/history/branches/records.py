"""What the store knows of a project's branches, so that the history needs no git clone to tell them apart."""

from enum import StrEnum

from msgspec import Struct

from perftui.model.version import Version


class BranchState(StrEnum):
    """What has become of a branch."""

    OPEN = "open"
    MERGED = "merged"
    DELETED = "deleted"
    """It was deleted without being merged."""


class BranchCommits(Struct, frozen=True, omit_defaults=True):
    """The commits of a branch that are not on the main line, whether they were measured or not."""

    name: str
    commits: tuple[str, ...] = ()
    """Their ids along first parents, oldest first."""
    after: str = ""
    """The commit that `commits` follow, if an earlier record has the branch up to that one. Otherwise ""."""
    fork: Version | None = None
    """The commit at which the branch left the main line. It is None if that is unknown, or `after` is set."""
    before_fork: tuple[str, ...] = ()
    """The nearest first parents of `fork`, newest first. They place the fork if it was not measured."""
    state: BranchState = BranchState.OPEN
    is_rewound: bool = False
    """Whether the branch has lost the commits that came after these. If not, the clone may just be behind."""


class MergedCommit(Struct, frozen=True, omit_defaults=True):
    """A measured commit, such as a release, that the main branch has merged.

    It stands in for the main line between its fork and its merge, but only until that part is measured.
    """

    id: str
    beside: tuple[str, ...] = ()
    """Commits of the main line that it lacks, and that lack it. Measuring any of them displaces it."""
    merge: tuple[str, ...] = ()
    """The merge and its first parent, unless both are tagged. Measuring both displaces it."""


class MergedLine(Struct, frozen=True):
    """Merged commits that are on the main line, and the branch whose line they join once displaced."""

    branch: BranchCommits
    commits: tuple[MergedCommit, ...]


class BranchRecord(Struct, frozen=True, omit_defaults=True):
    """What one command saw of a project's branches. It adds to the earlier records, or corrects them."""

    project: str
    time: float
    main: str
    """The name of the main branch."""
    is_main_collected: bool = False
    """Whether `collect` has followed the main branch, which then keeps that role."""
    on_main: tuple[str, ...] = ()
    """The ids of commits that are on the main line, even if a branch has them too."""
    branches: tuple[BranchCommits, ...] = ()
    is_complete: bool = False
    """Whether the command checked the whole history against its clone, and so overrides `on_main`."""
    merged: tuple[MergedLine, ...] = ()
