"""`perftui quarantine`: handling the files that could not be imported."""

from typing import Annotated

import typer

from perftui.cli.support.options import (
    AsJson,
    ImportBranch,
    ImportConfiguration,
    ImportFormat,
    ImportProject,
    ImportUnit,
    ImportVersion,
)

_ACTIONS = ("list", "retry", "drop")


def quarantine(
    action: Annotated[
        str, typer.Argument(metavar="[ACTION]", help="What to do: list, retry or drop.")
    ] = "list",
    ids: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ID]...",
            help="The files' ids, as `perftui quarantine` lists them. By default, all files, "
            "but `drop` requires ids.",
        ),
    ] = None,
    project: ImportProject = "",
    version: ImportVersion = "",
    branch: ImportBranch = "",
    configuration: ImportConfiguration = "",
    format_: ImportFormat = "",
    unit: ImportUnit = "",
    as_json: AsJson = False,
) -> None:
    """List, retry or drop the files that `import` could not read.

    The list shows why each file was refused, and where its copy is. Fix that copy, or find the flag that it
    needs, and then retry.
    """
    import json
    from itertools import groupby

    from msgspec.structs import replace

    from perftui.cli.support.import_files import FileImporter, check_import_options
    from perftui.cli.support.open_history import indexed_history_in
    from perftui.cli.support.output import print_stderr
    from perftui.config.schema import Store
    from perftui.config.validation import validate
    from perftui.history.importing.quarantine import find_quarantined
    from perftui.model import SCHEMA
    from perftui.model.errors import ExitCode, UsageError
    from perftui.model.text import printable, suggestion

    if action not in _ACTIONS:
        raise UsageError(f"There is no action '{action}'. {suggestion(action, _ACTIONS)}")
    if action == "drop" and not ids:
        raise UsageError("Name the files to drop by their ids, which `perftui quarantine` lists.")
    entries, code = find_quarantined(ids or ()), ExitCode.DONE
    if action == "list" and as_json:
        files = [
            {
                "id": each.id,
                "origin": each.origin,
                "copy": str(each.source_files.main),
                "reason": each.reason,
                "time": each.time,
            }
            for each in entries
        ]
        print(json.dumps({"schema": SCHEMA, "files": files}))
    elif not entries:
        print_stderr("The quarantine is empty.")
    elif action == "list":
        for entry in entries:
            print(
                printable(
                    f"{entry.id}  {entry.name}\n  Why: {entry.reason}.\n  Copy: {entry.source_files.main}"
                )
            )
        print_stderr(
            "To import a file, fix the copy listed above and run `perftui quarantine retry [ID]`, "
            "adding any flag that the reason asks for."
        )
    elif action == "drop":
        for entry in entries:
            entry.drop()
    else:
        flags = {
            "project": project,
            "version": version,
            "branch": branch,
            "configuration": configuration,
            "format": format_,
            "unit": unit,
        }
        given = {key: value for key, value in flags.items() if value}
        for settings, group in groupby(entries, lambda entry: entry.store):
            with indexed_history_in(store := validate(Store, settings)) as indexed:
                importer = FileImporter(indexed, store)
                for entry in group:
                    importer.retry(entry, check_import_options(replace(entry.options, **given)))
                code = max(code, importer.finish())
    raise typer.Exit(code)
