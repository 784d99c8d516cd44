from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode

import pytest

from benchmarks.support.chromium import await_drawn, chromium
from perftui.report.web.site import publish_site
from tests.support.programs import require
from tests.support.waiting import wait_for


class Tab:
    """A browser tab that records its errors and its requests."""

    def __init__(self, page):
        self.page = page
        self.errors, self.requests = [], []
        page.set_default_timeout(30_000)
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))

    def open(self, url):
        self.page.goto(url)
        await_drawn(self.page)

    def go(self, view, **params):
        self.open(f"{self.page.url.partition('#')[0]}#/{view}?{urlencode(params)}")

    def click(self, name, role="link"):
        self.page.get_by_role(role, name=name, exact=True).first.click()
        await_drawn(self.page)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        await_drawn(self.page)

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def rows(self):
        """Return the words in each cell of each table row, with single spaces between them."""
        rows = self.page.locator("tbody tr").evaluate_all(
            "rows => rows.map((row) => [...row.cells].map((cell) => cell.innerText))"
        )
        return [[" ".join(cell.split()) for cell in row] for row in rows]

    @property
    def address(self):
        return self.page.evaluate("location.href")

    @property
    def params(self):
        return dict(parse_qsl(self.address.partition("#")[2].partition("?")[2]))

    def reopen(self, url):
        """Open a URL in a newly loaded page, as someone does who was sent it."""
        self.page.goto("about:blank")
        self.open(url)

    def hover(self, selector):
        """Return the text of the tooltip that a chart shows over a shape."""

        def label():
            self.page.locator(selector).first.hover(force=True)
            return "".join(self.texts(".tooltip"))

        return wait_for(label, f"a label over {selector} at {self.page.url}", 20)


@pytest.fixture(scope="module")
def browser():
    """Chromium, for one module at a time, as Playwright's event loop can't be shared with asyncio tests."""
    require("chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser, tmp_path):
    """A new `Tab`.

    The test fails on any console error, and on any request that leaves its folder or loopback.
    """
    with _checked_tab(browser, tmp_path, viewport={"width": 1280, "height": 900}) as tab:
        yield tab


@pytest.fixture
def phone(browser, tmp_path):
    """A new `Tab` that is 390 pixels wide and has a touch screen."""
    size = {"width": 390, "height": 800}
    with _checked_tab(browser, tmp_path, viewport=size, has_touch=True, is_mobile=True) as tab:
        yield tab


@contextmanager
def _checked_tab(browser, tmp_path, **device):
    with browser.new_context(**device) as context:
        tab = Tab(context.new_page())
        yield tab
    assert tab.errors == []
    assert [url for url in tab.requests if not url.startswith((tmp_path.as_uri(), "http://127.0.0.1:"))] == []


@pytest.fixture
def publish(tmp_path):
    """A function that publishes a history, always to the same folder, and returns the page's URL."""

    def publish(history):
        publish_site(history, tmp_path / "some where" / "site")
        return (tmp_path / "some where/site/index.html").as_uri()

    return publish


@pytest.fixture
def visit(tab, publish):
    """A function that publishes a history, and returns a tab that has opened it from file://."""

    def visit(history):
        tab.reopen(publish(history))
        return tab

    return visit
