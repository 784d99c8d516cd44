"""An open page of `perftui serve`, while results arrive."""

import json

import pytest

from tests.report.web.test_site import port_of
from tests.support.projects.project import Barrier
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def served(perftui, tab):
    """A function that starts `serve`, opens its page in `tab`, and returns the process."""

    def served():
        server = perftui.start("serve", "--port", 0)
        tab.open(f"http://127.0.0.1:{port_of(server)}/")
        return server

    yield served
    tab.page.close()
    # The page may ask for a file just after it was replaced, and then takes the new one.
    tab.errors[:] = [error for error in tab.errors if "404" not in error]


@pytest.fixture
def add(perftui, tmp_path):
    """A function that imports a value for each of some benchmarks and versions."""

    def add(names, versions, project="shop"):
        lines = (
            {"benchmark": name, "version": f"v{number}", "time": 1e9 + number, "unit": "s", "values": [1]}
            for name in names
            for number in versions
        )
        (results := tmp_path / "results.jsonl").write_text("\n".join(map(json.dumps, lines)))
        perftui.output("import", results, "--project", project)

    return add


def test_imports_appear_and_the_reader_keeps_zoom_scroll_and_focus(served, add, tab):
    served()
    assert tab.texts(".empty h2") == ["No results yet"]
    names = [f"m{number:02}" for number in range(30)]
    add(names, range(30))
    tab.page.wait_for_selector("h1")

    tab.go("benchmarks", benchmark="m00")
    tab.click("Last 20", "button")
    tab.page.evaluate("scrollTo(0, 300)")
    address, ticks = tab.address, tab.texts(".x-tick")
    add(names, range(30, 35))
    add(names, range(3), "another")
    tab.page.wait_for_selector("#project select")
    assert tab.texts(".tile strong")[-1] == "35"
    assert (tab.address, tab.texts(".x-tick")) == (address, ticks)
    assert tab.page.evaluate("[scrollY, document.activeElement.textContent]") == [300, "Last 20"]

    tab.click("All benchmarks")
    tab.page.evaluate("scrollTo(0, 400)")
    row = tab.page.get_by_role("link", name="m15")
    top = row.bounding_box()["y"]
    add(["a", "b", "c"], [34])
    tab.page.wait_for_selector("tbody a:text-is('a')")
    assert row.bounding_box()["y"] == pytest.approx(top, abs=1)


def test_a_run_in_progress_is_shown_and_stays_out_of_the_history(project, perftui, served, tab, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    count = tmp_path / "count"
    project.history(
        3, ["a"], f'echo >> "{count}"; if [ "$(wc -l < "{count}")" -gt 4 ]; then {barrier.wait}; fi'
    )
    project.configure(measure={"rounds": 3})
    served()
    tab.go("runs")
    run = perftui.start("run")
    try:
        tab.page.wait_for_selector("tbody .tag:text-is('running')")
        tab.click("Benchmarks")
        assert tab.texts("tbody a") == ["a"]
        assert "The history is empty" in perftui("publish", "-o", tmp_path / "site").stderr
        tab.click("Runs")
    finally:
        barrier.open()
        assert run.wait(120) == 0
    tab.page.wait_for_selector("tbody .tag:text-is('finished')")
    assert len(tab.rows()) == 1


def test_a_run_in_progress_on_a_branch_stays_off_the_main_line(project, perftui, served, tab, tmp_path):
    barrier, count = Barrier(tmp_path / "barrier"), tmp_path / "count"
    script = f'echo >> "{count}"; if [ "$(wc -l < "{count}")" -gt 4 ]; then {barrier.wait}; fi'
    (fork,) = project.history(1, ["a"], script)
    project.git("switch", "-q", "-c", "feature")
    own = project.commit({"value": "2"})
    project.configure(measure={"rounds": 4})
    served()
    run = perftui.start("run", "--range", "main..feature")
    try:
        tab.page.wait_for_selector("#branch option:text-is('main')", state="attached")
        tab.go("benchmarks", benchmark="a", branch="feature")
        tab.page.wait_for_function("document.querySelectorAll('tbody tr').length === 2")
        assert [row[0] for row in tab.rows()] == [own[:7], fork[:7]]
        tab.click("Runs")
        assert tab.texts("tbody .tag") == ["running"]
        tab.go("benchmarks", benchmark="a", branch="main")
        assert [row[0] for row in tab.rows()] == [fork[:7]]
        tab.click("Runs")
        assert tab.texts(".empty h2") == ["No runs"]
    finally:
        barrier.open()
        assert run.wait(120) == 0


def test_collected_commits_appear(project, perftui, served, tab):
    project.history(2)
    project.configure()
    perftui("collect")
    served()
    tab.go("benchmarks", benchmark="a")
    newest = project.commit({"value": "2"})
    perftui("collect")
    tab.page.wait_for_selector(f".tile:has-text('Newest, at {newest[:7]}')")


def test_a_page_says_when_its_server_has_gone(served, add, tab):
    add(["a"], [1])
    server = served()
    server.terminate()
    assert server.wait(30) == 130
    wait_for(lambda: "does not answer" in tab.texts("#status")[0], "the page's notice")
    assert tab.texts("h1") == ["Findings"]
    tab.page.close()
    tab.errors.clear()
