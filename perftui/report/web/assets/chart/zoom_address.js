// Keeping a chart's zoom and hidden marks in the address. A view has at most one chart that can be zoomed.

const ZOOM_PARAMS = { x: ["from", "to"], y: ["low", "high"] };

/** Return the `naming` of an axis of numbers. `size` undoes their division, which depends on the data. */
const numberNaming = ({ size = 1, type }) => ({
  write: (range) => range.map((value) => `${Number((value * size).toPrecision(13))}`),
  read(ends) {
    const range = ends.map((text) => parseFloat(text) / size);
    return range.every((value) => isKnown(value) && (type !== "log" || value > 0)) ? range : null;
  },
});

/**
 * Return the `naming` of an axis of versions, which are named by their ids, as their positions can change.
 * The version `ids[n]` lies at `n + shift`, and the axis shows those from `ids[first]` to `ids[last]`.
 */
function versionNaming(ids, first = 0, last = ids.length - 1, shift = 0) {
  return {
    write: ([left, right]) =>
      [Math.ceil(left), Math.floor(right)].map((value) => ids[clamp(value - shift, first, last)]),
    read([from, to]) {
      const ends = [from === null ? first : ids.indexOf(from), to === null ? last : ids.indexOf(to)];
      return ends.includes(-1) ? null : rangeAround(...extentOf(ends).map((position) => position + shift));
    },
  };
}

/** Return the range of an axis of versions that shows those from one position to another. */
function rangeAround(from, to) {
  const room = Math.max(0.4, (to - from) / 80);
  return [from - room, to + room];
}

const namingOf = (axis) => axis.naming ?? numberNaming(axis);

/** Return the range that the address gives an axis: undefined if it gives none, and null if that is unknown. */
function zoomInAddress(name, axis) {
  const ends = ZOOM_PARAMS[name].map(param);
  return ends.every((end) => end === null) ? undefined : namingOf(axis).read(ends);
}

/** Put the range of an axis into the address, or remove it for null. Both ends are named, so neither moves. */
function rememberZoom(name, axis, range) {
  const ends = range ? namingOf(axis).write(range) : [null, null];
  remember(Object.fromEntries(ZOOM_PARAMS[name].map((each, end) => [each, ends[end]])));
}

const hiddenInAddress = () => param("hide")?.split("\n") ?? [];
const rememberHidden = (names) => remember({ hide: names.length ? names.join("\n") : null });
