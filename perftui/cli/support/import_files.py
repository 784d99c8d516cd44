"""Importing result files one by one, and printing what happened to each."""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

from msgspec.structs import astuple, replace

from perftui.cli.support.import_branches import ImportedVersions
from perftui.cli.support.output import check_format, print_stderr, render_lines
from perftui.config.schema import Config, Store
from perftui.formats.registry import FORMATS, Source
from perftui.formats.units import UNKNOWN_METRIC
from perftui.history.changes import by_rank
from perftui.history.importing.find_files import SourceFiles
from perftui.history.importing.import_source import Import, read_import
from perftui.history.importing.leftovers import Leftovers
from perftui.history.importing.quarantine import (
    QuarantinedImport,
    drop_imported,
    find_quarantined,
    quarantine_source,
)
from perftui.history.importing.resolve_versions import CommitResolver
from perftui.history.importing.series_names import Label
from perftui.history.indexed import IndexedHistory
from perftui.history.model import Change
from perftui.history.projects.describe import current_name
from perftui.history.stored import ROUND_NUMBER, ImportOptions
from perftui.model.errors import ExitCode, ResultError, UsageError
from perftui.model.results import DEFAULT_CONFIGURATION
from perftui.model.rules import Rule
from perftui.model.text import count
from perftui.report.export.measurements import write_rows
from perftui.report.terminal.history import change_lines

_MAX_CHANGES_SHOWN = 10
_MANY_ROUNDS = 20
"""If a file names no version and has at least this many rounds, the user is told how to split it up.

Tools rarely run so many rounds at one version, so each round may be from a different version.
"""
_resolver = cache(CommitResolver)


def check_import_options(options: ImportOptions) -> ImportOptions:
    """Return the options, or raise a UsageError for an unknown format or an unprintable name."""
    if options.format:
        check_format(options.format, FORMATS)
    for text in astuple(options):
        if isinstance(text, str) and not text.isprintable():
            raise UsageError(f"{text!r} can't be used as a name. Use printable characters.")
    if options.branch != options.branch.strip() or any(each in options.branch for each in "*?["):
        raise UsageError(f"--branch: '{options.branch}' is not a branch's name. Name one branch in full.")
    return options


def preview(
    sources: Sequence[SourceFiles], options: ImportOptions, repo: str | None, rules: Sequence[Rule]
) -> ExitCode:
    """Print the rows that importing the files would add, and store nothing."""
    code, leftovers = ExitCode.DONE, Leftovers(sources)
    for source_files in sources:
        try:
            parsed = read_import(
                source_files.read(), options, 0, _resolver(repo, options.default_project), None
            )
        except (ResultError, OSError) as error:
            print_stderr(f"error: {source_files.name} can't be imported: {_reason(error)}.")
            code = ExitCode.INCOMPLETE
        else:
            if reason := leftovers.reason(parsed, None):
                _report_leftover(parsed, reason)
            else:
                write_rows(parsed.measurements(rules), sys.stdout)
    return code


class FileImporter:
    """Adds result files to a history, and puts those that can't be parsed in quarantine."""

    def __init__(
        self,
        indexed: IndexedHistory,
        store: Store,
        sources: Sequence[SourceFiles] = (),
        config: Config | None = None,
    ) -> None:
        """`sources` are all the files that will be imported."""
        self._indexed, self._store = indexed, store
        self._leftovers = Leftovers(sources)
        self._versions = ImportedVersions(indexed, config)
        self._stated: dict[tuple[str, str, Label], str] = {}
        """With `--configuration`, the one that the files state for each project, version and benchmark."""
        self._quarantined = find_quarantined()
        self._benchmarks: defaultdict[str, set[str]] = defaultdict(set)
        """The names of the benchmarks that got new values, by project."""
        self._refused = 0

    def import_file(self, source_files: SourceFiles, options: ImportOptions, repo: str | None) -> None:
        try:
            source = source_files.read()
        except OSError as error:
            self._refused += 1
            print_stderr(
                f"error: Can't read {source_files.name}: {error.strerror}. Fix that, and import it again."
            )
            return
        try:
            self._add(self._read(source_files, source, options, repo), repo)
        except ResultError as error:
            entry = quarantine_source(source_files, source, _reason(error), options, self._store, repo)
            self._report_quarantined(entry)
        else:
            drop_imported(source_files, source, self._quarantined)

    def retry(self, entry: QuarantinedImport, options: ImportOptions) -> None:
        """Try again to import a quarantined file, and remove it from the quarantine if that succeeds."""
        try:
            self._add(
                self._read(entry.source_files, entry.source_files.read(), options, entry.repo), entry.repo
            )
        except (ResultError, OSError) as error:
            entry = replace(entry, reason=_reason(error), options=options)
            entry.save()
            self._report_quarantined(entry)
        else:
            entry.drop()

    def _read(
        self, source_files: SourceFiles, source: Source, options: ImportOptions, repo: str | None
    ) -> Import:
        modified = source_files.main.stat().st_mtime
        resolver = _resolver(repo, options.name_of(options.default_project))
        return read_import(source, options, modified, resolver, self._indexed)

    def _add(self, parsed: Import, repo: str | None) -> None:
        name, arrays = parsed.source.name, parsed.arrays
        if reason := self._leftovers.reason(parsed, self._indexed.database):
            _report_leftover(parsed, reason)
            return
        self._check_configurations(parsed)
        self._versions.add(parsed, repo)
        if not parsed.store(self._indexed):
            print_stderr(f"{name}: nothing new, as it was imported before.")
            if parsed.lacks_version:
                print_stderr(
                    "  If the file is from another version that gave the same numbers, "
                    "name that version with --version."
                )
            return
        for key, label in parsed.labels.items():
            self._benchmarks[key.project].add(label.benchmark)
        benchmarks = count(len({each.benchmark for each in parsed.labels.values()}), "benchmark")
        projects = ", ".join(dict.fromkeys(project for project, _ in arrays.versions))
        versions = parsed.record.versions
        at = count(len(versions), "version") if len(versions) > 1 else versions[0][2].short
        print_stderr(f"{name}: added {count(arrays.values, 'value')} of {benchmarks} at {at} to {projects}.")
        print_stderr(f"  Stored as {self._store.url}/{parsed.name}")
        configurations = list(dict.fromkeys(each.configuration for each in parsed.labels.values()))
        if configurations != [parsed.record.options.configuration or DEFAULT_CONFIGURATION]:
            shown = "; ".join(configurations[:_MAX_CHANGES_SHOWN])
            print_stderr(
                f"  Filed under the {count(len(configurations), 'configuration').removeprefix('1 ')} {shown}."
            )
        if any(name[3] == UNKNOWN_METRIC for name in arrays.series):
            print_stderr(
                "  The file names no unit, so its values are not checked for changes. "
                "Import it again with --unit, such as ms or ops/s."
            )
        if parsed.lacks_version:
            print_stderr(
                "  The file names no version. "
                "Import it again with --version to say which version was measured."
            )
            if (rounds := max(Counter(arrays.series_numbers).values())) >= _MANY_ROUNDS:
                print_stderr(
                    f"  If its {rounds:,} rounds each measured a different version, "
                    f"give --version 'v{ROUND_NUMBER}'."
                )

    def _check_configurations(self, parsed: Import) -> None:
        """Raise `ResultError` if `--configuration` would merge them with an earlier file's results."""
        if not parsed.record.options.configuration:
            return
        ids = [version.id for *_, version in parsed.record.versions]
        stated = {
            (key.project, ids[at], parsed.labels[key]): key.configuration for key, at in parsed.arrays.cells()
        }
        for cell, configuration in stated.items():
            if (earlier := self._stated.get(cell, configuration)) != configuration:
                raise ResultError(
                    f"its results are from {configuration} and an earlier file's from {earlier}, and "
                    "--configuration would make them one series; give this file another --configuration"
                )
        self._stated |= stated

    def _report_quarantined(self, entry: QuarantinedImport) -> None:
        self._refused += 1
        print_stderr(f"{entry.name}: kept in quarantine as {entry.id}: {entry.reason}.")

    def finish(self) -> ExitCode:
        """Put the commits on their branches, print the largest changes, and return the exit code."""
        lines = self._versions.place()
        history, found = self._indexed.history(), dict[Change, None]()
        for project, names in self._benchmarks.items():
            wanted = {current_name(name, history.project(project).renamed) for name in names}
            for branch in lines[project]:
                for track in history.tracks(project, wanted.__contains__, branch):
                    found |= dict.fromkeys(each for each in history.own_changes(track) if not each.run)
        changes = list(found)
        if changes:
            render_lines(change_lines(sorted(changes, key=by_rank)[:_MAX_CHANGES_SHOWN], history), sys.stdout)
        if len(changes) > _MAX_CHANGES_SHOWN:
            is_on_main = all(history.branch(each.project, each.branch).is_main for each in changes)
            flag = "" if is_on_main else " --branch '*'"
            print_stderr(f"`perftui history --changes{flag}` lists all {len(changes):,} changes.")
        if self._refused:
            print_stderr(f"{count(self._refused, 'file')} could not be imported; see `perftui quarantine`.")
        return ExitCode.INCOMPLETE if self._refused else ExitCode.DONE


def _report_leftover(parsed: Import, reason: str) -> None:
    print_stderr(
        f"{parsed.source.name}: left out as a result of an earlier run, because {reason}. "
        "To import it anyway, name the file itself."
    )


def _reason(error: ResultError | OSError) -> str:
    return str(error.strerror if isinstance(error, OSError) else error).rstrip(".")
