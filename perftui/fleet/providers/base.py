"""The provider interface: acquire a machine, describe it, release it, and list those that are perftui's."""

import asyncio
import math
import re
from abc import ABC, abstractmethod
from enum import StrEnum
from typing import NamedTuple

from perftui.config.host import Host
from perftui.fleet.connectors.base import Connector
from perftui.model.errors import InstanceError

RUN_LABEL, INSTANCE_LABEL, EXPIRY_LABEL = "perftui-run", "perftui-instance", "perftui-expires"
"""The labels of every machine that perftui creates. A machine that lacks one of them is never touched."""


class MachineState(StrEnum):
    """How a machine is doing, as its provider sees it."""

    STARTING = "starting"
    RUNNING = "running"
    LOST = "lost"
    """The provider has taken it away, as in a pre-emption. It is replaced."""
    ENDED = "ended"
    """It has stopped by itself. It is replaced if it has measured anything."""
    FAILED = "failed"
    """It can't be used, and a replacement would do no better."""


class Machine(NamedTuple):
    """A machine of a provider."""

    id: str
    run: str
    instance: str
    state: MachineState
    reason: str = ""
    """A clause on why it is in its state, such as "pod x is pending: too few CPUs"."""
    created: float = 0.0
    expires: float = math.inf
    """When its lifetime ends."""
    place: str = ""
    """Its zone or its node."""
    address: str = ""
    is_deleted: bool = False
    """Whether nothing is left to release, although the provider still lists it."""
    name: str = ""
    """The name in the request that created it, if that is not its id."""
    host: Host | None = None
    """How to reach it, if it is one of the user's hosts."""

    @property
    def is_alive(self) -> bool:
        return self.state in (MachineState.STARTING, MachineState.RUNNING)

    @property
    def is_usable(self) -> bool:
        """Whether it is alive, and not on its way out."""
        return self.is_alive and not self.is_deleted


class MachineRequest(NamedTuple):
    """One request for a machine. It is in the journal before the provider hears of it."""

    run: str
    instance: str
    number: int
    """1 for an instance's first request. It decides the machine's name and zone."""
    expires: float

    @property
    def name(self) -> str:
        return f"perftui-{as_label(self.run)}-{self.instance}-{self.number}"

    @property
    def labels(self) -> dict[str, str]:
        return {
            RUN_LABEL: as_label(self.run),
            INSTANCE_LABEL: self.instance,
            EXPIRY_LABEL: str(math.ceil(self.expires)),
        }


class NoCapacityError(InstanceError):
    """A request has created no machine, because its zone has none to spare."""


class Provider(ABC):
    """A source of machines. Every failure raises `InstanceError`."""

    python: str
    workdir: str
    places = 1
    """The number of zones that successive requests go round."""
    lists_ended = False
    """Whether a machine is still listed for a while after it has ended."""
    listing_delay = 0.0
    """The seconds for which a new machine may be missing from listings."""
    boots = False
    """Whether a machine may refuse logins for a while after it is listed as running."""
    longest_pause = 5.0
    """The most seconds between two looks at a machine that is starting."""

    def __init__(self) -> None:
        self._listing_lock = asyncio.Lock()
        self._listing: tuple[str, float, list[Machine]] = ("", -math.inf, [])

    @abstractmethod
    async def acquire(self, request: MachineRequest) -> Machine:
        """Create a machine, without waiting for it to start. Repeating a request creates no second one."""

    @abstractmethod
    async def release(self, machine: Machine) -> None:
        """End a machine for good. It is no error if the machine is gone already."""

    @abstractmethod
    async def machines(self, run: str = "") -> list[Machine]:
        """Return the machines that are perftui's, as their labels show: those of one run, or of all."""

    @abstractmethod
    def connector(self, machine: Machine) -> Connector:
        """Return the connector that runs commands on a running machine."""

    @abstractmethod
    async def check(self, request: MachineRequest) -> str:
        """Check that a request would succeed, without creating anything. Return what was found."""

    def accept_new_keys(self) -> None:  # noqa: B027
        """Trust the unknown host key of a login node or a jump host."""

    async def describe(self, run: str, instance: str, age: float) -> list[Machine]:
        """Return an instance's machines, oldest first, from a listing that is at most `age` seconds old.

        All instances share the listing, so that a large fleet makes no more calls than a small one.
        """
        loop = asyncio.get_running_loop()
        wanted_since = loop.time() - age
        async with self._listing_lock:
            if self._listing[0] != run or self._listing[1] < wanted_since:
                self._listing = run, loop.time(), await self.machines(run)
        found = (each for each in self._listing[2] if each.instance == instance)
        return sorted(found, key=lambda each: each.created)


def as_label(run: str) -> str:
    """Return a run's reference in the characters that all providers allow in labels and names."""
    return re.sub("[^a-z0-9]", "-", run.lower())


def read_labels(labels: dict[str, str]) -> tuple[str, str, float] | None:
    """Return the run, the instance and the expiry in a machine's labels, or None if it is not perftui's."""
    run, instance, expires = (labels.get(each, "") for each in (RUN_LABEL, INSTANCE_LABEL, EXPIRY_LABEL))
    return (run, instance, float(expires)) if run and instance and expires.isdecimal() else None
