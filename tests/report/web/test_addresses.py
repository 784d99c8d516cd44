"""What a link means, also after more results are published, and where Back leads."""

import pytest

from benchmarks.support.chromium import await_drawn
from perftui.history.model import Project
from tests.report.web.histories import NIGHTLIES, awkward, crowded, history_of, measured

pytestmark = pytest.mark.slow


def values(versions, cost=1.0, names=("sort[size=1]", "sort[size=2]", "sort[size=4]", "sort[size=8]")):
    return {
        name: {f"v{version:02}": cost * (version + 1) * 2**at for version in range(versions)}
        for at, name in enumerate(names)
    }


EARLIER = [
    measured(values(10, 1e-3)),
    measured(values(10, 2e-3), configuration="small", run=2),
    measured(values(10, 3e-3), "store", run=3),
]
# Each default changes: the first project, rival, configuration and benchmark, and the unit of the axes.
LATER = [
    *EARLIER,
    *(measured(values(12, 5.0), "a-new-one", run=run) for run in (4, 5, 6)),
    measured(values(10, 7.0), "earliest", run=0),
    measured(values(12, 9.0, [f"a[size={size}]" for size in range(1, 9)]), configuration="big", run=7),
    measured(values(12, 1.0, ["a[size=1]"]), configuration="small", run=8),
    measured({name: {"v09": by["v09"], "v10": 50.0} for name, by in values(10, 1e-3).items()}, run=9),
]


@pytest.mark.parametrize(
    ("clicks", "ticks"),
    [
        (["Benchmarks", "sort[size=2]"], ".x-tick"),
        (["Configurations"], ".x-tick"),
        (["Scaling"], ".x-tick, .y-tick"),
        (["Stability", "sort[size=2]"], ".x-tick"),
        (["Rivals", "sort[size=2]"], None),
    ],
)
def test_a_link_keeps_its_subject_and_its_zoom(visit, publish, clicks, ticks):
    def shown():
        choices = site.page.locator("select").evaluate_all("all => all.map((each) => each.value)")
        return site.texts("h1, h2")[:2], choices[0], ticks and site.texts(ticks), site.params

    site = visit(history_of(EARLIER, None))
    for name in clicks:
        site.click(name)
    whole = site.texts(".x-tick")
    site.click("Zoom in", "button")
    assert site.texts(".x-tick") != whole
    link, before, zoomed = site.address, shown(), site.texts(".x-tick")
    site.reopen(link)
    assert site.texts(".x-tick") == zoomed

    publish(history_of(LATER, None))
    site.reopen(link)
    assert shown() == before
    assert site.params["project"] == "shop"


def test_a_zoom_to_the_newest_versions_does_not_grow(visit, publish):
    site = visit(history_of([measured(values(30))], None))
    site.go("benchmarks", benchmark="sort[size=1]")
    site.click("Last 20", "button")
    ticks = site.texts(".x-tick")
    publish(history_of([measured(values(40))], None))
    site.reopen(site.address)
    assert (site.texts(".x-tick"), ticks[-1]) == (ticks, "v29")

    site.go("benchmarks", benchmark="sort[size=1]", to="gone")
    assert site.texts(".lost-zoom") == ["This chart no longer has the range that the link zooms to."]


def test_hidden_lines_are_part_of_a_link(visit):
    site = visit(history_of(EARLIER, None))
    site.go("configurations")
    site.click("small", "button")
    site.reopen(site.address)
    assert site.texts(".legend [aria-pressed=false]") == ["small"]
    assert site.page.locator(".plot .line").count() == 1


def test_a_link_without_a_project_opens_the_first_that_it_can_mean(visit):
    runs = [
        *EARLIER,
        *(measured(values(3, names=["own", "sort[size=1]"]), "a", run=run) for run in (4, 5, 6)),
    ]
    site = visit(history_of(runs, None))
    site.go("benchmarks", benchmark="sort[size=1]", metric="time", unit="s", **{"from": "v01"})
    assert (site.params["project"], site.texts(".x-tick")[0]) == ("shop", "v01")
    for view, params in (("benchmarks", {"benchmark": "own"}), ("runs", {"run": "a-default-5"})):
        site.go(view, **params)
        assert site.params["project"] == "a"


def test_a_link_outlives_a_rename_and_says_when_it_shows_something_else(visit):
    site = visit(history_of(EARLIER, Project("shop", renamed={"sort": "order"})))
    site.go("benchmarks", project="shop", benchmark="sort[size=2]")
    assert (site.texts("h1"), site.texts(".banner")) == (["order[size=2] "], [])
    site.go("benchmarks", benchmark="order[size=2]", metric="time", unit="ticks", configuration="gone")
    assert site.texts(".banner") == [
        "This benchmark has no time in ticks any more, so its time in s is shown.",
        "This benchmark has no results on gone, so those on default are shown.",
    ]


def test_back_forward_and_a_reload_keep_the_scroll_position(visit):
    def position():
        await_drawn(site.page)
        return site.page.evaluate("scrollY")

    site = visit(crowded())
    site.page.evaluate("scrollTo(0, 1200)")
    site.page.locator(".finding .name").nth(12).evaluate("link => link.click()")
    assert position() == 0
    site.page.evaluate("scrollTo(0, 90)")
    site.page.go_back()
    assert position() == 1200
    site.page.go_forward()
    assert position() == 90
    site.page.go_back()
    site.page.reload()
    assert position() == 1200


def test_long_names_on_an_axis_show_where_they_differ(visit):
    site = visit(awkward())
    for view in ("benchmarks", "stability"):
        site.go(view, benchmark="BenchmarkSort/size=1")
        ticks = site.texts(".x-tick")
        assert len(set(ticks)) == len(ticks) > 4
        assert all(sum(tick.strip("…") in name for name in NIGHTLIES) == 1 for tick in ticks), ticks
    site.go("rivals")
    assert sorted("random" in tick for tick in site.texts(".y-tick") if "_keys" in tick) == [False, True]
