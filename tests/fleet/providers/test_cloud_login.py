"""Keeping the host keys of cloud machines."""

from perftui.config.providers import Gce
from perftui.fleet.providers.base import Machine, MachineState
from perftui.fleet.providers.cloud.login import CloudConnector, RunKey


async def test_host_keys_are_asked_for_once_and_again_for_a_new_machine_of_the_same_name():
    published = iter(["ssh-ed25519 FIRST", "ssh-ed25519 SECOND"])

    async def host_keys():
        return [next(published)]

    async def kept_for(created):
        machine = Machine("vm", "run", "gce-1", MachineState.RUNNING, created=created)
        connector = CloudConnector(machine, Gce.model_construct(), RunKey("run"), None, host_keys)
        return (await connector._known_hosts()).read_text().split()[-1]

    assert [await kept_for(created) for created in (100.0, 100.0, 200.0)] == ["FIRST", "FIRST", "SECOND"]
