// Drawing the sections of a run's report. perftui/report/document/model.py defines their blocks and spans.

const TONE_CLASSES = { muted: "muted", good: "good", bad: "bad", warning: "doubt" };
const DIFF_CLASSES = { "+": ".good", "-": ".bad", "@": ".muted" };
const ROWS_PER_PAGE = 25;
const chartDrawers = new Map();

/** Register `draw(data, project)`, which returns the elements for each Chart block with this name. */
const addChart = (name, draw) => chartDrawers.set(name, draw);

const spansOf = (line) => [line].flat().map((span) => (typeof span === "string" ? { text: span } : span));
const lineText = (line) =>
  spansOf(line)
    .map((span) => span.text)
    .join("");

function drawLine(line) {
  return spansOf(line).map(({ text, tone, is_strong, is_code }) => {
    let content = is_code ? h("code", text) : text;
    if (is_strong) content = h("strong", content);
    return TONE_CLASSES[tone] ? h(`span.${TONE_CLASSES[tone]}`, content) : content;
  });
}

function drawItem({ line, label, notes, log }) {
  const first = drawLine(line);
  return h(
    "tr",
    label && h("td.tight.label", tag(label.text, TONE_CLASSES[label.tone])),
    h(
      "td",
      log.length ? h("details", h("summary", first), h("pre", log.join("\n"))) : first,
      notes.map((note) => h("p.small", drawLine(note))),
    ),
  );
}

/** Return the entries that match the search, drawn by `draw` a page at a time. */
function pagedEntries(entries, textsOf, name, draw) {
  const [shown, pager] = paged(searched(entries, textsOf), ROWS_PER_PAGE, name);
  return [shown.length ? draw(shown) : noMatch(), pager];
}

/**
 * The function that draws each kind of block that shares a card with its neighbours.
 * `name` is the parameter of the address that holds the block's page number.
 */
const CARD_BLOCKS = {
  paragraph: ({ line, is_important }) => h("p.prose", h(is_important ? "strong" : "span", drawLine(line))),
  list: ({ items }, name) =>
    pagedEntries(
      items,
      (item) => [item.label ?? "", item.line, ...item.notes].map(lineText),
      name,
      (shown) => h("div.scroll", h("table", h("tbody", shown.map(drawItem)))),
    ),
  table: ({ columns, rows }, name) =>
    pagedEntries(
      rows,
      (row) => row.map(lineText),
      name,
      (shown) =>
        table(
          columns.map(({ heading, is_number }) => (is_number ? { number: heading } : heading)),
          shown.map((row) => row.map(drawLine)),
        ),
    ),
  details: ({ summary, text }) => h("details.prose", h("summary", summary), h("pre", text)),
};

/** The function that draws each kind of block that does not share a card. */
const SEPARATE_BLOCKS = {
  banner: ({ text, tone }) => h(`p.banner.${TONE_CLASSES[tone] ?? "doubt"}`, text),
  chart: ({ name, data }, project) => chartDrawers.get(name)(data, project),
  diff({ name, location, text }) {
    const lines = text.split("\n").map((line) => h(`div${DIFF_CLASSES[line[0]] ?? ""}`, line));
    return card(cardHead(name, location), h("div.inset", h("pre.diff", lines)));
  },
};

async function drawSection({ heading, caption, blocks }, project) {
  let openCard = heading && card(cardHead(heading, caption));
  const parts = [openCard];
  for (const block of blocks) {
    if (block.type in SEPARATE_BLOCKS) {
      parts.push(await SEPARATE_BLOCKS[block.type](block, project));
      openCard = null;
    } else {
      if (!openCard) parts.push((openCard = card()));
      fill(openCard, ...openCard.children, CARD_BLOCKS[block.type](block, heading.toLowerCase() || "rows"));
    }
  }
  return parts;
}

const drawSections = (sections, project) => Promise.all(sections.map((each) => drawSection(each, project)));

/** Return whether there are series to chart. A hunt has none, nor has a run that measured nothing. */
const hasSeries = () => !site.report || site.projects[0].branches[0].configurations.length > 0;
