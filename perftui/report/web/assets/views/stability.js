// The Stability view: how much the rounds of a version differ from each other, drawn as violins.

/** Return the word and the tone for a track's noise. */
const grade = ({ noise }) =>
  noise > site.unstable ? ["unstable", "bad"] : noise > 0.01 ? ["between", "doubt"] : ["stable", "good"];

const tooFewRounds = () =>
  empty("Too few rounds", "A version needs at least two rounds to show how they vary.");

/** Return a chart with a violin for each track, of how far its rounds lie from their version's mean. */
function acrossBenchmarks(tracks) {
  const violins = tracks.map((track, position) => {
    const shares = track.rounds
      .flatMap(([, rounds]) => {
        const mean = rounds.reduce((sum, value) => sum + value / rounds.length, 0);
        return rounds.map((value) => value / mean - 1);
      })
      .filter(isKnown);
    return violinMark({
      position,
      values: shares.map((share) => share * 100),
      colour: colour(grade(track)[1]),
      tooltip: (at) => [percent(shares[at], true), trackTitle(track)],
      isHorizontal: true,
    });
  });
  return chart("Rounds around their version's mean", [ruleMark(0), ...violins], {
    x: { title: "distance from the version's mean", format: (value) => `${tickLabel(value)}%` },
    y: rowAxis(tracks.map(trackTitle)),
    height: 60 + 46 * tracks.length,
  });
}

/** Return a chart with a violin for the rounds of each of a track's newest versions. */
function acrossVersions(project, track, versions) {
  const [size, y] = valueAxis(
    track.rounds.flatMap(([, rounds]) => rounds),
    track,
  );
  const shown = track.rounds.map(([position]) => versions[position]);
  const violins = track.rounds.map(([, rounds], position) =>
    violinMark({
      position,
      values: rounds.map((value) => value / size),
      colour: seriesColour(0),
      tooltip: (at) => [
        quantity(rounds[at], track.unit),
        `${shortId(shown[position].id)} ${shown[position].subject}`,
      ],
    }),
  );
  const ticks = shown.map(({ id }, value) => ({ value, label: shortId(id) })),
    naming = versionNaming(shown.map(({ id }) => id));
  const shared = track.rounds.filter(([position]) => position < project.sharedVersions).length;
  return chart(
    `Rounds of ${trackTitle(track)} by version`,
    [...forkMarks(project, shared - 0.5), ...violins],
    {
      x: { ticks, naming, minStep: 1, hasGrid: false, hasLine: true },
      y,
    },
  );
}

addView({
  id: "stability",
  title: "Stability",
  order: 60,
  searches: "benchmarks",
  isShown: hasSeries,
  async draw(project) {
    const configuration = picked("configuration", project.configurations);
    const everywhere = await load(project.catalogue),
      catalogue = everywhere.filter((track) => track.configuration === configuration);
    const toConfiguration = (name) =>
      everywhere.some((track) => track.configuration === name && isChosen(track)) ? WHOLE_CHART : NO_TRACK;
    const all = catalogue
      .filter((track) => track.noise !== null && isJudged(track))
      .sort((a, b) => b.noise - a.noise);
    const top = heading(
      "Stability",
      "How well the rounds of a version agree. " +
        "The noise is from the newest run, and the dots are from the newest 20 versions.",
      picker("Configuration", "configuration", project.configurations, configuration, toConfiguration),
    );
    const [shown, pager] = paged(
        searched(all, (track) => [trackTitle(track)]),
        10,
      ),
      entry = pickedTrack(catalogue.toSorted((a, b) => isJudged(b) - isJudged(a)));
    if (!shown.length && !entry) return [top, card(all.length ? noMatch() : tooFewRounds())];
    const chosen = entry && (await loadTrack(project, entry));
    const rows = shown.map((track) => [
      h("a", { href: chartLink(track), "data-keep": measureOf(track) }, trackTitle(track)),
      quantity(track.newest.value, track.unit),
      percent(track.noise),
      tag(...grade(track)),
    ]);
    return [
      top,
      chosen
        ? card(
            cardHead(
              trackTitle(chosen),
              "Each dot is a round, as it was measured.",
              h("a", { href: trackLink(chosen) }, "Over all versions"),
              h("a", { href: linkHere(NO_TRACK) }, "All benchmarks"),
            ),
            chosen.rounds.length
              ? acrossVersions(project, chosen, await loadVersions(project))
              : tooFewRounds(),
          )
        : card(
            cardHead(
              "The noisiest first",
              "Each dot is a round. Choose a benchmark below to see it by version.",
            ),
            acrossBenchmarks(await Promise.all(shown.map(loadOwnTrack))),
          ),
      rows.length > 0 &&
        card(
          table(
            ["Benchmark", ...["Newest", "Noise", "Grade"].map((number) => ({ number }))],
            rows,
            (at) => shown[at] === entry,
          ),
          pager,
        ),
    ];
  },
});
