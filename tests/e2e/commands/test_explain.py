import json
import shutil
import signal

import pytest

from perftui.runs.lookup import all_runs, find_run
from tests.support.projects.explained import CODE, PROFILER, slowed_run
from tests.support.projects.project import BENCH, HARNESS, Barrier
from tests.support.waiting import wait_for


@pytest.mark.slow
def test_an_explanation_is_made_once_and_travels_with_its_run(project, perftui, tmp_path, monkeypatch):
    slow = slowed_run(project, perftui, store={"url": tmp_path / "store"}, fleet={"local": 2})
    parent, history = find_run(None), perftui.output("history", "--format", "json")

    done = perftui("explain", "--json", "--speedscope", tmp_path / "out.json")

    [found] = json.loads(done.stdout)["explanations"]
    first = found["functions"][0]
    assert (found["benchmark"], found["version"], found["suspect"]) == ("a b", slow, "price")
    assert (first["function"], first["touched"], first["clear"], first["through"]) == (
        "price",
        True,
        True,
        "sorted",
    )
    assert (first["before"], first["after"]) == pytest.approx((0.004, 0.014))
    assert "+    return min('sorted')" in first["diff"]
    assert find_run(found["run"]).manifest.instances == ("local-1",)
    exported = json.loads((tmp_path / "out.json").read_text())
    assert [sum(each["weights"]) for each in exported["profiles"]] == pytest.approx([1e7, 2e7])
    assert {exported["shared"]["frames"][s[-1]]["name"] for s in exported["profiles"][0]["samples"]} == {
        "price",
        "tax",
    }

    assert perftui.report()["explanations"] == [found]
    assert "Look at price (shop.py:5)" in perftui.output("report")
    assert "```diff\n@@ -5 +5 @@\n def price():\n-    return 1" in perftui.output(
        "report", "--format", "markdown"
    )
    assert "* price" in perftui.output("explain")
    assert len(all_runs()) == 2
    assert perftui.output("history", "--format", "json") == history

    perftui("explain", "--again", "--rounds", 1)
    assert [each["rounds"] for each in perftui.report()["explanations"]] == [1]
    monkeypatch.setenv("PERFTUI_HOME", str(tmp_path / "elsewhere"))
    shutil.rmtree(project.path / ".git")
    assert [each["rounds"] for each in perftui.report(tmp_path / "store")["explanations"]] == [1]
    for file in find_run(parent.manifest.id).explanations.iterdir():
        file.write_bytes(b"damaged")
    assert perftui.report()["explanations"] == []


@pytest.mark.slow
def test_what_keeps_it_from_explaining_comes_with_a_cure(project, perftui, tmp_path):
    slow = slowed_run(project, perftui, harness=HARNESS, measure={"rounds": 3})
    named = ("explain", "--version", slow[:7])

    assert f"name it with --benchmark or --version: a b at {slow[:7]}" in perftui.refusal("explain")
    assert "has no profiler. Give --profiler" in perftui.refusal(*named)
    assert "Choose one of these: a b at" in perftui.refusal("explain", "--benchmark", "c")
    assert "not a regular expression" in perftui.refusal("explain", "--benchmark", "(")
    assert "Did you mean 'local-1'" in perftui.refusal(*named, "--instance", "local1")
    assert "Give 1 to 100" in perftui.refusal(*named, "--rounds", 0)
    assert "writable folder" in perftui.refusal(*named, "--speedscope", tmp_path / "no/such")
    failed = perftui(*named, "--rounds", 1, "--profiler", "echo no counters >&2; exit 4", expect=3)
    assert "| no counters" in failed.stderr.partition("error: There is no profile of a b")[2]
    assert (
        "printed no folded stacks" in perftui(*named, "--rounds", 1, "--profiler", "echo hi", expect=3).stderr
    )
    assert "Look at price" in perftui(*named, "--rounds", 1, "--profiler", PROFILER).stdout


@pytest.mark.slow
def test_only_a_change_of_time_or_rate_is_explained(project, perftui):
    bench = BENCH.replace('\\"ms\\"', '\\"$1\\"')
    project.commit({"bench": bench, "names": "B\nops/s\n", "value": "100"})
    project.commit({"value": "50"})
    project.configure(harness={**HARNESS, "profile": "echo work 1"}, measure={"rounds": 3})
    perftui("run")

    assert "profiles explain only time" in perftui.refusal("explain", "--benchmark", "B")
    [found] = json.loads(perftui("explain", "--benchmark", ".", "--rounds", 1, "--json").stdout)[
        "explanations"
    ]
    assert (found["before"], found["after"]) == pytest.approx((0.01, 0.02))


@pytest.mark.slow
def test_an_interrupt_cancels_the_profiling_on_a_host(project, perftui, ssh, tmp_path):
    slowed_run(project, perftui, fleet={"local": 1, "hosts": [ssh.host("far")]})
    barrier = Barrier(tmp_path / "barrier")
    process = perftui.start("explain", "--instance", "far", "--profiler", barrier.wait)
    wait_for(lambda: barrier.waiting_pid("far"), "the profiler")

    process.send_signal(signal.SIGINT)

    assert process.wait(60) == 130
    assert all_runs()[0].read_state().status == "cancelled"
    assert perftui.report()["explanations"] == []


SHOP = """import time

def total():
    return sum(range(20_000)) + rest()

def rest():
    {}
    return 1
"""


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["pytest", "asv"])
def test_a_python_project_without_its_set_up(project, perftui, kind):
    files = {
        "test_shop.py": "import pytest, shop, time\n@pytest.fixture\ndef ready():\n    time.sleep(0.1)\n"
        "def test_total(ready):\n    shop.total()\n",
        "asv.conf.json": '{"version": 1, "project": "shop", "repo": "."}',
        "benchmarks/__init__.py": "",
        "benchmarks/cart.py": "import shop, time\ndef setup():\n    time.sleep(0.001)\n"
        "def time_total():\n    shop.total()\n",
        "setup.py": "from setuptools import setup\nsetup(name='shop', version='1', packages=['shop'])",
    }
    project.commit({**files, "shop/__init__.py": SHOP.format("time.sleep(0.01)")})
    slow = project.commit({"shop/__init__.py": SHOP.format("time.sleep(0.1)")})
    project.configure(
        harness={"kind": kind, "samples": 3, "warmup": 0, "share_process": True}, measure={"rounds": 4}
    )
    perftui("run")

    done = perftui("explain", "--version", slow, "--rounds", 1, "--json")

    [found] = json.loads(done.stdout)["explanations"]
    functions = {each["function"]: each for each in found["functions"]}
    assert (found["suspect"], next(iter(functions)), functions["rest"]["path"]) == (
        "rest",
        "rest",
        "shop/__init__.py",
    )
    assert 0 < functions["total"]["before"] < functions["rest"]["before"]
    assert not {"ready", "setup"} & functions.keys()


@pytest.mark.slow
def test_a_benchmark_without_a_change_is_explained_between_any_two_versions(project, perftui):
    stacks = "total (shop.py:2);price (shop.py:6) {}\ntotal (shop.py:2);tax (shop.py:10) {}\n"
    files = {"bench": BENCH, "names": "a\nb\n", "value": "10", "shop.py": CODE.format(1)}
    first = project.commit({**files, "stacks": stacks.format(4, 6)})
    second, third = project.commit({"stacks": stacks.format(7, 3)}), project.commit()
    project.configure(harness={**HARNESS, "profile": PROFILER})
    perftui("run")

    assert "has found no change" in perftui.refusal("explain")
    assert "has compared no such benchmark" in perftui.refusal("explain", "--benchmark", "z")
    text = perftui("explain", "--benchmark", "a").stdout
    assert f"How a differs between {first[:7]} and {third[:7]}" in text
    assert "The time of price (shop.py:5) differs most, by +3 ms per operation." in text
    done = perftui("explain", "--benchmark", "b", "--version", third, "--json")
    (found,) = json.loads(done.stdout)["explanations"]
    assert (found["previous"], found["version"], found["finding"]) == (second, third, False)
    assert perftui.report()["explanations"] == []


@pytest.mark.slow
def test_the_working_tree_is_explained_without_an_earlier_run(project, perftui):
    stacks = "total (shop.py:2);price (shop.py:6) {}\ntotal (shop.py:2);tax (shop.py:10) 6\n"
    files = {"bench": BENCH, "names": "a\nb\n", "value": "10", "shop.py": CODE.format(1)}
    project.commit({**files, "stacks": stacks.format(4)})
    project.configure(harness={**HARNESS, "profile": PROFILER}, measure={"confirm": True})
    for name, text in {"value": "20", "shop.py": CODE.format(2), "stacks": stacks.format(14)}.items():
        (project.path / name).write_text(text)

    text = perftui("explain", "--against", "main", "--benchmark", "a").stdout

    assert "Why a is slower at worktree\nLook at price (shop.py:5). The commit touched it" in text
    assert {row["benchmark"] for row in perftui.rows()} == {"a"}
    assert "--against needs --benchmark" in perftui.refusal(
        "explain", perftui.status()["id"], "--against", "main"
    )
