"""`perftui extend`: adding rounds or versions to a run that has ended."""

from typing import Annotated

import typer

from perftui.cli.support.options import (
    AcceptKeys,
    Detach,
    JsonEvents,
    MoreTime,
    NoUi,
    Run,
    TotalCost,
    Verbose,
)


def extend(
    run: Run,
    rounds: Annotated[
        int,
        typer.Option(
            metavar="N", help="Measure each benchmark N more times at each version.", show_default=False
        ),
    ] = 0,
    range_: Annotated[
        str | None,
        typer.Option(
            "--range", metavar="RANGE", help="Add the commits in this range that the run does not have."
        ),
    ] = None,
    max_time: MoreTime = None,
    max_cost: TotalCost = None,
    no_ui: NoUi = False,
    verbose: Verbose = False,
    as_json: JsonEvents = False,
    detach: Detach = False,
    accept_keys: AcceptKeys = False,
) -> None:
    """Add rounds or versions to a run that has ended."""
    from perftui.cli.support.follow import DisplayOptions, follow_run, start_detached
    from perftui.cli.support.output import print_stderr
    from perftui.cli.support.settings import read_limits
    from perftui.runs.lookup import find_run
    from perftui.session.extend import open_extension

    folder = find_run(run)
    lock, command, message = open_extension(folder, rounds, range_, *read_limits(max_time, max_cost))
    print_stderr(message)
    if range_ and folder.manifest.mode.joins_history:
        from perftui.cli.support.run_branches import record_run_branches
        from perftui.versions.git.repository import open_repository
        from perftui.versions.select import skipped_tags

        config = folder.config.model_copy(update={"versions": folder.config.versions.with_range(range_)})
        record_run_branches(folder.manifest, config, command.history, is_range_configured=False)
        for warning in skipped_tags(open_repository(config.project.repo), config.versions):
            print_stderr(f"warning: {warning}")
    display = DisplayOptions(
        no_ui=no_ui, as_json=as_json, is_verbose=verbose, accept_keys=accept_keys, lock=lock, opening=command
    )
    raise typer.Exit(start_detached(folder, display) if detach else follow_run(folder, display))
