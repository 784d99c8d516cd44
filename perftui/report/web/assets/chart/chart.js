// A chart in SVG, with its legend, zoom buttons and tooltip. All its text goes through `h`, so it stays text.

/** The pointer finds items within this many pixels. */
const HOVER_DISTANCE = 20;
/** What a drag does: "zoom", "pan", or null until the reader chooses. A finger then does neither. */
let dragMode = null;

/**
 * Return the element of a chart of `marks` (see marks.js). The shell draws it once it is on the page.
 *
 * Options:
 *   x, y             The axes.
 *   height           The height of the plot, in pixels.
 *   hasLegend        Whether the names of the marks are listed, as buttons that hide them.
 *   onPick(item)     Called with {mark, index} for a click on an item.
 *
 * An axis is an object whose members are all optional:
 *   type             "log", or "date" for seconds since 1970. It is linear by default.
 *   title
 *   range            The range without a zoom. By default it fits the marks, and 0 too if `fromZero` is set.
 *                    For y, it may be a function of the range of x and of `isShown(name)`.
 *   ticks            A list of {value, label}, or a function of the range and of the most labels that fit.
 *   format(value)    The label of a tick, if `ticks` is not given.
 *   size             What its values were divided by, to suit the unit in its title.
 *   naming           How the address names a zoomed range, if not by its numbers. See zoom_address.js.
 *   minStep          The least distance between ticks, and the least span of a zoom.
 *   isFixed          True if it can't be zoomed.
 *   hasGrid          False for no grid lines.
 *   hasLine          True for a line along the x axis.
 */
const chart = (label, marks, options) => new Chart(label, marks, options).element;

class Chart {
  constructor(label, marks, { x = {}, y = {}, height = 350, hasLegend = false, onPick }) {
    Object.assign(this, { marks, axes: { x, y }, height, onPick });
    this.zoomable = ["x", "y"].filter((name) => !this.axes[name].isFixed);
    // Only the chart that can be zoomed keeps its state in the address.
    this.hiddenNames = new Set(this.zoomable.length ? hiddenInAddress() : []);
    /** The zoomed range of each axis, or null where it shows everything. */
    this.zoom = { x: null, y: null };
    let isZoomUnknown = false;
    for (const name of this.zoomable) {
      const range = zoomInAddress(name, this.axes[name]);
      if (range) this.zoom[name] = limitedRange(this.axes[name], range, this.fullRange(name));
      isZoomUnknown ||= range === null;
    }
    /** The point at which the tooltip was asked for, or null. */
    this.pointedAt = null;

    this.svg = h("svg", { height });
    this.box = h("rect.zoom-box");
    this.ring = h("circle.ring");
    this.tooltip = h("div.tooltip", { role: "tooltip", hidden: true });
    this.element = h(
      "div.chart",
      { role: "figure", "aria-label": label },
      h(
        "div.chart-head",
        h("div.legend", hasLegend && this.legend()),
        this.zoomable.length > 0 && this.tools(),
      ),
      isZoomUnknown && h("p.doubt.lost-zoom", "This chart no longer has the range that the link zooms to."),
      h("div.plot", this.svg, this.tooltip),
    );
    this.element.draw = (pointedAt) => this.start(pointedAt);
    this.element.pointedAt = () => this.pointedAt;
  }

  start(pointedAt) {
    this.draw();
    if (pointedAt) this.pointAt(pointedAt);
    followPointer(this);
    const observer = new ResizeObserver(() => {
      if (!this.element.isConnected) observer.disconnect();
      else if (this.element.clientWidth !== this.width) this.draw();
    });
    observer.observe(this.element);
  }

  get shownMarks() {
    return this.marks.filter(({ name }) => !this.hiddenNames.has(name));
  }

  /** Return the range of an axis without a zoom. */
  fullRange(name) {
    const axis = this.axes[name];
    if (Array.isArray(axis.range)) return axis.range;
    const fitted = axis.range?.(this.range("x"), (each) => !this.hiddenNames.has(each));
    const extentOver = (marks) => extentOf(marks.flatMap(({ extent }) => extent?.[name] ?? []));
    return fitted ?? paddedRange(axis, extentOver(this.shownMarks) ?? extentOver(this.marks));
  }

  range(name) {
    return this.zoom[name] ?? this.fullRange(name);
  }

  draw() {
    this.width = this.element.clientWidth;
    const scales = layOut(this.axes, { x: this.range("x"), y: this.range("y") }, this.width, this.height);
    const { x, y } = (this.scales = scales);
    // An inner svg element clips the marks to the area between the axes.
    const area = { x: x.start, y: y.end, width: x.end - x.start, height: y.start - y.end };
    const marks = this.shownMarks.map((mark) => mark.draw(scales));
    fill(
      this.svg,
      drawGrid(this.axes, scales),
      h("svg", { ...area, viewBox: Object.values(area).join(" ") }, marks),
      drawLabels(this.axes, scales, this.width, this.height),
      this.box,
      this.ring,
    );
    this.showBox({});
    this.showTooltip(null);
  }

  /** Show ranges of values, which are given by axis. */
  zoomTo(ranges) {
    for (const [name, range] of Object.entries(ranges)) {
      this.zoom[name] = limitedRange(this.axes[name], range, this.fullRange(name));
    }
    this.draw();
  }

  /** Show what lies in ranges of pixels, which are given by axis. */
  zoomToBox(box) {
    const ranges = Object.entries(box).map(([name, pixels]) => [name, pixels.map(this.scales[name].valueAt)]);
    this.zoomTo(Object.fromEntries(ranges));
  }

  /** Multiply the spans of the axes by a factor, around their middles. */
  zoomBy(factor) {
    const box = this.zoomable.map((name) => {
      const { start, end } = this.scales[name],
        inset = ((end - start) * (1 - factor)) / 2;
      return [name, [start + inset, end - inset]];
    });
    this.zoomToBox(Object.fromEntries(box));
    this.reportZoom();
  }

  reset() {
    this.zoom = { x: null, y: null };
    this.draw();
    this.reportZoom();
  }

  reportZoom() {
    for (const name of this.zoomable) rememberZoom(name, this.axes[name], this.zoom[name]);
    this.element.querySelector(".lost-zoom")?.remove();
  }

  /** Shade the ranges of pixels that a drag has selected. An axis that is left out is selected whole. */
  showBox(box) {
    const { x, y } = this.scales;
    const [left, right] = box.x ?? [x.start, x.end],
      [top, bottom] = box.y ?? [y.end, y.start];
    const size = box.x || box.y ? { width: right - left, height: bottom - top } : { width: 0, height: 0 };
    setAttributes(this.box, { x: left, y: top, ...size });
  }

  /** Return the item nearest to a point as {mark, index, x, y}, or null if none is close. */
  itemNear(point) {
    let best = null;
    for (const mark of this.shownMarks) {
      const item = mark.nearest?.(point, this.scales);
      if (item && item.distance <= (best?.distance ?? HOVER_DISTANCE)) best = { ...item, mark };
    }
    return best;
  }

  /** Show the tooltip of the item nearest to a point, and return that item. */
  pointAt(point) {
    const item = this.itemNear(point);
    this.showTooltip(item);
    this.pointedAt = point;
    return item;
  }

  click(point) {
    const item = this.pointAt(point);
    if (item) this.onPick?.(item);
  }

  /** Show the tooltip of an item, or none for null. */
  showTooltip(item) {
    const { tooltip } = this;
    this.pointedAt = null;
    tooltip.hidden = !item;
    this.svg.classList.toggle("pickable", Boolean(item && this.onPick));
    setAttributes(this.ring, item ? { cx: item.x, cy: item.y, r: 5 } : { r: 0 });
    if (!item) return fill(tooltip);
    const lines = item.mark.tooltip(item.index).filter(Boolean);
    fill(
      tooltip,
      lines.map((line) => h("div", clipped(line, 90))),
    );
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    let left = item.x + 12 + width <= this.width ? item.x + 12 : item.x - 12 - width,
      top = clamp(item.y - height / 2, 0, this.height - height);
    if (left < 0) {
      // With no room at either side of the item, the tooltip goes above or below it.
      left = (this.width - width) / 2;
      top = item.y > this.height / 2 ? item.y - 12 - height : item.y + 12;
    }
    tooltip.style.translate = `${left}px ${top}px`;
  }

  /** Return a button for each name in the legend. */
  legend() {
    const entries = this.marks.filter(({ swatch }) => swatch),
      names = entries.map(({ name }) => name),
      labels = shortLabels(names, 60);
    const hide = (hidden) => {
      this.hiddenNames = new Set(hidden);
      if (this.zoomable.length) rememberHidden(hidden);
      buttons.forEach((button, at) => (button.ariaPressed = `${!this.hiddenNames.has(names[at])}`));
      this.draw();
    };
    const buttons = entries.map(({ name, swatch }, at) => {
      const others = names.filter((each) => each !== name);
      const toggle = () => hide(names.filter((each) => this.hiddenNames.has(each) !== (each === name)));
      // The two clicks of a double click have toggled the name twice by now, which changed nothing.
      const isolate = () => hide(others.every((each) => this.hiddenNames.has(each)) ? [] : others);
      const title = "Click to hide or show this. Double-click to show only this.";
      return h(
        "button",
        { title, "aria-pressed": `${!this.hiddenNames.has(name)}`, onclick: toggle, ondblclick: isolate },
        h("svg", { width: 24, height: 12, "aria-hidden": "true" }, swatch()),
        labels[at],
      );
    });
    return buttons;
  }

  /** Return the buttons that choose what a drag does, and those that zoom. */
  tools() {
    const setMode = (mode) => {
      dragMode = mode;
      this.svg.classList.toggle("panning", mode === "pan");
      zoom.ariaPressed = `${mode === "zoom" || (mode === null && !hasTouch)}`;
      pan.ariaPressed = `${mode === "pan"}`;
    };
    const button = (text, title, onclick) =>
      h("button", { title, "aria-label": title, "data-keep": title, onclick }, text);
    const modeButton = (text, mode) =>
      button(text, `${text} by dragging`, () => setMode(dragMode === mode ? null : mode));
    const zoom = modeButton("Zoom", "zoom"),
      pan = modeButton("Pan", "pan");
    setMode(dragMode);
    return h(
      "div.chart-tools",
      zoom,
      pan,
      button("+", "Zoom in", () => this.zoomBy(0.5)),
      button("−", "Zoom out", () => this.zoomBy(2)),
      button("Reset", "Reset the zoom", () => this.reset()),
    );
  }
}
