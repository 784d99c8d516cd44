"""Finds and ends the processes that a test started."""

import contextlib
import os
import signal
import time
from pathlib import Path


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def processes_under(folder):
    """Return the command lines, by pid, of the processes whose environment names a home inside `folder`."""
    marks = [f"{name}={folder}/".encode() for name in ("HOME", "PERFTUI_HOME", "PERFTUI_AGENT")]
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            environment = (process / "environ").read_bytes()
            if int(process.name) != os.getpid() and any(mark in environment for mark in marks):
                found[int(process.name)] = (process / "cmdline").read_bytes().replace(b"\0", b" ")[:200]
    return found


def end_leftovers(folder, timeout=10):
    """Wait for a test's processes to exit, then kill and return those that did not."""
    deadline = time.monotonic() + timeout
    while (left := processes_under(folder)) and time.monotonic() < deadline:
        time.sleep(0.05)
    while left and (remaining := processes_under(folder)):
        for pid in remaining:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    return left
