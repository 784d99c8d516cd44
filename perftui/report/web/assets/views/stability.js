// How far the rounds of one version lie apart, as violins.

const grade = ({ noise }) =>
  noise > site.unstable ? ["unstable", "bad"] : noise > 0.01 ? ["between", "doubt"] : ["stable", "good"];

function violin(tone, values) {
  return {
    type: "violin",
    width: 0.8,
    spanmode: "soft",
    hoveron: "points",
    points: "all",
    pointpos: 0,
    jitter: 0.3,
    line: { color: tone, width: 1.2 },
    fillcolor: translucent(tone, 0.18),
    marker: { size: values.length > 40 ? 3 : 5, opacity: 0.65 },
  };
}

function acrossBenchmarks(tracks) {
  const traces = tracks.map((track, at) => {
    const shares = track.rounds
      .flatMap(([, rounds]) => {
        const mean = rounds.reduce((sum, value) => sum + value / rounds.length, 0);
        return rounds.map((value) => value / mean - 1);
      })
      .filter(isKnown);
    return {
      ...violin(colour(grade(track)[1]), shares),
      orientation: "h",
      y0: at,
      x: shares.map((share) => share * 100),
      hovertext: shares.map((share) => hoverText(percent(share, true), trackTitle(track))),
    };
  });
  return chart("Rounds around their version's mean", traces, {
    height: 90 + 46 * tracks.length,
    yaxis: rowAxis(tracks.map(trackTitle)),
    xaxis: {
      ticksuffix: "%",
      zeroline: true,
      zerolinecolor: colour("muted"),
      title: axisTitle("distance from the version's mean"),
    },
  });
}

function acrossVersions(track, versions) {
  const [size, yaxis] = valueAxis(
      track.rounds.flatMap(([, rounds]) => rounds),
      track,
    ),
    versionAt = (at) => versions[track.rounds[at][0]];
  const traces = track.rounds.map(([, rounds], at) => ({
    ...violin(seriesColour(0), rounds),
    x0: at,
    y: rounds.map((value) => value / size),
    hovertext: rounds.map((value) =>
      hoverText(quantity(value, track.unit), `${shortId(versionAt(at).id)} ${versionAt(at).subject}`),
    ),
  }));
  const xaxis = {
    ...labelled([...traces.keys()], (at) => shortId(versionAt(at).id), 14),
    showgrid: false,
    showline: true,
  };
  return chart(`Rounds of ${trackTitle(track)} by version`, traces, { xaxis, yaxis });
}

addView({
  id: "stability",
  title: "Stability",
  order: 60,
  searches: "benchmarks",
  async draw(project) {
    const configuration = picked("configuration", project.configurations);
    const catalogue = (await load(project.catalogue)).filter(
      (track) => track.configuration === configuration,
    );
    const all = catalogue
      .filter((track) => track.noise !== null && isWatched(track))
      .sort((a, b) => b.noise - a.noise);
    const top = heading(
      "Stability",
      "How well rounds agree. The noise is the newest run's, and the dots are of the newest 20 versions.",
      picker("Configuration", "configuration", project.configurations, configuration),
    );
    const [shown, pager] = paged(
        searched(all, (track) => [trackTitle(track)]),
        10,
      ),
      line = catalogue.find(isChosen);
    if (!shown.length && !line)
      return [
        top,
        card(
          all.length
            ? noMatch()
            : empty("Too few rounds", "It takes two rounds of a version to see how they vary."),
        ),
      ];
    const chosen = line && (await loadTrack(line));
    const rows = shown.map((track) => [
      h("a", { href: linkHere(trackParams(track)), "data-keep": measureOf(track) }, trackTitle(track)),
      quantity(track.newest.value, track.unit),
      percent(track.noise),
      tag(...grade(track)),
    ]);
    return [
      top,
      chosen?.rounds.length
        ? card(
            cardHead(
              trackTitle(chosen),
              "Each dot is a round, as it was measured.",
              h("a", { href: trackLink(chosen) }, "Over all versions"),
              h("a", { href: linkHere({ benchmark: null, metric: null, unit: null }) }, "All benchmarks"),
            ),
            acrossVersions(chosen, await loadVersions(project)),
          )
        : card(
            cardHead(
              "The noisiest first",
              "Each dot is a round. Choose a benchmark below to see it by version.",
            ),
            acrossBenchmarks(await Promise.all(shown.map(loadTrack))),
          ),
      rows.length > 0 &&
        card(
          table(
            ["Benchmark", ...["Newest", "Noise", "Grade"].map((number) => ({ number }))],
            rows,
            (at) => shown[at] === line,
          ),
          pager,
        ),
    ];
  },
});
