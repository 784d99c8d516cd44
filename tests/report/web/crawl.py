"""Following every link and choice of a page."""

from benchmarks.support.chromium import await_drawn

_DEAD_ENDS = ("There is no such", "This page can't be shown", "Nothing matches")
_GO = """async (hash) => {
    location.hash = hash;
    do await new Promise((resolve) => setTimeout(resolve));
    while (document.querySelector("main").ariaBusy !== "false");
}"""
_CHOICES = """async () => {
    const here = location.hash, found = [];
    const drawn = async () => {
        do await new Promise((resolve) => setTimeout(resolve));
        while (document.querySelector("main").ariaBusy !== "false");
    };
    const lists = () => document.querySelectorAll("select");
    for (const [at, { length, selectedIndex }] of [...lists()].entries()) {
        for (let option = 0; option < length; option++) {
            if (option === selectedIndex) continue;
            lists()[at].selectedIndex = option;
            lists()[at].dispatchEvent(new Event("change"));
            while (location.hash === here) await new Promise((resolve) => setTimeout(resolve));
            found.push(location.hash);
            await drawn();
            location.hash = here;
            await drawn();
        }
    }
    return found;
}"""
_CONTENT = """() => ({
    address: location.hash,
    links: [...document.links].map((link) => link.getAttribute("href")),
    problems: [...document.querySelectorAll(".empty h2, .lost-zoom")].map((each) => each.textContent),
    headings: document.querySelectorAll("main h1").length,
})"""


def crawl(tab, url, check=lambda tab: None, outside=()):
    """Open every page that the links and drop-down lists lead to, and return the views that were seen.

    Fail at a dead end, and at a link that leaves the page for an address that begins with none of `outside`.
    `check` is called with the tab on each page.
    """
    tab.reopen(url)
    waiting, seen, drawn = [("#/findings", "the start")], {"#/findings"}, set()
    while waiting:
        link, origin = waiting.pop()
        tab.page.evaluate(_GO, link)
        page = tab.page.evaluate(_CONTENT)
        if page["address"] in drawn:
            continue
        drawn.add(page["address"])
        dead_ends = [each for each in page["problems"] if each.startswith((*_DEAD_ENDS, "This chart"))]
        assert (dead_ends, page["headings"]) == ([], 1), f"{link}, from {origin}"
        check(tab)
        for each in page["links"] + tab.page.evaluate(_CHOICES):
            assert each.startswith(("#/", *outside)), f"{each}, on {link}"
            if each.startswith("#/") and each not in seen:
                seen.add(each)
                waiting.append((each, link))
    views = {address[2:].partition("?")[0] for address in drawn}
    for view in views:
        tab.go(view)
        tab.page.fill("#search", "a")
        await_drawn(tab.page)
        assert len(tab.texts("main h1")) == 1, f"a search from {view}"
    return views
