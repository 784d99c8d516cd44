from typing import Annotated

import typer

from perftui.cli.options import AcceptKeys, JsonEvents, LatestRun, NoUi


def attach(
    run: LatestRun = None,
    no_ui: NoUi = False,
    as_json: JsonEvents = False,
    read_only: Annotated[bool, typer.Option("--read-only", help="Watch; never steer or take over.")] = False,
    accept_keys: AcceptKeys = False,
) -> None:
    """Join a run, or take it over if its coordinator is gone.

    With --no-ui, follow it to its end and exit as `run` would.
    """
    from perftui.cli.drive import Manner, drive
    from perftui.run.lookup import find_run

    manner = Manner(no_ui=no_ui, as_json=as_json, accept_keys=accept_keys, read_only=read_only)
    raise typer.Exit(drive(find_run(run), manner))
