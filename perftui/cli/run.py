from pathlib import Path
from typing import Annotated

import typer

from perftui.cli.options import (
    AcceptKeys,
    ConfigPath,
    Detach,
    JsonEvents,
    Local,
    NoUi,
    Range,
    Seed,
    StrategyName,
)


def run(
    config: ConfigPath = Path("perftui.toml"),
    no_ui: NoUi = False,
    as_json: JsonEvents = False,
    detach: Detach = False,
    name: Annotated[
        str, typer.Option(metavar="N", help="A name to find the run by.", show_default=False)
    ] = "",
    range_: Range = None,
    local: Local = None,
    strategy: StrategyName = None,
    seed: Seed = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 3 if any build or round fails.")
    ] = False,
    smoke: Annotated[bool, typer.Option("--smoke", help="Try the newest version for one round.")] = False,
    max_time: Annotated[
        str | None, typer.Option(metavar="T", help="End the run after this long, as in 2h.")
    ] = None,
    max_cost: Annotated[
        str | None,
        typer.Option(metavar="C", help="End the run before it costs more, by fleet.price_per_hour."),
    ] = None,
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
    from perftui.cli.settings import load_settings, read_limits
    from perftui.run.creation import create_run, draft_manifest

    settings = load_settings(config, range_, local, strategy, seed)
    seconds, cost = read_limits(max_time, max_cost)
    draft = draft_manifest(
        settings, config.parent, name=name, smoke=smoke, strict=strict, max_time=seconds, max_cost=cost
    )
    folder = create_run(draft, settings)

    from perftui.cli.drive import Manner, drive, start_detached

    manner = Manner(no_ui=no_ui, as_json=as_json, accept_keys=accept_keys)
    raise typer.Exit(start_detached(folder, manner) if detach else drive(folder, manner))
