"""Every link of every kind of page, followed in Chromium. Those on a phone must also fit its screen."""

from pathlib import Path

import pytest

from perftui.model.findings import Status
from tests.report.web.crawl import crawl
from tests.report.web.histories import COMMIT_URL, awkward, branched, history_of, measured
from tests.report.web.phone_layout import assert_fits
from tests.report.web.test_site import port_of
from tests.support.projects.explained import slowed_run
from tests.support.projects.project import BENCH

pytestmark = pytest.mark.slow

COMMITS = (COMMIT_URL.format(commit=""),)
SITE = {"findings", "benchmarks", "configurations", "rivals", "scaling", "stability", "runs"}
REPORT = {"findings", "benchmarks", "scaling", "stability", "runs", "evidence"}


@pytest.fixture
def report(perftui, tmp_path):
    """A function that writes the newest run's report, and returns its URL."""

    def report():
        perftui.output("report", "--format", "html", "-o", tmp_path / "report.html")
        return (tmp_path / "report.html").as_uri()

    return report


def slowed(project):
    files = {"bench": BENCH, "names": "sort/size=1\nsort/size=2\n"}
    commits = [project.commit({**files, "value": value}) for value in ("10", "20")]
    project.configure(project={"commit_url": COMMIT_URL}, measure={"rounds": 3, "confirm": True})
    return commits


def test_a_site_with_gaps_a_rerun_and_a_rival(phone, publish):
    assert crawl(phone, publish(awkward()), assert_fits) == SITE


@pytest.mark.timeout(600)
@pytest.mark.parametrize("has_main", [True, False])
def test_a_site_with_branches(phone, publish, has_main):
    assert crawl(phone, publish(branched(has_main=has_main)), assert_fits) == SITE


def test_a_run_on_a_branch_its_report_and_its_site(project, perftui, tab, report, tmp_path):
    project.commit({"bench": BENCH, "names": "a\n", "value": "10"})
    project.git("switch", "-q", "-c", "feature")
    project.commit({"value": "20"})
    project.configure(measure={"rounds": 3, "confirm": True})
    perftui("run", "--range", "main..feature")
    assert crawl(tab, report()) == REPORT

    assert crawl(tab, Path(perftui.output("publish", "-o", tmp_path / "site").strip()).as_uri()) == SITE
    tab.go("runs", branch="feature")
    tab.click(tab.texts("tbody a")[0])
    tab.click("Its findings on feature")
    assert tab.texts(".finding .tag") == ["confirmed regression", "on feature"]


def test_a_run_its_rerun_and_their_site_both_published_and_served(project, perftui, tab, report, tmp_path):
    slowed(project)
    for _ in range(2):
        perftui("run")
        assert crawl(tab, report(), outside=COMMITS) == REPORT

    page = Path(perftui.output("publish", "-o", tmp_path / "site").strip()).as_uri()
    served = f"http://127.0.0.1:{port_of(perftui.start('serve', '--port', 0))}/"
    for url in (page, served):
        assert crawl(tab, url, outside=COMMITS) == SITE
    tab.go("runs")
    newer, older = tab.texts("tbody a")
    tab.click(older)
    tab.click("Its findings")
    assert len(tab.texts(".finding")) == 2
    assert all(f"Run {newer} measured this change too" in each for each in tab.texts(".finding"))
    tab.page.close()


def test_a_comparison(project, perftui, phone, report):
    perftui("compare", *slowed(project), expect=1)
    assert crawl(phone, report(), assert_fits, outside=COMMITS) == REPORT


def test_an_explained_run(project, perftui, tab, phone, report):
    slowed_run(project, perftui)
    perftui("explain", "--rounds", 1)
    assert crawl(phone, report(), assert_fits) == REPORT | {"explanations"}

    tab.open(report())
    tab.go("explanations")
    tab.click("tax", "button")
    tab.reopen(tab.address)
    assert tab.texts(".flame [aria-current]") == ["tax"]


def test_a_hunt(project, perftui, phone, report):
    project.commit({"work": "true"})
    hunt = {"command": "sh work {input}", "inputs": {"fine": "bool"}, "generations": 1, "repeats": 1}
    project.configure(harness={}, hunt=hunt)
    perftui("hunt")
    assert crawl(phone, report(), assert_fits) == {"findings", "runs"}
    phone.go("hunt")
    assert phone.texts("h1") == ["Hunt"]


def test_a_run_keeps_its_findings_and_their_counts_after_a_rerun(visit):
    values = {name: {"v1": 1.0, "v2": 2.0} for name in "abc"}

    def found(**statuses):
        return [(name, "v1", "v2", 2.0, status) for name, status in statuses.items()]

    runs = [
        measured(values, changes=found(a=Status.SUSPECTED, b=Status.SUSPECTED, c=Status.CONFIRMED)),
        measured(values, run=2, changes=found(a=Status.CONFIRMED, b=Status.DISMISSED)),
        measured(values, run=3),
    ]
    site = visit(history_of(runs, None))
    assert site.texts(".finding .name") == ["a", "c"]

    site.go("findings", run="shop-default-1")
    assert site.texts(".finding .name") == ["c", "a", "b"]
    assert site.texts(".tile strong") == ["1", "0", "2"]
    assert site.texts(".finding p.doubt") == [
        "Run shop-default-2 measured this change too, and the history shows that run's result.",
        "Run shop-default-2 measured this change too, and dismissed it.",
    ]
    site.go("findings", run="shop-default-3")
    assert site.texts(".empty h2") == ["Run shop-default-3 found no changes"]
