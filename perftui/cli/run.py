from pathlib import Path
from typing import Annotated

import typer

from perftui.cli.options import AcceptKeys, JsonEvents, NoUi


def run(
    config: Annotated[Path, typer.Argument(metavar="[CONFIG]", help="The config file.")] = Path(
        "perftui.toml"
    ),
    no_ui: NoUi = False,
    as_json: JsonEvents = False,
    detach: Annotated[
        bool, typer.Option("--detach", help="Run in the background, and print the run's id.")
    ] = False,
    name: Annotated[
        str, typer.Option(metavar="N", help="A name to find the run by.", show_default=False)
    ] = "",
    range_: Annotated[
        str | None, typer.Option("--range", metavar="R", help="Overrides versions.range.")
    ] = None,
    local: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Use N local instances instead of the fleet.")
    ] = None,
    strategy: Annotated[str | None, typer.Option(metavar="S", help="Overrides measure.strategy.")] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Repeat an earlier run's split.")
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 3 if any build or round fails.")
    ] = False,
    smoke: Annotated[bool, typer.Option("--smoke", help="Try the newest version for one round.")] = False,
    accept_keys: AcceptKeys = False,
) -> None:
    """Benchmark a project's history on its fleet.

    \b
    A short perftui.toml:
        [versions]
        range = "v1.0..main"
        [build]
        command = "make bench"
        [harness]
        list = "out/bench --list"
        run = "out/bench {benchmark}"
        [fleet]
        hosts = ["bench-1", "me@bench-2:2222"]
    """
    from perftui.config.load import load_config
    from perftui.run.creation import create_run, draft_manifest

    overrides = {
        "versions.range": range_,
        "measure.strategy": strategy,
        "measure.seed": seed,
        "fleet.local": local,
    }
    given: dict[str, object] = {key: value for key, value in overrides.items() if value is not None}
    if local:
        given["fleet.hosts"] = []
    settings = load_config(config, given)
    folder = create_run(
        draft_manifest(settings, config.parent, name=name, smoke=smoke, strict=strict), settings
    )

    from perftui.cli.drive import Manner, drive, start_detached

    manner = Manner(no_ui=no_ui, as_json=as_json, accept_keys=accept_keys)
    raise typer.Exit(start_detached(folder, manner) if detach else drive(folder, manner))
