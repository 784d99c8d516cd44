"""Running the user's commands `fleet.inventory`, `fleet.acquire` and `fleet.release` on the controller.

All the functions here are blocking.
"""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from perftui.config.fleet import Fleet
from perftui.config.host import Host, read_address
from perftui.config.secrets import masked
from perftui.config.validation import validate
from perftui.fleet import OWN_VARIABLES
from perftui.model.encoding import EncodingError, open_text
from perftui.model.errors import UsageError
from perftui.model.text import one_line

_SECONDS = 300


def read_inventory(fleet: Fleet, folder: Path) -> list[Host]:
    """Run the command `fleet.inventory`, and return the hosts that it prints.

    Raises `UsageError` if the command fails or its output is invalid.
    """
    assert fleet.inventory is not None
    try:
        text = open_text(_run("inventory", fleet.inventory, folder, {})).read().strip()
    except EncodingError as error:
        raise UsageError(f"The output of fleet.inventory {error}.") from error
    entries = _entries(text)
    hosts = [_host(fleet.with_inventory_defaults(each), folder) for each in entries]
    hosts = list({host.model_dump_json(): host for host in hosts}.values())
    for name, times in Counter(host.name for host in hosts).items():
        if times > 1:
            raise UsageError(f"fleet.inventory lists {times} hosts called '{name}'. Give each its own name.")
    return hosts


def run_acquire_hook(command: str, folder: Path, env: Mapping[str, str], host: Host, lock: IO[bytes]) -> Host:
    """Run `fleet.acquire`, and return the host with the address or the keys that the command has printed.

    The file `lock` stays open for as long as the command runs, even if this process dies. Raises `UsageError`
    if the command fails or its output is invalid.
    """
    holding = f"/bin/sh -c {shlex.quote(command)} < /dev/null; exit $?"
    try:
        entries = _entries(open_text(_run("acquire", holding, folder, env, lock)).read().strip(), "acquire")
    except EncodingError as error:
        raise UsageError(f"The output of fleet.acquire {error}.") from error
    if not entries:
        return host
    printed = read_address(entries[0]) if isinstance(entries[0], str) else entries[0]
    if len(entries) > 1 or not isinstance(printed, dict):
        raise UsageError("fleet.acquire printed more than one host. Send its other output to stderr.")
    given = {key: value for key, value in printed.items() if value is not None}
    return _host(host.model_dump(exclude_none=True) | given | {"name": host.name}, folder, "acquire")


def run_release_hook(command: str, folder: Path, env: Mapping[str, str]) -> None:
    """Run `fleet.release`. Raises `UsageError` if it fails."""
    _run("release", command, folder, env)


def _host(entry: object, folder: Path, key: str = "inventory") -> Host:
    try:
        host = validate(Host, entry, table=f"fleet.{key}", folder=folder)
    except UsageError as error:
        raise UsageError(masked(str(error))) from None
    # A secret would otherwise be stored as a host's name.
    if leaked := next((each for each in (host.name, host.host) if "=" in each and masked(each) != each), ""):
        raise UsageError(f"fleet.{key} printed {masked(leaked)}. Make it print only hosts.")
    return host


def _entries(text: str, key: str = "inventory") -> list[object]:
    """Split a command's output, which is either addresses or JSON, into one entry per host."""
    # A bracket alone is not enough, as it may start an address like [::1]:22.
    if not re.match(r'\{|\[\s*["{\]]', text):
        lines = (line.partition("#")[0].strip() for line in text.splitlines())
        return [word for line in lines for word in line.split()]
    documents: list[object] = []
    try:
        while text:
            document, end = json.JSONDecoder().raw_decode(text)
            document = document.get("hosts", document) if isinstance(document, dict) else document
            documents += document if isinstance(document, list) else [document]
            text = text[end:].lstrip()
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"fleet.{key} printed broken JSON ({error}). Make it print a list of hosts."
        ) from error
    return [each for each in documents if each is not None]


def _run(
    key: str, command: str, folder: Path, env: Mapping[str, str], stdin: IO[bytes] | None = None
) -> bytes:
    """Run the shell command of the config key `fleet.<key>`, and return its stdout."""
    inherited = {name: value for name, value in os.environ.items() if name not in OWN_VARIABLES}
    try:
        # Output goes to files. A pipe would stay open while anything that the command started still runs,
        # such as ssh's master connection.
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            process = subprocess.Popen(
                ["/bin/sh", "-c", command],
                cwd=folder,
                env={**inherited, **env},
                stdin=stdin or subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            process.wait(_SECONDS)
            stdout.seek(0)
            stderr.seek(0)
            output, errors = stdout.read(), stderr.read()
    except OSError as error:
        raise UsageError(f"fleet.{key} can't be run in {folder}: {error.strerror}.") from error
    except subprocess.TimeoutExpired as error:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        raise UsageError(f"fleet.{key} took more than {_SECONDS} s. Make it quicker.") from error
    if process.returncode:
        words = one_line(masked(errors.decode(errors="replace")).strip().rpartition("\n")[2])[:300]
        detail = f" ({words})" if words else ""
        raise UsageError(f"fleet.{key} exited with code {process.returncode}{detail}. Fix that command.")
    return output
