"""Keeping hosts up between the runs of a command that starts several, and releasing them when it ends."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from perftui.config.fleet import Fleet
from perftui.config.host import Host
from perftui.config.validation import validate
from perftui.coordinator.agents.release import machine_to_release, not_released_warning
from perftui.core.state.run import RunState
from perftui.fleet.connectors.registry import Connectors
from perftui.fleet.providers.base import Machine, Provider
from perftui.model.errors import InstanceError
from perftui.model.manifest import Manifest
from perftui.runs.folder import RunFolder


def hosts_to_keep(draft: Manifest, fleet: Fleet, later: Sequence[Fleet]) -> tuple[str, ...]:
    """Return the names of the hosts that a run must not release, because later runs may use them.

    `draft` and `fleet` belong to that run, and `later` has the fleets of the command's later runs.
    """
    if not fleet.release or fleet.acquire:
        return ()
    addresses = {host.host for each in later for host in each.hosts}
    listed = draft.inventory_instances if any(each.inventory for each in later) else ()
    return (*(host.name for host in fleet.hosts if host.host in addresses), *listed)


class _KeptHost(NamedTuple):
    provider: Provider
    machine: Machine
    listed_by: tuple[str, str] | None
    """The `fleet.inventory` command that lists the host and the folder in which it runs, if there is one."""

    def is_same_as(self, other: "_KeptHost") -> bool:
        """Return whether both are one host: they have one address, or one name in the same inventory."""
        if self.listed_by and self.listed_by == other.listed_by:
            return self.machine.instance == other.machine.instance
        return self.machine.address == other.machine.address


class KeptHosts:
    """The hosts that a command's runs have left running, and that it must release in the end."""

    def __init__(self) -> None:
        self._kept: list[_KeptHost] = []

    def note(self, folder: RunFolder, state: RunState) -> None:
        """Update the kept hosts after a run.

        Add those that the run left up for later runs. Remove those that it has released, or needs in order to
        resume.
        """
        fleet, manifest = folder.config.fleet, state.manifest
        has_ended = state.ending is not None and not state.ending.interrupted
        provider = Connectors(folder.config, "", manifest.config_folder, None).inventory
        inventory = (fleet.inventory, manifest.config_folder) if fleet.inventory else None
        for host in (*fleet.hosts, *(validate(Host, each) for each in state.added_hosts.values() if each)):
            is_listed = host.name in manifest.inventory_instances or host.name in state.added_hosts
            used = _KeptHost(provider, machine_to_release(host, state), inventory if is_listed else None)
            others = [each for each in self._kept if not each.is_same_as(used)]
            is_kept = host.name in manifest.kept_hosts and not state.is_provided(host.name)
            if has_ended and is_kept and not state.releases(host.name):
                self._kept = [*others, used]
            elif fleet.release or not has_ended:
                self._kept = others

    def release(self) -> list[str]:
        """Run `fleet.release` for each kept host at its current address, and return the warnings.

        This call is blocking.
        """
        kept, self._kept, warnings = self._kept, [], []
        inventories = {host.listed_by: host.provider for host in kept if host.listed_by}
        addresses = {inventory: _listed_addresses(provider) for inventory, provider in inventories.items()}
        for provider, machine, listed_by in kept:
            listed = addresses[listed_by] if listed_by else {}
            current = machine._replace(address=listed.get(machine.instance, machine.address))
            try:
                asyncio.run(provider.release(current))
            except InstanceError as error:
                warnings.append(not_released_warning(machine.instance, error))
        return warnings


def _listed_addresses(inventory: Provider) -> dict[str, str]:
    """Return the address of each host that an inventory lists now, or {} if its command fails."""
    try:
        return {machine.instance: machine.address for machine in asyncio.run(inventory.machines())}
    except InstanceError:
        return {}  # As in a run, the last known addresses then hold.
