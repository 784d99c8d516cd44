"""Freeing disk space on the controller and on instances, for `perftui clean`."""

import asyncio
import inspect
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from perftui.config.home import home
from perftui.config.schema import Config
from perftui.fleet.bootstrap import run_script
from perftui.fleet.connectors.base import Connector
from perftui.fleet.connectors.registry import Connectors
from perftui.fleet.providers.hosts.commands import read_inventory
from perftui.model.errors import InstanceError, UsageError
from perftui.model.text import count
from perftui.runs.caches import NO_SNAPSHOTS, SNAPSHOT_LIMIT, free_snapshots, irreplaceable_blobs
from perftui.runs.folder import RunFolder
from perftui.runs.lookup import all_runs
from perftui.store.s3.commands import removal_command
from perftui_agent import bridge
from perftui_agent.caches import clean_workdir
from perftui_agent.caches.clean_workdir import clean_up, size_of
from perftui_agent.workspace import remove

_SCRIPT = """\
{cleaner}
import json, shutil, stat
{remove}
print("\\n" + {marker!r} + json.dumps(clean_up({workdir!r}, {delete})), flush=True)
"""


class CleanResult(NamedTuple):
    """The outcome of cleaning the controller, one host or one run."""

    place: str
    size: int = 0
    """The bytes that were freed, or that would be in a dry run."""
    note: str = ""
    """What was kept and why, or what is left for the user to do."""
    problem: str = ""
    """Why cleaning failed, or "" if it succeeded."""


def clean_controller(dry_run: bool) -> CleanResult:
    """Delete the controller's caches, and the workspaces of its local instances.

    While any run is unfinished, only the saved working trees that no such run needs are deleted.
    """
    runs, size = all_runs(), free_snapshots(NO_SNAPSHOTS, dry_run)
    if live := [run.path.name for run in runs if not run.seems_over()]:
        return CleanResult("controller", size, f"run {live[0]} has not ended, so the caches are kept")
    pinned = irreplaceable_blobs(runs)
    to_delete = [home() / "artifacts", home() / "traces", *(run.path / "snapshot" for run in runs)]
    to_delete += [blob for blob in (home() / "blobs").glob("*") if blob.name not in pinned]
    size += _delete(to_delete, dry_run)
    local = _clean_result(
        "controller", clean_up(str(home() / "local"), (lambda _: None) if dry_run else remove)
    )
    return local._replace(size=size + local.size)


async def clean_instances(
    config: Config | None, folder: Path, accept_keys: bool, dry_run: bool
) -> list[CleanResult]:
    """Clean the workdir of each host. Slurm's shared workdir is cleaned from the login node."""
    if config is None:
        return []
    fleet, connectors = config.fleet, Connectors(config, "", str(folder), None)
    # Hosts that `fleet.acquire` starts are off between runs.
    hosts = [] if fleet.acquire else list(fleet.hosts)
    if fleet.inventory and not fleet.acquire:
        hosts += read_inventory(fleet, folder)
    places = {host.name: (connectors.make(host.name, host), host.workdir) for host in hosts}
    if fleet.slurm:
        places["slurm"] = (connectors.slurm_login, fleet.slurm.workdir)
    for connector, _ in places.values():
        connector.accepts_new_key = accept_keys
    return await asyncio.gather(*(_clean(name, *place, dry_run) for name, place in places.items()))


def require_deletable(folder: RunFolder) -> RunFolder:
    """Return the folder if its run has ended, or else raise `UsageError`."""
    id = folder.manifest.reference
    if folder.has_coordinator() or not folder.seems_over():
        raise UsageError(f"Run {id} has not ended. Stop it with `perftui cancel {id}` first.")
    return folder


def delete_run(folder: RunFolder, dry_run: bool) -> CleanResult:
    """Delete a run from the controller, and from its store if that is a folder.

    For a bucket, the result's `note` has a command for the user to run instead, because perftui does not
    ask for permission to delete objects there.
    """
    id, store = folder.manifest.id, str(folder.config.store.url)
    to_delete, note = [folder.path], ""
    if folder.config.store.scheme == "gs":
        objects = f"{folder.store_url} '{store}/history/runs/{id}.*'"
        note = f"to delete it from the bucket too: gcloud storage rm -r {objects}"
    elif folder.config.store.scheme == "s3":
        note = f"to delete it from the bucket too: {removal_command(folder.config.store, id)}"
    elif not Path(folder.store_url).exists():
        note = (
            f"its results are not at {folder.store_url}. If the store has moved, "
            "give `perftui clean` the run's new URL"
        )
    else:
        to_delete += [Path(folder.store_url), *Path(store, "history", "runs").glob(f"{id}.*")]
    size = _delete(to_delete, dry_run) + free_snapshots(SNAPSHOT_LIMIT, dry_run, without=folder)
    return CleanResult(f"run {folder.manifest.reference}", size, note)


async def _clean(name: str, connector: Connector, workdir: str, dry_run: bool) -> CleanResult:
    script = _SCRIPT.format(
        cleaner=inspect.getsource(clean_workdir),
        remove=inspect.getsource(remove),
        marker=bridge.MARKER,
        workdir=workdir,
        delete="lambda _: None" if dry_run else "remove",
    )
    try:
        return _clean_result(name, await run_script(connector, script.encode()))
    except InstanceError as error:
        return CleanResult(name, problem=str(error))


def _clean_result(place: str, answer: dict[str, int]) -> CleanResult:
    notes = []
    if answer["busy"]:
        notes.append(f"{count(answer['busy'], 'agent')} still working, so the caches are kept")
    if answer["holding"]:
        notes.append(
            f"{count(answer['holding'], 'workspace')} kept, "
            "because some results there may not be in the store yet"
        )
    return CleanResult(place, answer["size"], "; ".join(notes))


def _delete(paths: Iterable[Path], dry_run: bool) -> int:
    size = 0
    for path in paths:
        size += size_of(path)
        if not dry_run:
            remove(path)
    return size
