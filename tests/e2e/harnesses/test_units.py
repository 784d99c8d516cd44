"""Units, directions and the value of a round, in real runs."""

import json

import pytest

from tests.support.cli import events_of
from tests.support.projects.result_files import changes_of, series_of

RULE = (
    '\n[[rules]]\nbenchmark = "^game"\nbetter = "lower"\n\n[[rules]]\nmetric = "points"\nbetter = "higher"\n'
)


def commit(project, **results):
    lines = (
        json.dumps({"name": name, "unit": unit, "values": values}) for name, (unit, values) in results.items()
    )
    return project.commit({"results": "\n".join(lines)})


def configure(project, **tables):
    return project.configure(
        harness={"run": "cat results", "format": "lines"}, measure={"confirm": True}, **tables
    )


@pytest.mark.slow
def test_slowdowns_are_confirmed_whatever_the_prefix_and_however_few_calls_they_hit(project, perftui):
    commit(project, copy=("GB/s", [1.2]), solve=("MFLOPS", [800]), parse=("ms", [1] * 10))
    commit(project, copy=("MB/s", [600]), solve=("GFLOP/s", [0.4]), parse=("ms", [1] * 8 + [20] * 2))
    configure(project)

    done = perftui("run", "--json")

    changes = perftui.report()["changes"]
    assert {each["benchmark"]: each["ratio"] for each in changes} == pytest.approx(
        {"copy": 0.5, "solve": 0.5, "parse": 4.8}
    )
    assert {(each["direction"], each["status"]) for each in changes} == {("regression", "confirmed")}
    last = next(each for each in events_of(done, "round") if each["version"] == project.commits[1])
    assert (last["medians"][2]["value"], last["means"][2]["value"]) == (0.001, 0.0048)


@pytest.mark.slow
def test_a_new_rule_turns_the_run_and_the_whole_history_round(project, perftui):
    for points in (20, 10, 5):
        commit(project, game=("points", [points]))
    configure(project, versions={"range": "{}..{}".format(*project.commits[:2])})
    perftui("run")
    assert [each["direction"] for each in changes_of(perftui)] == ["improvement"]

    config = configure(project, versions={"range": "{}..{}".format(*project.commits[1:])})
    config.write_text(config.read_text() + RULE)
    perftui("run")

    assert [each["direction"] for each in perftui.report()["changes"]] == ["regression"]
    assert {row["better"] for row in perftui.rows()} == {"higher"}
    (series,) = series_of(perftui)
    assert (series["better"], [each["value"] for each in series["points"]]) == ("higher", [20, 10, 5])
    assert [each["direction"] for each in changes_of(perftui)] == ["regression", "regression"]
