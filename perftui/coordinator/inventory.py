"""Updating a run's instances to match the hosts that the `fleet.inventory` command lists."""

import asyncio
from collections.abc import Sequence

from perftui.config.host import Host
from perftui.coordinator.context import CoordinatorContext
from perftui.core.state.instance import DRAINED
from perftui.fleet.providers.hosts.inventory import InventoryProvider
from perftui.model import commands as cmd
from perftui.model import events as ev
from perftui.model.errors import InstanceError
from perftui.model.status import InstanceState, RunStatus, WarningTopic


class InventorySync:
    """Adds the hosts that join the inventory, drains those that leave it, and retries those that return."""

    def __init__(self, context: CoordinatorContext, provider: InventoryProvider) -> None:
        self._context, self._provider = context, provider
        self._listed = set(context.state.manifest.inventory_instances)
        """The instances that the inventory has listed at any time. Only these are ever drained or retried."""
        self._gone: set[str] = set()
        """The instances that have left the inventory."""

    async def run(self) -> None:
        """Update the fleet from the inventory every `fleet.inventory_interval`, until cancelled."""
        state, fleet = self._context.state, self._context.config.fleet
        if state.epoch == 1:  # A new run has only just read the inventory.
            await asyncio.sleep(fleet.inventory_interval)
        while True:
            try:
                if state.status is RunStatus.RUNNING:
                    self._follow([each.host for each in await self._provider.machines() if each.host])
            except InstanceError as error:
                self._warn(f"The fleet was not updated: {error}.")
            await asyncio.sleep(fleet.inventory_interval)

    def _follow(self, hosts: Sequence[Host]) -> None:
        context, state = self._context, self._context.state
        if state.status is not RunStatus.RUNNING:
            return  # A command would resume the run.
        names = {host.name for host in hosts}
        new = tuple(host.model_dump(exclude_none=True) for host in hosts if host.name not in state.instances)
        reply = context.submit(cmd.Add(new)) if new else None
        if reply and not reply.accepted:
            self._warn(f"fleet.inventory lists new hosts, but they could not be added. {reply.message}")
        elif state.standing_warnings.subjects(WarningTopic.INVENTORY):
            context.submit(ev.WarningEnded(WarningTopic.INVENTORY))
        self._note_addresses(hosts)
        self._listed |= names.intersection(state.instances)
        for name in sorted(self._listed):
            instance = state.instances[name]
            has_left = instance.state is InstanceState.ERROR or instance.reason == DRAINED
            was_booting = instance.state is InstanceState.ERROR and not state.shares.was_reached(name)
            was_booting &= not instance.released
            if name not in names:
                self._gone.add(name)
                context.submit(cmd.Drain((name,)))  # This is refused for the last instance.
            elif was_booting or (name in self._gone and has_left):
                self._gone.discard(name)
                context.submit(cmd.Retry((name,)))

    def _note_addresses(self, hosts: Sequence[Host]) -> None:
        """Follow the hosts whose address has changed, as it does in a cloud when a machine is restarted."""
        state, known = self._context.state, self._provider.hosts
        for host in hosts:
            is_from_inventory = (
                host.name in state.manifest.inventory_instances or host.name in state.added_hosts
            )
            if is_from_inventory and host.name in known:
                known[host.name] = known[host.name].model_copy(update={"host": host.host, "port": host.port})

    def _warn(self, text: str) -> None:
        if text not in self._context.state.warnings:
            self._context.submit(ev.Warned(text, WarningTopic.INVENTORY))
