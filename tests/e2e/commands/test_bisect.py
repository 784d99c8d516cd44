"""Searching between two commits."""

import re

import pytest

from tests.support.projects.verdicts import BREAK_BUILD, FIX_BUILD, changes, confirmed, start_history, values


@pytest.mark.slow
def test_each_culprit_is_found_past_broken_commits_and_inside_a_merge(project, perftui):
    good = start_history(project, values(a=10, b=10, steady=10), fleet={"local": 2})
    before = project.commit()
    first = project.commit(values(a=13), "Check twice")
    stepped_over = project.commit(BREAK_BUILD)
    project.commit(FIX_BUILD)
    last_good = project.commit()
    neighbour = project.commit(BREAK_BUILD)
    second = project.commit({**FIX_BUILD, **values(a=26)})
    project.git("switch", "-c", "topic")
    on_branch = project.commit({"note": ""})
    merged = project.commit(values(b=15))
    project.commit()
    project.git("switch", "main")
    project.commit()
    project.git("merge", "--no-ff", "-m", "Merge topic", "topic")
    merge = project.git("rev-parse", "HEAD")

    text = perftui("bisect", good, "main").stdout

    report = perftui.report()
    assert changes(report) == {
        ("a", first): confirmed(before, 1.3),
        ("a", second): confirmed(last_good, 2),
        ("b", merged): confirmed(on_branch, 1.5),
    }
    assert perftui.gaps() == {(stepped_over, None, "build-failed"), (neighbour, None, "build-failed")}
    assert f'a became 30% slower at {first[:7]}, confirmed\n  "Check twice" by Test · 10 ms → 13 ms\n' in text
    assert f"a became 2× slower between {last_good[:7]} and {second[:7]}, confirmed" in text
    assert re.findall(r"(\w+) can't be measured, so the cause may be there", text) == [neighbour[:7]]
    assert f"The change came in with the merge {merge[:7]}." in text
    assert re.search(rf"^a +{before[:7]}\.\.{first[:7]} +different +\+30%", text, re.MULTILINE)
    assert re.search(rf"^a +{good[:7]}\.\.{before[:7]} +same", text, re.MULTILINE)


@pytest.mark.slow
def test_no_change_is_said_without_measuring_every_commit(project, perftui):
    good = start_history(project, values(a=10, other=10))
    for number in range(8):
        project.commit(values(other=20 + number))
    done = perftui("bisect", good, "main", "--benchmark", "^a$", "--fail-on-regression")
    assert done.stdout.endswith(
        "No change was found. This run could detect changes of 2.0% or more in time.\n\n"
        "Passed: regressions of 10% or more are ruled out.\n"
    )
    assert len({row["version"] for row in perftui.rows()}) == 4


@pytest.mark.slow
def test_of_adjacent_commits_the_newer_is_the_culprit(project, perftui):
    good = start_history(project, values(a=10))
    bad = project.commit(values(a=20))
    perftui("bisect", good, bad, "--fail-on-regression", expect=1)
    assert changes(perftui.report()) == {("a", bad): confirmed(good, 2)}


@pytest.mark.slow
def test_the_commit_that_starts_to_hang_is_named(project, perftui):
    good = start_history(project, values(a=10), {"timeout": "2s"}, fleet={"local": 2})
    commits = [project.commit({"hook": "sleep 600"} if number == 3 else {}) for number in range(5)]
    text = perftui("bisect", good, "main").stdout
    assert changes(perftui.report()) == {("a", commits[3]): (commits[2], None, "regression", "suspected")}
    assert re.search(rf"{commits[2][:7]}\.\.{commits[3][:7]} +different +timeout", text)
    assert re.search(rf"timeout a at {commits[4][:7]}, {commits[3][:7]}, in (\d+) of \1 rounds: ", text)
    assert "next to it would be missed" not in text


@pytest.mark.slow
@pytest.mark.parametrize("flags", [["--fail-on-regression"], pytest.param([], marks=pytest.mark.slow)])
def test_a_broken_end_leaves_the_search_incomplete(project, perftui, flags):
    good = start_history(project, {**values(a=10), **BREAK_BUILD})
    project.commit(FIX_BUILD)
    project.commit()
    assert "GOOD has no measurement" in perftui("bisect", good, "main", *flags, expect=3).stdout


def test_good_must_come_before_bad(project, perftui):
    fork = start_history(project, values(a=10))
    project.commit()
    project.git("switch", "-c", "topic", fork)
    project.commit({"note": ""})
    project.git("checkout", "--orphan", "stranger")
    project.commit()
    assert "swap GOOD and BAD" in perftui("bisect", "main", fork, expect=2).stderr
    assert f"use {fork[:10]} as GOOD" in perftui.refusal("bisect", "topic", "main")
    assert "They share no history" in perftui.refusal("bisect", "stranger", "main")
    assert "are the same commit" in perftui.refusal("bisect", "main", "main")
    assert "BAD: 'mian' names no commit" in perftui.refusal("bisect", fork, "mian")
