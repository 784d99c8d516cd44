"""Reading an imported file's rounds into arrays. An object for each round would take too much memory."""

import hashlib
from array import array
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from perftui.formats.registry import Source, read_source
from perftui.formats.units import round_value
from perftui.history.stored import ROUND_NUMBER, ImportOptions, ImportRecord, import_name
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin
from perftui.model.results import DEFAULT_CONFIGURATION, Better

SeriesName = tuple[str, str, str, str, str, Better]
"""The project, configuration, benchmark, metric, unit and direction of a series."""


class Key(NamedTuple):
    """What tells a benchmark's imported results from all others."""

    project: str
    configuration: str
    """The configuration that the file states."""
    identity: str


class Spellings(NamedTuple):
    """The names that a reader offers for a `Key`; see `Entry` and `Origin`."""

    usual_name: str
    plain_name: str
    plain_configuration: str


def labelled_entries(source: Source, options: ImportOptions) -> Iterator[tuple[Origin, Entry]]:
    """Parse a result file, and yield each result with its version, project and stated configuration.

    The version is spelt as in the file. If `--version` contains `{n}`, the version is that text instead, with
    the round's number in place of `{n}`.
    """
    last, labelled = None, Origin()
    rounds: Counter[tuple[str, ...]] = Counter()
    for entry in read_source(source, options.format or None, options.unit or None, options.is_numbered):
        if (origin := entry.origin) is not last:
            project = options.name_of(options.project or origin.project or options.default_project)
            configuration = origin.configuration or DEFAULT_CONFIGURATION
            last, labelled = origin, replace(origin, project=project, configuration=configuration)
        if options.is_numbered:
            if origin.version:
                raise ResultError(
                    "the file already names a version, so --version can't give each round a version of "
                    "its own; leave --version out"
                )
            rounds[key := (*key_of(labelled, entry), entry.series.metric)] += 1
            labelled = replace(labelled, version=options.version.replace(ROUND_NUMBER, str(rounds[key])))
        yield labelled, entry


def key_of(origin: Origin, entry: Entry) -> Key:
    return Key(origin.project, origin.configuration, entry.identity or entry.series.benchmark)


class RoundArrays:
    """All rounds in an imported result file, as three parallel arrays.

    Round `n` has the value `round_values[n]`, and belongs to the series `series_numbers[n]` at the version
    `version_numbers[n]`.
    """

    def __init__(self, source: Source, options: ImportOptions) -> None:
        """Parse a result file. Raise `ResultError` if it is malformed or has no results."""
        self.series: dict[SeriesName, int] = {}
        """The number that stands for each series in `series_numbers`. A name here begins with a `Key`."""
        self.spellings: dict[Key, Spellings] = {}
        self.versions: dict[tuple[str, str], int] = {}
        """The number that stands for each version in `version_numbers`, by its project and its spelling."""
        self.origins: list[Origin] = []
        """What the file says of each version, by the version's number."""
        self.code: dict[tuple[int, int], str] = {}
        """The hash of a benchmark's source, if the file has it, by the numbers of the series and version."""
        self.series_numbers, self.version_numbers, self.round_values = array("i"), array("i"), array("d")
        self.values = 0
        """The total number of measured values. One round may have several."""
        digest = hashlib.sha256()
        for origin, entry in labelled_entries(source, options):
            each = entry.series
            identity = entry.identity or each.benchmark
            name = (origin.project, origin.configuration, identity, each.metric, each.unit, each.better)
            if (series := self.series.get(name)) is None:
                series = self.series[name] = len(self.series)
                self.spellings.setdefault(key_of(origin, entry), _spellings(origin, entry))
            self.series_numbers.append(series)
            number = self.versions.setdefault((origin.project, origin.version), len(self.versions))
            if number == len(self.origins):
                self.origins.append(origin)
            self.version_numbers.append(number)
            if entry.code:
                self.code[series, number] = entry.code
            self.round_values.append(each.values[0] if len(each.values) == 1 else round_value(each))
            self.values += len(each.values)
            digest.update(array("d", each.values))
        if not self.values:
            raise ResultError("the file holds no results")
        digest.update(self.series_numbers.tobytes() + self.version_numbers.tobytes())
        digest.update(ascii([name[2:5] for name in self.series]).encode())
        self.digest = digest.hexdigest()
        """A hash of the results, ignoring the file's format and the names of projects and versions."""

    def cells(self) -> set[tuple[Key, int]]:
        """Return each benchmark with the number of each version at which it has a result."""
        keys = [Key(*name[:3]) for name in self.series]
        pairs = set(zip(self.series_numbers, self.version_numbers, strict=True))
        return {(keys[series], version) for series, version in pairs}

    def name(self, record: ImportRecord) -> str:
        """Return the name under which to store the import.

        Importing the same results again, for the same projects and versions, gives the same name.
        """
        places = [(project, record.options.configuration or stated) for project, stated, *_ in self.series]
        destinations = places, [each.id for *_, each in record.versions]
        return import_name(
            hashlib.sha256(self.digest.encode() + msgspec.json.encode(destinations)).hexdigest()[:32]
        )


def _spellings(origin: Origin, entry: Entry) -> Spellings:
    name, plain = entry.series.benchmark, origin.plain_configuration
    configuration = origin.configuration if plain is None else plain or DEFAULT_CONFIGURATION
    return Spellings(name, entry.plain_name or name, configuration)
