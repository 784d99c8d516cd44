"""The charts' interactions and their extreme cases, in Chromium."""

from urllib.parse import parse_qs

import pytest
from msgspec.structs import replace

from perftui.history.model import VersionValue
from tests.report.web.histories import commit, history_of, shop, summary, versions_of

pytestmark = pytest.mark.slow


def series_of(values_by_name):
    """Return a history with these values, by benchmark. Each version has two equal rounds."""
    versions = versions_of("shop", ["subject"] * max(map(len, values_by_name.values())))
    empty = summary("shop", "default", versions, [(name, "count", "", 1) for name in values_by_name])
    series = tuple(
        (key, tuple(VersionValue(at, each, None, None, (each, each)) for at, each in enumerate(values)))
        for (key, _), values in zip(empty.series, values_by_name.values(), strict=True)
    )
    return history_of([replace(empty, series=series)], None)


def middle(site, selector, number=0):
    box = site.page.locator(selector).nth(number).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(site, start, end):
    site.page.mouse.move(*start)
    site.page.mouse.down()
    site.page.mouse.move(*end, steps=2)
    site.page.mouse.up()


def zoom_in_address(site):
    """Return the positions of the versions that the address names as `from` and `to`."""
    query = parse_qs(site.page.evaluate("location.hash").partition("?")[2])
    ids = [commit("shop", position) for position in range(60)]
    return tuple(ids.index(query[name][0]) if name in query else None for name in ("from", "to"))


def test_a_trend_is_zoomed_and_panned_and_its_values_are_refitted(visit):
    site = visit(shop())
    site.go("benchmarks", benchmark="parse/csv")
    all_ticks = site.texts(".y-tick")
    site.click("Zoom in", "button")
    assert zoom_in_address(site) == (15, 44)
    site.click("Zoom out", "button")
    assert zoom_in_address(site) == (None, None)

    site.go("benchmarks", benchmark="parse/csv", to=commit("shop", 9))
    assert all(84 < float(tick) < 86 for tick in site.texts(".y-tick"))
    site.click("Pan by dragging", "button")
    drag(site, middle(site, ".point", 7), middle(site, ".point", 2))
    assert zoom_in_address(site) == (5, 14)
    site.click("Zoom by dragging", "button")
    drag(site, middle(site, ".x-tick", 0), (1270, middle(site, ".x-tick")[1]))
    assert zoom_in_address(site) == (0, 9)

    site.page.mouse.dblclick(*middle(site, ".y-title"))
    assert zoom_in_address(site) == (None, None)
    assert site.texts(".y-tick") == all_ticks


def test_a_box_zooms_both_logarithmic_axes(visit):
    site = visit(shop())
    site.go("scaling")
    (left, bottom), (right, top) = middle(site, ".point", 1), middle(site, ".point", 2)
    drag(site, (left - 9, bottom + 9), (right + 9, top - 9))
    assert site.texts(".x-tick") == ["100", "1,000"]
    assert (site.texts(".y-tick")[0], site.texts(".y-tick")[-1]) == ("10 µs", "1 ms")
    site.click("Reset the zoom", "button")
    assert len(site.texts(".x-tick")) == 4


def test_the_legend_hides_and_isolates(visit):
    site = visit(shop())
    site.go("runs", run=f"0412-{commit('shop', 'default')[:5]}")
    bars, build = site.page.locator(".bars rect"), site.page.get_by_role("button", name="build")
    assert bars.count() == 9
    build.click()
    assert bars.count() == 6
    build.click()
    build.dblclick()
    assert bars.count() == 3
    assert site.hover(".bars rect") == "build, 40.0 sbench-1from 0.0 s"
    build.dblclick()
    assert bars.count() == 9


def test_a_change_has_its_own_tooltip_and_a_chart_follows_the_window(visit):
    site = visit(shop())
    site.go("benchmarks", benchmark="parse/csv")
    assert site.hover(".triangle").startswith("Became 31% slower")
    site.page.set_viewport_size({"width": 400, "height": 900})
    site.page.wait_for_function("() => document.querySelector('.line').getBoundingClientRect().right < 400")
    site.go("rivals", benchmark="parse/csv")
    assert all(tick.startswith(("2023-", "2024-")) for tick in site.texts(".x-tick"))
    assert site.texts(".x-tick")


def test_a_long_series_is_thinned_without_losing_an_outlier(visit):
    values = [100.0 + position % 2 for position in range(10_000)]
    values[4321] = 200.0
    site = visit(series_of({"long": values}))
    site.go("benchmarks", benchmark="long")
    line = site.page.locator(".plot .line")
    assert line.get_attribute("d").count("L") < 2500
    box = line.bounding_box()
    site.page.mouse.move(box["x"] + box["width"] * 0.4321, box["y"] + 2)
    assert site.texts(".tooltip div")[:2] == ["200", f"{commit('shop', 4321)[:7]} subject"]
    site.click("Last 20", "button")
    assert site.page.locator(".point").count() == 20 + 1  # The line comes in from one more, out of view.


def test_extreme_values_have_distinct_ticks_and_visible_points(visit):
    cases = {
        "one": [5.0],
        "zero": [0.0, 0.0],
        "negative": [-3.0, 2.0],
        "close": [1e9, 1e9 + 1],
        "huge": [1.0, 1e300],
        "tiny": [1e-60, 2e-60],
    }
    site = visit(series_of(cases))
    for name, values in cases.items():
        for view, rounds in (("benchmarks", 1), ("stability", 2)):
            site.go(view, benchmark=name)
            ticks, plot = site.texts(".y-tick"), site.page.locator(".plot").bounding_box()
            assert len(set(ticks)) == len(ticks) >= 2, (name, view)
            assert site.page.locator(".point").count() == rounds * len(values)
            assert plot["y"] < middle(site, ".point")[1] < plot["y"] + plot["height"]
