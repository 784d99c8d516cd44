"""Turning a config into a run. All that can be checked without an instance is checked here."""

import os
import secrets
import time
from pathlib import Path

import msgspec

from perftui import __version__
from perftui.config.home import private_folder
from perftui.config.schema import Config
from perftui.harnesses.registry import load_harness
from perftui.model.errors import StoreError, UsageError
from perftui.model.manifest import FORMAT, Manifest
from perftui.planning.strategies import load_strategy
from perftui.run.folder import RunFolder
from perftui.store.blobs import BlobCache
from perftui.store.emulator import with_emulator
from perftui.store.open import open_bucket
from perftui.store.records import RunRecords
from perftui.versions.history import select_versions
from perftui.versions.repository import open_repository, project_subfolder
from perftui.versions.sources import SourcePacker

_ID_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"


def draft_manifest(
    config: Config, config_folder: Path, *, name: str = "", smoke: bool = False, strict: bool = False
) -> Manifest:
    """Reads the repository, and nothing else."""
    if "/" in name or not name.isprintable():
        raise UsageError(f"--name: {name!r} can't name a run. Use printable characters other than '/'.")
    load_harness(config)
    load_strategy(config.measure.strategy)
    repository = open_repository(config.project.repo)
    versions = select_versions(repository, config.versions)[-1 if smoke else 0 :]
    ends = dict.fromkeys((versions[0].short, versions[-1].short))
    return Manifest(
        format=FORMAT,
        id="",
        name=name,
        created=time.time(),
        release=__version__,
        project=config.project.name or Path(config.project.repo).name,
        range=(None if smoke else config.versions.range) or "..".join(ends),
        versions=tuple(versions),
        instances=tuple(config.fleet.names),
        strategy=config.measure.strategy,
        rounds=1 if smoke else config.measure.rounds,
        seed=secrets.randbelow(10**6) if config.measure.seed is None else config.measure.seed,
        config=config.model_dump(exclude_none=True),
        config_folder=str(config_folder.absolute()),
        subfolder=project_subfolder(repository, config.project.repo),
        strict=strict,
    )


def create_run(draft: Manifest, config: Config) -> RunFolder:
    read_secrets(config)
    # Shows a missing submodule or LFS file now, and the first build needs these archives anyway.
    SourcePacker(config.project.repo, draft.versions, BlobCache(private_folder("blobs"))).layers(
        len(draft.versions) - 1
    )
    store = config.store.model_copy(update={"url": config.store.url or str(private_folder("store"))})
    store = with_emulator(store)
    settings = {**draft.config, "store": store.model_dump(exclude_none=True)}
    try:
        bucket = open_bucket(store)
        while True:
            run_id = time.strftime("%m%d-") + "".join(secrets.choice(_ID_LETTERS) for _ in range(5))
            manifest = msgspec.structs.replace(draft, id=run_id, config=settings)
            if RunRecords(bucket, run_id).write_manifest(manifest):
                return RunFolder.create(manifest)
    except StoreError as error:
        raise UsageError(str(error)) from error


def read_secrets(config: Config) -> dict[str, str]:
    for name in config.env.secret:
        if name not in os.environ:
            raise UsageError(f"env.secret: {name} is not set here. Export it, or remove it from the list.")
        if len(os.environ[name].strip()) < 4:
            raise UsageError(f"env.secret: {name} is too short to mask in logs. Pass it by env.set instead.")
    return {name: os.environ[name] for name in config.env.secret}
