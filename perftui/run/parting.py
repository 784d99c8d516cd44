"""What follows once an instance's agent is sent away: its machine stops costing money."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from perftui.fleet.connector import Connector
from perftui.fleet.hooks import run_release_hook
from perftui.model import events as ev
from perftui.model.errors import InstanceError, UsageError
from perftui.model.status import InstanceState
from perftui.run.hub import Hub

_HOOKS = ThreadPoolExecutor(32, "release")
"""Stopping a machine takes a minute, and the loop's few threads are needed to take results in."""


async def let_go(name: str, connector: Connector, hub: Hub, is_for_good: bool) -> None:
    """After an interrupt it is not, as `attach` goes on with the same hosts."""
    fleet, manifest, instance = hub.config.fleet, hub.state.manifest, hub.state.instances[name]
    hosts = {host.name: host.host for host in fleet.hosts}
    hosts |= {added: host["host"] for added, host in hub.state.added_hosts.items() if host}
    try:
        await connector.give_back()
        if fleet.release and is_for_good and hub.state.releases(name):
            # A hook may delete a FINISHED host, and one that was not reached may still hold results.
            state = InstanceState.ERROR if instance.unreached else instance.state
            facts = {"RUN": manifest.id, "INSTANCE": name, "HOST": hosts[name], "STATE": state}
            env = {f"PERFTUI_{key}": str(value) for key, value in facts.items()}
            await asyncio.get_running_loop().run_in_executor(
                _HOOKS, run_release_hook, fleet.release, Path(manifest.config_folder), env
            )
    except (InstanceError, UsageError) as error:
        hub.submit(ev.Warned(f"{name} was not released, and may still cost money: {error}"))
