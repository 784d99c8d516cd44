"""Reading the XML of Catch2 2 and 3 (`--reporter xml`)."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from perftui.formats.identity import Duplicates
from perftui.formats.limits import shortened
from perftui.formats.text.numbers import Numbers
from perftui.formats.text.xml_in_log import read_xml
from perftui.formats.units import summary_series
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin

TAG = "Catch|Catch2TestRun"


def read_catch2(text: str) -> Iterator[Entry]:
    """Yield an entry for each benchmark that has a mean. One that has failed has none."""
    root = read_xml(text, TAG)
    numbers = Numbers(mean.get("value", "") for mean in root.iter("mean"))
    for run in root:
        # A generator runs a benchmark once for each value, under one name.
        program, duplicates = run.get("name", "").removesuffix(".exe"), Duplicates()
        for path, benchmark in _benchmarks(run):
            name, mean = duplicates.name(path), benchmark.find("mean")
            value = None if mean is None else numbers.read(mean.get("value", ""), f"the mean of {name}")
            if series := summary_series(name, "ns", value):
                yield Entry(Origin(), series, program and f"{program}::{series.benchmark}")


def _benchmarks(run: Element) -> Iterator[tuple[str, Element]]:
    """Yield each benchmark's element, with its name after those of its test case and its sections."""
    waiting = [("", child) for child in reversed(run)]
    while waiting:
        above, element = waiting.pop()
        name = shortened(above + element.get("name", "").strip())
        if element.tag == "BenchmarkResults":
            if not element.get("name", "").strip():
                raise ResultError(f"a benchmark in {above.rstrip('/')!r} has no name; give it one")
            yield name, element
        elif element.tag in ("Group", "TestCase", "Section"):
            inner = above if element.tag == "Group" else f"{name}/"
            waiting += [(inner, child) for child in reversed(element)]
