"""Fleets beyond a list of SSH hosts: exec commands, an inventory, and the hook on release."""

import asyncio
import json
import os
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from perftui.config.fleet import Fleet
from perftui.coordinator.agents.release import release_machine
from perftui.core.state.run import RunState
from perftui.fleet.connectors.local import LocalConnector
from perftui.fleet.providers.hosts.commands import read_inventory
from perftui.fleet.providers.hosts.inventory import InventoryProvider
from perftui.model import events as ev
from perftui.model.errors import UsageError
from perftui.model.status import InstanceState
from perftui.runs.lookup import find_run
from tests.support.cli import assert_each_round_once, await_output
from tests.support.programs import require
from tests.support.projects.project import Barrier
from tests.support.simulated.world import make_manifest
from tests.support.waiting import wait_for

PYTHON = os.path.realpath(sys.executable)


def system_ssh(ssh, server, *options):
    settings = (f"UserKnownHostsFile={ssh.known_hosts}", "IdentitiesOnly=yes", "BatchMode=yes", *options)
    words = [require("ssh"), "-F", "none", "-i", ssh.key, "-p", server.port]
    return [*map(str, words), *(f"-o{each}" for each in settings), server.address]


@pytest.mark.slow
def test_the_system_s_ssh_reaches_an_instance_and_comes_back_after_a_cut(project, perftui, ssh, tmp_path):
    barrier, server = Barrier(tmp_path / "barrier"), ssh.server()
    commits = project.history(2, hook=barrier.wait)
    host = {"name": "far", "exec": shlex.join(system_ssh(ssh, server)), "python": PYTHON, "workdir": "~/a b"}
    project.configure(fleet={"hosts": [host]})
    run = perftui.start("run")
    wait_for(lambda: barrier.waiting_pid("far"), "a round")

    server.stop()
    await_output(run, "Connection refused; reconnecting")
    server.start()
    barrier.open()

    assert run.wait(60) == 0, run.output.read_text()
    assert_each_round_once(perftui.rows(), commits)
    assert (server.home / "a b" / "runtime").is_dir()


@pytest.mark.slow
def test_a_master_connection_serves_where_a_login_would_need_a_second_factor(
    project, perftui, ssh, tmp_path_factory
):
    commits, server = project.history(1), ssh.server()
    control = tmp_path_factory.mktemp("c") / "s"
    command = system_ssh(ssh, server, f"ControlPath={control}")
    with subprocess.Popen([command[0], "-MN", *command[1:]]) as master:
        try:
            wait_for(control.exists, "the master")
            ssh.key.unlink()
            host = {"name": "far", "exec": f"{shlex.join(command)} {{command}}", "python": PYTHON}
            project.configure(fleet={"hosts": [host]})
            perftui("run")
        finally:
            master.terminate()
    assert_each_round_once(perftui.rows(), commits)
    assert "Permission denied" in perftui("run", expect=3).stdout


@pytest.mark.slow
def test_a_fleet_follows_its_inventory_and_each_host_is_released_once(project, perftui, tmp_path):
    """`env` passes its arguments on as `docker exec` and `kubectl exec` do."""
    gates = {name: Barrier(tmp_path / name) for name in ("one", "two")}
    hook = "; ".join(f'[ "$BOX" != {name} ] || {{ {barrier.wait}; }}' for name, barrier in gates.items())
    # Work moves only once a round has been timed.
    commits = project.history(3, hook=f"if [ -e {tmp_path}/timed ]; then {hook}; fi; touch {tmp_path}/timed")
    listing, released = project.path / "hosts", project.path / "released"
    listing.write_text("one\n")
    defaults = {"exec": "env BOX={host}", "python": PYTHON, "workdir": tmp_path / "work"}
    fleet = {"inventory": "cat hosts", "inventory_interval": "100ms", "inventory_defaults": defaults}
    project.configure(fleet={**fleet, "release": "echo $PERFTUI_HOST $PERFTUI_STATE >> released"})
    assert json.loads(perftui("plan", "--json").stdout)["instances"] == ["one"]
    run = perftui.start("run")
    wait_for(lambda: gates["one"].waiting_pid("one"), "a round")

    listing.unlink()
    await_output(run, "The fleet was not updated: fleet.inventory exited with code 1")
    listing.write_text('["one", {"name": "two"}]')
    wait_for(lambda: gates["two"].waiting_pid("two"), "the new host to take work")
    listing.write_text("two\n")
    await_output(run, "one: draining")
    gates["one"].open()
    wait_for(released.exists, "the hook")
    gates["two"].open()

    assert run.wait(60) == 0, run.output.read_text()
    assert_each_round_once(perftui.rows(), commits)
    assert released.read_text() == "one FINISHED\ntwo FINISHED\n"


def hired(project, tmp_path, *names, **fleet):
    """Configures hosts whose release is noted in the file that this returns."""
    box = {"exec": "env", "python": PYTHON, "workdir": tmp_path / "work"}
    hosts = [{**box, "name": name, "exec": "false" if name == "dead" else "env"} for name in names]
    project.configure(
        fleet={"hosts": hosts, "release": "echo $PERFTUI_HOST $PERFTUI_STATE >> released", **fleet}
    )
    (project.path / "released").touch()
    return project.path / "released"


@pytest.mark.slow
def test_a_host_is_reached_and_released_at_the_address_that_the_inventory_gives_now(
    project, perftui, tmp_path
):
    barrier, listing = Barrier(tmp_path / "barrier"), project.path / "hosts"
    project.history(1, hook=barrier.wait)
    box = {"exec": "{host}", "python": PYTHON, "workdir": tmp_path / "work"}
    released = hired(
        project, tmp_path, inventory="cat hosts", inventory_interval="100ms", inventory_defaults=box
    )
    listing.write_text('[{"name": "one", "host": "env"}, {"name": "two", "host": "false"}]')
    run = perftui.start("run")
    wait_for(lambda: barrier.waiting_pid("one"))
    perftui.await_instance("two", "ERROR")

    listing.write_text('[{"name": "one", "host": "env"}, {"name": "two", "host": "nice"}]')
    wait_for(lambda: find_run(None).read_state().shares.was_reached("two"), "the new address to be used")
    barrier.open()

    assert run.wait(60) == 0, run.output.read_text()
    assert sorted(released.read_text().splitlines()) == ["env FINISHED", "nice FINISHED"]


@pytest.mark.slow
def test_a_smoke_test_leaves_the_hosts_for_the_run_that_follows(project, perftui, tmp_path):
    project.history(1)
    released = hired(project, tmp_path, "one", "two", idle="1ms")

    assert "does not call fleet.release" in perftui("run", "--smoke").stdout
    assert released.read_text() == ""

    perftui("extend", perftui.status()["id"], "--rounds", 1)
    assert sorted(released.read_text().splitlines()) == ["one FINISHED", "two FINISHED"]


@pytest.mark.slow
def test_collect_releases_a_host_after_the_last_configuration_that_needs_it(project, perftui, tmp_path):
    released = project.path / "released"
    project.history(1, ["a"], hook=f"[ ! -s {released} ] || exit 1")
    hired(project, tmp_path, "one")
    with project.config.open("a") as config:
        config.write("[configurations.first]\n[configurations.second]\n")

    perftui("collect")
    assert released.read_text() == "one FINISHED\n"

    # Now the configuration that the host is kept for turns out to lack nothing.
    released.write_text("")
    project.commit({"value": "2"})
    perftui("collect", "--configuration", "second")
    released.write_text("")
    perftui("collect")
    assert released.read_text() == "one FINISHED\n"


@pytest.mark.slow
def test_collect_releases_a_kept_host_once_at_the_address_that_the_inventory_gives_now(
    project, perftui, tmp_path
):
    listing, first = project.path / "hosts", '[{"name": "one", "host": "env"}]'
    project.history(1, ["a"], hook=f"sed -i s/env/nice/ {listing}")
    box = {"exec": "{host}", "python": PYTHON, "workdir": tmp_path / "work"}
    released = hired(project, tmp_path, inventory="cat hosts", inventory_defaults=box)
    with project.config.open("a") as config:
        config.write("[configurations.first]\n[configurations.second]\n")

    listing.write_text(first)
    perftui("collect")
    assert released.read_text() == "nice FINISHED\n"

    # Now no run follows the one in which the address changes.
    project.commit({"value": "2"})
    perftui("collect", "--configuration", "second")
    released.write_text("")
    listing.write_text(first)
    perftui("collect")
    assert released.read_text() == "nice FINISHED\n"


@pytest.mark.slow
def test_a_host_in_error_is_released_while_the_run_goes_on(project, perftui, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    project.history(1, hook=barrier.wait)
    released = hired(project, tmp_path, "one", "dead", idle="100ms")
    run = perftui.start("run")

    wait_for(lambda: released.read_text() == "dead ERROR\n", "the hook")

    barrier.open()
    assert run.wait(60) == 0, run.output.read_text()
    assert released.read_text() == "dead ERROR\none FINISHED\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffa\r\n\r\n# spare\r\nme@b:22  # new\r\n",
        "a\tme@b:22\ta",
        '["a", {"host": "b", "port": 22, "user": "me"}, null]',
        '{"hosts": ["a", "me@b:22"]}',
        '{"name": "a"}\n{"host": "b", "port": 22, "user": "me"}\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_inventory_is_lines_or_json(tmp_path, text, encoding):
    (tmp_path / "hosts").write_text(text if encoding == "utf-8" else text.lstrip("\ufeff"), encoding)
    hosts = read_inventory(Fleet(inventory="cat hosts", inventory_defaults={"user": "ops"}), tmp_path)
    assert [(each.name, each.user) for each in hosts] == [("a", "ops"), ("b:22", "me")]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("echo '[\"a\",'", "broken JSON"),
        ('echo \'[{"hots": "a"}]\'', "Did you mean 'host'"),
        ("echo a b@a", "2 hosts"),
        (r"printf 'caf\351\n'", "is not UTF-8 text"),
    ],
)
def test_a_bad_inventory_says_why(tmp_path, command, words):
    with pytest.raises(UsageError, match=words):
        read_inventory(Fleet(inventory=command), tmp_path)


def test_a_hook_is_not_held_up_by_what_it_leaves_running(tmp_path):
    command = "sleep 600 & echo $! > pid; echo one"
    try:
        assert [host.name for host in read_inventory(Fleet(inventory=command), tmp_path)] == ["one"]
    finally:
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)


async def test_slow_release_hooks_run_side_by_side_and_hear_of_a_host_that_was_not_reached(tmp_path):
    names = [f"i{number}" for number in range(3)]
    state = RunState(replace(make_manifest(), config_folder=str(tmp_path), has_release_hook=True))
    state.is_local = lambda name: False
    for name in names:
        state.apply(ev.InstanceChanged(name, InstanceState.FINISHED, released=True))
    state.apply(ev.AgentUnreachable("i0"))
    hook = "echo $PERFTUI_STATE > $PERFTUI_HOST; timeout 20 sh -c 'until cat i0 i1 i2; do sleep 0.05; done'"
    warnings = []
    fleet = Fleet(hosts=names, release=hook)
    inventory = InventoryProvider(fleet, tmp_path, None)
    inventory.hosts = {host.name: host for host in fleet.hosts}
    context = SimpleNamespace(state=state, submit=warnings.append)
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))

    await asyncio.gather(
        *(release_machine(name, LocalConnector(), inventory, context, True) for name in names)
    )

    assert warnings == []
    assert [(tmp_path / name).read_text().strip() for name in names] == ["ERROR", "FINISHED", "FINISHED"]
