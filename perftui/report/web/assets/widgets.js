// The widgets that views are made of. An element with `data-keep` keeps the focus when its view is redrawn.

const tag = (text, tone = "muted") => h(`span.tag.${tone}`, text);
const empty = (title, ...advice) => h("div.empty", h("h2", title), h("p", advice));
const noMatch = () => empty("Nothing matches", "Try fewer words, or another filter.");
const hasTouch = matchMedia("(pointer: coarse)").matches;
const ZOOM_HINT = hasTouch ? "To zoom, tap Zoom and drag." : "Drag to zoom.";
const card = (...children) => h("section.card", children);

function heading(title, note, ...controls) {
  return h("div.heading", h("div", h("h1", title), h("p.muted", note)), h("div.controls", controls));
}

function cardHead(title, note, ...controls) {
  return h("div.card-head", h("div", h("h2", title), h("p.muted.small", note)), h("div.controls", controls));
}

/** Return a row of tiles that each show one figure, which is given as [label, value, tone]. */
function tiles(...figures) {
  return h(
    "div.tiles",
    figures.map(([label, value, tone]) =>
      h("div.tile", h("span.muted.small", label), h(tone ? `strong.${tone}` : "strong", value)),
    ),
  );
}

/**
 * Return a drop-down list whose choice is kept in the parameter `name`, or false for a single option.
 * `resets(option)` returns the other changes to the address that go with a choice.
 */
function picker(label, name, options, chosen, resets = () => ({})) {
  const onchange = ({ target }) => {
    const option = options[target.selectedIndex];
    choose({ [name]: option, page: null, ...resets(option) });
  };
  return (
    options.length > 1 &&
    h(
      "label",
      label,
      h(
        "select",
        { onchange, "data-keep": name, "aria-label": label },
        options.map((option) => h("option", { selected: option === chosen }, option)),
      ),
    )
  );
}

/** Return a row of links of which one is current. Each option is [label, changes to the address]. */
function segments(...options) {
  return h(
    "div.segments",
    options.filter(Boolean).map(([label, changes]) =>
      h(
        "a",
        {
          href: linkHere({ page: null, ...changes }),
          "aria-current": Object.entries(changes).every(([name, value]) => param(name) === value) && "true",
          "data-keep": label,
        },
        label,
      ),
    ),
  );
}

/** Return the items of the current page, and the element with the buttons Previous and Next. */
function paged(items, size, name = "page", total = items.length) {
  const last = Math.max(1, Math.ceil(total / size));
  const page = Math.min(last, Math.max(1, parseInt(param(name)) || 1)),
    start = (page - 1) * size;
  const button = (label, to) =>
    h(
      "button",
      {
        disabled: to < 1 || to > last,
        onclick: () => choose({ [name]: to }),
        "data-keep": `${name} ${label}`,
      },
      label,
    );
  const place = h(
    "span.muted.small",
    `${whole(start + 1)}–${whole(Math.min(total, start + size))} of ${whole(total)}`,
  );
  return [
    items.slice(start, start + size),
    last > 1 && h("div.pager", place, button("Previous", page - 1), button("Next", page + 1)),
  ];
}

/** Return a table. A heading of the form {number: "Title"} makes its column one of right-aligned numbers. */
function table(headings, rows, isRowChosen = () => false) {
  const cell = (kind, column, content) =>
    h(
      headings[column].number == null ? kind : `${kind}.number`,
      // A narrow window shows the heading in each cell.
      { "data-label": (headings[column].number ?? headings[column]) || null },
      [content],
    );
  return h(
    "div.scroll",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          headings.map((each, column) => cell("th", column, each.number ?? each)),
        ),
      ),
      h(
        "tbody",
        rows.map((row, at) =>
          h(
            isRowChosen(at) ? "tr.chosen" : "tr",
            row.map((each, column) => cell("td", column, each)),
          ),
        ),
      ),
    ),
  );
}

/** Return a small line of heights from 0 to 100, with a dot at the index `mark`. */
function sparkline(heights, mark) {
  const x = (at) => (heights.length > 1 ? (at * 120) / (heights.length - 1) : 60),
    y = (at) => 28 - heights[at] * 0.26;
  const dot = heights.length > 1 ? mark : 0;
  return h(
    "svg.spark",
    { viewBox: "0 0 120 30", "aria-hidden": "true" },
    h("polyline", { points: heights.map((_, at) => `${x(at)},${y(at)}`).join(" ") }),
    dot != null && h("circle", { cx: x(dot), cy: y(dot), r: 3 }),
  );
}

/** Return a version's short id. A long one wraps and is not cut, as versions may differ in any part. */
const versionName = (name) => h(name.length > 12 ? "code.version" : "code.tight", name);

function commitLink(project, id) {
  const name = versionName(shortId(id));
  if (!/^https?:\/\//i.test(project.commitUrl) || !/^[0-9a-f]{7,40}$/.test(id)) return name;
  return h("a", { href: project.commitUrl.replaceAll("{commit}", id), rel: "noreferrer" }, name);
}

/** Return a shell command with a button that copies it. */
function command(text) {
  const code = h("code", text);
  const onclick = async ({ target }) => {
    getSelection().selectAllChildren(code);
    const isCopied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    target.textContent = isCopied ? "Copied" : "Selected";
  };
  return h("div.command", code, h("button", { onclick }, "Copy"));
}
