// Following new results, on a page that `perftui serve` keeps up to date.

const POLL_MILLISECONDS = 1500;
let knownKey = "",
  isPointerDown = false;

function showLiveStatus(problem) {
  const status = document.getElementById("status");
  status.hidden = !problem;
  status.textContent = problem && `This page is not following new results. ${problem}`;
}

/** Return the server's newest index and its key. The index is null if the page has it, or can't get it. */
async function askForIndex() {
  try {
    const { key, index, problem } = await (await fetch(`latest?known=${knownKey}`)).json();
    showLiveStatus(problem);
    return { key, index };
  } catch {
    showLiveStatus("perftui serve does not answer. Start it again on the same port.");
    return { key: knownKey, index: null };
  }
}

/** Take over the server's newest results if `mayChange()`. Return whether they differ from the page's. */
async function takeNewResults(mayChange = () => true) {
  const { key, index } = await askForIndex();
  if (!index || !mayChange()) return false;
  knownKey = key;
  if (JSON.stringify(index) === JSON.stringify(site)) return false;
  // This script may not understand another release's data.
  if (index.release !== site.release) location.reload();
  Object.assign(site, index);
  loaded.clear();
  return true;
}

/** Return whether a redraw would interrupt the reader, who is dragging, choosing or selecting text. */
function isReaderBusy() {
  const openList = CSS.supports("selector(:open)") ? "select:open" : "select:focus";
  const selection = getSelection(),
    isSelecting = !selection.isCollapsed && main.contains(selection.anchorNode);
  return isPointerDown || isSelecting || document.querySelector(openList) !== null;
}

/** Call `redraw` whenever there are new results. A hidden tab asks for none. */
async function followResults(redraw) {
  addEventListener(
    "pointerdown",
    ({ button, target }) => (isPointerDown = !button && !target.closest("select")),
  );
  for (const name of ["pointerup", "pointercancel", "blur"])
    addEventListener(name, () => (isPointerDown = false));
  for (;;) {
    if (!document.hidden && (await takeNewResults(() => !isReaderBusy()))) await redraw();
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}
