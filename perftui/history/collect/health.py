"""Tracking the failures that keep `collect` from measuring the newest version, such as a broken build.

The failures are recorded in the store, so that each raises only one alert.
"""

import hashlib
import json
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from perftui.model.errors import DamagedError
from perftui.model.text import one_line
from perftui.model.version import Version
from perftui.runs.finding_text import join_names
from perftui.store.bucket import Bucket
from perftui.store.records import pack, safe_name, unpack


class FailureKind(StrEnum):
    """What has failed. Users' hooks read the values as the `kind` of an alert, so don't change them."""

    BUILD = "build-failed"
    BENCHMARKS = "benchmarks-failed"
    MEASURING = "not-measured"


class Failure(Struct, frozen=True):
    """A broken build, failing benchmarks, or anything else that keeps `collect` from measuring.

    It raises one alert, and stays on record until a later run shows that it is fixed.
    """

    id: str
    kind: FailureKind
    run: str
    version: Version = Version("")
    """The first version that is known to fail. Its id is "" if `kind` is `MEASURING`."""
    previous: str = ""
    """The id of the version before `version`."""
    benchmarks: tuple[str, ...] = ()
    reason: str = ""
    has_regression_alert: bool = field(default=False, name="is_told")
    """Whether the failure is a timeout that is sent as a regression, and so needs no alert of its own."""

    @property
    def sentence(self) -> str:
        """The failure in words, for an alert or an error message."""
        at = f'{self.version.short} "{self.version.subject}"'
        noun, verb = ("benchmark", "has") if len(self.benchmarks) == 1 else ("benchmarks", "have")
        names = f"the {noun} {join_names(self.benchmarks)}" if self.benchmarks else "all benchmarks"
        what = {
            FailureKind.BUILD: f"the build has failed since {at}",
            FailureKind.BENCHMARKS: f"{names} {verb} failed since {at}",
            FailureKind.MEASURING: f"nothing can be measured: {self.reason.rstrip('.')}",
        }
        advice = f". See `perftui report {self.run}`" if self.run else ""
        return one_line(what[self.kind] + advice)


class Health(Struct, frozen=True):
    """One configuration's unresolved failures, and the version and the run that `collect` last checked."""

    version: str = ""
    """The id of the version that was the newest at the last check."""
    run: str = ""
    """The id of the run whose results were used in the last check."""
    failures: tuple[Failure, ...] = ()


class FailureStart(NamedTuple):
    """The first version in a run at which something fails, and the id of the version before it."""

    version: Version
    previous: str


class VersionHealth(NamedTuple):
    """What a run shows about one version: whether it builds, and which benchmarks fail."""

    run: str
    version: str
    broken: FailureStart | None
    """The version at which the build began to fail, or None if this version builds."""
    failing: Mapping[str, FailureStart] = {}
    """The version at which each failing benchmark began to fail, by the benchmark's name.

    The key "" means that the version has no benchmarks at all.
    """
    untried: frozenset[str] = frozenset()
    """The benchmarks that the run did not try, so it is unknown whether they work."""
    timed_out: frozenset[str] = frozenset()
    """The benchmarks whose timeout is a confirmed regression."""


class HealthLog:
    """Reads and updates one configuration's `Health` in a store.

    Each update is written as a new numbered object, and the one with the highest number is current.
    """

    def __init__(self, bucket: Bucket, project: str, configuration: str, side_branch: str = "") -> None:
        """Read the health of the main line, or of `side_branch` if that is given."""
        self._bucket, self._identity, self._side_branch = bucket, (project, configuration), side_branch
        folder = f"branches/{safe_name(side_branch)}" if side_branch else "health"
        self._prefix = f"alerts/{safe_name(project)}/{folder}/{safe_name(configuration)}/"
        self._read()

    def record_obstacle(self, run: str, obstacle: str) -> None:
        """Record why nothing can be measured. An empty `obstacle` records that measuring works again."""
        failures = self.health.failures
        if not obstacle:
            failures = tuple(each for each in failures if each.kind is not FailureKind.MEASURING)
        elif not any(each.kind is FailureKind.MEASURING for each in failures):
            failures += (
                Failure(self._id(FailureKind.MEASURING), FailureKind.MEASURING, run, reason=obstacle),
            )
        self._write(replace(self.health, failures=failures))

    def record_version_health(self, version_health: VersionHealth) -> None:
        """Record the new failures that a run shows at the newest version, and remove those that are fixed."""
        failures = list(self.health.failures)
        if not version_health.broken:
            failures = self._with_benchmarks(
                [f for f in failures if f.kind is not FailureKind.BUILD], version_health
            )
        elif not any(each.kind is FailureKind.BUILD for each in failures):
            failures.append(
                Failure(
                    self._id(FailureKind.BUILD, version_health.broken.version.id),
                    FailureKind.BUILD,
                    version_health.run,
                    *version_health.broken,
                )
            )
        self._write(Health(version_health.version, version_health.run, tuple(failures)))

    def _with_benchmarks(self, earlier: list[Failure], version_health: VersionHealth) -> list[Failure]:
        """Return the failures in `earlier`, with recovered benchmarks removed and newly failing ones added.

        Benchmarks that start to fail together make one failure, which ends when all of them have recovered.
        """
        failures, not_recovered = [], {*version_health.failing, *version_health.untried}
        new = dict(version_health.failing)
        for failure in earlier:
            if failure.kind is not FailureKind.BENCHMARKS:
                failures.append(failure)
            elif names := [name for name in failure.benchmarks or ("",) if name in not_recovered]:
                failures.append(replace(failure, benchmarks=tuple(filter(None, names))))
                new = {name: start for name, start in new.items() if name not in names}
        if new:
            about = (
                self._id(FailureKind.BENCHMARKS, next(iter(new.values())).version.id, *sorted(new)),
                FailureKind.BENCHMARKS,
                version_health.run,
                *next(iter(new.values())),
            )
            has_regression_alert = version_health.timed_out.issuperset(new)
            failures.append(
                Failure(
                    *about, benchmarks=tuple(filter(None, new)), has_regression_alert=has_regression_alert
                )
            )
        return failures

    def _id(self, kind: FailureKind, *cause: str) -> str:
        """Return the id for a new failure.

        It depends only on the stored state, so two machines that notice the same failure give it the same id.
        Off the main line it depends on the `cause`, so that branches which share a commit raise one alert.
        """
        key = (*self._identity, kind, *(cause if self._side_branch else [self._number]))
        return hashlib.sha256(json.dumps(key).encode()).hexdigest()[:20]

    def _read(self) -> None:
        self.health, self._number = Health(), 0
        if names := self._bucket.names(self._prefix):
            url = f"{self._bucket.url}/{names[-1]}"
            try:
                self._number = int(names[-1].removeprefix(self._prefix).partition(".")[0])
                data = unpack(self._bucket.read(names[-1]) or b"", url)
                self.health = msgspec.json.decode(data, type=Health)
            except (ValueError, msgspec.DecodeError, DamagedError) as error:
                raise DamagedError(
                    f"{url} is damaged. Delete it to continue. An alert that was already sent may then be "
                    "sent again."
                ) from error

    def _write(self, health: Health) -> None:
        if health != self.health:
            name = f"{self._prefix}{self._number + 1:010}.jsonl.gz"
            if self._bucket.create(name, pack(msgspec.json.encode(health), b"\n")):
                self.health, self._number = health, self._number + 1
            else:  # A collect on another machine wrote this object first.
                self._read()
