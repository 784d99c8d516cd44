from pathlib import Path
from typing import Annotated

import typer

from perftui.cli.options import LatestRun


def export(
    run: LatestRun = None,
    format_: Annotated[str, typer.Option("--format", metavar="csv|jsonl|hopper")] = "csv",
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="PATH", help="A file to write instead of stdout.")
    ] = None,
) -> None:
    """Write a run's measurements, also while it runs."""
    import sys

    from perftui.model.errors import StoreError, UsageError
    from perftui.model.text import count, suggestion
    from perftui.report.exports import WRITERS
    from perftui.run.lookup import find_run
    from perftui.run.measurements import read_measurements
    from perftui.store.files import replacing

    if format_ not in WRITERS:
        raise UsageError(f"--format: there is no format '{format_}'. {suggestion(format_, WRITERS)}")
    folder = find_run(run)
    harvest = read_measurements(folder)
    if output is None or str(output) == "-":
        WRITERS[format_](harvest, sys.stdout)
    else:
        try:
            with replacing(output) as file:
                WRITERS[format_](harvest, file)
        except OSError as error:
            raise UsageError(f"Can't write {output}: {error.strerror}. Give another path to -o.") from error
    if harvest.unreadable:
        raise StoreError(
            f"The export lacks {count(harvest.unreadable, 'round')}, whose objects in {folder.store_url} are "
            "missing or damaged. Restore them from a copy."
        )
