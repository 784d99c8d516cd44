"""The arguments and flags that several commands share, as annotated types for Typer."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

_RUN_HELP = "A run's id, a unique prefix of it, its name, or its store URL."


def _complete_run(incomplete: str) -> list[str]:
    """Return the run names and ids that begin with `incomplete`, for tab completion in the shell."""
    from perftui.runs.lookup import all_runs

    manifests = [folder.manifest for folder in all_runs()]
    words = (word for manifest in manifests for word in (manifest.name, manifest.reference))
    return [word for word in dict.fromkeys(words) if word and word.startswith(incomplete)]


_run_argument = partial(typer.Argument, help=_RUN_HELP, show_default=False, autocompletion=_complete_run)
Run = Annotated[str, _run_argument(metavar="RUN")]
Runs = Annotated[list[str], _run_argument(metavar="RUN...")]
LatestRun = Annotated[str | None, _run_argument(metavar="[RUN]", help=f"{_RUN_HELP} By default, the latest.")]
Instances = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[INSTANCE]...",
        help="Names of instances, as `perftui status` lists them.",
        show_default=False,
    ),
]
NoUi = Annotated[bool, typer.Option("--no-ui", help="Print progress instead of opening the TUI.")]
Verbose = Annotated[
    bool, typer.Option("--verbose", help="Also print each build, round and upload. Implies --no-ui.")
]
JsonEvents = Annotated[bool, typer.Option("--json", help="Print events as JSON lines. Implies --no-ui.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
ConfigPath = Annotated[Path, typer.Argument(metavar="[CONFIG]", help="The config file.")]
ConfigOption = Annotated[Path, typer.Option("--config", metavar="PATH", help="The config file.")]
Output = Annotated[
    Path | None, typer.Option("-o", "--output", metavar="PATH", help="Write to this file instead of stdout.")
]
Name = Annotated[
    str,
    typer.Option(
        "--name",
        metavar="NAME",
        help="Name the run. Other commands accept the name in place of its id.",
        show_default=False,
    ),
]
BenchmarkPattern = Annotated[
    str | None,
    typer.Option(metavar="REGEX", help="Measure only the benchmarks that match. Overrides harness.include."),
]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with 3 if any build or measurement fails.")]
FailOnRegression = Annotated[
    bool,
    typer.Option(
        "--fail-on-regression",
        help="Exit with 1 if a regression is confirmed, and with 3 if the result is inconclusive. "
        "Always on for `compare`.",
    ),
]
Detect = Annotated[
    str | None,
    typer.Option(
        metavar="PERCENT",
        help="The smallest change that must not be missed, such as 5%. `run` and `bisect` add rounds until "
        "they would find it. A gate passes only once a regression of this size is ruled out.",
    ),
]
Rounds = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        min=1,
        max=10_000,
        help="How often to measure each benchmark at each version. Overrides measure.rounds.",
    ),
]
Select = Annotated[
    bool | None,
    typer.Option(
        "--select/--no-select",
        help="Measure only the benchmarks that a change can affect. Overrides measure.select.",
        show_default=False,
    ),
]
Accept = Annotated[
    list[str] | None,
    typer.Option(
        metavar="'PATTERN SIZE'",
        help="Let the matching benchmarks get worse by up to this size, as in 'Parse 25%'. May be repeated.",
        show_default=False,
    ),
]
Smoke = Annotated[
    bool,
    typer.Option(
        "--smoke",
        help="Only test the setup: measure one round of a few benchmarks, at as few versions as possible.",
    ),
]
MaxTime = Annotated[
    str | None,
    typer.Option(
        metavar="TIME",
        help="End the run after this long, such as 2h. "
        "With `compare` or --fail-on-regression, the run may keep measuring for all of this time "
        "to rule out a regression.",
    ),
]
MaxCost = Annotated[
    str | None,
    typer.Option(metavar="COST", help="End the run before it costs more than this, at fleet.price_per_hour."),
]
MoreTime = Annotated[
    str | None,
    typer.Option("--max-time", metavar="TIME", help="End the run this long from now, such as 2h."),
]
TotalCost = Annotated[
    str | None,
    typer.Option(
        "--max-cost", metavar="COST", help="A new limit on the run's total cost, including what it has spent."
    ),
]
Detach = Annotated[bool, typer.Option("--detach", help="Run in the background, and print the run's id.")]
Range = Annotated[
    str | None,
    typer.Option(
        "--range",
        metavar="RANGE",
        help="The commits to measure, such as v1.0..main. Overrides versions.range.",
    ),
]
Local = Annotated[
    int | None,
    typer.Option(metavar="N", help="Use N instances on this machine instead of the config's fleet."),
]
StrategyName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="How to split the work among the instances. Overrides measure.strategy."
    ),
]
Seed = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="The random seed. Give an earlier run's seed to split the work in the same way."
    ),
]
ConfigurationName = Annotated[
    str,
    typer.Option(
        "--configuration",
        metavar="NAME",
        help="Which of the config file's configurations (kinds of machine or toolchain) to measure on.",
        show_default=False,
    ),
]
HistoryConfig = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="PATH", help="The config file that names the store. By default, ./perftui.toml."
    ),
]
StoreUrl = Annotated[
    str | None,
    typer.Option(
        "--store", metavar="URL", help="The folder or bucket that holds the history. Overrides store.url."
    ),
]
_import_option = partial(typer.Option, show_default=False)
ImportProject = Annotated[
    str, _import_option("--project", metavar="NAME", help="The project that was measured.")
]
ImportVersion = Annotated[
    str,
    _import_option(
        "--version", metavar="VERSION", help="The version that was measured: a commit, a tag or any label."
    ),
]
ImportConfiguration = Annotated[
    str,
    _import_option("--configuration", metavar="NAME", help="The kind of machine or toolchain that was used."),
]
ImportBranch = Annotated[
    str, _import_option("--branch", metavar="NAME", help="The branch that was measured.")
]
ImportFormat = Annotated[
    str,
    _import_option("--format", metavar="FORMAT", help="The files' format, if perftui does not recognise it."),
]
ImportUnit = Annotated[
    str,
    _import_option(
        "--unit", metavar="UNIT", help="The unit of the values, such as ms, if a file names none."
    ),
]
ACCEPT_KEYS = "--accept-new-host-keys"
AcceptKeys = Annotated[
    bool,
    typer.Option(
        ACCEPT_KEYS, help="Trust and save unknown SSH host keys. A key that has changed is still refused."
    ),
]
