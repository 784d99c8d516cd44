"""How a host's settings and the SSH config decide a login, against real servers."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import require
from tests.support.servers.ssh_setups import ALL_KNOWN, SEVEN_KEYS, failure_of, output_of, ssh


@pytest.mark.slow
async def test_a_token_that_a_proxy_prints_is_masked(user, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "ghp_0123456789abcdefghij")
    user.configure("ProxyCommand echo refused $GITHUB_TOKEN >&2")
    assert (await failure_of(user.connector())).endswith("printed: refused ***")


async def test_the_keys_of_a_host_come_before_the_config(user):
    user.configure("ProxyCommand false", ALL_KNOWN)
    user.write("config", "Host *; HostName 127.0.0.1; Port 1; User nobody; Host bench; ProxyCommand false")
    user.start_agent(SEVEN_KEYS)
    key = user.home / 'my "100%" key'
    shutil.copy(user.fill("{key}"), key)
    keys = {"port": user.placeholders["plain_port"], "user": "{user}", "key": str(key)}
    fleet = {"ssh_config": str(user.home / "config")}
    connector = user.connector(fleet=fleet, jump="{user}@gate:{signed_port}", **keys)
    assert user.fill("to port {plain_port}") in await output_of(connector)
    assert not connector.needs_ssh


async def test_mistakes_in_the_route(user):
    user.configure("Host bench; ProxyJump a; Host a; ProxyJump bench:1")
    assert "loop" in await failure_of(user.connector())
    assert "/gone" in await failure_of(user.connector(fleet={"ssh_config": str(user.home / "gone")}))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('Match exec "sleep 60"', "Check `Match exec`"),
        ("ProxyCommand sh -c 'echo open this link >&2 && sleep 60'", "printed: open this link"),
    ],
)
@pytest.mark.slow
async def test_a_command_of_the_config_that_hangs_is_ended(user, config, cause):
    user.configure(config)
    assert cause in await failure_of(user.connector(fleet={"connect_timeout": 2}))


@pytest.mark.parametrize("more", ["", "KnownHostsCommand /bin/echo"])
async def test_variables_are_sent_but_not_the_controllers_locale(user, monkeypatch, more):
    user.configure(f"SendEnv MO* LC_*; {more}")
    monkeypatch.setenv("MOOD", "fine")
    monkeypatch.setenv("LC_PAPER", "C")
    assert await output_of(user.connector(), ["sh", "-c", "echo $MOOD $LC_PAPER"]) == "fine\n"


@pytest.mark.slow
async def test_the_systems_config_applies(user, monkeypatch):
    """This ssh has no -F. It runs in a mount namespace, with its own /etc/ssh and password database."""
    if subprocess.run([require("unshare"), "--mount", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make mount namespaces")
    user.configure()
    user.write("etc/ssh_config", "SetEnv MOOD=shared")
    user.write("passwd", f"{{user}}:x:{os.getuid()}:{os.getgid()}::{{home}}:/bin/sh")
    mounts = "mount --bind {home}/etc /etc/ssh && mount --bind {home}/passwd /etc/passwd"
    user.write(
        "bin/ssh", f"""#!/bin/sh; exec unshare --mount sh -c '{mounts} && exec "$REAL_SSH" "$@"' - "$@\""""
    )
    (user.home / "bin/ssh").chmod(0o700)
    monkeypatch.setenv("PATH", str(user.home / "bin"), prepend=os.pathsep)
    assert await output_of(user.connector()) == ssh().stdout
    assert "shared mood" in ssh().stdout


@pytest.mark.parametrize("options", [[], ["-F", "none"], ["-F", os.devnull]])
def test_the_tests_ssh_names_no_file_of_the_real_home(options):
    shown = subprocess.check_output([require("ssh"), "-GT", *options, "bench"], text=True).splitlines()
    files = [line for line in shown if line.startswith(("identityfile", "userknownhostsfile"))]
    assert [line.split()[1:] for line in files] == [
        [f"{Path.home()}/.ssh/id_ed25519"],
        [f"{Path.home()}/.ssh/known_hosts"],
    ]
