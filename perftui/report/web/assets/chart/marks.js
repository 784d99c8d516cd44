// The marks that a chart is made of: lines, bands, triangles, bars and rules. violin.js has one more kind.
//
// A mark is an object with these members, of which only `draw` is required:
//   draw(scales)              Return its SVG elements. `scales` is {x, y}.
//   extent                    {x, y}: the ranges of values that the axes need to show all of it.
//   nearest(pointer, scales)  Return {index, distance, x, y}, in pixels, for its item nearest to the pointer.
//   tooltip(index)            Return the lines of text for an item. The first is the title.
//   xs                        The x of each item, for those who handle a click on one.
//   name, swatch()            Its entry in the legend. Marks of one name are hidden together.

/** A line shows a dot for each point while at most this many are in view. */
const MOST_DOTS = 120;

const pathThrough = (points) => `M${points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L")}`;
const isInView = ({ x, y }, left, top) => isKnown(left + top) && !x.sideOf(left) && !y.sideOf(top);

/** Return the point in view that is nearest to the pointer, or null. `pixelsOf` gives a point's [x, y]. */
function nearestPoint(count, pixelsOf, pointer, scales, radius = 0) {
  let best = null;
  for (let index = 0; index < count; index++) {
    const [x, y] = pixelsOf(index),
      distance = Math.hypot(x - pointer.x, y - pointer.y) - radius;
    if (isInView(scales, x, y) && (!best || distance < best.distance)) best = { index, distance, x, y };
  }
  return best;
}

/**
 * Return the indexes of the points that a line in view runs through, grouped by their column of pixels.
 * Only the extremes of a column are drawn, so a long series costs little more than a short one.
 */
function columnsInView(xs, scale) {
  const pixels = xs.map(scale.pixelOf),
    sides = pixels.map(scale.sideOf),
    columns = [];
  let lastColumn = null;
  sides.forEach((side, index) => {
    // A point out of view is needed only if the line to a neighbour enters the view.
    if (side && (sides[index - 1] ?? side) === side && (sides[index + 1] ?? side) === side) return;
    const column = Math.round(pixels[index]);
    if (column !== lastColumn) columns.push([]);
    columns.at(-1).push(index);
    lastColumn = column;
  });
  return columns;
}

const lowestOf = (indexes, values) => indexes.reduce((a, b) => (values[b] < values[a] ? b : a));
const highestOf = (indexes, values) => indexes.reduce((a, b) => (values[b] > values[a] ? b : a));

/** A line through points, with a dot at each if there are few. */
function lineMark({ name, xs, ys, colour, tooltip, radius = 2.5, isDotted = false, opacity = 1 }) {
  const stroke = (d, width) =>
    h("path.line", { d, stroke: colour, "stroke-width": width, "stroke-dasharray": isDotted && "2 4" });
  const pixelsIn = (scales) => (index) => [scales.x.pixelOf(xs[index]), scales.y.pixelOf(ys[index])];
  return {
    name,
    xs,
    tooltip,
    extent: { x: extentOf(xs), y: extentOf(ys) },
    swatch: () =>
      h("g", { opacity }, stroke("M0,6H24", 1.8), h("circle", { cx: 12, cy: 6, r: radius, fill: colour })),
    nearest: (pointer, scales) => nearestPoint(xs.length, pixelsIn(scales), pointer, scales),
    draw(scales) {
      const columns = columnsInView(xs, scales.x).map((column) =>
        column.filter((index) => isKnown(ys[index])),
      );
      const inView = columns.flat();
      if (!inView.length) return null;
      const corners = columns.flatMap((column) =>
        column.length <= 2 ? column : [lowestOf(column, ys), highestOf(column, ys)].sort((a, b) => a - b),
      );
      const dot = ([cx, cy]) => h("circle.point", { cx, cy, r: radius, fill: colour });
      return h(
        "g",
        { opacity },
        stroke(pathThrough(corners.map(pixelsIn(scales))), inView.length > 1000 ? 1 : 1.8),
        inView.length <= MOST_DOTS && inView.map(pixelsIn(scales)).map(dot),
      );
    },
  };
}

/** The area between two lines, such as the intervals of a series. */
function bandMark({ name, xs, lows, highs, colour }) {
  return {
    name,
    extent: { x: extentOf(xs), y: extentOf([...lows, ...highs]) },
    draw({ x, y }) {
      const columns = columnsInView(xs, x);
      const edge = (values, extremeOf) =>
        columns
          .map((column) => [x.pixelOf(xs[column[0]]), y.pixelOf(values[extremeOf(column, values)])])
          .filter(([, top]) => isKnown(top));
      const outline = [...edge(highs, highestOf), ...edge(lows, lowestOf).reverse()];
      return outline.length > 0 && h("path.band", { d: `${pathThrough(outline)}Z`, fill: colour });
    },
  };
}

/** Triangles that point out single points. Each is {x, y, colour, pointsUp, isHollow}. */
function triangleMark({ name, triangles, tooltip }) {
  const pixelsIn = (scales) => (index) => [
    scales.x.pixelOf(triangles[index].x),
    scales.y.pixelOf(triangles[index].y),
  ];
  return {
    name,
    xs: triangles.map(({ x }) => x),
    tooltip,
    // The radius makes the pointer pick a triangle before the line's points that it covers.
    nearest: (pointer, scales) => nearestPoint(triangles.length, pixelsIn(scales), pointer, scales, 7),
    draw: (scales) =>
      triangles.map(({ colour, pointsUp, isHollow }, index) => {
        const [x, y] = pixelsIn(scales)(index);
        if (!isInView(scales, x, y)) return null;
        return h("path.point.triangle", {
          d: pointsUp ? `M${x},${y - 8}l8,13h-16Z` : `M${x},${y + 8}l8,-13h-16Z`,
          style: isHollow ? `stroke: ${colour}` : `fill: ${colour}`,
        });
      }),
  };
}

/** Horizontal bars on a `rowAxis`. Each is {row, from, to}, and may have a `label` to show at its end. */
function barMark({ name, bars, colour, tooltip }) {
  /** Return the part of a bar that is in view, in pixels, or null. */
  const boxOf = ({ row, from, to }, { x, y }) => {
    const left = Math.max(x.start, x.pixelOf(Math.min(from, to))),
      right = Math.min(x.end, x.pixelOf(Math.max(from, to)));
    return left <= right ? { left, right, top: y.pixelOf(row - 0.3), bottom: y.pixelOf(row + 0.3) } : null;
  };
  const drawLabel = ({ from, to, label }, { left, right, top, bottom }, x) => {
    // Where the bar leaves no room, the label goes to its other end.
    const room = textWidth(label) + 4,
      isRight = to >= from ? right + room <= x.end : left - room < x.start;
    const place = { x: isRight ? right + 4 : left - 4, y: (top + bottom) / 2 };
    return h("text", { ...place, "text-anchor": isRight ? "start" : "end" }, label);
  };
  return {
    name,
    tooltip,
    extent: { x: extentOf(bars.flatMap(({ from, to }) => [from, to])) },
    swatch: () => h("rect", { x: 6, width: 12, height: 12, fill: colour }),
    nearest(pointer, scales) {
      let best = null;
      bars.forEach((bar, index) => {
        const box = boxOf(bar, scales);
        if (!box || pointer.y < box.top - 4 || pointer.y > box.bottom + 4) return;
        const x = clamp(pointer.x, box.left, box.right),
          distance = Math.abs(x - pointer.x);
        if (!best || distance < best.distance) best = { index, distance, x, y: (box.top + box.bottom) / 2 };
      });
      return best;
    },
    draw: (scales) =>
      h(
        "g.bars",
        bars.map((bar) => {
          const box = boxOf(bar, scales);
          if (!box) return null;
          const size = { width: Math.max(0.5, box.right - box.left), height: box.bottom - box.top };
          return [
            h("rect", { x: box.left, y: box.top, ...size, fill: colour }),
            bar.label && drawLabel(bar, box, scales.x),
          ];
        }),
      ),
  };
}

/** A vertical line across the whole chart, at a value of the x axis. */
const ruleMark = (value, isDotted = false) => ({
  draw: ({ x, y }) =>
    h("path.rule", { d: `M${x.pixelOf(value)},${y.start}V${y.end}`, "stroke-dasharray": isDotted && "3 3" }),
});

/** A shade over the chart up to a value of the x axis, with a rule there and a label on each side of it. */
const forkMark = (value, before, after) => ({
  draw({ x, y }) {
    const at = clamp(x.pixelOf(value), x.start, x.end);
    // Of the texts for one side, the first that fits is shown.
    const label = (texts, room, anchor, left) => {
      const text = texts.find((each) => textWidth(each) + 12 <= room);
      return text && h("text", { x: left, y: y.end + 10, "text-anchor": anchor }, text);
    };
    return h(
      "g.fork",
      h("rect", { x: x.start, y: y.end, width: at - x.start, height: y.start - y.end }),
      at > x.start && at < x.end && ruleMark(value).draw({ x, y }),
      label(before, at - x.start, "end", at - 6),
      label(after, x.end - at, "start", at + 6),
    );
  },
});
