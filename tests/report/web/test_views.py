"""The views of a published site, in Chromium."""

import json
from pathlib import Path

import pytest

from benchmarks.support.chromium import await_drawn
from tests.report.web.histories import COMMIT_URL, HOSTILE, commit, crowded, history_of, hostile, shop

pytestmark = pytest.mark.slow

POINTS = ".chart .point"


def test_findings_are_ranked_and_need_no_other_file(visit):
    site = visit(shop())
    assert site.texts(".finding .size") == ["▼−50%", "▲+31%", "▼−12%", "△−70%"]
    assert site.texts(".finding .name") == ["render/table", "parse/csv", "parse/csv", "checkout (throughput)"]
    assert "85 µs → 111.4 µs" in site.texts(".finding")[1]
    assert site.texts(".command code") == [
        f"perftui bisect {commit('shop', 49)[:12]} {commit('shop', 50)[:12]} --benchmark checkout"
    ]
    link = site.page.locator(".finding a:has(code)").first.get_attribute("href")
    assert link == COMMIT_URL.format(commit=commit("shop", 30))
    assert len(site.requests) == 1
    site.click("Regressions")
    assert site.texts(".finding .name") == ["parse/csv", "checkout (throughput)"]


def test_a_benchmark_has_its_changes_commits_and_a_zoom_that_can_be_shared(visit):
    site = visit(shop())
    site.click("render/table")
    assert site.page.locator(POINTS).count() == 60 + 1
    assert "Rework part 30 of the shop" in site.texts(".chart + .prose")[0]
    assert site.texts(".y-title") == ["ms, lower is better"]

    site.page.locator(POINTS).nth(5).click(force=True)
    site.page.wait_for_selector(".chart + .prose:has-text('part 5 of')")
    await_drawn(site.page)
    left, right = (site.page.locator(POINTS).nth(place).bounding_box() for place in (10, 20))
    site.page.mouse.move(left["x"] - 4, left["y"])
    site.page.mouse.down()
    site.page.mouse.move(right["x"] + 9, left["y"], steps=3)
    site.page.mouse.up()
    site.page.wait_for_url(f"**from={commit('shop', 10)}&to={commit('shop', 20)}")
    site.page.reload()
    await_drawn(site.page)
    assert site.texts(".x-tick") == [commit("shop", place)[:7] for place in range(10, 21, 2)]


def test_the_comparing_views(visit):
    site = visit(shop())
    site.click("Configurations")
    assert site.texts(".legend button") == ["default", "jdk-17"]
    assert len(site.texts("tbody tr")) == 6
    site.click("Rivals")
    assert site.texts("h1") == ["shop against store"]
    site.click("parse/csv")
    assert site.texts(".legend button")[:2] == ["shop", "store"]
    assert site.page.locator(".bars rect").count() == 6
    site.click("Scaling")
    assert site.texts(".x-tick") == ["10", "100", "1,000", "10,000"]
    assert [float(power) for power in site.texts("sup")] == pytest.approx([2, 2], abs=0.03)
    site.click("Stability")
    assert site.page.locator(".violin").count() == 10
    site.click("parse/csv")
    assert site.page.locator(".violin").count() == 20
    site.click("Runs")
    site.page.locator("tbody a").first.click()
    await_drawn(site.page)
    assert site.texts(".tile strong") == ["10 min 0 s", "$0.0250", "3", "2.80×"]
    assert site.texts(".y-tick") == ["bench-1", "bench-2", "bench-3"]


def test_the_tree_and_the_search_by_keyboard(visit):
    site = visit(shop())
    site.click("Benchmarks")
    assert site.texts(".branch") == ["parse", "json", "render"]
    assert site.texts("tr:has-text('memory') td")[2].endswith(" MB")
    site.page.locator(".branch").first.focus()
    site.press("Enter")
    assert site.texts(".branch") == ["parse", "render"]
    site.press("Enter", "/", *"csv")
    assert site.texts("tbody a") == ["csv"]
    site.page.go_back()
    await_drawn(site.page)
    site.click("Retired (1)")
    assert site.texts("tbody a") == ["xml"]


def test_long_lists_are_paged_and_empty_views_say_why(visit):
    site = visit(crowded())
    site.click("Next", "button")
    assert site.texts(".pager span") == ["21–40 of 60"]
    assert site.texts(".finding .name")[0] == "group-0/case-39"
    site.click("Benchmarks")
    assert len(site.texts("tbody tr")) == 3
    for view, params, words in (
        ("configurations", {}, "Nothing to put side by side"),
        ("rivals", {}, "There is only one project"),
        ("scaling", {}, "No benchmark has an input size"),
        ("findings", {"q": "zebra", "page": "-x"}, "Nothing matches"),
        ("benchmarks", {"benchmark": "gone"}, "There is no such benchmark"),
        ("runs", {"run": "gone"}, "There is no such run"),
        ("findings", {"run": "gone"}, "There is no such run"),
        ("findings", {"show": "suspected"}, "No changes of this kind"),
        ("stability", {"benchmark": "gone"}, "There is no such benchmark"),
        ("stability", {"configuration": "gone"}, "There is no such configuration"),
        ("findings", {"project": "gone"}, "There is no such project"),
        ("__proto__", {}, "There is no such page"),
    ):
        site.go(view, **params)
        assert site.texts(".empty h2") == [words]


def test_the_theme_follows_the_system_until_it_is_switched(visit):
    site = visit(history_of([], None))
    assert site.texts(".empty h2") == ["No results yet"]
    site.page.emulate_media(color_scheme="dark")
    site.page.wait_for_selector("html[data-theme=dark]")
    site.click("Light", "button")
    site.page.reload()
    assert site.page.get_attribute("html", "data-theme") == "light"


def test_a_page_that_outlives_its_files_says_so(visit, tmp_path):
    site = visit(shop())
    for chunk in tmp_path.glob("*/site/data/*"):
        chunk.unlink()
    site.click("Benchmarks")
    assert "reload the page" in site.texts(".empty")[0]
    site.errors.clear()


def test_the_policy_stops_requests_and_foreign_scripts(visit):
    site = visit(history_of([], None))
    stopped = site.page.evaluate("""() => new Promise((resolve) => {
        const stopped = [];
        addEventListener("securitypolicyviolation", (event) => {
            if (stopped.push(event.effectiveDirective) === 2) resolve(stopped.sort());
        });
        document.head.append(Object.assign(document.createElement("script"), {text: "window.hacked = 1"}));
        fetch(location.href).catch(() => {});
    })""")
    assert stopped == ["connect-src", "script-src-elem"]
    site.errors.clear()


def test_hostile_text_stays_text(visit):
    site = visit(hostile())
    link, markup = HOSTILE[2:4]

    def assert_harmless():
        assert site.page.evaluate("window.hacked") is None
        assert site.page.locator("img, main script, main b, .chart svg a, [href^=javascript]").count() == 0

    assert site.texts("#project option") == [link, markup]
    assert set(site.texts(".finding .name")) <= set(HOSTILE)
    assert HOSTILE[1] in site.texts(".finding")[0]
    assert_harmless()
    for name in HOSTILE:
        site.go("benchmarks", benchmark=name)
        assert site.texts("h1") == [f"{name} "]
        assert_harmless()
    assert site.texts("tbody td:nth-child(2)") == list(HOSTILE[::-1])
    assert HOSTILE[0] in (label := site.hover(POINTS))
    assert link in label

    for view, params, labels, shape in (
        ("benchmarks", {"benchmark": f"{markup}[size=1]"}, ".y-title", POINTS),
        ("configurations", {}, ".legend button", POINTS),
        ("rivals", {"benchmark": link}, ".legend button", POINTS),
        ("rivals", {"q": "href"}, ".y-tick", ".bars rect"),
        ("scaling", {}, ".legend button", POINTS),
        ("stability", {"q": "href"}, ".y-tick", ".violin .point"),
        ("runs", {"run": f"0412-{commit(link, link)[:5]}"}, ".y-tick", ".bars rect"),
    ):
        site.go(view, **params)
        assert any(link[:25] in text for text in site.texts(labels)), view
        label = site.hover(shape)
        assert link in label or markup in label, view
        assert_harmless()
    site.go("benchmarks")
    assert {"__proto__", "constructor", "up"} <= set(site.texts("tbody a"))
    assert_harmless()


def test_imported_results_are_shown_with_their_suspected_changes(perftui, tab, tmp_path):
    lines = (
        {
            "name": "load",
            "version": f"v1.{n}",
            "time": 1e9 + n,
            "unit": "KiB",
            "values": [2 + n // 15 + n % 2 / 99],
        }
        for n in range(30)
    )
    (results := tmp_path / "results.jsonl").write_text("\n".join(map(json.dumps, lines)))
    perftui.output("import", results, "--project", "shop")
    tab.open(Path(perftui.output("publish", "-o", tmp_path / "site").strip()).as_uri())
    assert tab.texts(".command code") == ["perftui bisect v1.14 v1.15 --benchmark load"]
    tab.click("load (size)")
    assert tab.texts(".y-title") == ["kB, lower is better"]
    assert set(tab.texts("tbody .tag")) == {"imported"}
    for view, words in (("Stability", "Too few rounds"), ("Runs", "No runs")):
        tab.click(view)
        assert tab.texts(".empty h2") == [words]
