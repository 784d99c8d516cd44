"""`perftui history`: querying the long-term history."""

from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from perftui.cli.support.options import AsJson, HistoryConfig, Output, StoreUrl

if TYPE_CHECKING:
    from perftui.history.index.query import History
    from perftui.history.model import Branch, Track

_FORMATS = ("table", "chart", "csv", "json")
_PIPE_WIDTH = 160
"""The maximum width of a table, in characters, when it is written to a file or a pipe."""
_EMPTY = "The history is empty. Fill it with `perftui collect`, `run` or `import`."
_ELSEWHERE = "This line has no such results. List the branches with --branches, and choose one with --branch."


def history(
    benchmark: Annotated[
        str | None,
        typer.Argument(
            metavar="[BENCHMARK]", help="A benchmark's name, or a regular expression.", show_default=False
        ),
    ] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Show only this project.")] = None,
    configuration: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show only this configuration.")
    ] = None,
    branch: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Show this branch, or those that match a pattern, and not the main line. Can be repeated.",
            show_default=False,
        ),
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Show only this metric. Without it, tables and charts leave out secondary metrics.",
        ),
    ] = None,
    format_: Annotated[
        str, typer.Option("--format", metavar="|".join(_FORMATS), help="The output format.")
    ] = "table",
    as_json: AsJson = False,
    changes: Annotated[
        bool, typer.Option("--changes", help="List the performance changes, the largest first.")
    ] = False,
    branches: Annotated[
        bool, typer.Option("--branches", help="List the branches, and where each one left the main line.")
    ] = False,
    last: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Show only the newest N versions.")
    ] = None,
    retired: Annotated[
        bool,
        typer.Option("--retired", help="Include the benchmarks that the config lists in history.retired."),
    ] = False,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="First rebuild the local index from the store.")
    ] = False,
    output: Output = None,
    config: HistoryConfig = None,
    store: StoreUrl = None,
) -> None:
    """Show results over time, from all runs and imports.

    Without BENCHMARK, lists the benchmarks. With it, shows that benchmark's value at each version.
    """
    from perftui.cli.support.open_history import open_history
    from perftui.cli.support.output import check_format, open_output, print_stderr, render_lines
    from perftui.history.select import choose_branches, choose_tracks, without_secondary
    from perftui.report.terminal.history import track_lines

    check_format(format_, _FORMATS)
    format_ = "json" if as_json else format_
    with open_history(config, store, rebuild) as history, open_output(output) as file:
        tracks = choose_tracks(history, benchmark, project, configuration, metric, retired, branch or ())
        projects = [project] if project else [each.name for each in history.projects()]
        if branches:
            _write_branches(history, choose_branches(history, projects, branch or ["*"]), format_, file)
            return
        others = sum(len(history.branches(each)) - 1 for each in projects)
        if format_ in ("table", "chart"):
            tracks = without_secondary(tracks)
            if not tracks:
                print_stderr(_ELSEWHERE if others else _EMPTY)
                return
        if changes:
            _write_changes(history, tracks, format_, last, file)
        elif format_ == "table" and benchmark is None:
            render_lines(track_lines(tracks, history), file)
            if others and not branch:
                file.flush()
                print_stderr("This is the main line. `perftui history --branches` lists the other branches.")
        else:
            _write_points(history, tracks, format_, last, file)


def _write_branches(
    history: "History", branches: "list[tuple[str, Branch]]", format_: str, file: TextIO
) -> None:
    import json

    from perftui.cli.support.output import print_stderr, render_lines
    from perftui.model import SCHEMA
    from perftui.report.export.history import BRANCH_FIELDS, branch_row, write_table
    from perftui.report.terminal.history import branch_lines

    rows = (branch_row(history, *each) for each in branches)
    if format_ == "json":
        documents = [dict(zip(BRANCH_FIELDS, row, strict=True)) for row in rows]
        file.write(json.dumps({"schema": SCHEMA, "branches": documents}) + "\n")
    elif format_ == "csv":
        write_table(BRANCH_FIELDS, rows, file)
    elif branches:
        render_lines(branch_lines(branches, history), file)
    else:
        print_stderr(_EMPTY)


def _write_points(
    history: "History", tracks: "list[Track]", format_: str, last: int | None, file: TextIO
) -> None:
    import shutil

    from perftui.cli.support.output import render_lines
    from perftui.report.export.history import Excerpt, write_csv, write_json
    from perftui.report.terminal.history import chart_lines, point_lines

    excerpts = (Excerpt.of(history, track, last) for track in tracks)
    if format_ == "json":
        write_json(excerpts, history, file)
    elif format_ == "csv":
        write_csv(excerpts, file)
    else:
        width = shutil.get_terminal_size().columns
        for number, each in enumerate(excerpts):
            if number:
                file.write("\n")
            if format_ == "chart":
                render_lines(chart_lines(each, history, width), file)
            else:
                render_lines(point_lines(each, history, width if file.isatty() else _PIPE_WIDTH), file)


def _write_changes(
    history: "History", tracks: "list[Track]", format_: str, last: int | None, file: TextIO
) -> None:
    import json

    from perftui.cli.support.output import print_stderr, render_lines
    from perftui.history.change_text import CHANGE_FIELDS, missing_at_newest
    from perftui.history.changes import by_rank
    from perftui.history.select import changes_in
    from perftui.model import SCHEMA
    from perftui.report.export.history import changes_json, write_table
    from perftui.report.terminal.history import change_lines

    found = sorted(changes_in(history, tracks), key=by_rank)
    if last:
        lines = {(each.project, each.branch) for each in tracks}
        recent = {(line[0], each.id) for line in lines for each in history.versions(*line)[-last:]}
        found = [
            each for each in found if recent & {(each.project, each.previous), (each.project, each.version)}
        ]
    if format_ == "json":
        file.write(json.dumps({"schema": SCHEMA, "changes": changes_json(found, history)}) + "\n")
    elif format_ == "csv":
        write_table(CHANGE_FIELDS, (each.values() for each in changes_json(found, history)), file)
    elif found:
        render_lines(change_lines(found, history), file)
    else:
        missing = missing_at_newest(history, tracks)
        print_stderr(f"No change was found, but {missing}." if missing else "No change was found.")
