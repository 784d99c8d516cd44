"""The types for suspected changes, for the trials that test them, and for a gate's checks.

They refer to versions and benchmarks by their numbers in the run.
"""

from enum import StrEnum

from msgspec import Struct, field

from perftui.model.results import SeriesKey


class Status(StrEnum):
    """Whether a trial has confirmed or dismissed a change, or it is still only suspected."""

    SUSPECTED = "suspected"
    CONFIRMED = "confirmed"
    DISMISSED = "dismissed"


class ChangeKind(StrEnum):
    """The kind of change that is found or suspected between two versions."""

    STEP = "step"
    """The values change at one commit."""
    DRIFT = "drift"
    """The values change gradually over the commits between the two versions."""
    TIMEOUT = "timeout"
    """The benchmark times out at the newer version."""


class Estimate(Struct, frozen=True, array_like=True):
    """The size of a change as log(new / old). `low` and `high` are its 95% interval, or None if unknown."""

    change: float
    low: float | None = None
    high: float | None = None

    @property
    def is_clear(self) -> bool:
        """Whether the interval is no wider than the change."""
        return self.low is not None and self.high is not None and self.high - self.low <= abs(self.change)

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


class Comparison(Struct, frozen=True, array_like=True):
    """The change between two versions. `before` and `after` are typical values, in the series' unit."""

    estimate: Estimate
    before: float | None = None
    after: float | None = None


class Suspect(Struct, frozen=True, omit_defaults=True):
    """A possible change of one series between two versions."""

    series: SeriesKey
    benchmark: int
    older: int
    newer: int
    kind: ChangeKind = field(name="ground")
    seen: Comparison
    """The measured change that raised the suspicion.

    If this suspect comes from bisecting a longer range of commits, it is the change over that whole range.
    """
    confounded: bool = False
    """Whether the two versions ran mostly on different instances, which may explain the difference."""
    benchmark_changed: bool = False
    """Whether the benchmark's own source differs between the two versions."""

    @property
    def key(self) -> tuple[SeriesKey, int, int]:
        """(series, older, newer), which identifies the same suspect in later analyses and in trials."""
        return self.series, self.older, self.newer


class Trial(Struct, frozen=True, omit_defaults=True):
    """A test of one suspect, for which fresh pairs of rounds are measured."""

    id: int
    suspect: Suspect
    alpha: float
    """The significance level for this trial's fresh pairs; see `core/trials/alpha.py`."""
    parent: int = 0
    """If this trial bisects the range of commits of an earlier trial, that trial's id. Otherwise 0."""
    merge: int | None = None
    """If the two versions are on a merged branch, the version number of the merge commit. Otherwise None."""
    asked: bool = False
    """Whether the user asked for the trial."""
    earlier: tuple[tuple[float, float], ...] = ()
    """In a comparison, the older and the newer value of each pair from before the trial that counts too."""
    is_from_fork: bool = False
    """Whether the parent's versions are on different branches, and this trial starts at their fork.

    Its result then takes the place of the parent's.
    """


class TrialResult(Struct, frozen=True, omit_defaults=True):
    """The outcome of a trial: whether it confirmed or dismissed its suspect, and what it measured."""

    status: Status
    found: Comparison | None = None
    """The change estimated from the trial's own pairs and from `Trial.earlier`."""
    pairs: int = 0
    reason: str = ""
    """Why the trial could not decide, if the status is still SUSPECTED."""


class Failures(Struct, frozen=True, array_like=True):
    """How many of a version's rounds gave no value (`failed`), out of how many in all (`rounds`)."""

    failed: int = 0
    rounds: int = 0


class GateCheck(Struct, frozen=True, omit_defaults=True):
    """A gate's evidence on one series: the change that its pairs show, and what they rule out."""

    series: SeriesKey
    benchmark: int
    older: int
    newer: int
    pairs: int
    failures: tuple[Failures, Failures]
    """The counts of failed rounds at the older version and at the newer one."""
    found: Comparison | None = None
    ruled_out: float | None = None
    """The size from which regressions are ruled out, such as 0.05 for 5% or more. None if no size is.

    If it is only a guess whether lower or higher is better, changes of this size are ruled out in both
    directions.
    """
    mean_regression: float | None = None
    """How much worse the newer version's mean is, such as 0.2 for 20%.

    It is None unless the mean is the only thing that keeps the gate from passing.
    """
    pairs_needed: int = 0
    """An estimate of how many more pairs the gate needs to pass or fail this series."""

    def rules_out(self, size: float) -> bool:
        return self.ruled_out is not None and self.ruled_out <= size
