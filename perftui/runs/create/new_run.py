"""Turning a config into a run. Everything that can be checked without an instance is checked here."""

import os
import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from perftui import __version__
from perftui.config.home import private_folder
from perftui.config.schema import Config, Measure
from perftui.config.secrets import webhook_variable
from perftui.core.criteria import threshold_for
from perftui.core.state.run import RunState
from perftui.core.strategies.registry import load_strategy
from perftui.fleet.providers.hosts.commands import read_inventory
from perftui.fleet.providers.libraries import require_libraries
from perftui.harnesses.hunt_steps import NoHarness
from perftui.harnesses.registry import can_share_builds, load_harness
from perftui.model.errors import StoreError, UsageError
from perftui.model.manifest import FORMAT, Manifest, Mode
from perftui.model.money import cost_of, dollars
from perftui.model.results import DEFAULT_CONFIGURATION
from perftui.model.version import Version
from perftui.runs.create.acceptances import with_acceptances
from perftui.runs.create.comparison_benchmarks import Benchmarks, choose_benchmarks
from perftui.runs.create.lockstep import choose_lockstep
from perftui.runs.create.pinning import choose_pinned, files_of_newest, with_pinned_packed
from perftui.runs.folder import RunFolder
from perftui.runs.sizing.earlier_runs import load_earlier_runs
from perftui.store.blobs import BlobCache
from perftui.store.files import is_creatable
from perftui.store.open import chosen_store, open_bucket
from perftui.store.records import RunRecords
from perftui.versions.checkout.archives import SourcePacker
from perftui.versions.git.repository import open_repository, project_subfolder
from perftui.versions.readiness import refuse_if_partial, uncommitted_work
from perftui.versions.select import select_releases, select_versions, skipped_tags

_KEEPS_HOSTS = "This run does not call fleet.release, so the hosts stay up for the next run."
_SMOKE_SAMPLE = 10
_ID_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"


def draft_manifest(
    config: Config,
    config_folder: Path,
    *,
    mode: Mode = Mode.RUN,
    versions: Sequence[Version] = (),
    notes: Sequence[str] = (),
    name: str = "",
    configuration: str = DEFAULT_CONFIGURATION,
    smoke: bool = False,
    select_only: bool = False,
    strict: bool = False,
    is_gate: bool = False,
    max_time: float | None = None,
    max_cost: float | None = None,
    accept: Sequence[str] = (),
) -> Manifest:
    """Return the manifest for a new run, without an id, and write nothing.

    By default, the versions are those that the config chooses. Raises `UsageError` if the run is not
    possible.
    """
    if "/" in name or not name.isprintable():
        raise UsageError(
            f"--name: {name!r} is not a valid name for a run. Use printable characters other than '/'."
        )
    if (
        isinstance(load_harness(config), NoHarness)
        and mode is not Mode.HUNT
        and not (config.hunt and config.hunt.saved)
    ):
        raise UsageError(
            "The config has no [harness], so there is nothing to measure. Add that table, "
            "or run `perftui hunt` to search for slow inputs."
        )
    config, listed = _with_inventory(config, config_folder)
    if only_lists := mode is Mode.LIST:
        config = config.model_copy(update={"fleet": config.fleet.with_only(config.fleet.names[:1])})
    elif smoke:
        config = config.model_copy(update={"fleet": config.fleet.with_one_machine_each()})
    listed = tuple(each for each in listed if each in config.fleet.names)
    strategy = load_strategy(config.measure.strategy)
    shares_builds = strategy.dynamic and can_share_builds(config)
    _check_budget(config, max_cost)
    if (config.measure.select or select_only) and config.versions.releases and not versions:
        raise UsageError(
            "measure.select needs commits to compare, but this run measures releases. "
            "Remove measure.select from the config."
        )
    versions, subfolder, warnings = _choose_versions(config, versions, smoke or only_lists)
    ends = dict.fromkeys((versions[0].short, versions[-1].short))
    benchmarks = Benchmarks(choose_pinned(config, subfolder))
    if mode is Mode.COMPARE and versions[0] != versions[-1]:
        benchmarks = choose_benchmarks(config, subfolder, versions, benchmarks.pinned)
    lockstep, why_no_lockstep = choose_lockstep(config, mode, strategy.dynamic)
    notes = [*notes, benchmarks.note]
    if config.fleet.release and not config.fleet.acquire and (smoke or select_only):
        notes.append(_KEEPS_HOSTS)
    manifest = Manifest(
        format=FORMAT,
        id="",
        name=name,
        created=time.time(),
        release=__version__,
        project=config.project_name,
        range=(None if smoke or mode is not Mode.RUN else config.versions.range) or "..".join(ends),
        versions=tuple(versions),
        instances=tuple(config.fleet.names),
        strategy=config.measure.strategy,
        rounds=0 if select_only or only_lists else 1 if smoke or mode is Mode.HUNT else config.measure.rounds,
        may_stop_early="rounds" not in config.measure.model_fields_set and mode in (Mode.RUN, Mode.BISECT),
        seed=secrets.randbelow(10**6) if config.measure.seed is None else config.measure.seed,
        config=_stored_settings(config),
        config_folder=str(config_folder.absolute()),
        subfolder=subfolder,
        strict=strict,
        has_setup=shares_builds or bool(config.fleet.setup),
        shares_builds=shares_builds,
        window=config.measure.window if strategy.dynamic else 0,
        lockstep=lockstep,
        why_no_lockstep=why_no_lockstep,
        timings=load_earlier_runs(config).timings,
        price_per_hour=config.fleet.price_per_hour,
        max_time=max_time,
        max_cost=max_cost,
        mode=mode,
        threshold=_threshold(config.measure, is_gate),
        confirm_rounds=config.measure.confirm_rounds
        if config.measure.confirm and not smoke and mode.times_benchmarks
        else 0,
        is_gate=is_gate,
        warnings=tuple(warnings),
        detect=config.measure.detect,
        is_detect_set="detect" in config.measure.model_fields_set,
        detect_rounds=config.measure.detect_rounds,
        is_smoke=smoke,
        sample_size=_SMOKE_SAMPLE if smoke else 0,
        notes=tuple(filter(None, notes)),
        pinned=benchmarks.pinned,
        fallback=benchmarks.fallback,
        benchmark_files=benchmarks.files,
        metrics=tuple(config.measure.metrics),
        selects=(config.measure.select or select_only)
        and mode.times_benchmarks
        and len(versions) > 1
        and not smoke,
        # A gate uses no batches, as a batch dilutes a member's regression and so can't rule one out.
        batches=config.measure.batch and mode.times_benchmarks and not is_gate,
        configuration=configuration,
        inventory_instances=listed,
        provided_instances=tuple(config.fleet.provided_names),
        has_acquire_hook=bool(config.fleet.acquire),
        lifetime=config.fleet.lifetime if config.fleet.has_lifetime else 0.0,
        has_release_hook=bool(config.fleet.release),
        idle_seconds=config.fleet.idle if config.fleet.providers or config.fleet.release else 0.0,
    )
    manifest = with_acceptances(_with_rules(manifest, config), config, accept)
    # The strategy is tried once, so that one from another package fails here and not in the middle of the
    # run.
    scope = RunState(manifest).plan.scope(manifest.instances)
    strategy.deal(replace(scope, versions=scope.versions[:3], benchmarks=range(2), rounds=range(1, 3)))
    return manifest


def _threshold(measure: Measure, is_gate: bool) -> float:
    """Return the smallest change to report. The default gives way to a `measure.detect` that it hides."""
    if "threshold" in measure.model_fields_set:
        return measure.threshold
    return threshold_for(measure.detect, measure.threshold, is_gate)


def _with_rules(manifest: Manifest, config: Config) -> Manifest:
    """Return the manifest with the rules of the benchmark tool's own config, and then those of ours."""
    of_tool = load_harness(config).rules(lambda globs: files_of_newest(manifest, config).read(globs))
    return msgspec.structs.replace(manifest, rules=(*of_tool, *config.series_rules))


def _stored_settings(config: Config) -> dict[str, Any]:
    """Return the config's settings as a dict to store in the manifest.

    A webhook's URL is a secret, and is left out. If an environment variable holds the URL, the variable's
    name is stored, so that any later coordinator can hide that variable from builds and benchmarks.
    """
    settings = config.model_dump(exclude_none=True, exclude={"collect", "configurations"})
    return settings | ({"collect": {"webhook": config.collect.webhook}} if webhook_variable(config) else {})


def _with_inventory(config: Config, folder: Path) -> tuple[Config, tuple[str, ...]]:
    """Return the config with the hosts of `fleet.inventory` added, and the names of those hosts."""
    if not (fleet := config.fleet).inventory:
        return config, ()
    listed = [host for host in read_inventory(fleet, folder.absolute()) if host.name not in fleet.names]
    if not (listed or fleet.names):
        raise UsageError(
            "fleet.inventory lists no host, and the fleet has no other instance. "
            "Start a host, or fix the command in fleet.inventory."
        )
    fleet = fleet.model_copy(update={"hosts": [*fleet.hosts, *listed]})
    return config.model_copy(update={"fleet": fleet}), tuple(host.name for host in listed)


def _choose_versions(
    config: Config, given: Sequence[Version], only_ends: bool
) -> tuple[Sequence[Version], str, Iterable[str]]:
    """Return the versions to measure, the project's subfolder in the repository, and any warnings.

    With `only_ends`, they are the two ends of the `given` ones, or else the config's newest.
    """
    kept = slice(-1 if only_ends else 0, None)
    if config.versions.releases and not given:
        return select_releases(config.versions)[kept], "", ()
    repository = open_repository(config.project.repo)
    versions = (given[0], given[-1]) if given and only_ends else given
    versions = versions or select_versions(repository, config.versions)[kept]
    refuse_if_partial(repository, versions)
    subfolder = project_subfolder(repository, config.project.repo)
    skipped = [] if given else skipped_tags(repository, config.versions)
    return versions, subfolder, [*skipped, *uncommitted_work(repository, versions, subfolder)]


def _check_budget(config: Config, max_cost: float | None) -> None:
    price = config.fleet.price_per_hour
    if max_cost is not None and not price:
        raise UsageError("--max-cost needs to know what an instance costs. Set fleet.price_per_hour.")
    if max_cost is not None and not max_cost >= (least := cost_of([1] * len(config.fleet.names), price)):
        raise UsageError(
            f"--max-cost: the fleet's first minute alone costs {dollars(least)}. Raise the limit."
        )


def create_run(draft: Manifest, config: Config) -> RunFolder:
    """Give a drafted manifest an id, write it to the store, and return the new run's folder."""
    read_secrets(config)
    require_libraries(config.fleet)
    if config.export.hopper and not is_creatable(Path(config.export.hopper)):
        raise UsageError(
            f"Can't write hopper's CSV to {config.export.hopper}. Name a file in a writable folder."
        )
    draft = with_pinned_packed(_with_sources_checked(draft, config), config)
    store = chosen_store(config.store)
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


def _with_sources_checked(draft: Manifest, config: Config) -> Manifest:
    """Pack the newest and the oldest version, so that a missing submodule or LFS file is reported early.

    The builds need these archives anyway. If the newest version fails, raise `UsageError`. Otherwise return
    the manifest, with a warning added if the oldest fails.
    """
    packer = SourcePacker(config.project.repo, draft.versions, BlobCache(private_folder("blobs")))
    packer.layers(len(draft.versions) - 1)
    try:
        packer.layers(0)
    except UsageError as error:
        # This is only a warning, as what an old commit needs may be gone for good.
        warning = f"{draft.versions[0].short}, and maybe later versions, can't be checked out. {error}"
        return msgspec.structs.replace(draft, warnings=(*draft.warnings, warning))
    return draft


def read_secrets(config: Config) -> dict[str, str]:
    """Return the values of the environment variables listed in `env.secret`.

    Raises `UsageError` if one is unset, or is too short to be masked safely in logs.
    """
    for name in config.env.secret:
        if name not in os.environ:
            raise UsageError(
                f"env.secret: {name} is not set in the environment. Export it, or remove it from env.secret."
            )
        # Masking a short number would also hit the digits of results.
        value = os.environ[name].strip()
        if len(value) < (12 if value.replace(".", "").isdigit() else 4):
            raise UsageError(
                f"env.secret: {name} is too short to mask in logs. If it is not a secret, move it to env.set."
            )
    return {name: os.environ[name] for name in config.env.secret}
