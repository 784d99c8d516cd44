"""Keeping hosts up between the runs of a command that starts several, and releasing them when it ends."""

import asyncio
from collections.abc import Sequence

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


class KeptHosts:
    """The hosts that a command's runs have left running, and that it must release in the end."""

    def __init__(self) -> None:
        self._by_address: dict[str, tuple[Provider, Machine]] = {}

    def note(self, folder: RunFolder, state: RunState) -> None:
        """Update the kept hosts after a run.

        Add those that the run left up for later runs. Remove those that it has released, or needs in order to
        resume.
        """
        fleet, has_ended = folder.config.fleet, state.ending is not None and not state.ending.interrupted
        inventory = Connectors(folder.config, "", state.manifest.config_folder, None).inventory
        for host in (*fleet.hosts, *(validate(Host, each) for each in state.added_hosts.values() if each)):
            is_kept = host.name in state.manifest.kept_hosts and not state.is_provided(host.name)
            if has_ended and is_kept and not state.releases(host.name):
                self._by_address[host.host] = inventory, machine_to_release(host, state)
            elif fleet.release or not has_ended:
                self._by_address.pop(host.host, None)

    def release(self) -> list[str]:
        """Run `fleet.release` for each kept host, and return a warning for each failure.

        This call is blocking.
        """
        kept, self._by_address, warnings = self._by_address, {}, []
        for provider, machine in kept.values():
            try:
                asyncio.run(provider.release(machine))
            except InstanceError as error:
                warnings.append(not_released_warning(machine.instance, error))
        return warnings
