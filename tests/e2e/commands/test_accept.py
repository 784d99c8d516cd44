"""Accepting a regression, in a gate and in the history. The benchmarks print chosen values."""

import json

import pytest

from tests.support.projects.verdicts import start_history, values


def history_changes(perftui):
    found = json.loads(perftui("history", "--changes", "--json").stdout)["changes"]
    return {(each["benchmark"], each["version"]): (each["accepted"], each["note"]) for each in found}


def test_a_trailer_anywhere_in_a_pull_request_accepts_its_regression(project, perftui):
    base = start_history(project, values(parse=10, render=10))
    project.git("checkout", "-q", "-b", "side")
    project.commit(values(parse=12))
    trailer = project.commit(
        subject="Explain it\n\nperf-accept: parse 25%\r\n\nCo-authored-by: A <a@b.invalid>"
    )
    project.git("checkout", "-q", "main")
    project.git("merge", "-q", "--no-ff", "-m", "Merge", "side")

    markdown = perftui("compare", base).stdout

    assert "beyond what is accepted." in markdown
    assert "became 20% slower" in markdown
    assert f"Up to 25% is accepted, by the Perf-Accept line of {trailer[:7]}." in markdown
    assert [(each["direction"], each["accepted"]) for each in perftui.report()["changes"]] == [
        ("regression", True)
    ]


def test_a_trailer_before_the_base_or_a_malformed_one_accepts_nothing(project, perftui):
    start_history(project, values(parse=10))
    base = project.commit(subject="Old\n\nPerf-Accept: parse 25%")
    head = project.commit(values(parse=12), "New\n\nPerf-Accept: parse 25\nPerf-Accept: prase 25%")

    markdown = perftui("compare", base, head, expect=1).stdout

    assert f"The line 'Perf-Accept: parse 25' of {head[:7]} accepts nothing" in markdown
    assert f"'prase' in the Perf-Accept line of {head[:7]} matches no benchmark" in markdown


@pytest.mark.slow
def test_the_flag_accepts_up_to_its_size_and_a_name_needs_no_escaping(project, perftui):
    base = start_history(project, {"values/sort[n=1]": "10"})
    head = project.commit({"values/sort[n=1]": "30"})

    perftui("compare", base, head, "--accept", "sort[n=1] 3x")
    markdown = perftui("compare", base, head, "--accept", "sort 150%", expect=1).stdout

    assert "Only up to 150% is accepted, by --accept." in markdown
    assert "as in 'Parse.large 25%'" in perftui.refusal("compare", base, head, "--accept", "sort")


@pytest.mark.slow
def test_outside_a_gate_a_trailer_covers_no_other_commit_that_the_run_has_skipped(project, perftui):
    first = start_history(project, values(a=10, b=10))
    project.commit(subject="Nothing\n\nPerf-Accept: a 50%")
    project.git("checkout", "-q", "-b", "side")
    project.commit(values(b=13), "Check more\n\nPerf-Accept: b 50%")
    project.git("checkout", "-q", "main")
    project.git("merge", "-q", "--no-ff", "-m", "Merge", "side")
    project.commit(values(a=13))
    project.commit()
    project.configure(measure={"confirm": True}, versions={"range": f"{first}..main", "step": 9})

    perftui("run")

    found = {each["benchmark"]: (each["exact"], each["accepted"]) for each in perftui.report()["changes"]}
    assert found == {"a": (True, False), "b": (True, True)}


@pytest.mark.slow
def test_the_history_and_its_alerts_respect_what_is_accepted(project, perftui, tmp_path):
    alerts, ready = tmp_path / "alerts", tmp_path / "ready"
    hook = f'test -e {ready} && echo "$PERFTUI_BENCHMARK $PERFTUI_VERSION" >> {alerts}'
    first = start_history(project, values(a=10, b=10))
    project.configure(measure={"confirm": True}, collect={"hook": hook}, versions={"range": f"{first}..main"})
    merged = project.commit(values(a=12), "Check more\n\nPerf-Accept: a 25%")
    marked, later = project.commit(values(b=20)), project.commit(values(a=14, b=40))
    perftui("collect", expect=None)

    assert "Several regressions match" in perftui.refusal("accept", "b", "--note", "Why")
    assert "Say why" in perftui.refusal("accept", "b", marked)
    assert (
        "confirmed and accepted"
        in perftui("accept", "b", marked[:7], "--note", "It now <b>checks</b>").stdout
    )
    ready.touch()
    perftui("collect")

    assert sorted(alerts.read_text().splitlines()) == [f"a {later}", f"b {later}"]
    expected = {
        ("a", merged): (True, f"Up to 25% is accepted, by the Perf-Accept line of {merged[:7]}."),
        ("b", marked): (True, "It now <b>checks</b>"),
        ("a", later): (False, None),
        ("b", later): (False, None),
    }
    assert history_changes(perftui) == expected
    perftui("history", "--rebuild")
    assert history_changes(perftui) == expected
    perftui("accept", "b", "--undo")
    assert history_changes(perftui)["b", marked] == (False, None)
