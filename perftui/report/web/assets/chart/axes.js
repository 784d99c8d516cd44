// A chart's axes: the kinds that several views use, the room that their labels need, and their drawing.

const TICK_GAP = 8;
const LINE_HEIGHT = 15;
/** The degrees by which labels slant if they are too wide to lie side by side. */
const SLANT = 35;
const TITLE_ROOM = 24;
/** The most characters in a label of each axis. */
const LONGEST_LABEL = { x: 18, y: 44 };
const textMeasurer = document.createElement("canvas").getContext("2d");

/** Return an axis that has a row for each name, from the top down. */
const rowAxis = (names) => ({
  ticks: names.map((name, value) => ({ value, label: name })),
  range: [names.length - 0.5, -0.5],
  hasGrid: false,
  isFixed: true,
});

/** Return the divisor that suits a track's values, and an axis for the values after that division. */
function valueAxis(values, { unit, better }) {
  const [size, name] = scaleFor(extentOf(values.map(Math.abs))?.[1] ?? 0, unit);
  return [size, { size, title: `${name ? `${clipped(name, 30)}, ` : ""}${better} is better` }];
}

function textWidth(text) {
  textMeasurer.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  return textMeasurer.measureText(text).width;
}

const widestLabel = (ticks) => Math.max(0, ...ticks.map(({ label }) => textWidth(label)));

/** Return ticks whose labels have at most `most` characters, and are at most `room` pixels wide. */
function shortenedTo(ticks, most, room = Infinity) {
  const labels = shortLabels(
    ticks.map(({ label }) => label),
    most,
  );
  const shortened = ticks.map(({ value }, at) => ({ value, label: labels[at] }));
  return widestLabel(shortened) > room && most > 8 ? shortenedTo(ticks, most - 1, room) : shortened;
}

/** Return the degrees by which the labels of the x axis must slant, and the ticks whose labels then fit. */
function fitLabels(ticks, scale, mustSlant = false) {
  const pixels = ticks.map(({ value }) => scale.pixelOf(value));
  const gap = Math.min(...pixels.slice(1).map((pixel, at) => pixel - pixels[at]));
  if (!mustSlant && gap >= widestLabel(ticks) + 6) return { slant: 0, ticks };
  let last = -Infinity;
  const apart = ticks.filter((_, at) => {
    if (pixels[at] - last < LINE_HEIGHT) return false;
    last = pixels[at];
    return true;
  });
  return { slant: gap >= 2 * LINE_HEIGHT ? SLANT : 90, ticks: apart };
}

/** Return the scales `x` and `y` of a chart, each with its ticks. They leave margins for the labels. */
function layOut(axes, ranges, width, height) {
  const yTicks = shortenedTo(
    ticksOf(axes.y, ranges.y, Math.max(4, height / 45)),
    LONGEST_LABEL.y,
    width * 0.45,
  );
  const left = Math.max(32, widestLabel(yTicks)) + 2 * TICK_GAP + (axes.y.title ? TITLE_ROOM : 0);
  const allTicks = ticksOf(axes.x, ranges.x, Math.max(4, (width - left) / 100)),
    xTicks = axes.x.naming ? shortenedTo(allTicks, LONGEST_LABEL.x) : allTicks,
    widest = widestLabel(xTicks);
  const scaleWithin = (start, margin) =>
    makeScale(axes.x.type, ranges.x, [start, Math.max(start + 1, width - margin)]);
  let x = scaleWithin(left, Math.max(20, widest / 2));
  // A slanted label ends at its tick, so it needs room at the left instead of the right.
  if (fitLabels(xTicks, x).slant)
    x = scaleWithin(Math.max(left, widest * Math.cos((SLANT * Math.PI) / 180)), 20);
  const { slant, ticks } = fitLabels(xTicks, x, x.end > width - widest / 2 + 0.01);
  const labelHeight = xTicks.length ? 16 + widest * Math.sin((slant * Math.PI) / 180) : 0;
  const bottom = TICK_GAP + labelHeight + (axes.x.title ? TITLE_ROOM : 0);
  const y = makeScale(axes.y.type, ranges.y, [height - bottom, TICK_GAP]);
  return { x: { ...x, ticks, slant }, y: { ...y, ticks: yTicks } };
}

/** Return the grid lines, which go below the marks. */
function drawGrid(axes, { x, y }) {
  const vertical = (pixel) => `M${pixel},${y.start}V${y.end}`,
    horizontal = (pixel) => `M${x.start},${pixel}H${x.end}`;
  const lines = (axis, scale, lineAt) =>
    axis.hasGrid !== false &&
    h("path.grid", { d: scale.ticks.map(({ value }) => lineAt(scale.pixelOf(value))).join("") });
  return [
    lines(axes.x, x, vertical),
    lines(axes.y, y, horizontal),
    axes.x.hasLine && h("path.axis-line", { d: horizontal(y.start) }),
  ];
}

/** Return the labels of the ticks, and the titles of the axes. */
function drawLabels(axes, { x, y }, width, height) {
  const text = (selector, left, top, anchor, slant, content) =>
    h(selector, { transform: `translate(${left},${top}) rotate(${-slant})`, "text-anchor": anchor }, content);
  const xAnchor = x.slant ? "end" : "middle",
    xTop = y.start + TICK_GAP + (x.slant ? 2 : 7);
  const middle = (scale) => (scale.start + scale.end) / 2;
  const titleLeft = Math.min(middle(x), width - textWidth(axes.x.title ?? "") * 0.55);
  return [
    x.ticks.map(({ value, label }) => text("text.x-tick", x.pixelOf(value), xTop, xAnchor, x.slant, label)),
    y.ticks.map(({ value, label }) =>
      text("text.y-tick", x.start - TICK_GAP, y.pixelOf(value), "end", 0, label),
    ),
    axes.x.title && text("text.x-title", titleLeft, height - 10, "middle", 0, axes.x.title),
    axes.y.title && text("text.y-title", 14, middle(y), "middle", 90, axes.y.title),
  ];
}
