"""Reading the `regression-xml` format: nested projects and benchmarks, each benchmark with a score."""

import math
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from perftui.formats.limits import shortened
from perftui.formats.text.dates import seconds_of
from perftui.formats.text.numbers import Numbers
from perftui.formats.text.xml_in_log import read_xml
from perftui.formats.units import UNKNOWN_METRIC, make_series
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin

TAG = "project"


def has_regression_xml(text: str) -> bool:
    return bool(re.search(r"<project\s+name\s*=", text) and re.search(r"<benchmark[\s>]", text))


def read_regression_xml(text: str, unit: str | None) -> Iterator[Entry]:
    root = read_xml(text, TAG)
    numbers = Numbers(score.text or "" for score in root.iter("score"))
    for project in root.iterfind(TAG):
        starts = filter(None, (seconds_of(start.text) for start in project.iter("starttime")))
        origin = Origin(time=min(starts, default=None), project=project.get("name", "").strip())
        for name, benchmark in _benchmarks(project):
            score = numbers.read(benchmark.findtext("score", ""), f"the score of {name}")
            if not math.isfinite(score):
                continue
            yield Entry(origin, make_series(name, unit or "", [score], "" if unit else UNKNOWN_METRIC))
            start, stop = (seconds_of(benchmark.findtext(tag)) for tag in ("starttime", "stoptime"))
            if start is not None and stop is not None and stop >= start:
                yield Entry(origin, make_series(name, "s", [round(stop - start, 6)], "time:elapsed"))


def _benchmarks(project: Element) -> Iterator[tuple[str, Element]]:
    """Yield each benchmark's name and element, in the file's order.

    The name includes those of the elements between `project` and the benchmark, as in `outer/inner`.
    """
    waiting = [("", child) for child in reversed(project)]
    while waiting:
        above, element = waiting.pop()
        if element.tag not in (TAG, "benchmark"):
            continue
        labels = (element.get("name"), element.findtext("name"), element.findtext("id"), element.get("id"))
        if not (own := next((label.strip() for label in labels if label and label.strip()), "")):
            raise ResultError(f"a <{element.tag}> has neither an id nor a name; give it one")
        name = shortened(above + own)
        if element.tag == "benchmark":
            yield name, element
        waiting += [(f"{name}/", child) for child in reversed(element)]
