"""The values in the views that compare: Scaling, Configurations and Rivals."""

import json
from pathlib import Path

import pytest

from tests.report.web.histories import history_of, measured

pytestmark = pytest.mark.slow


def linear(sizes, **costs):
    """Return the values of a benchmark whose time is its size times each version's cost."""
    return {f"sort[size={size}]": {version: size * cost for version, cost in costs.items()} for size in sizes}


@pytest.mark.parametrize("sizes", [((2, 20, 200), (2, 20, 200, 2000)), ((2, 20, 200, 2000), (2, 20, 200))])
def test_linear_growth_stays_linear_when_a_size_is_added_or_dropped(perftui, tab, tmp_path, sizes):
    lines = (
        {"benchmark": "scan", "size": size, "version": version, "unit": "ms", "values": [size * cost]}
        for version, cost, of_version in (("1.0", 30, sizes[0]), ("2.0", 3, sizes[1]))
        for size in of_version
    )
    (results := tmp_path / "results.jsonl").write_text("\n".join(map(json.dumps, lines)))
    perftui.output("import", results, "--project", "shop")
    tab.open(Path(perftui.output("publish", "-o", tmp_path / "site").strip()).as_uri())
    tab.click("Scaling")

    largest = {2000: ("2 to 2,000", "6 s"), 200: ("2 to 200", "600 ms")}[sizes[1][-1]]
    assert tab.rows() == [["scan", "default", *largest, "n1.00 1.0", "n1.00 2.0"]]
    assert tab.page.locator(".plot .point").count() == 7


def test_a_curve_is_bent_neither_by_new_machines_nor_by_a_version_with_one_size(visit):
    runs = [
        measured(linear((1, 10, 100), v1=4.0, v2=4.0)),
        measured(linear((1, 10), v2=1.0, v3=1.0), run=2),
        measured(linear((10,), v4=9.0), run=3),
    ]
    site = visit(history_of(runs, None))
    site.go("scaling")
    assert site.rows()[0][-2:] == ["n1.00 v1", "n1.00 v3"]


def test_the_sizes_of_go_benchmarks_are_scaled_under_their_own_names(perftui, tab, tmp_path):
    lines = (f"BenchmarkX/size={size} \t 100 \t {size**2} ns/op\n" for size in (8, 64, 512))
    (results := tmp_path / "go.txt").write_text("".join(lines))
    perftui.output("import", results, "--project", "shop", "--version", "v1")
    tab.open(Path(perftui.output("publish", "-o", tmp_path / "site").strip()).as_uri())
    tab.click("Scaling")
    assert tab.rows()[0][2:] == ["8 to 512", "262.1 µs", "n2.00 v1", "n2.00 v1"]
    tab.click("262.1 µs")
    assert tab.params["benchmark"].endswith("X/size=512")


def test_configurations_are_compared_at_the_newest_version_that_both_have(visit):
    runs = [
        measured({"a": {"v1": 8.0, "v2": 4.0, "v3": 1.0}, "b": {"v3": 1.0}, "c": {"v1": 1.0}}),
        measured({"a": {"v1": 4.0, "v2": 2.0}, "b": {"v1": 5.0}}, configuration="fast"),
        measured({"a": {"v1": 24.0}}, configuration="slow"),
    ]
    site = visit(history_of(runs, None))
    site.go("configurations")
    assert site.rows() == [
        ["a", "4 s v2", "2.00× faster 2 s v2", "3.00× slower 24 s v1 against 8 s"],
        ["b", "1 s v3", "no version in common 5 s v1", "–"],
    ]
    site.go("benchmarks", configuration="default")
    assert [row[2] for row in site.rows()] == ["1 s", "1 s", "1 s at v1"]


def test_the_counts_and_the_bars_of_rivals_agree_with_their_table(visit):
    pairs = {
        "a none": (0.0, 40.0),
        "b both none": (0.0, 0.0),
        "c nearly": (1000.0, 1001.0),
        "d overlap": ((10.0, 8.0, 12.0), (11.0, 9.0, 13.0)),
        "e more": (44.0, 10.0),
        "f some": (3.0, 0.0),
        "g negative": (-10.0, -5.0),
    }
    runs = [
        measured({name: {"v1": pair[side]} for name, pair in pairs.items()}, project, run=side, unit="")
        for side, project in enumerate(("shop", "store"))
    ]
    site = visit(history_of(runs, None))
    site.go("rivals")
    assert site.texts("tbody .tag.good") == ["smaller", "smaller"]
    assert site.texts("tbody .tag.muted") == ["the same", "the same", "≈ 1.10× smaller"]
    assert site.texts("tbody .tag.bad") == ["4.40× larger", "larger"]
    assert site.texts(".tile strong") == ["7", "2", "3", "2", "1.59× behind"]
    assert site.texts(".tile span")[-1] == "Geometric mean of the 3 with a ratio"
    assert [name[0] for name in site.texts(".y-tick")] == ["a", "g", "e", "f"]
