"""Reading JUnit XML reports, as Surefire, Gradle, pytest and many other tools write them."""

import math
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from xml.etree.ElementTree import Element

from perftui.formats.identity import Duplicates
from perftui.formats.reading import Reading
from perftui.formats.text.dates import seconds_of
from perftui.formats.text.numbers import Numbers
from perftui.formats.text.xml_in_log import read_xml
from perftui.formats.units import make_series
from perftui.model.errors import ResultError
from perftui.model.imported import Entry, Origin
from perftui.model.results import SKIPPED_MARK
from perftui_runners.common.names import with_params

TAG = "testsuites?"
_MAX_LISTED = 5
_FAILED = {"failure", "error", "failed", "errored", "fail"}
_SKIPPED = {"skipped", "disabled", "notrun", "ignored", "suppressed"}
_SHARD = re.compile(
    r"(?i)(shard|worker|executor|node|part|split|run|batch|chunk|build)\W*_?\d+\b(?!\.)"
    r"|\d ?(/|of) ?\d|\d{4}-?\d\d"
)
"""A suite that is named after a shard or a date. Tests move between such suites."""
_METHOD = re.compile(r"([\w$]+)(?:\([^()]*\)|\{[^{}]*\})?(?:\[.*\](?:\(\d+\))?)?", re.DOTALL)


def metric_for_skipped(skipped: Sequence[int], metric: str = "time") -> str:
    """Return the metric name for a test's total: `metric` itself, or one like `time[skipped=2,5]`.

    `skipped` holds the positions of the skipped cases of a parameterised test. They are part of the name, so
    that totals are compared only if the same cases were skipped.
    """
    places = ",".join(map(str, skipped))
    if len(skipped) > _MAX_LISTED:
        places = f"{len(skipped)} cases #{zlib.crc32(places.encode()):08x}"
    return f"{metric}{SKIPPED_MARK}{places}]" if skipped else metric


def read_junit(text: str, reading: Reading) -> Iterator[Entry]:
    """Yield an entry for each test of each suite, if the test passed and has a time."""
    root = read_xml(text, TAG)
    cases = list(root.iter("testcase"))
    numbers = Numbers(case.get("time", "") for case in cases)
    starts = filter(None, (seconds_of(element.get("timestamp")) for element in root.iter()))
    origin = Origin(time=min(starts, default=None))
    found = [
        (test, times)
        for suite in root.iter()
        for test, times in _times(suite, numbers, reading).items()
        if any(each is not None for each in times)
    ]
    places = Counter(name for name, _ in {test for test, _ in found})
    for (name, place), times in found:
        metric = metric_for_skipped([number for number, each in enumerate(times, 1) if each is None])
        total = round(sum(each for each in times if each is not None), 12)
        is_telling = place and (places[name] > 1 or not _SHARD.search(place))
        identity = f"{name}{with_params('', {'suite': place})}" if is_telling else ""
        yield Entry(origin, make_series(name, "s", [total], metric), identity)
    if cases and not found:
        raise ResultError(
            f"none of its {len(cases):,} test cases passed with a recorded time; "
            "make the test runner record times"
        )


def _times(suite: Element, numbers: Numbers, reading: Reading) -> dict[tuple[str, str], list[float | None]]:
    """Return the time of each case (None if it has none), by its test's name and place.

    The place is the suite and the file, as far as the name does not imply them. Failed tests are left out.
    """
    times: defaultdict[tuple[str, str], list[float | None]] = defaultdict(list)
    failed, duplicates = set(), Duplicates()
    for case in suite.iterfind("testcase"):
        name = _name(case, suite_name := suite.get("name", ""))
        # Only a method's cases are added up. Cases with one display name are separate tests.
        if not (reading.is_format_1 or _METHOD.fullmatch(case.get("name", "").strip())):
            name = duplicates.name(name)
        places = () if suite_name == "pytest" else (suite_name, case.get("file", ""))
        test = name, " ".join(each for each in dict.fromkeys(places) if each and not name.startswith(each))
        marks = {case.get("status", "").lower(), case.get("result", ""), *(child.tag for child in case)}
        if marks & _FAILED:
            failed.add(test)
        elif marks & _SKIPPED:
            times[test].append(None)
        else:
            seconds = numbers.read(case.get("time", ""), f"the time of {name}")
            times[test].append(seconds if 0 <= seconds < math.inf else None)
    return {test: each for test, each in times.items() if test not in failed}


def _name(case: Element, suite: str) -> str:
    owner, name = case.get("classname", "").strip() or suite, case.get("name", "").strip()
    if not name:
        raise ResultError(f"a test case of {owner or 'its suite'} has no name; give it one")
    if suite == "pytest":
        return _node_id(owner, name)
    if method := _METHOD.fullmatch(name):
        name = method[1]
    return f"{owner}.{name}" if owner and owner != name else name


def _node_id(owner: str, name: str) -> str:
    """Return a test's pytest node id, given the `classname` and `name` in pytest's JUnit report.

    For example, `tests.test_a.TestB` and `test_c` give `tests/test_a.py::TestB::test_c`.
    """
    parts = owner.split(".")
    classes = list(takewhile(lambda part: part[:1].isupper(), reversed(parts[1:])))[::-1]
    return "::".join(["/".join(parts[: len(parts) - len(classes)]) + ".py", *classes, name])
