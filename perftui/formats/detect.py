"""Recognising a result file's format from its content, whatever the file is called."""

import re
from collections.abc import Callable
from typing import TextIO

from perftui.formats.readers import (
    catch2,
    export_csv,
    hopper,
    jmh_csv,
    junit,
    pytest_benchmark,
    regression_xml,
)
from perftui.formats.readers.asv import has_asv
from perftui.formats.readers.benchmarkdotnet import has_benchmarkdotnet
from perftui.formats.readers.bmf import has_bmf
from perftui.formats.readers.criterion_text import has_criterion_text
from perftui.formats.readers.github_action import has_action_data
from perftui.formats.readers.go_history import has_go
from perftui.formats.readers.google_benchmark import has_google_benchmark
from perftui.formats.readers.hyperfine import has_hyperfine
from perftui.formats.readers.lines_history import has_lines
from perftui.formats.readers.pyperf import has_pyperf
from perftui.formats.readers.vitest import has_vitest
from perftui.formats.text.csv_rows import has_table
from perftui.formats.text.log_noise import strip_log_noise
from perftui.formats.text.xml_in_log import xml_span
from perftui.model.errors import ResultError

_CHUNK_CHARACTERS = 1 << 20


def _has_key(keys: str) -> Callable[[str], object]:
    return re.compile(rf'"(?:{keys})"\s*:').search


_DETECTORS: dict[str, Callable[[str], object]] = {
    "jmh": _has_key("jmhVersion|primaryMetric"),
    "jmh-csv": lambda text: has_table(text, jmh_csv.COLUMNS),
    "pytest-benchmark": lambda text: '"benchmarks"' in text and _has_key(pytest_benchmark.KEYS)(text),
    "asv": has_asv,
    "go": has_go,
    "criterion": has_criterion_text,
    "google-benchmark": has_google_benchmark,
    "hyperfine": has_hyperfine,
    "hopper": lambda text: has_table(text, hopper.COLUMNS),
    "csv": lambda text: has_table(text, export_csv.COLUMNS),
    "lines": has_lines,
}
"""For each format but the XML ones, a function that says whether a text has results in it."""
_NEWER_DETECTORS: dict[str, Callable[[str], object]] = {
    "vitest": has_vitest,
    "benchmarkdotnet": has_benchmarkdotnet,
    "bmf": has_bmf,
}
"""The same for formats that came after format 1. They must not make a stored file ambiguous."""
_WHOLE_FILE_DETECTORS: dict[str, Callable[[str], object]] = {
    "github-action-benchmark": has_action_data,
    "catch2": lambda text: xml_span(text, catch2.TAG),
    "pyperf": has_pyperf,
}
"""The same for newer formats whose files may quote or resemble results of other formats."""
_HINTS = {
    r"\A\s*(\[\s*\]\s*)?\Z": "it is empty; run the benchmarks again",
    r"(?m)^Benchmark\s.*\bMode\s+Cnt\s+Score\b": (
        "it is JMH's log, which shortens names; run JMH with `-rf json`"
    ),
    r"Time \(mean ± ": "it is hyperfine's log, which perftui can't read; run hyperfine with `--export-json`",
    r"(?m)^benchmark name +samples +iterations": (
        "it is Catch2's console output, which wraps names; run the tests with `--reporter xml`"
    ),
    r"(?m)^ +name +hz +min +max": "it is vitest's table; run `vitest bench` with `--outputJson`",
    r"Mean \+- std dev: ": "it is pyperf's log; run the benchmarks with `--output FILE`",
    r"(?m)^\W*BenchmarkDotNet[ =]v": "it is BenchmarkDotNet's table; run it with `--exporters fulljson`",
    r"(?m)^Name \(time in ": (
        "it is pytest-benchmark's table, which perftui can't read; run pytest with `--benchmark-json`"
    ),
    r'"param_names"\s*:|"num_cpu"\s*:|"ram"\s*:': (
        "it describes asv's benchmarks or machine and holds no results; import asv's whole results folder"
    ),
    r'\A\s*(\[\s*\{|\{\s*")(?s:.*)[^\]}\s]\s*\Z': "its JSON is cut short; save it again",
}
"""Patterns for files that users often import by mistake, each with the error message to show."""


def format_of(file: TextIO, is_format_1: bool = False) -> str:
    """Return the name of a file's result format, or raise a `ResultError` that says why it is unknown.

    The file is read in chunks, and the first chunk that contains results decides the format.
    """
    first = chunk = strip_log_noise(file.read(_CHUNK_CHARACTERS) + file.readline())
    while chunk:
        found = _formats_in(chunk) if is_format_1 else _current_formats_in(chunk)
        if len(found) == 1:
            return found[0]
        if found:
            raise ResultError(
                f"it has results of {' and '.join(found)}; choose one with --format, or split it"
            )
        chunk = strip_log_noise(file.read(_CHUNK_CHARACTERS) + file.readline())
    for pattern, reason in _HINTS.items():
        if re.search(pattern, first):
            raise ResultError(reason)
    raise ResultError(
        "it holds no results in a format that perftui knows; name its format with --format to see why"
    )


def _current_formats_in(text: str) -> list[str]:
    span = xml_span(text, junit.TAG)
    outside = text[: span[0]] + text[span[1] :] if span else text
    if whole := [name for name, detects in _WHOLE_FILE_DETECTORS.items() if detects(outside)]:
        return whole
    return _formats_in(text) + [name for name, detects in _NEWER_DETECTORS.items() if detects(outside)]


def _formats_in(text: str) -> list[str]:
    found = []
    # Text inside a JUnit report, such as a test's output, is not a result in another format.
    if span := xml_span(text, junit.TAG):
        found.append("junit")
        text = text[: span[0]] + text[span[1] :]
    if regression_xml.has_regression_xml(text):
        found.append("regression-xml")
    return found + [name for name, detects in _DETECTORS.items() if detects(text)]
