"""The provider of hosts that exist without perftui: those of the config and those of `fleet.inventory`."""

import asyncio
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TypeVar

from perftui.config.fleet import Fleet
from perftui.config.host import Host
from perftui.fleet.connectors.base import AllocationRequest, Connector, Pipes
from perftui.fleet.providers.base import Machine, MachineRequest, MachineState, Provider
from perftui.fleet.providers.hosts.commands import read_inventory, run_release_hook
from perftui.model.errors import InstanceError, UsageError

Result = TypeVar("Result")
_COMMAND_THREADS = ThreadPoolExecutor(32, "fleet")
"""The threads that run the user's commands.

A command may take minutes, so it must not occupy the event loop's few default threads, which parse results.
"""


class InventoryProvider(Provider):
    """Lists hosts with `fleet.inventory`, and releases them with `fleet.release`. It creates none."""

    def __init__(self, fleet: Fleet, folder: Path, reach: Callable[[Host], Connector]) -> None:
        super().__init__()
        self.python, self.workdir = (Host.model_fields[key].default for key in ("python", "workdir"))
        self.hosts: dict[str, Host] = {}
        """The hosts that may be acquired, by their names."""
        self._fleet, self._folder, self._reach = fleet, folder, reach

    async def acquire(self, request: MachineRequest) -> Machine:
        return self.machine_of(self.hosts[request.instance], request.run)

    async def release(self, machine: Machine) -> None:
        assert self._fleet.release is not None
        variables = {
            "PERFTUI_RUN": machine.run,
            "PERFTUI_INSTANCE": machine.instance,
            "PERFTUI_HOST": machine.address,
            "PERFTUI_STATE": "ERROR" if machine.state is MachineState.FAILED else "FINISHED",
        }
        await in_command_thread(run_release_hook, self._fleet.release, self._folder, variables)

    async def machines(self, run: str = "") -> list[Machine]:
        hosts = await in_command_thread(read_inventory, self._fleet, self._folder)
        return [self.machine_of(host, run) for host in hosts]

    def connector(self, machine: Machine) -> Connector:
        assert machine.host is not None
        return self._reach(machine.host)

    async def check(self, request: MachineRequest) -> str:
        return "the hosts exist already"

    @staticmethod
    def machine_of(host: Host, run: str) -> Machine:
        return Machine(host.name, run, host.name, MachineState.RUNNING, address=host.host, host=host)


class HostConnector(Connector):
    """Runs commands on a host of an `InventoryProvider`, at the address that was last listed for it."""

    def __init__(self, provider: InventoryProvider, run: str, instance: str) -> None:
        self._provider, self._request = provider, MachineRequest(run, instance, 1, math.inf)
        self._use(provider.machine_of(provider.hosts[instance], run))

    async def acquire(self, request: AllocationRequest) -> bool:
        if (machine := await self._provider.acquire(self._request)) != self._machine:
            self._use(machine)
        return False

    def run(self, argv: list[str]) -> AbstractAsyncContextManager[Pipes]:
        self._connector.accepts_new_key = self.accepts_new_key
        return self._connector.run(argv)

    def _use(self, machine: Machine) -> None:
        self._machine, self._connector = machine, self._provider.connector(machine)
        self.python, self.workdir = self._connector.python, self._connector.workdir


async def in_command_thread(call: Callable[..., Result], *arguments: object) -> Result:
    """Call a function that runs one of the user's commands. Its failure raises `InstanceError`."""
    try:
        return await asyncio.get_running_loop().run_in_executor(_COMMAND_THREADS, call, *arguments)
    except UsageError as error:
        raise InstanceError(str(error).rstrip(".")) from error
