"""Finding a version's vitest, and running `js/driver.mjs` with it."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from ..common.context import RunnerError, Site

TYPE_CHECKING = False  # Importing `typing` would slow the start of a round.
if TYPE_CHECKING:
    from typing import Any

    Event = dict[str, Any]

_DRIVER = Path(__file__).parent / "js" / "driver.mjs"
_SUPPORTED = range(1, 6)


def folders_down_to(site: Site, module: str | None) -> list[Path]:
    """Return the folders from the top of the repository down to the one in which vitest runs."""
    folder, top = (site.checkout / (module or "")).resolve(), site.home / "src"
    return [each for each in (*reversed(folder.parents), folder) if each == top or top in each.parents]


def read_package(folder: Path) -> dict[str, Any]:
    """Return the content of a folder's package.json, or {} if it has none."""
    try:
        return dict(json.loads((folder / "package.json").read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, TypeError) as error:
        raise RunnerError(f"{folder.name}/package.json is not a JSON object: {error}") from error


def find_program(name: str) -> str:
    """Return the path of `node` or `npm`."""
    if path := shutil.which(name):
        return path
    raise RunnerError(f"{name} is not on the PATH; install Node.js with npm, or set PATH in env.set")


def find_vitest(site: Site, module: str | None) -> Path | None:
    """Return the folder of the vitest that the version has installed. One outside its checkout is ignored."""
    places = (folder / "node_modules" / "vitest" for folder in reversed(folders_down_to(site, module)))
    return next((place.resolve() for place in places if (place / "package.json").exists()), None)


def supported_major(vitest: Path) -> int:
    """Return vitest's major version. Raises `RunnerError` if perftui or this Node.js can't run it."""
    package = read_package(vitest)
    major = int(package["version"].partition(".")[0])
    if major not in _SUPPORTED:
        raise RunnerError(
            f"this version has vitest {package['version']}, and perftui supports vitest {_SUPPORTED[0]} to "
            f"{_SUPPORTED[-1]}; choose other versions, or use the command harness"
        )
    needed = package.get("engines", {}).get("node", "")
    node = subprocess.check_output([find_program("node"), "--version"], text=True).strip().lstrip("v")
    if int(node.partition(".")[0]) < min(map(int, re.findall(r"(?<![.\d])\d+", needed)), default=0):
        raise RunnerError(
            f"vitest {package['version']} needs Node.js {needed}, and the instance has {node}; "
            "install a later one, and put it first on the PATH"
        )
    return major


def run_driver(site: Site, job: dict[str, Any], patience: float | None = None) -> tuple[list[Event], str]:
    """Run a job, and return its events and a description of how Node ended. See `js/job.cjs` for the job.

    Node is killed if it reports no event for `patience` seconds.
    """
    job_file, events = site.home / "vitest-job.json", site.home / "vitest-events.jsonl"
    env = {**os.environ, "PERFTUI_VITEST_JOB": str(job_file), "NO_COLOR": "1"}
    env.pop("FORCE_COLOR", None)
    # The variable is removed, so that a program that the benchmark starts does not ask for turns too.
    job_file.write_text(
        json.dumps({**job, "events": str(events), "channel": env.pop("PERFTUI_LOCKSTEP", "")})
    )
    events.write_text("")
    # V8's hashes decide which keys of a Map collide. That is luck, so the versions of a round get the same.
    flags = [f"--hash-seed={seed}"] if (seed := env.get("PERFTUI_HASH_SEED")) else []
    command = [find_program("node"), *flags, str(_DRIVER)]
    process = subprocess.Popen(command, cwd=job["folder"], env=env, start_new_session=patience is not None)
    ending = _await_exit(process, events, patience)
    lines = events.read_bytes().split(b"\n")[:-1]
    return list(map(json.loads, lines)), ending


def _await_exit(process: subprocess.Popen[bytes], events: Path, patience: float | None) -> str:
    size, ending = 0, ""
    while not ending:
        try:
            code = process.wait(patience)
            ending = f"Node was killed by signal {-code}" if code < 0 else f"Node exited with code {code}"
        except subprocess.TimeoutExpired:
            if size == (size := events.stat().st_size):
                ending = f"it did not finish within {patience:g} s; raise harness.list_timeout"
    if patience is not None:
        # A worker that is stuck in a loop does not notice that vitest has gone.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    return ending
