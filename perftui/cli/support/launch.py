"""Starting a run from the flags of `run`, `compare`, `bisect` or `hunt`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from perftui.cli.support.flag_groups import MeasureFlags, RunFlags
from perftui.model.errors import ExitCode, UsageError

if TYPE_CHECKING:
    from perftui.config.schema import Config
    from perftui.model.manifest import Manifest, Mode
    from perftui.model.version import Version

    Chosen = tuple[Sequence[Version], str]
    """The versions of a run, and a note on how they were chosen."""


class RunLauncher(NamedTuple):
    """The command-line arguments for a new run. `launch` starts the run from them."""

    config: Path
    flags: RunFlags
    measure: MeasureFlags
    range_: str | None = None
    select_only: bool = False
    benchmark: str | None = None
    output: Path | None = None
    """A file to which the run's report is written, in addition to the printed summary."""
    format: str = "markdown"
    configurations: tuple[str, str] | None = None
    """The base and the head, if the run compares two configurations on the one version that is chosen."""

    def launch(self, mode: "Mode", choose: "Callable[[Config], Chosen] | None" = None) -> ExitCode:
        """Create the run, then follow it to its end or detach from it.

        `choose` picks the versions to measure. Without it, the config's versions are measured.
        """
        from perftui.cli.support.output import print_stderr
        from perftui.cli.support.settings import read_limits
        from perftui.runs.caches import caches_in_use
        from perftui.runs.create.configurations.sides import with_sides
        from perftui.runs.create.new_run import create_run, draft_manifest

        flags, measure = self.flags, self.measure
        configs = self._load_configs()
        settings = list(configs.values())[-1]
        seconds, cost = read_limits(flags.max_time, flags.max_cost)
        with caches_in_use():
            versions, note = choose(settings) if choose else ([], "")
            draft = draft_manifest(
                settings,
                self.config.parent,
                mode=mode,
                versions=versions,
                notes=[note],
                name=flags.name,
                configuration=flags.configuration,
                smoke=measure.smoke,
                select_only=self.select_only,
                strict=measure.strict,
                is_gate=measure.fail_on_regression,
                max_time=seconds,
                max_cost=cost,
                accept=measure.accept or (),
            )
            if self.configurations:
                draft = with_sides(draft, configs)
            if mode.joins_history:
                from perftui.cli.support.run_branches import record_run_branches

                draft = _named_for_history(draft, settings)
                record_run_branches(draft, settings, draft.versions, is_range_configured=self.range_ is None)
            folder = create_run(draft, settings)
        for line in folder.manifest.notes:
            print_stderr(line)
        for warning in folder.manifest.warnings:
            print_stderr(f"warning: {warning}")

        from perftui.cli.support.follow import DisplayOptions, follow_run, start_detached

        display = DisplayOptions(
            no_ui=flags.no_ui,
            as_json=flags.as_json,
            is_verbose=flags.verbose,
            accept_keys=flags.accept_keys,
            output=self.output,
            format=self.format,
        )
        return start_detached(folder, display) if flags.detach else follow_run(folder, display)

    def _load_configs(self) -> dict[str, "Config"]:
        """Return the run's config with the flags applied, by the name of its configuration.

        A comparison of configurations has the base's, and then the head's.
        """
        from perftui.cli.support.settings import load_with_flags, with_benchmark, with_tool_configurations
        from perftui.config.configurations import as_configured
        from perftui.runs.create.configurations.pairing import paired_configs, with_shared_hosts

        flags, measure, names = self.flags, self.measure, self.configurations or (self.flags.configuration,)
        config = load_with_flags(
            self.config,
            self.range_,
            flags.local,
            measure.strategy,
            flags.seed,
            measure.detect,
            measure.rounds,
            measure.select,
        )
        config, flag = with_tool_configurations(config, names), "--configuration"
        if self.configurations:
            flag = "--configurations"
            config = config if flags.local else with_shared_hosts(config, self.configurations)
        configs = {
            name: with_benchmark(as_configured(config, name, bool(flags.local), flag), self.benchmark)
            for name in names
        }
        return paired_configs(configs) if self.configurations else configs


def _named_for_history(draft: "Manifest", config: "Config") -> "Manifest":
    """Return the manifest with `project` set to the name that the store's history uses for the project."""
    from msgspec.structs import replace

    from perftui.cli.support.output import print_stderr
    from perftui.cli.support.project_name import resolve_project_name
    from perftui.history.projects.naming import NameRequest
    from perftui.model.errors import StoreError
    from perftui.store.open import chosen_store

    try:
        naming = resolve_project_name(chosen_store(config.store), NameRequest.of(config))
    except StoreError as error:
        raise UsageError(str(error)) from error
    if naming.notice:
        print_stderr(naming.notice)
    return replace(draft, project=naming.name)
