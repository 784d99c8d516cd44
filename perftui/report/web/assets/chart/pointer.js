// What the mouse or a finger does in a chart: hover, click, drag to zoom or to pan, and double-click.

/** A press that moves fewer pixels than this is a click. */
const LEAST_DRAG = 6;
/** A zoom box that is thinner than this along an axis leaves that axis as it is. */
const LEAST_BOX = 20;

/** Return the pixel ranges, by axis, that a drag selects. An axis that it does not zoom is left out. */
function draggedBox(chart, start, end) {
  const moved = (name) => Math.abs(end[name] - start[name]);
  const zoomed = chart.zoomable.filter(
    (name) =>
      moved(name) >= LEAST_BOX ||
      (moved(name) >= LEAST_DRAG && chart.zoomable.every((other) => moved(other) <= moved(name))),
  );
  const rangeOf = (name) => {
    const [low, high] = extentOf([chart.scales[name].start, chart.scales[name].end]);
    return extentOf([clamp(start[name], low, high), clamp(end[name], low, high)]);
  };
  return Object.fromEntries(zoomed.map((name) => [name, rangeOf(name)]));
}

/** Return the zoom that moves the chart along with the pointer, from where a drag began. */
function pannedRanges({ start, scales, pans }, end) {
  const rangeOf = (name) => {
    const scale = scales[name],
      shift = start[name] - end[name];
    return [scale.start + shift, scale.end + shift].map(scale.valueAt);
  };
  return Object.fromEntries(pans.map((name) => [name, rangeOf(name)]));
}

/** Return the axes that a drag pans, or null if it zooms. A drag on an axis's labels pans that axis. */
function axesToPan(chart, start, hasShift) {
  const { x, y } = chart.scales;
  if (y.sideOf(start.y)) return chart.zoomable.filter((name) => name === "x");
  if (x.sideOf(start.x)) return chart.zoomable.filter((name) => name === "y");
  return (dragMode === "pan") !== hasShift ? chart.zoomable : null;
}

/** Make a `Chart` follow the pointer. */
function followPointer(chart) {
  const { svg } = chart;
  const pointOf = ({ clientX, clientY }) => {
    const { left, top } = svg.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  };
  let drag = null;

  svg.onpointerdown = (event) => {
    if (event.button !== 0) return;
    const start = pointOf(event);
    drag = { start, scales: chart.scales, pans: axesToPan(chart, start, event.shiftKey), hasMoved: false };
    // A swipe is how a finger scrolls, so it changes the chart only after the reader has chosen Zoom or Pan.
    drag.isSwipe = event.pointerType === "touch" && dragMode === null;
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointermove = (event) => {
    const point = pointOf(event);
    if (!drag) return chart.pointAt(point);
    drag.hasMoved ||= Math.hypot(point.x - drag.start.x, point.y - drag.start.y) >= LEAST_DRAG;
    if (!drag.hasMoved) return;
    if (drag.isSwipe) return chart.pointAt(point);
    chart.showTooltip(null);
    if (drag.pans) chart.zoomTo(pannedRanges(drag, point));
    else chart.showBox(draggedBox(chart, drag.start, point));
  };
  svg.onpointerup = (event) => {
    if (!drag) return;
    const point = pointOf(event),
      { start, pans, hasMoved, isSwipe } = drag;
    drag = null;
    if (!hasMoved) return chart.click(point);
    if (isSwipe) return;
    if (!pans) chart.zoomToBox(draggedBox(chart, start, point));
    chart.reportZoom();
  };
  svg.onpointercancel = () => {
    if (drag?.pans && drag.hasMoved && !drag.isSwipe) chart.reportZoom();
    drag = null;
    chart.showBox({});
    chart.showTooltip(null);
  };
  // A finger leaves as soon as it is lifted, and the tooltip of its tap should stay.
  svg.onpointerleave = ({ pointerType }) => pointerType !== "touch" && chart.showTooltip(null);
  svg.ondblclick = () => chart.reset();
}
