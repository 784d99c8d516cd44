"""Versions that can't be alive together, with real programs."""

import socket
import threading
from contextlib import suppress

import pytest

from tests.support.toolchains.lockstep import ratio_of, why_alone

FIXTURE = """\
import fcntl, pytest, socket, sqlite3
PLACE = {place!r}
@pytest.fixture
def held():
    {setup}
"""


def source(place, setup, call="pass"):
    return FIXTURE.format(place=place, setup=setup) + f"def test_a(held):\n    {call}\n"


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.slow
async def test_a_port_that_only_one_version_can_have(versions, port):
    project = versions(source(port, "return socket.create_server(('127.0.0.1', PLACE))"))

    assert "Address already in use" in why_alone(await project.measure("test_a"))
    assert "Address already in use" in why_alone(await project.measure("test_a"))


async def test_a_port_that_both_versions_can_have(versions, port):
    project = versions(source(port, "return socket.create_server(('127.0.0.1', PLACE), reuse_port=True)"))

    assert f"port {port}" in why_alone(await project.measure("test_a"))


@pytest.mark.slow
async def test_a_lock_that_the_waiting_version_holds(versions, tmp_path):
    setup = "fcntl.flock(file := open(PLACE, 'w'), fcntl.LOCK_EX); return file"

    results = await versions(source(str(tmp_path / "lock"), setup)).measure("test_a")

    assert "while another version was stopped" in why_alone(results)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setup", "call"),
    [
        ("return sqlite3.connect(PLACE)", "held.execute('select 1')"),
        ("open(PLACE, 'wb').write(bytes(N * 10**6))", "open(PLACE, 'rb').read()"),
    ],
    ids=["held open", "opened by each call"],
)
async def test_a_file_that_both_versions_write(versions, tmp_path, setup, call):
    path = str(tmp_path / "data")

    assert path in why_alone(await versions(source(path, setup, call), warmup="300ms").measure("test_a"))


@pytest.mark.slow
async def test_a_version_that_was_first_measured_on_its_own_is_still_watched(versions, tmp_path):
    path = str(tmp_path / "data")
    text = source(path, "open(PLACE, 'wb').write(bytes(N * 10**6))", "open(PLACE, 'rb').read()")
    project = versions(text, warmup="300ms")
    first, second = project.versions
    project.versions = [first]
    assert [each["lockstep"] for each in await project.measure("test_a")] == [{"versions": 1}]

    project.versions = [first, second]

    assert path in why_alone(await project.measure("test_a"))


@pytest.mark.slow
async def test_versions_that_do_not_fit_in_memory_together(versions):
    """The kernel counts each mapping of a file as resident, so the peak is large without using the memory."""
    text = """
    import mmap
    size = os.sysconf("SC_PHYS_PAGES") // 200 * mmap.PAGESIZE
    def test_a(): pass
    def setup_module():
        os.ftruncate(file := os.memfd_create("peak"), size)
        maps = [mmap.mmap(file, size, mmap.MAP_SHARED | 0x8000) for _ in range(120)]  # MAP_POPULATE
    """

    assert "memory is too small for 2 versions" in why_alone(await versions(text).measure("test_a"))


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
@pytest.mark.parametrize("connects", ["once", "in each call"])
async def test_a_server_that_both_versions_use(versions, family, connects):
    address = ("127.0.0.1", 0) if family == socket.AF_INET else f"\0perftui-test-{id(versions)}"

    def answer(connection):
        with connection:
            while connection.recv(1):
                threading.Event().wait(0.002)
                connection.send(b"!")

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=answer, args=server.accept()[:1], daemon=True).start()

    with socket.create_server(address, family=family) as server:
        threading.Thread(target=accept, daemon=True).start()
        connect = f"held = socket.socket({int(family)}); held.connect(PLACE)"
        setup, call = (f"{connect}; return held", "pass") if connects == "once" else ("pass", connect)
        text = source(server.getsockname(), setup, f"{call}; held.send(b'?'); held.recv(1)")

        reason = why_alone(await versions(text, warmup="100ms").measure("test_a"))

        assert (f"port {server.getsockname()[1]}" if family == socket.AF_INET else address[1:]) in reason
        server.shutdown(socket.SHUT_RDWR)


async def test_what_versions_can_share_or_have_to_themselves_is_no_conflict(versions, tmp_path):
    (tmp_path / "input").write_text("data")
    text = f"""
    import asyncio, pytest, socket, tempfile
    @pytest.fixture
    def held(tmp_path):
        server = socket.create_server(("127.0.0.1", 0))
        client = socket.create_connection(server.getsockname())
        files = open({str(tmp_path / "log")!r}, "a"), open(tmp_path / "own", "w"), tempfile.TemporaryFile()
        return server, client, server.accept(), asyncio.new_event_loop(), files
    def test_a(held):
        print(open({str(tmp_path / "input")!r}).read(), file=held[-1][0], flush=True)
    """
    project = versions(text)
    threading.Event().wait(0.05)  # A file that has only just been written counts as changing.

    assert ratio_of(await project.measure("test_a")) > 0


@pytest.mark.slow
async def test_a_version_that_spins_on_a_lock_until_its_timeout(versions, tmp_path):
    text = f"""
    import fcntl, pytest
    @pytest.fixture
    def held():
        file = open({str(tmp_path / "lock")!r}, "w")
        while True:
            try: return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB) or file
            except OSError: pass
    def test_a(held): pass
    """

    assert "failed in lockstep" in why_alone(await versions(text).measure("test_a", last_timeout=4))
