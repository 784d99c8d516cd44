"""Releasing an instance's machine once its agent is shut down, so that it stops costing money."""

import asyncio

from perftui.config.host import Host
from perftui.coordinator.context import CoordinatorContext
from perftui.core.state.run import RunState
from perftui.fleet.connectors.base import Connector
from perftui.fleet.providers.base import Machine, MachineState
from perftui.fleet.providers.hosts.inventory import InventoryProvider
from perftui.model import events as ev
from perftui.model.errors import InstanceError
from perftui.model.status import InstanceState, WarningTopic


async def release_machine(
    name: str, connector: Connector, inventory: InventoryProvider, context: CoordinatorContext, is_final: bool
) -> None:
    """Give up an instance's machine through its connector, such as by deleting its pod.

    With `is_final`, also run `fleet.release` if it applies to this instance. `is_final` is false after an
    interrupt, because `perftui attach` will continue the run on the same hosts.
    """
    if context.state.is_provided(name):
        await _await_uploads(name, context)
    try:
        await connector.release()
        if is_final and context.state.releases(name):
            await inventory.release(machine_to_release(inventory.hosts[name], context.state))
    except InstanceError as error:
        context.submit(ev.Warned(not_released_warning(name, error), WarningTopic.NOT_RELEASED, name))
    else:
        is_released = is_final or context.state.is_provided(name)
        if is_released and name in context.state.standing_warnings.subjects(WarningTopic.NOT_RELEASED):
            context.submit(ev.WarningEnded(WarningTopic.NOT_RELEASED, name))


async def _await_uploads(name: str, context: CoordinatorContext) -> None:
    """Wait until the store has an instance's results. If the store is down, the spool keeps them."""
    uploader = context.uploader
    while uploader.backlog(name) and uploader.failing_since is None:
        uploader.flush(name)
        await asyncio.sleep(0.02)


def not_released_warning(name: str, error: Exception) -> str:
    return f"{name} was not released, and may still cost money: {str(error).rstrip('.')}."


def machine_to_release(host: Host, state: RunState) -> Machine:
    """Return a host of a run as a machine, which is FAILED if results may still be only on its disk."""
    instance, machine = state.instances[host.name], InventoryProvider.machine_of(host, state.manifest.id)
    # A hook may delete a FINISHED host, but an unreached one may still hold results.
    has_failed = instance.unreached or instance.state is not InstanceState.FINISHED
    return machine._replace(state=MachineState.FAILED) if has_failed else machine
