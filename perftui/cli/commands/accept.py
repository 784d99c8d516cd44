"""`perftui accept`: marking a regression in the history as intended."""

from typing import Annotated

import typer

from perftui.cli.support.options import HistoryConfig, StoreUrl


def accept(
    benchmark: Annotated[
        str,
        typer.Argument(
            metavar="BENCHMARK", help="A benchmark's name, or a regular expression.", show_default=False
        ),
    ],
    version: Annotated[
        str | None,
        typer.Argument(
            metavar="[VERSION]",
            help="The commit at which it got worse. Needed only if it got worse at several.",
            show_default=False,
        ),
    ] = None,
    note: Annotated[
        str, typer.Option(metavar="TEXT", help="Why the regression is accepted.", show_default=False)
    ] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Take the acceptance back.")] = False,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only in this project.")] = None,
    configuration: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only in this configuration.")
    ] = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="Only in this metric.")] = None,
    config: HistoryConfig = None,
    store: StoreUrl = None,
) -> None:
    """Mark a regression in the history as accepted.

    It raises no alert from then on, and `history` and the pages show it with your note. To let a slowdown
    pass a gate, give `compare` the flag --accept, or put a Perf-Accept line into a commit's message.
    """
    from msgspec.structs import replace

    from perftui.cli.support.open_history import open_history, optional_config, store_of
    from perftui.history.accepting import choose_regressions
    from perftui.history.change_text import change_sentence
    from perftui.history.model import Acceptances, AcceptedChange
    from perftui.history.select import choose_tracks
    from perftui.history.stored import StoredHistory
    from perftui.model.errors import UsageError
    from perftui.model.text import one_line
    from perftui.store.open import open_bucket

    if not (undo or one_line(note)):
        raise UsageError("Say why the regression is accepted, as in --note 'The input is now validated'.")
    with open_history(config, store) as history:
        tracks = choose_tracks(history, benchmark, project, configuration, metric, branches=["*"])
        chosen = choose_regressions(history, tracks, version, is_accepted=undo)
    marks = Acceptances(
        chosen[0].project,
        None if undo else one_line(note),
        tuple(
            AcceptedChange(each.configuration, each.benchmark, each.metric, each.version) for each in chosen
        ),
    )
    StoredHistory(open_bucket(store_of(optional_config(config), store))).add_acceptances(marks)
    for change in chosen:
        print(change_sentence(replace(change, acceptance=marks.note)))
