"""What docs/reference/safety.md promises, in real runs."""

import contextlib
import csv
import gzip
import io
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from perftui.runs.lookup import find_run
from tests.support.cli import assert_each_round_once
from tests.support.processes import processes_under
from tests.support.projects.project import HARNESS, Barrier
from tests.support.servers.gcs import running_gcs
from tests.support.waiting import wait_for

OWN_ATTRIBUTES = 'code class="language-text">|t[hd] style="text-align:right">'
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.fixture
def open_folder():
    """Only perftui's own care keeps others out of it; pytest's folders are private anyway."""
    if os.getuid():
        pytest.skip("needs root, to act as another user")
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        Path(name).chmod(0o755)
        stack.callback(os.umask, os.umask(0))
        yield Path(name)


def sockets_of(pids, *tables):
    """Their rows in tables of /proc/net."""
    links = set()
    for descriptor in (each for pid in pids for each in Path(f"/proc/{pid}/fd").glob("*")):
        with contextlib.suppress(OSError):
            links.add(os.readlink(descriptor))
    files = filter(Path.exists, (Path("/proc/net", table) for table in tables))
    rows = ((file.name, line.split()) for file in files for line in file.read_text().splitlines()[1:])
    return [row for table, row in rows if f"socket:[{row[6 if table == 'unix' else 9]}]" in links]


def tcp_listeners(pids):
    return [row[1] for row in sockets_of(pids, "tcp", "tcp6") if row[3] == "0A"]


def within_reach_of_nobody(*paths):
    """To connect to a socket, one has to be able to write to it."""
    script = 'for path; do if [ -r "$path" ] || [ -w "$path" ]; then echo "$path"; fi; done'
    command = ["sh", "-c", script, "sh", *paths]
    done = subprocess.run(command, user="nobody", group=65534, extra_groups=[], cwd="/", capture_output=True)
    return set(map(Path, done.stdout.decode().splitlines()))


@pytest.mark.slow
def test_a_run_opens_no_port_and_lets_no_other_user_in(
    project, perftui, ssh, tmp_path, open_folder, monkeypatch
):
    home, workdir, barrier = open_folder / "home", open_folder / "work", Barrier(tmp_path / "barrier")
    for folder in (home, home / "store", workdir, workdir / "runs"):
        folder.mkdir(0o755)
    monkeypatch.setenv("PERFTUI_HOME", str(home))
    project.history(1, hook=barrier.wait)
    host = ssh.host("far", workdir=workdir)
    project.configure(fleet={"local": 1, "hosts": [host]}, measure={"rounds": 1, "strategy": "test"})
    with socket.create_server(("127.0.0.1", 0)):
        assert tcp_listeners([os.getpid()])

    def check(least_sockets):
        pids = [pid for pid, command in processes_under(tmp_path).items() if b"sshd" not in command]
        assert not tcp_listeners(pids)
        named = {row[7] for row in sockets_of(pids, "unix") if len(row) > 7}
        assert len(named) >= least_sockets
        assert all(name.startswith("/") for name in named)  # An abstract socket has no permissions.
        assert within_reach_of_nobody(*named, *open_folder.rglob("*")) == {home, workdir}

    perftui("run", "--detach")
    wait_for(lambda: barrier.waiting_pid("local-1") and barrier.waiting_pid("far"), "both to measure")
    check(least_sockets=3)

    folder = find_run(None)
    os.kill(int((folder.path / "lock").read_text()), signal.SIGKILL)
    wait_for(lambda: not folder.has_coordinator(), "the background process to end")
    attached = perftui.start("attach", "--no-ui")
    wait_for(lambda: "taken over" in attached.output.read_text(), "the takeover")
    check(least_sockets=2)

    barrier.open()
    assert attached.wait(60) == 0
    check(least_sockets=0)


@pytest.mark.slow
def test_a_workdir_that_another_user_has_prepared_is_not_used(project, perftui, ssh, open_folder):
    open_folder.chmod(0o1777)
    subprocess.run(["mkdir", open_folder / "runtime"], user="nobody", check=True)
    project.history(1)
    project.configure(fleet={"hosts": [ssh.host("far", workdir=open_folder)]})
    said = perftui("run", expect=3).stdout
    assert "runtime belongs to another user; set the host's workdir" in " ".join(said.split())
    assert not list((open_folder / "runtime").iterdir())


@pytest.mark.slow
def test_no_secret_is_kept_or_shown(project, perftui, ssh, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", 'hunter2"hunter3')
    hook = """
        echo "has ${#TOKEN}: $TOKEN"; echo "$TOKEN" >&2; [ "$1" = a ] || exit 1
        echo "{\\"name\\": \\"$(echo "$TOKEN" | sed 's/"/\\\\"/')\\", \\"values\\": [1]}"
    """
    project.history(1, hook=hook)
    with running_gcs() as gcs:
        # The refusal repeats the upload URL.
        gcs.before = lambda exchange: exchange.is_direct_upload and exchange.refuse(403)
        barrier = Barrier(tmp_path / "barrier")
        project.configure(
            store=gcs.settings,
            env={"secret": ["TOKEN"]},
            build={"command": f'echo "$TOKEN"; {barrier.wait}'},
            fleet={"hosts": [ssh.host("far")]},
            measure={"rounds": 1, "after": 'echo "$TOKEN"'},
        )
        run = perftui.start("run", "--json")
        wait_for(lambda: barrier.waiting_pid("far") and len(gcs.upload_ids) > 1, "upload URLs")
        barrier.open()
        assert run.wait(60) == 0
        texts = [
            run.output.read_text(),
            perftui.output("status", "--json"),
            perftui.output("logs", "--failures"),
        ]
        texts += (perftui.output("report", "--format", each) for each in ("text", "markdown", "json"))
        texts += (perftui.output("export", "--format", each) for each in ("csv", "jsonl", "hopper"))
        bucket = gcs.faultless_bucket()
        stored = [(gzip.decompress if n.endswith(".gz") else bytes)(bucket.read(n)) for n in bucket.names("")]
    files = [path.read_bytes() for path in (tmp_path / "perftui").rglob("*") if path.is_file()]
    everything = b"\n".join([*map(str.encode, texts), *stored, *files])

    for sign in (b"has 15: ***", b"a/***", b"the bucket answered HTTP 403"):
        assert sign in everything
    for secret in ("hunter", "upload_id", *gcs.upload_ids, *ssh.key.read_text().splitlines()[1:-2]):
        assert secret.encode() not in everything


def test_hostile_text_stays_text_in_every_output(project, perftui, tmp_path):
    nasty = "\x1b]0;title\x07\x1b[2J\x9b1m\u202e[/red][link=x]<img src=x>`|\\|*a*"
    names = [f"$(touch {tmp_path}/ran) {nasty}", f"\x1b[0m=1+1;@SUM(1),+2{nasty}", f"fails{nasty}"]
    result = json.dumps({"values": [0], "metric": f" =2{nasty}", "unit": f"-3{nasty}"})
    hook = """
        [ "$1" = "$PERFTUI_BENCHMARK" ] || exit 2
        case "$1" in fails*) printf '%s\\n' "$1" >&2; exit 1; esac
        sed "s/\\[0\\]/[$(cat value)]/" result; exit
    """
    folder = f"$(touch ran) '{nasty}".replace("/", "")
    project.history(1, names, hook)
    project.commit({"result": result})
    (project.path / folder).mkdir()
    project.git("mv", "bench", "names", "hook", "value", "result", folder)
    versions = [project.commit()]
    (project.path / folder / "value").write_text("2")
    project.git("add", "-A")
    versions.append(project.commit(subject=f"# {nasty}", GIT_AUTHOR_NAME=nasty.replace("<img src=x>", "")))
    (project.path / folder / "value").write_text("uncommitted")
    project.configure(
        project={"name": f"=cmd{nasty}", "repo": folder},
        versions={"range": "HEAD~.."},
        harness={**HARNESS, "run": '# It\'s quoted\nprintf %s "$(sh bench {benchmark})"'},
    )

    done = perftui("run")

    assert_each_round_once(perftui.rows(), versions, names[:2])
    assert not list(tmp_path.rglob("ran"))
    run = perftui.status()["id"]
    with contextlib.chdir(project.path):
        commands = ["plan", "runs", "status", "report", "logs", "logs --failures"]
        commands += [f"logs {run} local-1", f"quality {run}", "report --format json"]
        commands += [
            "report --format markdown",
            *(f"export --format {f}" for f in ("csv", "hopper", "jsonl")),
        ]
        shown = {command: perftui.output(*command.split()) for command in commands}
    for command, text in {**shown, "run": done.stdout + done.stderr}.items():
        assert not CONTROLS.search(text), command
    assert '"# 1m[/red][link=x]<img src=x>`|\\|*a*" by ' in shown["report"]

    page = MarkdownIt("commonmark").enable("table").render(shown["report --format markdown"])
    own_tags = "h[23]|p|ul|li|code|strong|table|thead|tbody|t[rhd]|pre"
    assert re.findall(rf"<(?!/|(?:{own_tags})>|{OWN_ATTRIBUTES})\w*", page) == []
    assert re.findall(r"<td><code>(.*)</code></td>", page)[0].endswith("`|\\|*a*")

    for export in (shown["export --format csv"], shown["export --format hopper"]):
        for separator in ",;":
            cells = [cell for row in csv.reader(io.StringIO(export), delimiter=separator) for cell in row]
            assert [cell for cell in cells if re.match(r" *(?:[=+@]|-[^;,])", cell)] == []
