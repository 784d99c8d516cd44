"""Events about builds and their artifacts."""

import msgspec

from perftui.model.events.base import BaseEvent, TaskEnded
from perftui.model.results import Runtime


class BuildsAssigned(BaseEvent, frozen=True):
    """An instance must build these versions before its other work. The list replaces any earlier one."""

    instance: str
    versions: tuple[int, ...]


class OwnBuildsRequired(BaseEvent, frozen=True, tag="BuildsOwn"):
    """For a trial, an instance must build these versions itself, even if it has installed shared builds."""

    instance: str
    versions: tuple[int, ...]


class BuildEnded(TaskEnded, frozen=True):
    """An instance has built or installed a version, or has failed to."""

    version: int
    detail: str = ""
    unlisted: tuple[int, ...] = ()
    """The benchmarks that this build lacks, though another instance's build of the same version has them."""
    installed: bool = False
    """Whether the version was installed from an artifact instead of being built."""
    artifact: str = ""
    """The digest of the artifact that the build made, which the controller has yet to fetch."""
    runtime: Runtime | None = None
    """What the build runs on. Only a comparison of configurations finds that out."""


class BenchmarksListed(BaseEvent, frozen=True, tag="Listed"):
    """A version's benchmarks have been listed.

    The event holds only how they differ from those known so far.
    """

    version: int
    added: tuple[str, ...] = ()
    """The names of the benchmarks that are new to the run. They get the next benchmark numbers."""
    absent: tuple[int, ...] = ()
    """The benchmarks known so far that this version lacks."""
    full_names: dict[str, str] = msgspec.field(default_factory=dict)
    """The name that the harness lists, for each added benchmark whose name perftui has shortened."""
    qualified_names: dict[str, str] = msgspec.field(default_factory=dict)
    """The name of each added benchmark with its program or module, if the harness has such names.

    A harness lists a benchmark under that name at the versions where another has the same own name.
    """


class BuildGivenUp(BaseEvent, frozen=True):
    """These instances won't try to build a version again, because its build has failed too often."""

    version: int
    instances: tuple[str, ...]


class Evicted(TaskEnded, frozen=True):
    """An instance has deleted a version's build, to make room for other builds."""

    version: int
    detail: str = ""


class ArtifactsShared(BaseEvent, frozen=True, tag="Shared"):
    """The controller has artifacts that the instances of a platform can install."""

    platform: str
    artifacts: dict[int, str]
    """The artifact's digest for each version number, or "" if that version's build can't be shared."""
    from_cache: bool = False
    """Whether the artifacts come from an earlier run."""
    builders: dict[str, str] = msgspec.field(default_factory=dict)
    """By digest, where and when each artifact from an earlier run was built; see `BuildOrigin.builder`."""


class ArtifactLost(BaseEvent, frozen=True):
    """An artifact on the controller is missing or damaged, so its version must be built again."""

    digest: str


BuildEvent = (
    BuildsAssigned
    | OwnBuildsRequired
    | BuildEnded
    | BenchmarksListed
    | BuildGivenUp
    | Evicted
    | ArtifactsShared
    | ArtifactLost
)
