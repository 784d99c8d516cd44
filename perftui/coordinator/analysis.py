"""Connecting the analysis of a run's results to its git repository, which bisection needs.

All calls are blocking. The first analysis also imports numpy and scipy.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, TypeVar

from perftui.core.trials.request import AnalysisRequest, AnalysisResult
from perftui.harnesses.benchmark_changes import benchmark_changed
from perftui.harnesses.registry import load_harness
from perftui.model import events as ev
from perftui.model.errors import UsageError
from perftui.model.version import Version, is_release
from perftui.runs.folder import RunFolder
from perftui.versions.lineage import Lineage

if TYPE_CHECKING:
    from perftui.core.trials.analyse import Analyser

Answer = TypeVar("Answer")


class GitRepository:
    """Answers the analysis's questions about commits, such as which lie between two versions, from git.

    If the repository can't be read, for example on another controller, it returns no commits, so changes are
    not bisected.
    """

    def __init__(self, folder: RunFolder) -> None:
        self.warning = ""
        """The warning about the first error in reading the repository, if there was one."""
        self._harness, self._subfolder = load_harness(folder.config), folder.manifest.subfolder
        self._pinned = folder.manifest.pinned.paths if folder.manifest.pinned else ()
        self._has_commits = not is_release(folder.manifest.versions[0].id)
        self._lineage = Lineage(folder.config.project.repo)
        self._between, self._branches = cache(self._lineage.between), cache(self._lineage.branches)
        self._fork, self._changed = cache(self._lineage.fork), cache(benchmark_changed)

    def between(self, older: Version, newer: Version) -> Sequence[Version]:
        return self._read(lambda: self._between(older, newer), [])

    def fork(self, older: Version, newer: Version) -> Version | None:
        return self._read(lambda: self._fork(older, newer), None)

    def branches(self, merge: Version) -> Sequence[tuple[Version, Version]]:
        return self._read(lambda: self._branches(merge), [])

    def benchmark_changed(self, benchmark: str, older: Version, newer: Version) -> bool:
        arguments = (self._harness, self._lineage, self._subfolder, benchmark, older, newer, self._pinned)
        return self._read(lambda: self._changed(*arguments), False)

    def _read(self, query: Callable[[], Answer], default: Answer) -> Answer:
        try:
            return query() if self._has_commits else default
        except UsageError as error:
            self.warning = self.warning or (
                "The repository can't be read, so perftui can't bisect a change, or check whether "
                f"the benchmark's own source was edited: {error}"
            )
            return default


class RepositoryAnalysis:
    """Looks for changes in a run's measurements, and warns once if its git repository can't be read."""

    def __init__(self, folder: RunFolder) -> None:
        self._repository = GitRepository(folder)
        self._has_warned = False

    @cached_property
    def analyser(self) -> "Analyser":
        from perftui.core.trials.analyse import Analyser  # numpy and scipy would hold up a run's start.

        return Analyser(self._repository)

    def analyse(self, request: AnalysisRequest) -> AnalysisResult:
        result = self.analyser.analyse(request)
        if self._repository.warning and not self._has_warned:
            self._has_warned = True
            return result._replace(events=[ev.Warned(self._repository.warning), *result.events])
        return result
