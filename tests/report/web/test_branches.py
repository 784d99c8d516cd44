"""The pages of a history with several branches."""

import pytest
from msgspec.structs import replace

from benchmarks.support.chromium import await_drawn
from perftui.history.branches.records import BranchCommits, BranchRecord
from perftui.model.findings import Status
from perftui.model.version import Version
from perftui.report.web.site import publish_site
from tests.report.web.histories import RELEASE, branched, history_of, measured


def choose(tab, branch):
    tab.page.get_by_label("Branch", exact=True).select_option(branch)
    tab.page.wait_for_function(
        "name => new URLSearchParams(location.hash.split('?')[1]).get('branch') === name", arg=branch
    )
    await_drawn(tab.page)


def versions(tab):
    return [(row[0], row[1], row[3]) for row in tab.rows()][::-1]


@pytest.mark.slow
def test_every_view_stays_on_the_chosen_line(visit):
    site = visit(branched())
    assert site.params == {"project": "shop", "branch": "trunk"}
    assert site.texts(".finding code") == ["m1", "m2", "m4", "m5"]
    assert site.texts(".fork-note") == []

    choose(site, RELEASE)
    assert site.texts(".fork-note") == [
        f"{RELEASE} left trunk at m3, merged. It has 2 versions of its own, after 3 of trunk."
    ]
    assert site.texts(".finding code") == ["r1", "r2"]
    site.click("parse")
    assert versions(site) == [
        ("m1", "trunk", "2 s"),
        ("m2", "trunk", "4 s"),
        ("m3", "trunk fork", "4 s"),
        ("r1", "", "4 s"),
        ("r2", "", "8 s"),
    ]
    assert site.texts(".fork text") == ["trunk, fork at m3", RELEASE]
    assert [each for each in site.texts(".finding .tag") if each.startswith("on ")] == [
        f"on {RELEASE}",
        "on trunk",
    ]
    # The sparkline of the change at m2 ends at the fork.
    assert len(site.page.locator(".finding polyline").last.get_attribute("points").split()) == 3

    site.click("Stability")
    site.click("parse")
    assert site.texts(".x-tick") == ["m3", "r1", "r2"]
    site.click("Benchmarks")
    assert site.texts("tbody a") == ["backport", "parse", "size=1", "size=2"]
    site.click("Configurations")
    assert site.texts("tbody code") == ["m2", "m2"]
    site.click("Scaling")
    assert site.texts("tbody code") == ["m1", "r2"]
    site.click("Rivals")
    assert site.texts("tbody code")[:2] == ["1.0", "r2"]
    assert (site.params["branch"], site.params["rivalBranch"]) == (RELEASE, "main")
    site.click("Runs")
    assert site.texts("tbody a") == ["shop-default-4"]
    choose(site, "trunk")
    assert site.texts("tbody a") == ["shop-arm-2", "shop-default-1"]


@pytest.mark.slow
def test_a_link_keeps_its_line(visit):
    site = visit(branched())
    site.go("benchmarks", benchmark="parse", configuration="default")
    choose(site, "next")
    site.reopen(site.address)
    assert [each[::2] for each in versions(site)[-2:]] == [("m5", "8 s"), ("n1", "4 s")]

    for params, branch in [
        ({"benchmark": "parse"}, "trunk"),
        ({"benchmark": "backport"}, RELEASE),
        ({"benchmark": "parse", "at": "n1"}, "next"),
        ({"run": "shop-default-5"}, "next"),
        ({"branch": "main", "project": "shop"}, "trunk"),
    ]:
        site.go("benchmarks", **params)
        assert site.params["branch"] == branch, params

    site.go("benchmarks", project="shop", branch="gone", benchmark="parse")
    assert (site.texts(".empty h2"), site.params["branch"]) == (["There is no such branch"], "gone")
    site.click("Go to trunk")
    assert site.texts("h1") == ["Findings"]


@pytest.mark.slow
def test_a_project_whose_main_line_is_empty_opens_on_a_branch(visit):
    site = visit(branched(has_main=False))
    assert (site.params["branch"], site.texts(".finding .name")) == (RELEASE, ["parse"])
    link = site.address
    site.go("findings", branch="trunk")
    assert site.texts(".empty h2") == ["trunk has no results yet"]

    visit(branched()).reopen(link)
    assert site.texts(".finding code") == ["r1", "r2"]


@pytest.mark.slow
def test_a_run_whose_commits_were_rebased_stays_with_its_branch(visit):
    runs = [
        measured({"a": {"m1": 1.0, "x1": 2.0}}, changes=[("a", "m1", "x1", 2.0, Status.CONFIRMED)]),
        measured({"a": {"m1": 1.0, "y1": 1.0}}, run=2),
    ]
    lines = (BranchCommits("side", (id,), fork=Version("m1")) for id in ("x1", "y1"))
    site = visit(
        history_of(runs, None, [BranchRecord("shop", 0, "main", branches=(each,)) for each in lines])
    )
    site.go("runs")
    assert site.texts(".empty h2") == ["No runs"]
    site.go("findings", run="shop-default-1")
    assert site.params["branch"] == "side"
    assert "a commit left this line" in site.texts(".finding p.doubt")[0]


def test_each_line_has_the_noise_of_its_own_runs():
    runs = [
        replace(measured({"a": {"m1": 1.0, "m2": 1.0}}), noise=(0.01,)),
        replace(measured({"a": {"m1": 1.0, "x1": 1.0}}, run=2), noise=(0.3,)),
    ]
    side = BranchCommits("side", ("x1",), fork=Version("m1"))
    history = history_of(runs, None, [BranchRecord("shop", 0, "main", branches=(side,))])
    assert [history.noise(history.tracks("shop", branch=name)[0]) for name in ("main", "side")] == [
        [0.01],
        [0.3],
    ]


def test_branches_do_not_repeat_the_data_of_the_main_line(tmp_path):
    ids = [f"m{number:04}" for number in range(2000)]
    of_main = measured({name: dict.fromkeys(ids, 1.0 + at) for at, name in enumerate("abc")})
    runs = [measured({"a": {ids[-1]: 1.0, f"x{n}": 2.0 + n}}, run=2 + n) for n in range(20)]
    branches = tuple(BranchCommits(f"b{n}", (f"x{n}",), fork=Version(ids[-1])) for n in range(20))

    def size(history):
        publish_site(history, tmp_path / "site")
        return sum(each.stat().st_size for each in (tmp_path / "site/data").iterdir())

    record = BranchRecord("shop", 0, "main", branches=branches)
    assert size(history_of([of_main, *runs], None, [record])) < 2 * size(history_of([of_main], None))
