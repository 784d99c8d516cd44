import json
import time

import pytest

from perftui.config.validation import validate
from perftui.formats.limits import MAX_NAME, MAX_SERIES
from perftui.formats.readers.jmh import parse_jmh
from perftui.formats.readers.lines import parse_lines
from perftui.harnesses.command.harness import CommandHarness, CommandSettings
from perftui.model.errors import ResultError
from perftui.model.results import TaskResult
from perftui.model.work import Outcome, TaskKind, TaskSubject
from perftui.runs.results.parsing import LISTING, MAX_BENCHMARKS, parse_result


def lines(*names):
    return parse_lines("\n".join(json.dumps({"metric": name, "values": [1]}) for name in names), "a")


def jmh(first, *names):
    metric = {"score": 1, "scoreUnit": "s/op"}
    secondary = dict.fromkeys(names, metric)
    result = {"benchmark": first, "mode": "avgt", "primaryMetric": metric, "secondaryMetrics": secondary}
    return parse_jmh(json.dumps([result]))


@pytest.mark.parametrize("parse", [lines, jmh])
def test_series_and_names_have_limits(parse):
    names = list(map(str, range(MAX_SERIES - 1)))
    assert len(parse("x" * MAX_NAME, *names)) == MAX_SERIES
    with pytest.raises(ResultError, match="more than 10,000 series"):
        parse("one", "two", *names)
    first, again, other = (parse("x" * MAX_NAME + end)[0] for end in "aab")
    assert first == again != other
    assert len(first.benchmark + first.metric) < 300


def test_a_listing_has_limits():
    harness = CommandHarness(validate(CommandSettings, {"run": "true"}), None)
    too_many = "\n".join(map(str, range(MAX_BENCHMARKS + 1)))

    def parsed(listing):
        result = TaskResult("t", "i", TaskSubject(TaskKind.BUILD), Outcome.OK, 0, 0, files={LISTING: listing})
        return parse_result(result, harness)

    assert "at most 100,000" in parsed(too_many).detail
    built = parsed(f"a\n{'x' * 200_000}")
    assert (built.outcome, built.listing) == (Outcome.OK, ("a",))
    assert "more than 100 kB" in built.warnings[0]


def test_parsing_time_is_linear_in_the_number_of_lines():
    def seconds(count):
        began = time.process_time()
        assert len(parse_lines('{"values": [1, 2, 3, 4, 5]}\n' * count, "a")[0].values) == 5 * count
        return time.process_time() - began

    assert seconds(20_000) < 80 * seconds(1000)
