"""The provider that starts and stops hosts with the user's commands, `fleet.acquire` and `fleet.release`.

Those commands can't list machines. So a file in perftui's home stands for each host from before it is
acquired until it is released.
"""

import contextlib
import fcntl
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import msgspec
import tenacity

from perftui.config.home import private_folder
from perftui.config.host import Host
from perftui.config.validation import validate
from perftui.fleet.connectors.base import Connector
from perftui.fleet.providers.base import Machine, MachineRequest, MachineState
from perftui.fleet.providers.hosts.commands import run_acquire_hook, run_release_hook
from perftui.fleet.providers.hosts.inventory import InventoryProvider, in_command_thread
from perftui.model.errors import InstanceError, UsageError
from perftui.store.files import write_atomically
from perftui.store.records import safe_name

_WAIT_SECONDS = 300.0


class _Record(msgspec.Struct):
    """The content of a host's file."""

    run: str
    host: dict[str, Any]
    release: str
    folder: str
    created: float
    expires: float
    is_acquired: bool = False
    """Whether `fleet.acquire` has succeeded. Otherwise the host may or may not have been started."""


class CommandProvider(InventoryProvider):
    """Runs `fleet.acquire` and `fleet.release` for the fleet's hosts."""

    boots = True

    async def acquire(self, request: MachineRequest) -> Machine:
        return await in_command_thread(self._acquire, request)

    async def release(self, machine: Machine) -> None:
        await in_command_thread(self._release, machine)

    async def machines(self, run: str = "") -> list[Machine]:
        return [_machine(each) for each in _records() if run in ("", each.run)]

    def connector(self, machine: Machine) -> Connector:
        if (record := _read(_file(machine.run, machine.instance))) is None:
            raise InstanceError(f"{machine.id} has been released", is_transient=True)
        return self._reach(validate(Host, record.host))

    async def check(self, request: MachineRequest) -> str:
        return "the hosts are not checked, because only a run starts them"

    def _acquire(self, request: MachineRequest) -> Machine:
        assert self._fleet.acquire is not None
        assert self._fleet.release is not None
        host, file = self.hosts[request.instance], _file(request.run, request.instance)
        record = _Record(
            request.run,
            host.model_dump(exclude_none=True),
            self._fleet.release,
            str(self._folder),
            time.time(),
            request.expires,
        )
        with _one_command_at_a_time(request.instance) as lock:
            write_atomically(file, msgspec.json.encode(record))
            host = run_acquire_hook(self._fleet.acquire, self._folder, _variables(record), host, lock)
            record.host, record.is_acquired = host.model_dump(exclude_none=True), True
            write_atomically(file, msgspec.json.encode(record))
        return _machine(record)

    def _release(self, machine: Machine) -> None:
        with _one_command_at_a_time(machine.instance):
            if record := _read(file := _file(machine.run, machine.instance)):
                if not any(_shares_host(each, record) for each in _records()):
                    state = {"PERFTUI_STATE": "FINISHED" if record.is_acquired else "ERROR"}
                    run_release_hook(record.release, Path(record.folder), _variables(record) | state)
                file.unlink()


@contextlib.contextmanager
def _one_command_at_a_time(host: str) -> Iterator[IO[bytes]]:
    """Lock a host, after waiting for any command that is still running for it, such as a dead run's."""
    with (private_folder("acquired") / f"{safe_name(host)}.lock").open("a+b") as lock:
        waiting = tenacity.Retrying(
            wait=tenacity.wait_fixed(0.05), stop=tenacity.stop_after_delay(_WAIT_SECONDS)
        )
        try:
            waiting(fcntl.flock, lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except tenacity.RetryError as error:
            raise UsageError(
                f"An earlier fleet.acquire for {host} is still running. End that command."
            ) from error
        yield lock


def _shares_host(other: _Record, record: _Record) -> bool:
    """Return whether another run may still be using a record's host."""
    is_same = (other.host["name"], other.release) == (record.host["name"], record.release)
    return is_same and other.run != record.run and other.expires > time.time()


def _records() -> list[_Record]:
    return list(filter(None, map(_read, private_folder("acquired").glob("*.json"))))


def _file(run: str, instance: str) -> Path:
    return private_folder("acquired") / f"{run}.{safe_name(instance)}.json"


def _read(file: Path) -> _Record | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Record)
    except FileNotFoundError:
        return None


def _machine(record: _Record) -> Machine:
    name = record.host["name"]
    state = MachineState.RUNNING if record.is_acquired else MachineState.LOST
    reason = "" if record.is_acquired else "fleet.acquire has not finished"
    return Machine(name, record.run, name, state, reason, record.created, record.expires, record.host["host"])


def _variables(record: _Record) -> dict[str, str]:
    return {
        "PERFTUI_RUN": record.run,
        "PERFTUI_INSTANCE": record.host["name"],
        "PERFTUI_HOST": record.host["host"],
        "PERFTUI_EXPIRES": str(math.ceil(record.expires)),
    }
