// The chart in a hunt's report: the slowest and the median input of each generation.

function generationChart({ generations, unit }) {
  const [size, name] = scaleFor(Math.max(...generations.map((each) => each.best)), unit);
  const line = (key, label, colourName) =>
    lineMark({
      name: label,
      xs: generations.map((_, at) => at + 1),
      ys: generations.map((each) => each[key] / size),
      colour: colour(colourName),
      radius: 3,
      tooltip: (at) => [`Generation ${at + 1}`, `${label}: ${quantity(generations[at][key], unit)}`],
    });
  return chart("Time by generation", [line("best", "Slowest", "accent"), line("median", "Median", "muted")], {
    x: { title: "generation", minStep: 1 },
    y: { size, title: unit === "s" ? name : "multiple of the base's time", fromZero: true },
    height: 270,
    hasLegend: true,
  });
}

addChart("generations", (data) => card(cardHead("Generations"), generationChart(data)));
