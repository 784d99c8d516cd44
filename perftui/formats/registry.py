"""The known result formats, and reading an imported file or a command's output in any of them."""

import io
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TextIO

from msgspec import Struct
from msgspec.structs import replace

from perftui.formats.detect import format_of
from perftui.formats.folders import ASV_INDEX, ASV_MACHINE, CRITERION_FILES
from perftui.formats.identity import named_for_round, with_stable_names
from perftui.formats.readers.asv import read_asv
from perftui.formats.readers.benchmarkdotnet import read_benchmarkdotnet
from perftui.formats.readers.bmf import read_bmf
from perftui.formats.readers.catch2 import read_catch2
from perftui.formats.readers.criterion import read_criterion
from perftui.formats.readers.criterion_text import read_criterion_text
from perftui.formats.readers.export_csv import read_export_csv
from perftui.formats.readers.github_action import read_action_data
from perftui.formats.readers.go_history import read_go
from perftui.formats.readers.google_benchmark import read_google_benchmark
from perftui.formats.readers.hopper import read_hopper
from perftui.formats.readers.hyperfine import read_hyperfine
from perftui.formats.readers.jmh import read_jmh
from perftui.formats.readers.jmh_csv import read_jmh_csv
from perftui.formats.readers.junit import read_junit
from perftui.formats.readers.lines_history import read_lines
from perftui.formats.readers.pyperf import read_pyperf
from perftui.formats.readers.pytest_benchmark import read_pytest_benchmark
from perftui.formats.readers.regression_xml import read_regression_xml
from perftui.formats.readers.vitest import read_vitest
from perftui.formats.reading import Reading
from perftui.formats.rounds import join_series
from perftui.formats.text.log_noise import strip_log_noise
from perftui.formats.units import with_medians
from perftui.formats.upgrade_encodings import open_with_guessed_encoding
from perftui.model.encoding import EncodingError, open_text
from perftui.model.errors import ResultError
from perftui.model.imported import Entry
from perftui.model.results import Series
from perftui.model.text import suggestion

_Reader = Callable[[TextIO, Reading], Iterator[Entry]]
"""A function that reads one format."""
_USUAL_READING = Reading()
_COMPRESSED = re.compile(rb"\x1f\x8b|PK\x03\x04|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd")
"""The first bytes of gzip, zip, bzip2, xz and zstd."""


def _text(file: TextIO) -> str:
    return strip_log_noise(file.read())


_READERS: dict[str, _Reader] = {
    "jmh": lambda file, _: read_jmh(_text(file)),
    "jmh-csv": read_jmh_csv,
    "pytest-benchmark": lambda file, _: read_pytest_benchmark(_text(file)),
    "asv": lambda file, reading: read_asv(_text(file), reading),
    "go": lambda file, reading: read_go(_text(file), reading),
    "criterion": lambda file, reading: read_criterion_text(_text(file), reading),
    "google-benchmark": lambda file, reading: read_google_benchmark(_text(file), reading),
    "hyperfine": lambda file, reading: read_hyperfine(_text(file), reading),
    "junit": lambda file, reading: read_junit(_text(file), reading),
    "vitest": lambda file, _: read_vitest(_text(file)),
    "pyperf": lambda file, _: read_pyperf(_text(file)),
    "benchmarkdotnet": lambda file, _: read_benchmarkdotnet(_text(file)),
    "catch2": lambda file, _: read_catch2(_text(file)),
    "bmf": lambda file, reading: read_bmf(_text(file), reading.unit),
    "github-action-benchmark": lambda file, _: read_action_data(_text(file)),
    "hopper": read_hopper,
    "csv": read_export_csv,
    "lines": lambda file, reading: read_lines(file, reading.unit),
    "regression-xml": lambda file, reading: read_regression_xml(_text(file), reading.unit),
}
FORMATS: tuple[str, ...] = tuple(_READERS)


class Source(Struct):
    """The files that are imported together: a result file, and any that are needed to read it."""

    name: str
    files: Mapping[str, bytes]
    """The content of each file, by its path. The result file comes first."""
    is_format_1: bool = False
    """Whether the files were stored in format 1, and so must be decoded and read as leniently as then."""


def recognise(source: Source) -> str:
    """Return the name of the format that the source's content has. Raises `ResultError`."""
    if is_criterion_folder(source):
        return "criterion"
    return format_of(_open_main(source), source.is_format_1)


def read_source(
    source: Source, format: str | None = None, unit: str | None = None, has_many_versions: bool = False
) -> Iterator[Entry]:
    """Yield the entries of an import. A broken source may yield some before it raises `ResultError`.

    `unit` is used for numbers that have no unit. If a file has a mean and a median but no single values, the
    entry holds the median, to be consistent with earlier imports.
    """
    format = format or recognise(source)
    entries = _entries(source, format, Reading(unit, source.is_format_1, has_many_versions))
    for entry in with_stable_names(_at_least_one(entries, format)):
        yield replace(entry, series=with_medians(entry.series)) if entry.series.medians else entry


def read_round(output: str, format: str, reading: Reading = _USUAL_READING) -> list[Series]:
    """Return the series in a command's output. All its results count as a single round."""
    entries = _at_least_one(_reader(format)(io.StringIO(output, newline=None), reading), format)
    if reading.is_format_1:
        return join_series(replace(e.series, benchmark=e.plain_name or e.series.benchmark) for e in entries)
    return join_series(named_for_round(with_stable_names(entries)))


def _reader(format: str) -> _Reader:
    if format not in FORMATS:
        raise ResultError(f"There is no format '{format}'. {suggestion(format, FORMATS)}")
    return _READERS[format]


def _entries(source: Source, format: str, reading: Reading) -> Iterator[Entry]:
    if format == "asv":
        text = strip_log_noise(_open_main(source).read())
        beside = _texts(source, (ASV_INDEX, ASV_MACHINE))
        return read_asv(text, reading, beside.get(ASV_INDEX), beside.get(ASV_MACHINE))
    if format == "criterion" and is_criterion_folder(source):
        return read_criterion(_texts(source, CRITERION_FILES))
    return _reader(format)(_open_main(source), reading)


def _at_least_one(entries: Iterator[Entry], format: str) -> Iterator[Entry]:
    if (first := next(entries, None)) is None:
        raise ResultError(
            f"it holds no result in the format {format}; check that the benchmarks ran and passed"
        )
    yield first
    yield from entries


def _open(source: Source, data: bytes, subject: str) -> TextIO:
    """Open `data`, one of the source's files, as text. `subject` is the file's name in error messages."""
    if source.is_format_1:
        return open_with_guessed_encoding(data)
    if _COMPRESSED.match(data):
        raise ResultError(f"{subject} is compressed; unpack it first")
    try:
        return open_text(data)
    except EncodingError as error:
        raise ResultError(f"{subject} {error}") from error


def _open_main(source: Source) -> TextIO:
    return _open(source, next(iter(source.files.values()), b""), "it")


def _texts(source: Source, names: Sequence[str]) -> dict[str, str]:
    """Return the text of each of the named files that the source has, by its name."""
    files = {posixpath.basename(path): data for path, data in source.files.items()}
    return {name: strip_log_noise(_open(source, files[name], name).read()) for name in names if name in files}


def is_criterion_folder(source: Source) -> bool:
    """Return whether the source is a folder of Criterion's results.

    The content is checked as well as the file's name, because other tools also write a benchmark.json.
    """
    if posixpath.basename(next(iter(source.files), "")) not in CRITERION_FILES:
        return False
    marks = ('"group_id"', '"sampling_mode"', '"point_estimate"', "sample_measured_value", '"iters"')
    head = _open_main(source).read(1000)
    is_bare_numbers = not head.strip("[]0123456789.,e+- \n") and len(source.files) > 1
    return is_bare_numbers or any(mark in head for mark in marks)
