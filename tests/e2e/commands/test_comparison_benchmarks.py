"""A comparison measures both versions with the same benchmarks, however the head has changed them."""

import sys

import pytest

from tests.support.plugins import install_example
from tests.support.programs import require

SWAPPING = """
class Swapping(Scripts):
    def swappable_files(self, project):
        return ["bench/**"]

    def can_swap(self, one, other):
        return one.read(["layout"]) == other.read(["layout"])

    def own_source(self, benchmark, read):
        return read([f"bench/{benchmark}.sh"])

    def list_benchmarks(self, site):
        listing = "ls bench | sed -n 's/[.]sh$//p' | grep -vx -f skipped"
        return [shell("list", f"touch skipped; {listing}", stdout=site.listing)]
"""
PROGRAM = "cost() { echo $(($1 * %d)); }\n"
NEW_API = "extra() { echo 3; }\n"


@pytest.fixture
def shop(project, tmp_path, monkeypatch):
    """A project whose benchmarks print what its program says that a workload costs."""
    site = install_example(
        "harness",
        "[perftui.harnesses]\nswapping = mine:Swapping\n",
        tmp_path,
        monkeypatch,
        SWAPPING,
    )
    monkeypatch.syspath_prepend(site)
    project.configure(harness={"kind": "swapping"}, measure={"confirm": True})
    project.commit({"program": PROGRAM % 1, **benchmarks(old="cost 10", other="cost 1")})
    yield project
    sys.modules.pop("mine", None)


def benchmarks(**bodies):
    return {f"bench/{name}.sh": body and f"set -e; . ./program; {body}" for name, body in bodies.items()}


def milliseconds(perftui):
    return {
        each["benchmark"]: [value and round(value * 1000) for value in each["values"]]
        for each in perftui.report()["benchmarks"]
    }


@pytest.mark.slow
def test_a_larger_workload_is_no_regression_and_uncommitted_benchmarks_count(shop, perftui):
    for path, text in benchmarks(old="cost 20", added="cost 7").items():
        (shop.path / path).write_text(text)
    (shop.path / "bench/other.sh").unlink()

    markdown = perftui("compare", "main").stdout

    assert milliseconds(perftui) == {"old": [20, 20], "added": [7, 7]}
    assert "the files from the head are used on both versions where possible" in markdown
    assert "Not judged (removed): other." in markdown
    assert {gap[1:] for gap in perftui.gaps()} == {("other", "absent")}


@pytest.mark.slow
@pytest.mark.parametrize(("factor", "code"), [(1, 0), (2, 1)])
def test_the_bases_benchmark_serves_where_the_heads_needs_a_new_api(shop, perftui, factor, code):
    edited = benchmarks(old="extra > /dev/null; cost 20", other="cost 2", new="extra")
    head = shop.commit({"program": PROGRAM % factor + NEW_API, **edited})

    markdown = perftui("compare", "HEAD~", "HEAD", "--strict", "--local", "2", expect=code).stdout

    assert milliseconds(perftui) == {"old": [10, 10 * factor], "other": [2, 2 * factor], "new": [None, 3]}
    assert "The head's old can't run on the base, so the base's benchmark code was used" in markdown
    assert "Not judged (new): new." in markdown
    report = perftui.report()
    assert {(each["benchmark"], each["version"]) for each in report["changes"]} == (
        {("old", head), ("other", head)} if code else set()
    )
    assert (perftui.gaps(), report["failures"]) == ({(shop.commits[0], "new", "absent")}, [])
    # A round that moves between the instances may be measured twice, and is then also a link.
    rows = [row for row in perftui.rows() if row["phase"] != "link"]
    phases = {(row["phase"], *row["values"]) for row in rows if row["benchmark"] == "old"}
    assert phases == {("plan", 0.02 * factor), ("fallback", 0.01), ("fallback", 0.01 * factor)}


@pytest.mark.slow
@pytest.mark.parametrize(("factor", "code"), [(1, 0), (2, 1)])
def test_a_renamed_benchmark_that_needs_a_new_api_is_compared_under_its_old_name(shop, perftui, factor, code):
    renamed = benchmarks(old=None, other="echo 1", fresh="extra > /dev/null; cost 10")
    shop.commit({"program": PROGRAM % factor + NEW_API, **renamed})

    markdown = perftui("compare", "HEAD~", "HEAD", "--strict", expect=code).stdout

    assert milliseconds(perftui) == {"old": [10, 10 * factor], "other": [1, 1], "fresh": [None, 10 * factor]}
    assert "The head may have renamed old, so the base's benchmark code was used" in markdown
    assert "removed" not in markdown
    assert perftui.gaps() == {(shop.commits[0], "fresh", "absent")}


@pytest.mark.slow
def test_no_pass_if_a_benchmark_and_its_api_are_both_renamed(shop, perftui):
    renamed = benchmarks(old=None, other="echo 1", fresh="price 10")
    shop.commit({"program": PROGRAM.replace("cost", "price") % 2, **renamed})

    assert "source of old runs on both versions" in perftui("compare", "HEAD~", "HEAD", expect=3).stdout


@pytest.mark.slow
def test_no_pass_if_neither_benchmark_runs_on_both(shop, perftui):
    shop.commit(
        {"program": PROGRAM.replace("cost", "price") % 1, **benchmarks(old="price 10", other="echo 1")}
    )

    markdown = perftui("compare", "HEAD~", "HEAD", expect=3).stdout

    assert "**Undecided: neither the head's nor the base's source of old runs on both versions.**" in markdown
    assert "with the head's benchmarks, benchmark exited with code 127" in markdown
    assert "with the base's benchmarks, benchmark exited with code 127" in markdown


@pytest.mark.slow
def test_a_benchmark_that_skips_itself_at_the_head_does_not_pass(shop, perftui):
    (shop.path / "skipped").write_text("old\n")

    markdown = perftui("compare", "main", expect=3).stdout

    assert "worktree does not run old, although the benchmark was not removed" in markdown


@pytest.mark.slow
def test_edited_benchmarks_that_cannot_be_swapped_neither_pass_nor_fail(shop, perftui):
    shop.commit({"layout": "new", **benchmarks(old="cost 20")})

    markdown = perftui("compare", "HEAD~", "HEAD", expect=3).stdout

    assert "neither the head's nor the base's source of old runs on both versions" in markdown
    assert perftui.report()["changes"] == []


@pytest.mark.slow
def test_the_command_harness_swaps_nothing(project, perftui):
    script = 'echo \'{"unit": "ms", "values": [%d]}\''
    harness = {"run": "sh bench/run.sh", "format": "lines", "sources": ["bench"]}
    project.configure(harness=harness, measure={"confirm": True})
    project.commit({"bench/run.sh": script % 1})
    (project.path / "bench/run.sh").write_text(script % 2)

    assert "The benchmark's own source changed too." in perftui("compare", "main", expect=1).stdout


@pytest.mark.slow
def test_pinned_benchmarks_that_do_not_run_on_the_base_do_not_pass(shop, perftui, tmp_path):
    shop.commit({"program": PROGRAM % 2 + NEW_API})
    (tmp_path / "bench").mkdir()
    for path, text in benchmarks(old="extra > /dev/null; cost 10", other="echo 1").items():
        (tmp_path / path).write_text(text)
    shop.configure(harness={"kind": "swapping"}, pin={"folder": tmp_path / "bench"})

    assert "pinned source of old can't be measured" in perftui("compare", "HEAD~", "HEAD", expect=3).stdout


SUITE = """from shop import {names}

def track_total():
    return total({items})

track_total.unit = "bytes"
"""


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_an_asv_module_that_gains_an_api_is_still_compared(project, perftui):
    files = {
        "setup.py": "from setuptools import setup\nsetup(name='shop', version='1', packages=['shop'])",
        "shop/__init__.py": "def total(items):\n    return items\n",
        "asv.conf.json": '{"version": 1, "project": "shop", "repo": "."}',
        "benchmarks/__init__.py": "",
        "benchmarks/cart.py": SUITE.format(names="total", items=10),
    }
    project.commit(files)
    perftui("init", "--harness", "asv")
    project.git("switch", "-q", "-c", "feature")
    added = SUITE.format(names="tax, total", items=50) + "\ndef track_tax():\n    return tax()\n"
    program = "def total(items):\n    return {} * items\n\ndef tax():\n    return 1\n"
    (project.path / "benchmarks/cart.py").write_text(added)

    for factor, code in ((2, 1), (1, 0)):
        (project.path / "shop/__init__.py").write_text(program.format(factor))
        markdown = perftui("compare", "main", expect=code, timeout=280).stdout

        values = {each["benchmark"]: each["values"] for each in perftui.report()["benchmarks"]}
        assert values["cart.track_total"] == pytest.approx([10, 10 * factor])
        assert "Not judged (new): cart.track\\_tax." in markdown
        assert "removed" not in markdown
        assert {gap[1:] for gap in perftui.gaps()} == {("cart.track_tax", "absent")}


GO_BENCHMARK = """package shop

import "testing"

func Benchmark{name}(b *testing.B) {{
\tb.ReportMetric(float64({call}), "misses/op")
}}
"""


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_go_benchmarks_that_do_not_compile_on_the_base_give_way_to_its_own(project, perftui):
    require("go")
    program = "package shop\n\nfunc Cost(items int) int { return %d * items }\n"
    project.commit(
        {
            "go.mod": "module shop\n\ngo 1.19\n",
            "shop.go": program % 1,
            "shop_test.go": GO_BENCHMARK.format(name="Cost", call="Cost(10)"),
        }
    )
    added = GO_BENCHMARK.format(name="Tax", call="Tax()")
    project.commit({"shop.go": program % 2 + "\nfunc Tax() int { return 1 }\n", "tax_test.go": added})
    project.configure(
        harness={"kind": "go", "args": "-benchtime 1x"}, measure={"confirm": True, "metrics": ["misses/op"]}
    )

    markdown = perftui("compare", "HEAD~", "HEAD", expect=1, timeout=500).stdout

    [change] = perftui.report()["changes"]
    assert (change["before"], change["after"]) == pytest.approx((10, 20))
    assert "Not judged (new):" in markdown
    assert "build-failed" not in markdown
