import json
from pathlib import Path

import pytest

from tests.support.projects.project import Project

# Over three rounds, `a` reports 9, 10 and 11 ms, plus the run's SHIFT; `b` always reports 5 ms.
HOOK = 'if [ "$1" = a ]; then echo $((8 + PERFTUI_ROUND + SHIFT)); else echo 5; fi > value\n'


@pytest.mark.slow
def test_quality_of_one_run_and_of_two(project, perftui):
    versions = project.history(versions=2, hook=HOOK)
    for name, shift in (("first", "0"), ("second", "5")):
        project.configure(measure={"rounds": 3}, env={"set": {"SHIFT": shift}})
        perftui("run", "--local", 1, "--name", name)

    alone = perftui("quality", "first", perftui.status("first")["id"])
    assert "counted only once" in alone.stderr
    assert "maxSpread needs two runs of paired" in alone.stdout
    assert ["a", "0.0%", "2", "10.00%", "10.00%", "unstable"] in [
        line.split() for line in alone.stdout.splitlines()
    ]

    done = perftui("quality", "first", "second", "--json")
    assert not done.stderr
    document = json.loads(done.stdout)
    assert (document["schema"], document["comparisons"], document["notes"]) == (1, [], [])
    (paired,) = document["strategies"]
    spreads = {(cell["version"], cell["benchmark"]): cell["max_spread"] for cell in paired["cells"]}
    assert spreads == {(v, b): spread for v in versions for b, spread in (("a", 5 / 12.5), ("b", 0))}
    assert paired["percentiles"] == {"p50": 0.2, "p90": 0.4, "p95": 0.4, "p99": 0.4, "p99.5": 0.4}
    assert [each["rsd"] for each in document["benchmarks"]] == pytest.approx([(1 / 10 + 1 / 15) / 2, 0])
    assert document["shares"] == {"stable": 0.5, "between": 0, "unstable": 0.5}


@pytest.mark.slow
def test_runs_that_cannot_be_assessed(project, perftui, tmp_path):
    project.history(versions=1)
    project.configure()
    perftui("run", "--local", 1, "--name", "good")
    other = Project(tmp_path / "other")
    other.history(versions=1, hook="exit 1\n")
    perftui("run", other.configure(), "--local", 1, "--name", "empty", expect=3)

    assert "Name runs of one project" in perftui("quality", "good", "empty", expect=2).stderr
    assert "has measured nothing" in perftui("quality", "empty", expect=3).stderr
    for bundle in Path(perftui.status("good")["store"].removeprefix("file://")).glob("results/*/*"):
        bundle.unlink()
    assert "lacks 4 rounds" in perftui("quality", "good", expect=3).stderr
