"""Checking that a page fits a phone's screen."""

_LAYOUT_FAULTS = """() => {
    const faults = [], boxOf = (element) => element.getBoundingClientRect();
    for (const element of document.querySelectorAll("td, td *, p, p *, a, button, select, h1")) {
        const { left, right, width } = boxOf(element);
        const frame = boxOf(element.closest(".card") ?? document.documentElement);
        if (width && (left < frame.left || right > Math.min(390, frame.right)))
            faults.push(`off screen: ${element.textContent}`);
    }
    for (const plot of document.querySelectorAll(".plot")) {
        const labels = [...plot.querySelectorAll("text")], frame = boxOf(plot);
        // Points along a label's middle are tested against the others, which works for slanted labels too.
        const covers = (other, label) => [0.02, 0.25, 0.5, 0.75, 0.98].some((share) => {
            const own = label.getBBox(), { x, y, width, height } = other.getBBox();
            const point = new DOMPoint(own.x + own.width * share, own.y + own.height / 2)
                .matrixTransform(label.getScreenCTM()).matrixTransform(other.getScreenCTM().inverse());
            return point.x > x && point.x < x + width && Math.abs(point.y - y - height / 2) < 11;
        });
        for (const label of labels) {
            const { left, right, bottom } = boxOf(label);
            if (left < frame.left - 2 || right > frame.right + 2 || bottom > frame.bottom + 2)
                faults.push(`cut off: ${label.textContent}`);
            if (labels.some((other) => other !== label && covers(other, label)))
                faults.push(`overlaps: ${label.textContent}`);
        }
    }
    return faults;
}"""


def assert_fits(phone):
    """Fail if anything lies off the screen, or if a chart's labels overlap or are cut off."""
    assert phone.page.evaluate(_LAYOUT_FAULTS) == [], phone.address
