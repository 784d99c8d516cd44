"""Choosing the instance on which to profile."""

from pathlib import Path
from typing import Any

from perftui.config.fleet import Fleet
from perftui.core.state.run import RunState
from perftui.fleet.providers.hosts.commands import read_inventory
from perftui.model.errors import UsageError
from perftui.model.status import InstanceState
from perftui.model.text import suggestion


def single_instance_fleet(
    fleet: Fleet, state: RunState, name: str | None, local: int | None
) -> dict[str, Any]:
    """Return the `[fleet]` table for a profiling run, with only the instance `name` of the original fleet.

    Without a `name`, an instance that has not failed is preferred. If `local` is given, the table has that
    many local instances instead. Without `fleet.acquire`, `fleet.release` is left out, because the original
    run may still need the host.
    """
    if not fleet.acquire:
        fleet = fleet.model_copy(update={"release": None})
    if local:
        return fleet.with_only(()).model_dump(exclude_none=True) | {"local": local}
    # Hosts that came from the inventory may be gone by now, so the inventory is asked again if need be.
    hosts = {host.name: host for host in fleet.hosts if host.name not in state.manifest.inventory_instances}
    permanent = [*fleet.local_names, *hosts, *fleet.provided_names]
    if fleet.inventory and not (name in permanent if name else permanent):
        hosts = {
            each.name: each for each in read_inventory(fleet, Path(state.manifest.config_folder))
        } | hosts
    if not (names := list(dict.fromkeys((*permanent, *hosts)))):
        raise UsageError("fleet.inventory lists no host to profile on. Start one, or give --local 1.")
    failed = {each.name for each in state.instances.values() if each.state is InstanceState.ERROR}
    name = name or min(names, key=lambda each: each in failed)
    if name not in names:
        raise UsageError(f"--instance: the run's fleet has no '{name}'. {suggestion(name, names)}")
    fleet = fleet.model_copy(update={"local": len(fleet.local_names), "hosts": list(hosts.values())})
    return fleet.with_only([name]).model_dump(exclude_none=True)
