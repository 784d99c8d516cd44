"""Finding the run that a command names."""

import contextlib
import re
from pathlib import Path

import msgspec

from perftui.config.home import home, private_folder
from perftui.config.load import validate
from perftui.config.schema import Store
from perftui.model.errors import PerftuiError, UsageError
from perftui.model.manifest import Mode
from perftui.model.text import suggestion
from perftui.run.folder import RunFolder
from perftui.run.journal import catch_up
from perftui.run.state import RunState
from perftui.store.emulator import with_emulator
from perftui.store.open import open_bucket
from perftui.store.records import RunRecords


def all_runs() -> list[RunFolder]:
    """Newest first."""
    if not (home() / "runs").exists():
        return []
    manifests = private_folder("runs").glob("*/manifest.json")
    return sorted((RunFolder(path.parent) for path in manifests), key=_created, reverse=True)


def live_runs() -> list[RunState]:
    """Those that have not ended, newest first; but none, if there is only one to choose from."""
    candidates = [run for run in all_runs() if not run.seems_over()]
    states = []
    for run in candidates if len(candidates) > 1 else ():
        with contextlib.suppress(PerftuiError):
            states.append(run.read_state())
    return [state for state in states if state.ending is None]


def find_run(reference: str | None) -> RunFolder:
    """By id, name, unique prefix or store URL; by default, the latest."""
    if reference is not None and not reference.strip():
        raise UsageError("RUN is empty. Give a run's id or name; `perftui runs` lists them.")
    if reference and "/" in reference:
        return _from_store(reference)
    runs = all_runs()
    if not runs:
        raise UsageError("There is no run yet. Start one with `perftui run`, or try `perftui demo`.")
    if not reference:
        # One of `explain` only serves another.
        return next((run for run in runs if not _is_explanation(run)), runs[0])
    names = {run: _name(run) for run in runs}
    if exact := [run for run in runs if reference in (run.path.name, names[run])]:
        return exact[0]
    begun = [run for run in runs if run.path.name.startswith(reference)]
    if len(begun) == 1:
        return begun[0]
    if begun:
        ids = ", ".join(run.path.name for run in begun[:6])
        raise UsageError(f"'{reference}' fits several runs ({ids}). Give more of the id.")
    known = {*filter(None, names.values()), *(run.path.name for run in runs)}
    raise UsageError(f"There is no run '{reference}'. {suggestion(reference, known)}")


def _created(run: RunFolder) -> float:
    try:
        return run.manifest.created
    except PerftuiError:
        return run.manifest_file.stat().st_mtime


def _is_explanation(run: RunFolder) -> bool:
    with contextlib.suppress(PerftuiError):
        return run.manifest.mode is Mode.EXPLAIN
    return False


def _name(run: RunFolder) -> str:
    try:
        return run.manifest.name
    except PerftuiError:
        return ""


def _refreshed(folder: RunFolder) -> RunFolder:
    """A coordinator on another machine may have gone on since the run was last opened here."""
    if lock := folder.try_lock():
        with lock:
            catch_up(folder.journal, folder.records, folder.read_state().epoch)
    folder.fetch_explanations()
    return folder


def _from_store(url: str) -> RunFolder:
    """A run's own URL, or its store's, which stands for the latest run there."""
    parts = re.fullmatch(r"(.+)/runs/([\w-]+)", url.rstrip("/"))
    root, run_id = parts.groups() if parts else (url.rstrip("/"), "")
    settings = with_emulator(validate(Store, {"url": root}, table="store", folder=Path.cwd()))
    known = {run.path.name: run for run in all_runs()}
    if run_id in known:
        return _refreshed(known[run_id])
    bucket = open_bucket(settings)
    ids = [run_id] if run_id else bucket.folders("runs/")
    manifests = [manifest for each in ids if (manifest := RunRecords(bucket, each).read_manifest())]
    if not manifests:
        raise UsageError(
            f"There is no run at {url}. A run's URL ends in /runs/ID; `perftui status` shows it."
        )
    manifest = max(manifests, key=lambda each: (each.mode is not Mode.EXPLAIN, each.created))
    if manifest.id in known:
        return _refreshed(known[manifest.id])
    if manifest.id not in ids:
        raise UsageError(f"The manifest at {url} is of another run, {manifest.id!r}. Give that run's URL.")
    # The store may have been moved, and its key file was on another machine.
    config = {**manifest.config, "store": settings.model_dump(exclude_none=True)}
    journal = RunRecords(bucket, manifest.id).read_journal()
    folder = RunFolder.create(msgspec.structs.replace(manifest, config=config), journal)
    folder.fetch_explanations()
    return folder
