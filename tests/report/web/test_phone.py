"""The pages on a touch screen that is 390 pixels wide."""

import re

import pytest

from benchmarks.support.chromium import await_drawn
from tests.report.web.histories import shop
from tests.report.web.phone_layout import assert_fits
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow


def swipe(phone, start, end):
    """Move a finger between two points, which are given as shares of the first chart's width and height."""
    plot = phone.page.locator(".plot").first
    plot.scroll_into_view_if_needed()
    box, session = plot.bounding_box(), phone.page.context.new_cdp_session(phone.page)
    for step in range(9):
        x, y = (a + (b - a) * step / 8 for a, b in zip(start, end, strict=True))
        points = [{"x": box["x"] + box["width"] * x, "y": box["y"] + box["height"] * y}]
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    await_drawn(phone.page)


def test_a_swipe_zooms_only_after_zoom_is_tapped(phone, publish):
    phone.open(publish(shop()))
    phone.go("benchmarks", benchmark="parse/csv")
    address, ticks = phone.address, phone.texts(".x-tick")
    swipe(phone, (0.4, 0.5), (0.8, 0.45))
    assert (phone.address, phone.texts(".x-tick")) == (address, ticks)

    # The page may still be gliding after the swipe, and the browser then takes a tap only as a stop.
    zoom = phone.page.get_by_role("button", name="Zoom by dragging")
    wait_for(lambda: zoom.get_attribute("aria-pressed") == "true" or zoom.tap(), "the tap to count")
    swipe(phone, (0.4, 0.5), (0.8, 0.45))
    phone.page.wait_for_url(re.compile(r"[?&]from=.*&to="))

    zoomed, top = phone.address, phone.page.evaluate("scrollY")
    swipe(phone, (0.5, 0.8), (0.55, 0.1))
    phone.page.wait_for_function("top => scrollY > top", arg=top)
    assert phone.address == zoomed


def test_nothing_lies_off_screen_and_no_labels_overlap(phone, publish):
    phone.reopen(publish(shop()))
    for view in ("findings", "benchmarks", "configurations", "rivals", "scaling", "stability", "runs"):
        phone.go(view)
        assert_fits(phone)
    phone.page.locator("tbody a").first.tap()
    await_drawn(phone.page)
    assert_fits(phone)
    phone.go("rivals", benchmark="parse/csv")
    assert_fits(phone)
