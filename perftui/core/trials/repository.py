"""What an analysis needs to know from the project's repository."""

from collections.abc import Sequence
from typing import Protocol

from perftui.model.version import Version


class Repository(Protocol):
    """The commit history of the measured project. All its methods are blocking."""

    def between(self, older: Version, newer: Version) -> Sequence[Version]:
        """Return the commits between two versions, oldest first, without those two."""

    def fork(self, older: Version, newer: Version) -> Version | None:
        """Return the commit at which the branch of `older` left that of `newer`, or None on one branch."""

    def branches(self, merge: Version) -> Sequence[tuple[Version, Version]]:
        """Return the two ends of each span of commits that a merge brings in."""

    def benchmark_changed(self, benchmark: str, older: Version, newer: Version) -> bool:
        """Return whether a benchmark's own source differs between two versions."""
