"""Selection and batching, from the command line."""

import json

import pytest

from perftui.model.results import SHARE
from tests.support.cli import events_of
from tests.support.projects.project import BENCH, HARNESS

ASV = {"kind": "asv", "samples": 3, "sample_time": "1ms", "warmup": 0}
LIBRARY = "def parse():\n    return {}\n\ndef render():\n    return {}\n"
SUITE = "import shop\n" + "".join(f"def track_{n}():\n    return shop.{n}()\n" for n in ("parse", "render"))
FILES = {"asv.conf.json": '{"version": 1}', "benchmarks/__init__.py": "", "benchmarks/a.py": SUITE}
PARSE, RENDER, NEW = "a.track_parse", "a.track_render", "a.track_new"


def selected(document):
    return [sorted(each["selected"]) for each in document["versions"]]


@pytest.mark.slow
def test_a_history_is_traced_selected_and_reused(project, perftui):
    base = project.commit({**FILES, "shop.py": LIBRARY.format(1, 1)})
    docs = project.commit({"shop.py": "# A shop.\n" + LIBRARY.format(1, 1), "README.md": "Words"})
    project.commit({"shop.py": LIBRARY.format(1, "parse()")})
    project.commit({"benchmarks/a.py": SUITE + "\ndef track_new():\n    return 1\n"})
    slow = project.commit({"shop.py": LIBRARY.format(2, "parse()")})
    project.configure(harness=ASV, measure={"select": True, "confirm": True}, fleet={"local": 2})
    assert "--select-only" in perftui.output("plan", project.config)

    done = perftui("run", "--json")

    report = perftui.report()
    # The last commit touches only `parse`, which `render` has come to call.
    assert selected(report["selection"]) == [[PARSE, RENDER], [], [RENDER], [NEW], [PARSE, RENDER]]
    assert docs not in {each["version"] for each in events_of(done, "build")}
    assert (docs, PARSE, "not-selected") in perftui.gaps()
    assert docs not in {row["version"] for row in perftui.rows()}
    parse = next(each for each in report["changes"] if each["benchmark"] == PARSE)
    assert [parse[key] for key in ("previous", "version", "exact", "status")] == [
        base,
        slow,
        True,
        "confirmed",
    ]
    assert "Selected because parse in shop.py changed" in done.stderr
    assert "Selection skips 6 of 10 cells" in perftui.output("report", "--format", "markdown")
    assert json.loads(perftui.output("export", "--format", "selection"))["skipped"] == 6

    plan = json.loads(perftui.output("plan", project.config, "--json"))
    assert selected(plan["selection"]) == selected(report["selection"])
    project.commit({"shop.py": LIBRARY.format(2, "parse()").replace("def render()", "def render(a=1)")})
    again = perftui("run", "--json", "--select-only", "--range", f"{slow}..main")
    assert selected(perftui.report()["selection"])[1] == [RENDER]
    assert len(events_of(again, "trace")) == 1  # For the two that `slow` selected, and not for the third.
    assert not events_of(again, "round")


@pytest.mark.slow
def test_a_gate_measures_only_what_is_affected_and_passes_if_nothing_is(project, perftui):
    base = project.commit({**FILES, "shop.py": LIBRARY.format(1, 1)})
    unused = project.commit({"shop.py": LIBRARY.format(1, 1) + "def spare():\n    pass\n"})
    (project.path / "shop.py").write_text(LIBRARY.format(1, 3))
    project.configure(harness=ASV, measure={"select": True, "confirm": True})

    passed = perftui("compare", base, unused)
    assert "Passed: the changes affect no benchmark" in passed.stdout + passed.stderr
    perftui("compare", base, expect=1)
    assert {row["benchmark"] for row in perftui.rows()} == {RENDER}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("use", "build"),
    [
        ("def track_new():\n    return shop.new()\n", None),
        ("from shop import new\ndef track_new():\n    return new()\n", None),
        ("def track_new():\n    return shop.new()\n", "! grep -q new benchmarks/a.py || grep -q new shop.py"),
    ],
    ids=["base runs it", "base can't import it", "base can't build it"],
)
def test_a_new_function_with_its_benchmark_selects_only_what_else_is_affected(project, perftui, use, build):
    base = project.commit({**FILES, "shop.py": LIBRARY.format(1, 1)})
    new = "def new():\n    return 1\n"
    added = project.commit({"shop.py": LIBRARY.format(1, 1) + new, "benchmarks/a.py": SUITE + use})
    slower = project.commit({"shop.py": LIBRARY.format(1, 3) + new})
    project.configure(harness=ASV, build={"command": build}, measure={"select": True, "confirm": True})

    passed = perftui("compare", base, added).stdout

    assert "Passed: the changes affect no existing benchmark" in passed
    assert f"Not judged (new): {NEW}." in passed.replace("\\", "")
    assert {row["benchmark"] for row in perftui.rows()} == {NEW}
    perftui("compare", base, slower, expect=1)
    assert {row["benchmark"] for row in perftui.rows()} == {NEW, RENDER}


@pytest.mark.slow
def test_the_logs_say_why_a_benchmark_was_not_traced(project, perftui):
    suite = {**FILES, "benchmarks/a.py": SUITE + "def track_bad():\n    raise OSError('no disk')\n"}
    project.commit({**suite, "shop.py": LIBRARY.format(1, 1)})
    project.commit({"shop.py": LIBRARY.format(1, 3)})
    project.configure(harness=ASV, measure={"select": True})
    perftui("run", "--select-only")

    assert "no disk" in perftui.output("logs", "--failures")


@pytest.mark.slow
def test_families_are_selected_whole(project, perftui):
    other = "def track_other():\n    return 1\n"
    project.commit({**FILES, "benchmarks/b.py": other, "shop.py": LIBRARY.format(1, 1)})
    project.commit({"shop.py": LIBRARY.format(1, 3)})
    project.configure(harness={**ASV, "share_process": True}, measure={"select": True})

    perftui("run", "--select-only")

    assert selected(perftui.report()["selection"]) == [["a.*", "b.*"], ["a.*"]]


@pytest.mark.slow
def test_without_a_tracer_paths_and_artifacts_decide_and_a_broken_commit_passes_its_choice_on(
    project, perftui
):
    project.commit({"bench": BENCH, "names": "a\nb\n", "value": "1", "a/x.c": "int a;", "b/x.c": "int b;"})
    project.commit({"a/x.c": "int a = 1;"})
    project.commit({"b/x.c": "int b;\nstatic unused;"})
    broken = project.commit({"b/x.c": "error"})
    project.commit({"b/x.c": "int b;\nstatic unused;"})
    build = {"command": "! grep error b/x.c && grep -h int */x.c > out", "artifacts": ["out"]}
    project.configure(harness=HARNESS, build=build, measure={"select": True, "paths": {"a": "a", "b": "b"}})

    perftui("run")

    assert selected(perftui.report()["selection"]) == [["a", "b"], ["a"], [], ["b"]]
    assert (broken, None, "build-failed") in perftui.gaps()


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"measure": {"batch": True}}, "the command harness can't measure benchmarks in batches"),
        ({"measure": {"batch": True}, "harness": {**ASV, "share_process": True}}, "can't be combined"),
        ({"measure": {"batch_under": "2 micros"}}, "is not a duration"),
        ({"measure": {"select": True}, "versions": {"releases": ["1", "2"]}}, "needs commits"),
    ],
)
def test_bad_settings_are_refused(project, perftui, tables, words):
    project.history(2)
    project.configure(**tables)

    assert words in perftui.refusal("run")


@pytest.mark.slow
def test_a_batch_names_its_member_and_a_vanished_one_never_joins(project, perftui):
    def suite(slow, names="abcd"):
        return "".join(f"def time_{n}():\n    sum(range({3000 if n == slow else 30}))\n" for n in names)

    project.commit({**FILES, "benchmarks/a.py": suite("")})
    slow = project.commit({"benchmarks/a.py": suite("b", "abc")})
    measure = {"batch": True, "batch_under": "1ms", "batch_until": "1s", "confirm": True, "threshold": 3}
    project.configure(harness=ASV, measure={**measure, "rounds": 3})

    perftui("run")

    report = perftui.report()
    confirmed = [
        (each["benchmark"], each["version"]) for each in report["changes"] if each["status"] == "confirmed"
    ]
    assert confirmed == [("a.time_b", slow)]
    members = report["batching"]["members"]
    assert [each["benchmark"] for each in members] == ["a.time_a", "a.time_b", "a.time_c"]
    (batch,) = (each for each in report["benchmarks"] if each["benchmark"] == members[0]["batch"])
    assert members[0]["sensitivity"] == pytest.approx(batch["sensitivity"] / members[0]["share"])
    assert perftui.gaps() == {(slow, "a.time_d", "absent")}
    assert {row["benchmark"] for row in perftui.rows() if row["metric"] == SHARE} == {
        m["benchmark"] for m in members
    }
    assert "3 tiny benchmarks were grouped into 1 batch" in perftui.output("report")
