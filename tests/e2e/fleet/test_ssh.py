import subprocess
import tempfile
import venv

import pytest

from tests.support.cli import assert_each_round_once, await_output, events_of
from tests.support.processes import is_alive
from tests.support.programs import free_port, oldest_python, require
from tests.support.projects.project import Barrier
from tests.support.servers.sshd import make_key
from tests.support.waiting import wait_for


@pytest.mark.slow
def test_a_run_over_ssh_also_where_forwarding_is_forbidden(project, perftui, ssh):
    versions = project.history()
    locked_down = ssh.server(
        AllowTcpForwarding="no", AllowStreamLocalForwarding="no", DisableForwarding="yes"
    )
    project.configure(fleet={"hosts": [ssh.host("plain"), ssh.host("strict", locked_down)]})

    done = perftui("run", "--json", "--strategy", "rmit")

    rows = perftui.rows()
    assert_each_round_once(rows, versions)
    assert {row["instance"] for row in rows} == {"plain", "strict"}
    assert all(row["values"] == [(versions.index(row["version"]) + 1) / 1000] * 2 for row in rows)
    states = [event["state"] for event in events_of(done, "instance") if event["instance"] == "strict"]
    assert states == ["HELLO", "PREPARING", "HOPPING", "FINISHED"]
    assert "Warning" not in done.stderr


@pytest.mark.slow
def test_an_unreachable_instance_is_in_error_and_the_others_do_its_work(project, perftui, ssh, tmp_path):
    # The run must not end before each host has met its error.
    barrier = Barrier(tmp_path / "barrier")
    versions = project.history(hook=barrier.wait)
    server = ssh.server()
    project.configure(
        fleet={
            "hosts": [
                ssh.host("good", server),
                ssh.host("closed", server, port=free_port()),
                ssh.host("stranger", server, key=make_key(tmp_path / "other_key")),
                ssh.host("keyless", server, key="missing"),
                ssh.host("bare", server, python="/no/python3"),
                ssh.host("cramped", server, workdir="/dev/null/work"),
            ]
        }
    )
    run = perftui.start("run")
    await_output(run, ": ERROR", times=5)
    barrier.open()

    assert run.wait(60) == 0, run.output.read_text()
    assert_each_round_once(perftui.rows(), versions)
    reasons = {name: each["reason"] for name, each in perftui.instances().items() if each["state"] == "ERROR"}
    causes = {
        "closed": "refused the connection",
        "stranger": "refused the login",
        "keyless": "missing does not exist",
        "bare": "Set the host's `python`",
        "cramped": "check the host's workdir",
    }
    assert reasons.keys() == causes.keys()
    assert all(cause in reasons[name] for name, cause in causes.items()), reasons


@pytest.mark.slow
def test_host_keys(project, perftui, ssh):
    project.history(1)
    server = ssh.server(known=False)
    project.configure(fleet={"hosts": [ssh.host("one", server), ssh.host("two", server)]})

    assert "is unknown (SHA256:" in perftui("run", expect=3).stdout
    assert not (server.home / "work").exists()

    perftui("run", "--accept-new-host-keys")
    assert ssh.known_hosts.read_text().split() == server.known_hosts_line.split()[:3]
    perftui("run")

    server.stop()
    server.host_key.unlink()
    make_key(server.host_key)
    server.start()
    assert "has changed" in perftui("run", "--accept-new-host-keys", expect=3).stdout


def test_the_users_ssh_config_agent_and_jump_host(project, perftui, ssh, tmp_path, monkeypatch):
    versions = project.history(1)
    jump, target = ssh.server(), ssh.server()
    folder = tmp_path / "home/.ssh"
    folder.mkdir()
    (folder / "known_hosts").write_text(f"damaged\n{ssh.known_hosts.read_text()}")
    subprocess.run([require("ssh-keygen"), "-H", "-f", ssh.known_hosts], check=True, capture_output=True)
    (folder / "config").write_text(
        f"Host gate\n Port {jump.port}\n UserKnownHostsFile {ssh.known_hosts}\n"
        f"Host bench\n Port {target.port}\n ProxyJump gate\n"
        f"Host *\n HostName 127.0.0.1\n IdentityFile {folder}/long_gone\n"
    )
    project.configure(fleet={"hosts": ["bench"]})
    with tempfile.TemporaryDirectory() as short:
        monkeypatch.setenv("SSH_AUTH_SOCK", f"{short}/agent")
        with subprocess.Popen(
            [require("ssh-agent"), "-D", "-a", f"{short}/agent"], stdout=subprocess.DEVNULL
        ) as agent:
            try:
                wait_for(lambda: subprocess.run(["ssh-add", "-q", ssh.key]).returncode == 0)
                perftui("run")
            finally:
                agent.kill()
    assert_each_round_once(perftui.rows(), versions)
    assert "Accepted publickey" in jump.log.read_text()
    assert (target.home / ".cache/perftui/runtime").exists()


@pytest.mark.slow
def test_bootstrap_needs_a_bare_python_only_and_is_skipped_the_second_time(project, perftui, ssh, tmp_path):
    project.history(1)
    venv.create(tmp_path / "bare", with_pip=False)
    server = ssh.server(ForceCommand='printf "Welcome, no newline"; eval "$SSH_ORIGINAL_COMMAND"')
    project.configure(fleet={"hosts": [ssh.host("one", server, python=tmp_path / "bare/bin/python")]})
    assert "installing the agent" in perftui("run", "--verbose").stderr
    second = perftui("run", "--verbose").stderr
    assert "installing the agent" not in second
    assert "receiving sources" not in second


@pytest.mark.slow
def test_a_cut_tunnel_is_opened_again(project, perftui, ssh, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    versions = project.history(hook=f"if [ $PERFTUI_ROUND = 2 ]; then {barrier.wait}; fi")
    project.configure(fleet={"hosts": [ssh.host("one")]})
    run = perftui.start("run")
    waiting = wait_for(lambda: barrier.waiting_pid("one"))
    ssh.servers[0].cut_connections()
    wait_for(lambda: "reconnecting" in run.output.read_text())
    assert is_alive(waiting)
    barrier.open()
    assert run.wait() == 0
    assert_each_round_once(perftui.rows(), versions)


@pytest.mark.slow
def test_retry_brings_back_a_host_that_was_down(project, perftui, ssh):
    versions = project.history()
    project.configure(fleet={"hosts": [ssh.host("one")]})
    ssh.servers[0].stop()
    done = perftui("run", "--detach", "--name", "mine", expect=3)
    assert "can't use one: 127.0.0.1" in done.stderr
    ssh.servers[0].start()
    perftui("retry", "mine", "one")
    perftui("attach")
    assert_each_round_once(perftui.rows(), versions)


@pytest.mark.slow
def test_an_instance_with_python_3_9(project, perftui, ssh):
    versions = project.history()
    project.configure(fleet={"hosts": [ssh.host("old", python=oldest_python())]})
    perftui("run")
    assert_each_round_once(perftui.rows(), versions)


@pytest.mark.slow
def test_cancel_says_which_host_it_could_not_reach_and_tries_again(project, perftui, ssh, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    project.history(1, hook=barrier.wait)
    project.configure(fleet={"hosts": [ssh.host("one")], "grace": "3s"})
    run = perftui.start("run", "--name", "mine")
    waiting = wait_for(lambda: barrier.waiting_pid("one"))
    ssh.servers[0].stop()
    assert run.wait() == 3
    assert "one could not be reached, and may still be running tasks" in run.output.read_text()
    assert is_alive(waiting)
    ssh.servers[0].start()
    perftui("cancel", "mine")
    assert "could not be reached" not in perftui("attach", expect=3).stdout
    assert not is_alive(waiting)
