// Keeping the reader's place: the scroll position and the focus, across Back, a reload and a redraw.

const withSession = (use) => withStorage(() => use(sessionStorage));
/** The scroll position at which the reader left each entry of the browser's history, by the entry's id. */
const scrollPositions = new Map(withSession((storage) => JSON.parse(storage.getItem("perftui-scroll"))));
/** The id of the history's entry that is on the screen, and what its page is about. */
let shownEntry = null,
  shownSubject = null;

/** Return the id of the current entry of the browser's history. */
function entryId() {
  if (!history.state?.id) history.replaceState({ id: `${Date.now()}-${Math.random()}` }, "");
  return history.state.id;
}

function noteScrollPosition() {
  if (shownEntry) scrollPositions.set(shownEntry, scrollY);
}

/** Return what identifies a row or a finding when it is drawn again: its links, or else its first cell. */
function rowKey(row) {
  const links = [...row.querySelectorAll("a")].map((link) => link.href);
  return links.length ? links.join(" ") : row.firstElementChild.textContent;
}

/** Return a function that scrolls what is now at the top of the window back there, after a redraw. */
function scrollAnchor() {
  const topOf = (element) => element.getBoundingClientRect().top;
  const landmarks = () => [...main.querySelectorAll(".chart, .finding, tbody tr")];
  const keyOf = (element) => (element.matches(".chart") ? element.ariaLabel : rowKey(element));
  const inView = landmarks()
    .filter((each) => scrollY > 0 && each.getBoundingClientRect().bottom > 0 && topOf(each) < innerHeight)
    .map((each) => [keyOf(each), topOf(each)]);
  return () => {
    const now = new Map(landmarks().map((each) => [keyOf(each), each]));
    const [key, top] = inView.find(([each]) => now.has(each)) ?? [];
    const shift = key === undefined ? 0 : topOf(now.get(key)) - top;
    if (Math.abs(shift) >= 1) scrollBy(0, shift);
  };
}

/** Call `replaceContent`, and then put the scroll position and the focus where the reader expects them. */
function keepingPlace(replaceContent) {
  const focused = document.activeElement,
    entry = entryId(),
    subject = JSON.stringify([route().view, ...[...SCOPE, "benchmark", "run"].map(param)]);
  const restore = entry === shownEntry && scrollAnchor();
  noteScrollPosition();
  replaceContent();
  if (restore) restore();
  else if (scrollPositions.has(entry)) scrollTo(0, scrollPositions.get(entry));
  else if (subject !== shownSubject) scrollTo(0, 0);
  [shownEntry, shownSubject] = [entry, subject];
  if (focused && !focused.isConnected) {
    const again = [...document.querySelectorAll("[data-keep]")].find(
      (each) => each.dataset.keep === focused.dataset.keep && !each.disabled,
    );
    (again ?? main).focus({ preventScroll: true });
  }
}

function startKeepingPlace() {
  // The browser would scroll before the view is drawn, while the page has another height.
  history.scrollRestoration = "manual";
  addEventListener("pagehide", () => {
    noteScrollPosition();
    const newest = JSON.stringify([...scrollPositions].slice(-200));
    withSession((storage) => storage.setItem("perftui-scroll", newest));
  });
}
