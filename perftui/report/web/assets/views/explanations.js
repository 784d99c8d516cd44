// The Explanations view: the functions behind one of a run's changes at a time, with a flame graph.

/** The share of the graph's width below which a frame is not drawn. */
const NARROWEST = 0.002;

/** Return the stacks as a tree. A node has its amount in each version, including all that it calls. */
function treeOf({ frames, stacks }) {
  const node = (frame, parent, path) => ({ frame, parent, path, amounts: [0, 0], children: new Map() });
  const root = node(["all", "", false], null, []);
  for (const [path, ...amounts] of stacks) {
    let at = root;
    const add = () => amounts.forEach((amount, side) => (at.amounts[side] += amount));
    add();
    for (const number of path) {
      if (!at.children.has(number)) at.children.set(number, node(frames[number], at, [...at.path, number]));
      at = at.children.get(number);
      add();
    }
  }
  return root;
}

function describe({ frame: [name, path, touched], amounts: [before, after] }, unit) {
  const ends = [before, after].map((amount) => (amount ? quantity(amount, unit) : "none")).join(" → ");
  return `${name}${path && ` (${path})`}: ${ends}${touched ? ", touched by the commit" : ""}`;
}

/** Return a graph with callers above callees. Width is the amount in one version, and colour is the change. */
function flameGraph(root, side, unit) {
  const graph = h("div.flame"),
    detail = h("p.flame-detail.small", describe(root, unit));
  const whole = Math.abs(root.amounts[1] - root.amounts[0]) || root.amounts[side];
  const branch = (node, focus, above) => {
    const change = node.amounts[1] - node.amounts[0],
      [name, path, touched] = node.frame;
    const showDetail = () => fill(detail, describe(node, unit));
    const bar = h(
      `button${path ? ".in-project" : ""}${touched ? ".touched" : ""}`,
      {
        title: describe(node, unit),
        onmouseenter: showDetail,
        onfocus: showDetail,
        onclick: () => zoom(node, true),
        "aria-current": node === focus && "true",
      },
      `${touched ? "* " : ""}${name}`,
    );
    const strength = 0.5 * Math.min(1, Math.abs(change) / whole) ** 0.8;
    bar.style.backgroundImage = `linear-gradient(${translucent(colour(change > 0 ? "bad" : "accent"), strength)} 0 0)`;
    const visible = [...node.children.values()].filter((child) =>
      above.has(node)
        ? above.has(child) || child === focus
        : child.amounts[side] > NARROWEST * focus.amounts[side],
    );
    return [
      bar,
      h(
        "div.callees",
        visible.map((child) => {
          const element = h("div", branch(child, focus, above));
          element.style.width = above.has(node)
            ? "100%"
            : `${(100 * child.amounts[side]) / node.amounts[side]}%`;
          return element;
        }),
      ),
    ];
  };
  const zoom = (focus, byReader) => {
    const above = new Set();
    for (let node = focus.parent; node; node = node.parent) above.add(node);
    fill(graph, branch(root, focus, above));
    if (!byReader) return;
    graph.querySelector("[aria-current]").focus({ preventScroll: true });
    remember({ frame: focus.path.join(".") || null });
  };
  const named = (param("frame") ?? "")
    .split(".")
    .reduce((node, number) => node?.children.get(parseInt(number)), root);
  zoom(named?.amounts[side] ? named : root, false);
  return h("div.inset", graph, detail);
}

addChart("flame graph", (data) => {
  const root = treeOf(data);
  // The slower version is shown first, as it has the frames that the other lacks.
  const slower = root.amounts[1] >= root.amounts[0] ? 1 : 0,
    side = param("widths") === "faster" ? 1 - slower : slower;
  const label = (at) => `${at ? "After" : "Before"}, ${shortId(data.versions[at])}`;
  return card(
    cardHead(
      "Flame graph",
      `Width is ${data.unit === "s" ? "time" : "memory"} in the chosen version. Red has grown and blue has shrunk; ` +
        "* marks what the commit touched. Click to zoom.",
      segments(...[0, 1].map((at) => [label(at), { widths: at === slower ? null : "faster" }])),
    ),
    flameGraph(root, side, data.unit),
  );
});

/** Return the name by which the address and the picker refer to an explained change. */
const changeName = ([benchmark], at) => `${at + 1}. ${clipped(benchmark, 60)}`;

addView({
  id: "explanations",
  title: "Explanations",
  order: 15,
  isSection: true,
  findingLink({ benchmark, metric, previous, version }) {
    const key = [benchmark, metric, previous, version];
    const at = site.explained.findIndex((each) => JSON.stringify(each) === JSON.stringify(key));
    return at >= 0 && h("a", { href: linkTo("explanations", { change: changeName(key, at) }) }, "Why?");
  },
  async draw(project, sections) {
    const names = sections.map((each, at) => changeName(site.explained[at] ?? [each.heading], at)),
      name = picked("change", names),
      chosen = sections[names.indexOf(name)];
    return [
      heading(
        chosen.heading,
        chosen.caption ||
          "From profiles of both versions, which were taken separately from the measurements.",
        picker("Change", "change", names, name, () => ({ frame: null })),
      ),
      await drawSection({ ...chosen, heading: "" }, project),
    ];
  },
});
