"""The gate of a pull request."""

import re

import pytest

from tests.support.cli import events_of
from tests.support.projects.verdicts import BREAK_BUILD, changes, confirmed, start_history, values


@pytest.mark.slow
def test_a_regression_in_the_working_tree_fails_the_gate(project, perftui):
    base = start_history(project, values(a=10, b=10, score=100))
    for name, text in values(a=13, score=80, untracked=3).items():
        (project.path / name).write_text(text)

    done = perftui("compare", "main", "-o", "summary.md", expect=1)

    report = perftui.report()
    head = report["versions"][1]
    assert re.fullmatch(r"worktree-[0-9a-f]+", head)
    assert changes(report) == {("a", head): confirmed(base, 1.3), ("score", head): confirmed(base, 0.8)}
    assert done.stdout == (project.path / "summary.md").read_text()
    assert done.stdout.startswith(
        f"## Performance of project `{base[:7]}..worktree`\n\n**Failed: 2 confirmed"
    )
    assert "- ▲ `a` became 30% slower at worktree, **confirmed**" in done.stdout
    assert "| `b` | 10 ms | 10 ms | +0.0% |  | no change | 0.1% | 5 | 0.0% |" in done.stdout
    assert "| `untracked` | – | 3 ms | – |" in done.stdout
    assert "No other change was found. The pairs rule out regressions of 0.1% or more in time." in done.stdout
    assert done.stderr.endswith(
        "Failed: 2 confirmed regressions.\nRegressions of 10% or more are ruled out in the other series.\n"
        "Not judged (new): untracked.\n"
    )


@pytest.mark.slow
def test_improvements_pass_and_only_the_chosen_benchmarks_count(project, perftui):
    base = start_history(project, values(a=10, other=10, score=100))
    project.commit()
    head = project.commit(values(a=5, other=20, score=150))
    (project.path / "values/a").write_text("99\n")

    done = perftui("compare", base, "main", "--json", "--benchmark", "^(a|score)$", "-o", "summary.md")

    report = perftui.report()
    assert report["versions"] == [base, head]
    assert changes(report) == {
        ("a", head): confirmed(base, 0.5, "improvement"),
        ("score", head): confirmed(base, 1.5, "improvement"),
    }
    assert {event["version"] for event in events_of(done, "round")} == {base, head}, "compare probes nothing"
    assert (
        "**Passed: regressions of 10% or more are ruled out.**" in (project.path / "summary.md").read_text()
    )


@pytest.mark.slow
def test_a_clean_working_tree_passes(project, perftui):
    start_history(project, values(a=10))
    project.commit({"perftui.toml": project.config.read_text()})
    markdown = perftui("compare", "HEAD", "-o", "-").stdout
    assert markdown.count("are ruled out.**\n\nNo change was found. The pairs rule out") == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "measure", "doubt", "detail"),
    [
        (BREAK_BUILD, {}, "{} does not build", "| `a` | 10 ms | – |"),
        ({"hook": "[ $1 = b ] || exit 4"}, {}, "a fails only at {}", "exited with code 4"),
        pytest.param(
            {"hook": "[ $1 = b ] || sleep 600"},
            {"timeout": "2s"},
            "a times out only at {}",
            "`a` started to time out",
            marks=pytest.mark.slow,
        ),
        (
            values(a=20),
            {"confirm_rounds": 2},
            "1 suspected regression in a could not be confirmed or dismissed",
            "at least 5 pairs",
        ),
    ],
    ids=["build", "failure", "timeout", "budget"],
)
def test_the_gate_fails_safe(project, perftui, files, measure, doubt, detail):
    base = start_history(project, values(a=10, b=10), measure)
    head = project.commit(files)
    done = perftui("compare", base, head, "-o", "-", expect=3)
    assert done.stdout.count(f"**Undecided: {doubt.format(head[:7])}.**") == 1
    assert detail in done.stdout
    assert len(re.findall(r" run: .*, suspected", done.stderr)) == len(perftui.report()["changes"])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["mian"], "BASE: 'mian' names no commit in this repository. Did you mean 'main'?"),
        (["main", "HEAD"], "are the same commit"),
        (
            ["main", "main~1..main"],
            "HEAD: 'main~1..main' names no commit in this repository. Give one commit",
        ),
        (["main", "--benchmark", "("], "--benchmark: '(' is not a regular expression"),
        (["main", "-o", "bench/summary.md"], "Can't write bench/summary.md. Give -o a file"),
        (["main", "-o", "-", "--json"], "the summary can't go to stdout"),
        (["main", "-o", "summary.md", "--detach"], "use `perftui report --format markdown`"),
    ],
)
def test_bad_input_starts_no_run(project, perftui, arguments, words):
    start_history(project, values(a=10))
    assert words in perftui.refusal("compare", *arguments)
