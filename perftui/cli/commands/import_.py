"""`perftui import`: adding other tools' result files to the history."""

from pathlib import Path
from typing import Annotated

import typer

from perftui.cli.support.options import (
    HistoryConfig,
    ImportBranch,
    ImportConfiguration,
    ImportFormat,
    ImportProject,
    ImportUnit,
    ImportVersion,
    StoreUrl,
)


def import_(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Result files, or folders of them.", show_default=False),
    ],
    project: ImportProject = "",
    version: ImportVersion = "",
    branch: ImportBranch = "",
    configuration: ImportConfiguration = "",
    format_: ImportFormat = "",
    unit: ImportUnit = "",
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run",
            help="Store nothing; only print the files' results, in the format of `export --format jsonl`.",
        ),
    ] = False,
    config: HistoryConfig = None,
    store: StoreUrl = None,
) -> None:
    """Add results from other tools to the history.

    Reads JMH, pytest-benchmark, pyperf, asv, Go, Criterion, Google Benchmark, Catch2, vitest,
    BenchmarkDotNet, hyperfine, JUnit XML, Bencher Metric Format, github-action-benchmark's data.js, hopper
    CSV and perftui's `lines` format. Importing a file twice adds nothing. If a file can't be read, it is put
    in quarantine (see `perftui quarantine`), the others are still imported, and the exit code is 3.
    """
    from msgspec.structs import replace

    from perftui.cli.support.import_files import FileImporter, check_import_options, preview
    from perftui.cli.support.open_history import indexed_history_in, optional_config, store_of
    from perftui.cli.support.output import print_stderr
    from perftui.cli.support.project_name import resolve_project_name, with_project_name
    from perftui.history.importing.find_files import find_sources
    from perftui.history.projects.describe import describe_project
    from perftui.history.projects.naming import NameRequest
    from perftui.history.stored import ImportOptions
    from perftui.versions.identity import find_clone

    settings = optional_config(config)
    default_project = settings.project_name if settings else project or Path.cwd().name or "project"
    options = check_import_options(
        ImportOptions(project, version, configuration, format_, unit, default_project, branch=branch)
    )
    repo: str | None = str(Path.cwd())
    if settings:
        repo = None if settings.versions.releases else settings.project.repo
    sources = find_sources(files)
    if dry_run:
        raise typer.Exit(preview(sources, options, repo, settings.series_rules if settings else ()))
    store_settings = store_of(settings, store)
    # Without a config, --project may name any project, so the current clone says nothing about it.
    name_request = (
        NameRequest.of(settings)
        if settings
        else NameRequest(default_project, False, None if project else find_clone("."))
    )
    if (naming := resolve_project_name(store_settings, name_request)).notice:
        if project in ("", default_project):
            print_stderr(naming.notice)
        options = replace(options, stored_names={default_project: naming.name})
    with indexed_history_in(store_settings) as indexed:
        if settings:
            settings = with_project_name(settings, naming.name)
            indexed.save_project(describe_project(settings))
        importer = FileImporter(indexed, store_settings, sources, settings)
        for source_files in sources:
            importer.import_file(source_files, options, repo)
        raise typer.Exit(importer.finish())
