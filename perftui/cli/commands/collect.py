"""`perftui collect`: keeping the histories of projects up to date."""

from pathlib import Path
from typing import Annotated

import typer

from perftui.cli.support.options import AcceptKeys, JsonEvents, Local, Verbose


def collect(
    configs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[CONFIG]...", help="A config file for each project.", show_default=False),
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep running, and check for new commits every collect.interval.")
    ] = False,
    configuration: Annotated[
        str | None, typer.Option(metavar="NAME", help="Measure only this configuration.")
    ] = None,
    branch: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Measure only this branch, or those that match a pattern like 'release/*'. Can be repeated.",
            show_default=False,
        ),
    ] = None,
    local: Local = None,
    retry_failed: Annotated[
        bool,
        typer.Option("--retry-failed", help="Also retry the commits that gave no value in earlier runs."),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be measured.")] = False,
    verbose: Verbose = False,
    as_json: JsonEvents = False,
    no_ui: Annotated[bool, typer.Option("--no-ui", hidden=True)] = True,
    accept_keys: AcceptKeys = False,
) -> None:
    """Measure every commit that the history does not have yet.

    Covers every configuration and the branches in collect.branches, and first resumes a run that was cut
    short. It is safe to call from cron: it does nothing if no commit is new, or if another `perftui collect`
    is running. `perftui attach` shows its run in the TUI.
    """
    import contextlib
    import signal
    import time

    from perftui.cli.support.collector import Collector
    from perftui.cli.support.follow import DisplayOptions
    from perftui.cli.support.output import print_stderr
    from perftui.config.load import load_config
    from perftui.coordinator.agents.kept_hosts import KeptHosts
    from perftui.model.errors import ExitCode, PerftuiError

    display = DisplayOptions(no_ui=True, as_json=as_json, is_verbose=verbose, accept_keys=accept_keys)
    paths, kept_hosts = configs or [Path("perftui.toml")], KeptHosts()
    collectors = [Collector(path, configuration, branch or (), local, display, kept_hosts) for path in paths]
    while True:
        for number, path in enumerate(paths):
            collectors[number].later_fleets.clear()
            with contextlib.suppress(PerftuiError):  # The project's collector reports the error.
                # Loading a config also marks its webhook as a secret, which no project's build may see.
                fleet = load_config(path).fleet
                for earlier in collectors[:number]:
                    earlier.later_fleets.append(fleet)
        codes = []
        try:
            for collector in collectors:
                try:
                    codes.append(
                        collector.print_missing(retry_failed) if dry_run else collector.collect(retry_failed)
                    )
                except PerftuiError as error:
                    print_stderr(f"error: {error}")
                    codes.append(error.exit_code)
                if codes[-1] is ExitCode.INTERRUPTED:
                    raise typer.Exit(ExitCode.INTERRUPTED)
        finally:
            for warning in kept_hosts.release():
                print_stderr(f"warning: {warning}")
        intervals = [each.interval for each in collectors if each.interval is not None]
        if not watch or dry_run or not intervals:
            raise typer.Exit(max(codes))
        retry_failed = False
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        time.sleep(min(intervals))
