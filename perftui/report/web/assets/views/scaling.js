// The Scaling view: cost against input size, for a family of benchmarks that differ only in that size.
//
// A series, from `scaling_curves` in same_version.py, is one family on one configuration. It has the curves
// `oldest` and `newest`, each of which has the values of a single version.

/** Return the slope of the least-squares line through the logarithms: 1 is linear growth, and 2 is quadratic. */
function exponent(curve) {
  const points = curve.points
    .filter(({ size, value }) => size > 0 && value > 0)
    .map(({ size, value }) => [Math.log(size), Math.log(value)]);
  const mean = (of) => points.reduce((sum, point) => sum + of(point), 0) / points.length;
  const x = mean((point) => point[0]),
    y = mean((point) => point[1]);
  return mean((point) => (point[0] - x) * (point[1] - y)) / mean((point) => (point[0] - x) ** 2);
}

function growth(curve) {
  const slope = exponent(curve);
  return [
    h("div", isKnown(slope) ? ["n", h("sup", slope.toFixed(2).replace("-0.00", "0.00"))] : "–"),
    h("div.muted", versionName(shortId(curve.version))),
  ];
}

const endsOf = (series) =>
  series.oldest.version === series.newest.version ? ["newest"] : ["newest", "oldest"];
const pointsOf = (family) => family.flatMap((series) => [...series.oldest.points, ...series.newest.points]);
/** Return a series' tracks, one for each size. The address names a family by any of them. */
const tracksOf = (series) => series.members.map((benchmark) => ({ ...series, benchmark }));

/** Return the divisor for a family's values, and their axis. It is logarithmic if they are positive. */
function costAxis(family) {
  const { unit, better } = family[0],
    values = pointsOf(family).map(({ value }) => value);
  const [low, high] = extentOf(values);
  if (low > 0 && high / low >= 4) {
    // The values may span several units, so each tick names its own.
    return [1, { type: "log", title: `${better} is better`, format: (value) => quantity(value, unit) }];
  }
  const [size, axis] = valueAxis(values, family[0]);
  return [size, { ...axis, type: low > 0 ? "log" : "linear" }];
}

function sizeChart(family) {
  const { unit } = family[0],
    [divisor, y] = costAxis(family);
  const line = (series, number, end) => {
    const { version, points } = series[end];
    return lineMark({
      name: family.length > 1 ? `${series.configuration}, ${end}` : end,
      xs: points.map(({ size }) => size),
      ys: points.map(({ value }) => value / divisor),
      colour: seriesColour(number),
      ...(end === "newest" ? { radius: 3.5 } : { radius: 2, isDotted: true, opacity: 0.55 }),
      tooltip: (at) => [
        quantity(points[at].value, unit),
        interval(points[at].low, points[at].high, unit),
        points[at].benchmark,
        `${series.configuration} at ${shortId(version)}`,
      ],
    });
  };
  const marks = family.flatMap((series, number) => endsOf(series).map((end) => line(series, number, end)));
  const sizes = [...new Set(pointsOf(family).map(({ size }) => size))].sort((a, b) => a - b);
  const x = { type: sizes[0] > 0 ? "log" : "linear", title: "input size" };
  if (sizes.length <= 12) x.ticks = sizes.map((value) => ({ value, label: digits(value) }));
  return chart(`${trackTitle(family[0])} against input size`, marks, { x, y, hasLegend: true });
}

addView({
  id: "scaling",
  title: "Scaling",
  order: 50,
  searches: "benchmarks",
  isShown: hasSeries,
  async draw(project) {
    const all = [...grouped(await load(project.scaling), measureOf).values()].sort((a, b) =>
      byName(trackTitle(a[0]), trackTitle(b[0])),
    );
    const top = heading("Scaling", "How cost grows with the size of the input.");
    if (!all.length)
      return [
        top,
        card(
          empty(
            "No benchmark has an input size",
            "A benchmark has one if its name has a parameter such as ",
            h("code", "size=1000"),
            ". A result in the lines format gives one as ",
            h("code", '"size": 1000'),
            ".",
          ),
        ),
      ];
    const families = searched(all, ([series]) => [trackTitle(series)]);
    const track = pickedTrack(all.flat().flatMap(tracksOf), families[0] && tracksOf(families[0][0])[0]);
    if (!track) return [top, card(noMatch())];
    const chosen = all.find((family) => family.flatMap(tracksOf).some(isChosen));
    const [shown, pager] = paged(families.flat(), 25);
    const rows = shown.map((series) => {
      const { version, points } = series.newest,
        largest = points.at(-1);
      const href = trackLink({ ...series, benchmark: largest.benchmark }, { at: version });
      return [
        h("a", { href: chartLink(tracksOf(series)[0]), "data-keep": measureOf(series) }, trackTitle(series)),
        series.configuration,
        [...new Set([points[0].size, largest.size])].map(digits).join(" to "),
        h("a", { href }, quantity(largest.value, series.unit)),
        growth(series.oldest),
        growth(series.newest),
      ];
    });
    const headings = [
      "Benchmark",
      "Configuration",
      ...["Sizes", "At the largest", "Growth, oldest", "Growth, newest"].map((number) => ({ number })),
    ];
    return [
      top,
      card(
        cardHead(
          trackTitle(chosen[0]),
          "Each line is one version. A steeper line means that the cost grows with a higher power of the size.",
        ),
        sizeChart(chosen),
      ),
      card(
        table(headings, rows, (at) => chosen.includes(shown[at])),
        pager,
      ),
    ];
  },
});
