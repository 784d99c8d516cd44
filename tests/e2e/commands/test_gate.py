"""A gate passes only on evidence. The benchmarks print chosen values, so the machine does not matter."""

import json

import pytest

from tests.support.projects.verdicts import start_history, values

PRINTS = {"run": "sh results", "format": "lines"}


def printing(*results):
    """The file for `PRINTS`."""
    return {"results": "".join(f"echo '{json.dumps(each)}'\n" for each in results)}


def compare(project, perftui, before, after, *flags, expect, **tables):
    """Of two lists of results. Returns the Markdown summary."""
    project.configure(harness=PRINTS, measure={"confirm": True, **tables.pop("measure", {})}, **tables)
    base, head = project.commit(printing(*before)), project.commit(printing(*after))
    return perftui("compare", base, head, *flags, expect=expect).stdout


def result(value, unit="ms", **labels):
    return {"unit": unit, "values": value if isinstance(value, list) else [value], **labels}


@pytest.mark.slow
def test_noise_leaves_the_gate_undecided_and_says_what_a_decision_takes(project, perftui):
    noise = 'case $1 in loud) echo $((10 + $(echo "$PERFTUI_VERSION $PERFTUI_ROUND" | cksum | cut -d" " -f1) % 30)) > values/loud;; esac'  # noqa: E501
    dates = {"GIT_AUTHOR_DATE": "2024-01-01T12:00:00Z", "GIT_COMMITTER_DATE": "2024-01-01T12:00:00Z"}
    start_history(project, values(loud=10, quiet=10), {"detect_rounds": 6, "confirm": False})
    project.commit({"hook": noise}, **dates)

    markdown = perftui("compare", "HEAD", "--detect", "5%", expect=3).stdout

    assert "**Undecided: a regression of 5.0% is not ruled out in loud.**" in markdown
    assert "Regressions of 5.0% or more are ruled out in 1 of 2 series." in markdown
    assert "A decision would take about" in markdown
    report = perftui.report()
    assert (report["gate"]["outcome"], report["gate"]["detect"]) == ("undecided", 0.05)
    assert [each["benchmark"] for each in report["gate"]["undecided"]] == ["loud"]
    assert report["gate"]["seconds_needed"] > 0
    assert {each["benchmark"]: each["pairs"] for each in report["benchmarks"]} == {"loud": 8, "quiet": 5}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ("64", "128", 1),
        ("0", "16", 1),
        ("64", "64", 0),
        ("$((PERFTUI_ROUND % 2 * 80))", "$((PERFTUI_ROUND / 2 % 2 * 80))", 0),
    ],
    ids=["twice the bytes", "a first object", "the same", "an object that comes and goes"],
)
def test_a_few_more_allocated_bytes_fail_the_gate_unless_they_are_noise(
    project, perftui, before, after, code
):
    line = """echo '{"metric": "allocated", "unit": "B/op", "values": ['%s']}'\n"""
    project.configure(harness=PRINTS, measure={"confirm": True, "rounds": 4, "metrics": ["allocated"]})
    base, head = (project.commit({"results": line % each}) for each in (before, after))

    perftui("compare", base, head, expect=code)

    assert len(perftui.report()["changes"]) == code


@pytest.mark.slow
def test_a_smoke_test_judges_nothing(project, perftui):
    markdown = compare(project, perftui, [result(1)], [result(9)], "--smoke", expect=0)

    assert "**Smoke test: the benchmarks built and ran. Nothing was judged.**" in markdown
    assert "Passed" not in markdown
    assert (perftui.report()["changes"], perftui.report()["measured"]) == ([], 2)
    extended = perftui("extend", perftui.status()["id"], "--rounds", "6", expect=3).stdout
    assert ("9× slower" in extended, "Nothing was judged" in extended) == (True, False)
    (project.path / "results").write_text("exit 1")
    assert "Smoke test failed: main fails" in perftui("compare", "HEAD", "--smoke", expect=3).stdout


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [("echo out of luck >&2; exit 4", "failed"), pytest.param("sleep 60", "timeout", marks=pytest.mark.slow)],
)
def test_a_head_that_mostly_fails_does_not_pass_and_every_report_counts_it(project, perftui, fault, outcome):
    base = start_history(
        project, values(a=10), {"rounds": 10, "timeout": "2s" if outcome == "timeout" else "1m"}
    )
    head = project.commit({"hook": f'[ "$PERFTUI_ROUND" -le 2 ] || {{ {fault}; }}'})

    done = perftui("compare", base, head, expect=3)

    assert f"a gave no value in 8 of 10 rounds at {head[:7]}, and in 0 of 10 at {base[:7]}" in done.stdout
    assert f"- {outcome}: `a` at {head[:7]}, in 8 of 10 rounds" in done.stdout
    assert outcome == "timeout" or "  ```text\n  out of luck\n  ```" in done.stdout
    for text in (done.stderr, perftui.output("report"), perftui.output("report", "--format", "html")):
        assert f"{head[:7]}, in 8 of 10 rounds" in text
    for document in (perftui.report(), perftui.status()):
        [failure] = document["failures"]
        assert [failure[key] for key in ("version", "failed", "rounds", "outcome")] == [head, 8, 10, outcome]


@pytest.mark.slow
def test_a_series_that_is_no_longer_printed_is_a_gap(project, perftui):
    both = [result(1, name="kept"), result(1, name="gone")]

    markdown = compare(project, perftui, both, both[:1], expect=0)

    head = project.commits[-1]
    assert perftui.gaps() == {(head, "gone", "absent")}
    assert f"Not judged (no longer reported at {head[:7]}): gone." in markdown
    assert f"No change was found, but the newest version, {head[:7]}, was not measured in gone." in markdown
    assert "gone no longer reports time" in perftui("compare", *project.commits, "--strict", expect=3).stdout


def test_a_series_that_is_printed_only_now_and_then_does_not_pass(project, perftui):
    project.configure(harness=PRINTS, measure={"rounds": 8})
    files = printing(result(1, name="kept"), result(1, name="rare"))
    project.commit(files)
    (project.path / "results").write_text(
        files["results"].replace("\n", '\n[ "$PERFTUI_ROUND" -le 5 ] || exit 0\n', 1)
    )

    assert "rare gave no value in 3 of 8 rounds at worktree" in perftui("compare", "HEAD", expect=3).stdout


def test_rare_costs_prefixes_and_known_directions_are_all_confirmed(project, perftui):
    before = [
        result([1] * 10, name="rare"),
        result(1.2, "GB/s", name="copy"),
        result(800, "MFLOPS", name="solve"),
    ]
    after = [
        result([1] * 8 + [20] * 2, name="rare"),
        result(600, "MB/s", name="copy"),
        result(400, "MFLOPS", name="solve"),
    ]

    markdown = compare(project, perftui, before, after, expect=1)

    assert "**Failed: 3 confirmed regressions.**" in markdown
    for words in ("`rare` became 4.8× slower", "`copy` became 2× slower", "`solve` became 2× slower"):
        assert words in markdown


@pytest.mark.slow
def test_units_that_cannot_be_converted_do_not_pass(project, perftui):
    same = result(1, name="same")

    markdown = compare(
        project, perftui, [same, result(5, "J", name="x")], [same, result(5, name="x")], expect=3
    )

    assert "x changed its unit from 'J' to 's', and the two can't be converted" in markdown


@pytest.mark.slow
def test_a_change_on_a_guessed_direction_passes_only_once_a_rule_says_so(project, perftui):
    markdown = compare(project, perftui, [result(800, "zorps")], [result(400, "zorps")], expect=3)
    assert "main changed, and it is not known whether higher or lower is better" in markdown

    config = project.config.read_text()
    for better, code in (("higher", 1), ("lower", 0)):
        project.config.write_text(f'{config}\n[[rules]]\nmetric = "zorps"\nbetter = "{better}"\n')
        perftui("compare", *project.commits, expect=code)


def test_a_rule_may_spell_a_prefix_and_one_that_matches_nothing_is_named(project, perftui):
    before, after = ([result(value, "MB/s", metric="MB/s")] for value in (400, 800))
    project.configure(harness=PRINTS, measure={"confirm": True})
    with project.config.open("a") as config:
        config.write(
            '[[rules]]\nmetric = "MB/s"\nbetter = "lower"\n[[rules]]\nmetric = "x"\nbetter = "lower"\n'
        )
    versions = [project.commit(printing(*each)) for each in (before, after)]

    markdown = perftui("compare", *versions, expect=1).stdout

    assert ("Rule 1 of" in markdown, "Rule 2 of" in markdown) == (False, True)


@pytest.mark.slow
def test_without_a_list_the_choice_is_among_the_results(project, perftui):
    before, after = ([result(1, name="a"), result(value, name="b")] for value in (1, 2))

    compare(project, perftui, before, after, "--benchmark", "a", expect=0)

    assert {row["benchmark"] for row in perftui.rows()} == {"a"}
    assert (
        "harness.exclude; it reported: a, b"
        in perftui("compare", "HEAD", "--benchmark", "z", expect=3).stdout
    )


def test_a_change_from_zero_has_one_estimate(project, perftui):
    project.configure(harness=PRINTS, measure={"confirm": True})
    base = project.commit(printing(result(0, "allocs/op")))
    project.commit({"results": """echo '{"unit": "allocs/op", "values": [3.0'$((PERFTUI_ROUND % 7))']}'"""})

    perftui("compare", base, "HEAD", expect=1)

    [change], [benchmark] = (perftui.report()[key] for key in ("changes", "benchmarks"))
    assert [change["before"], change["after"]] == benchmark["values"]


def test_a_pattern_that_matches_no_metric_is_an_error(project, perftui):
    both = [result(1), result(1, "B", metric="memory")]

    markdown = compare(project, perftui, both, both, expect=2, measure={"metrics": ["time", "memroy"]})

    assert "measure.metrics: 'memroy' matches no metric. The metrics are memory, time." in markdown


def test_a_change_below_the_floor_is_no_finding_and_one_above_it_is(project, perftui):
    def allocations(tiny, real):
        return [result(tiny, "B/op", name="tiny"), result(real, "B/op", name="real")]

    markdown = compare(project, perftui, allocations(0.00001, 0.00001), allocations(0.0003, 16), expect=1)

    report = perftui.report()
    assert [(each["benchmark"], each["status"]) for each in report["changes"]] == [("real", "confirmed")]
    assert "| negligible |" in markdown
    assert report["gate"]["undecided"] == []


@pytest.mark.slow
def test_the_summary_says_which_base_was_used_and_how_many_builds_were_cached(project, perftui):
    fork = start_history(project, values(a=10))
    project.configure(build={"command": "touch out", "artifacts": ["out"]})
    project.commit(values(a=5))
    project.git("switch", "-q", "-c", "docs", fork)
    project.commit({"README": "Words"})

    first, second = (perftui("compare", "main").stdout for _ in range(2))

    assert f"The base is {fork[:7]}, the merge base of main and HEAD" in first
    assert "0 of 2 builds from the cache" in first
    assert "2 of 2 builds from the cache" in second
    assert perftui.report()["builds"] == {"total": 2, "cached": 2}
    assert "`perftui compare main...docs`" in perftui("compare", "main", "docs", expect=3).stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["compare", "main", "--detect", "5"], "--detect: 5 is ambiguous; write '5%' or '500%'."),
        (["compare", "main", "--detect", "0%"], "give a size above zero"),
        (
            ["compare", "main", "--detect", "some"],
            "--detect: 'some' is not a percentage; write it like '5%'.",
        ),
    ],
)
def test_a_bad_size_starts_no_run(project, perftui, arguments, words):
    start_history(project, values(a=10))
    assert words in perftui.refusal(*arguments)
