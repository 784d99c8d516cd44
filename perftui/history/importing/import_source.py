"""Reading one result file that was written outside perftui, and adding it to the history."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from perftui.formats.registry import Source
from perftui.formats.rules import with_rules
from perftui.history.importing.arrays import Key, RoundArrays, key_of, labelled_entries
from perftui.history.importing.resolve_versions import CommitResolver, expand_commit_id
from perftui.history.importing.series_names import Label, SeriesNames
from perftui.history.indexed import IndexedHistory
from perftui.history.model import UNVERSIONED
from perftui.history.stored import ImportOptions, ImportRecord
from perftui.model.errors import ResultError
from perftui.model.imported import Origin
from perftui.model.results import Measurement
from perftui.model.rules import Rule
from perftui.model.text import one_line
from perftui.model.version import Version, is_release
from perftui.model.work import Phase


class Import(NamedTuple):
    """A result file that has been parsed, and is ready to be added to the history."""

    source: Source
    record: ImportRecord
    arrays: RoundArrays
    labels: dict[Key, Label]

    @property
    def name(self) -> str:
        """The import's name in the store."""
        return self.arrays.name(self.record)

    @property
    def lacks_version(self) -> bool:
        """Whether any result names no version, and was therefore given a placeholder version."""
        return any(each.id.startswith(UNVERSIONED) for *_, each in self.record.versions)

    def measurements(self, rules: Sequence[Rule] = ()) -> Iterator[Measurement]:
        """Yield each imported round as a `Measurement`, the type that exports are written from."""
        ids = {(project, spelling): version.id for project, spelling, version in self.record.versions}
        rounds: Counter[tuple[str, ...]] = Counter()
        for block, (origin, entry) in enumerate(labelled_entries(self.source, self.record.options), 1):
            configuration, name = self.labels[key_of(origin, entry)]
            version, series = ids[origin.project, origin.version], replace(entry.series, benchmark=name)
            rounds[cell := (origin.project, configuration, version, series.benchmark, series.metric)] += 1
            yield Measurement(
                version, with_rules(series, rules), "imported", block, rounds[cell], Phase.PLAN, configuration
            )

    def store(self, indexed: IndexedHistory) -> bool:
        """Add the import to the history. Return False if the history has it already."""
        if is_new := not indexed.has_import(self.name):
            indexed.add_import(self.name, self.record, self.source.files, self.arrays)
        return is_new


def read_import(
    source: Source,
    options: ImportOptions,
    saved: float,
    resolver: CommitResolver,
    indexed: IndexedHistory | None,
) -> Import:
    """Parse a result file and look up the commits that it names, or raise `ResultError`.

    `saved` is the file's modification time. It is used for results that have neither a version nor a
    timestamp. If `indexed` is given, short commit ids are expanded to those in the history, and results
    without a version get the same placeholder version as in an earlier import.
    """
    arrays = RoundArrays(source, options)
    unnumbered = RoundArrays(source, replace(options, version="")) if options.is_numbered else arrays
    named = {spelling for _, spelling in unnumbered.versions if spelling}
    if options.version and len(named) > 1:
        raise ResultError(
            f"the file already names {len(named)} versions, so --version can't be used; leave --version out"
        )
    projects = {project for project, _ in arrays.versions}
    known = indexed.history().all_versions if indexed else lambda _: []
    commits = {name: sorted(each.id for each in known(name) if not is_release(each.id)) for name in projects}
    earlier_placeholder = indexed.placeholder_version(unnumbered.digest) if indexed else ""
    placeholder = earlier_placeholder or UNVERSIONED + unnumbered.digest[:8]

    def version(project: str, spelling: str, origin: Origin) -> Version:
        if not (spelling := one_line(spelling if options.is_numbered else options.version or spelling)):
            return Version(placeholder, one_line(source.name), time=int(origin.time or saved))
        found = resolver.commit(project, spelling)
        return found or Version(
            expand_commit_id(spelling, commits[project]), origin.subject, time=int(origin.time or 0)
        )

    pairs = zip(arrays.versions, arrays.origins, strict=True)
    versions = tuple(
        (project, spelling, version(project, spelling, origin)) for (project, spelling), origin in pairs
    )
    sizes = {name: len(data) for name, data in source.files.items()}
    replaces = placeholder if options.version and not named else ""
    record = ImportRecord(source.name, time.time(), options, sizes, versions, replaces, is_format_1=False)
    names = SeriesNames(arrays, record, indexed.database if indexed else None)
    labels = names.choose()
    return Import(source, replace(record, labels=names.choices()), arrays, labels)
