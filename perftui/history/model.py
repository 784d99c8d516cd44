"""The types of the history. docs/reference/storage.md describes those that are written to the store."""

from array import array

from msgspec import Struct, field

from perftui.history.branches.records import BranchState
from perftui.model.findings import ChangeKind, Status
from perftui.model.results import Better, SeriesKey
from perftui.model.rules import Rule
from perftui.model.version import Version

DEMO_PROJECT = "perftui-demo"
"""The project under which `perftui demo` files its results, which leaves other names to the user."""
UNVERSIONED = "unversioned-"
"""The prefix of the placeholder version that imported results get if they name no version."""
UNNAMED_MAIN = "main"
"""The name of the main line until a command has looked the main branch up in a clone."""


class Project(Struct, frozen=True):
    """The settings of a project that affect its history."""

    name: str
    commit_url: str = ""
    """An http or https address in which `{commit}` stands for a commit's id."""
    threshold: float = 0.02
    """The least relative change that counts, from `measure.threshold`."""
    renamed: dict[str, str] = {}
    """The new name of each renamed benchmark, by its old name."""
    retired: tuple[str, ...] = ()
    """Regular expressions for the names of retired benchmarks.

    These raise no regression alerts, and are hidden by default.
    """
    abandoned: tuple[str, ...] = ()
    """The commits that a force-push removed from the branch."""
    rules: tuple[Rule, ...] = ()
    abandoned_by: dict[str, str] = {}
    """The branch from which each commit in `abandoned` was removed.

    Settings in storage format 1 lack this field, and their `abandoned` may wrongly list commits that are just
    on another branch.
    """


class Branch(Struct, frozen=True):
    """A line of a project's history: the main line, or that line up to a fork and then a branch's commits."""

    name: str
    is_main: bool
    own: int = 0
    """The number of its own versions, which follow the shared ones."""
    shared: int = 0
    """The number of its first versions that are the main line's first versions."""
    fork: Version | None = None
    """The commit at which it left the main line, if that is known. That commit may not be measured."""
    state: BranchState = BranchState.OPEN


class Track(Struct, frozen=True):
    """One metric of one benchmark on one configuration, over all versions of one branch."""

    project: str
    configuration: str
    benchmark: str
    """The benchmark's full name after any renames, such as `parse/small` or `sort[size=1000]`."""
    metric: str
    unit: str
    better: Better
    size: float | None
    """The size of the benchmark's input, if its name gives one."""
    family: str
    """The benchmark's name without its input size, so it is the same for all sizes of one benchmark."""
    first: str
    """The id of the oldest version that has a value."""
    last: str
    """The id of the newest version that has a value."""
    is_retired: bool
    series: tuple[int, ...]
    """The track's row ids in the index's table `series`.

    There are several if the benchmark was renamed, or if it changed whether lower or higher is better.
    """
    branch: str = UNNAMED_MAIN


class Point(Struct, frozen=True, gc=False):
    """The value of a track at one version."""

    position: int
    """The position of the version among the versions of the track's branch, oldest first."""
    value: float
    """The value, scaled to what the newest machines would measure."""
    low: float | None
    high: float | None
    measured: float
    """The value as it was measured, without scaling."""
    packed_rounds: bytes
    is_imported: bool

    @property
    def rounds(self) -> list[float]:
        """The value of each round as it was measured.

        The list is empty if selection skipped this version, and the point repeats an earlier version's value.
        """
        return array("d", self.packed_rounds).tolist()


class Change(Struct, frozen=True):
    """A change of a track between the versions `previous` and `version`."""

    project: str
    configuration: str
    benchmark: str
    metric: str
    unit: str
    previous: str
    version: str
    ratio: float | None
    """The value after the change divided by the value before it.

    `low` and `high` are the ends of this ratio's confidence interval.
    """
    low: float | None
    high: float | None
    before: float | None
    after: float | None
    is_regression: bool
    status: Status
    kind: ChangeKind = ChangeKind.STEP
    is_exact: bool = False
    """Whether the change has been narrowed down to the single commit `version`."""
    benchmark_changed: bool = False
    """Whether the benchmark's own source changed too."""
    run: str = ""
    """The id of the run that found the change, or "" if it was found in imported results."""
    command: str = ""
    """The command that would confirm the change, if it is only suspected."""
    former_metric: str = ""
    """The metric's old name, if the change was converted from storage format 1.

    It is needed to recognise the alerts that were already sent under that name.
    """
    acceptance: str | None = None
    """The note that says why the regression is accepted, or None if it is not."""
    branch: str = ""
    """The branch whose own commit has the change. It is "" until the history has looked that up."""

    @property
    def is_accepted(self) -> bool:
        return self.acceptance is not None


class AcceptedChange(Struct, frozen=True):
    """The track and the version of a regression that `perftui accept` has marked."""

    configuration: str
    benchmark: str
    metric: str
    version: str


class Acceptances(Struct, frozen=True):
    """What one `perftui accept` has marked. It overrides earlier marks of the same changes."""

    project: str
    note: str | None
    """Why the regressions are accepted, or None if they no longer are."""
    changes: tuple[AcceptedChange, ...]


class Activity(Struct, frozen=True, array_like=True):
    """A period in which an instance did one kind of work. Times are seconds since the run was created."""

    kind: str
    """One of `build`, `measure` and `transfer`."""
    start: float
    end: float


class InstanceUse(Struct, frozen=True):
    """How one instance spent its time in a run."""

    name: str
    seconds: dict[str, float]
    """The total seconds of each activity. The keys are `build`, `measuring`, `transfer` and `idle`."""
    activities: tuple[Activity, ...]


class RunFacts(Struct, frozen=True):
    """The description of a run: what it measured, how it ended, and what it cost."""

    id: str
    name: str
    project: str
    configuration: str
    range: str
    state: str
    created: float
    seconds: float
    cost: float | None
    gain: float | None
    """How many times faster the run was than it would have been on one instance."""
    instances: tuple[InstanceUse, ...]
    branch: str | None = None
    """The branch that `collect` followed, copied from the run's manifest."""


class VersionValue(Struct, frozen=True, array_like=True, gc=False):
    """The value that one run measured for a series at one version, with its interval and its rounds."""

    version: int
    """The position of the version in `RunSummary.versions`."""
    value: float
    low: float | None
    high: float | None
    rounds: tuple[float, ...]


class RunSummary(Struct, frozen=True):
    """Everything that the history keeps of a run."""

    facts: RunFacts
    versions: tuple[Version, ...]
    """The versions of the run, oldest first."""
    bisection_points: tuple[Version, ...] = field(name="probes")
    """The versions that only trials measured."""
    series: tuple[tuple[SeriesKey, tuple[VersionValue, ...]], ...] = field(name="levels")
    changes: tuple[Change, ...]
    is_collected: bool = False
    """Whether `collect` started the run."""
    has_alerts: bool = False
    """Whether a hook or a webhook was configured, so that the run's regressions raise alerts."""
    rounds: int = 0
    harness_digest: str = field(default="", name="recipe")
    """A hash of the config's `[harness]` table, to tell whether two runs had the same harness settings."""
    covered: tuple[str, ...] = ()
    """The ids of the versions at which nothing is left to measure."""
    noise: tuple[float | None, ...] = ()
    """The noise of each item of `series`, as in the run's report. Summaries in storage format 1 have none."""
