// The page's address, which holds the view and every choice made in it: #/view?name=value.

/** The parameters that say whose results are shown. A link to another view keeps them. */
const SCOPE = ["project", "branch"];
/** The changes to an address that undo what the reader did in its chart. */
const WHOLE_CHART = { from: null, to: null, low: null, high: null, hide: null };
const NO_TRACK = { benchmark: null, metric: null, unit: null, ...WHOLE_CHART };

/** The error for an address that names something, such as a "benchmark", that the results don't have. */
class NotFound extends Error {}

function route() {
  const [, view, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash);
  // A hunt's report calls its findings "Hunt".
  return { view: !view || view === "hunt" ? "findings" : view, params: new URLSearchParams(query) };
}

const param = (name) => route().params.get(name);

function address(view, params) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value != null)).toString();
  return `#/${view}${query && "?"}${query}`;
}

/** Return the address of another view of the same results. */
const linkTo = (view, params = {}) =>
  address(view, { ...Object.fromEntries(SCOPE.map((name) => [name, param(name)])), ...params });

/** Return the address of this view with some parameters changed. A value of null removes one. */
const linkHere = (changes) => address(route().view, { ...Object.fromEntries(route().params), ...changes });

/** Change parameters of the address, which draws the view again. */
const choose = (changes) => location.assign(linkHere(changes));

/**
 * Change parameters without drawing again, for what the page already shows, such as a zoom.
 * A view calls this for every default that it applies, because more results may change a default.
 */
function remember(changes) {
  const changed = linkHere(changes);
  if (changed !== location.hash) history.replaceState(history.state, "", changed);
}

/** Return the option that the parameter `name` has, or else the first one. `noun` says what the options are. */
function picked(name, options, noun = name) {
  const chosen = param(name) ?? options[0];
  if (param(name) !== null && !options.includes(chosen)) throw new NotFound(noun);
  remember({ [name]: chosen });
  return chosen;
}

const trackParams = ({ benchmark, metric, unit }) => ({ benchmark, metric, unit });
const trackLink = (track, more) =>
  linkTo("benchmarks", { ...trackParams(track), configuration: track.configuration, ...more });
/** Return the address of this view with another track in its chart. */
const chartLink = (track) => linkHere({ ...trackParams(track), ...WHOLE_CHART });

/** Return whether the address names this track. */
function isChosen(track) {
  const { params } = route();
  return (
    track.benchmark === params.get("benchmark") &&
    ["metric", "unit"].every((name) => !params.has(name) || track[name] === params.get(name))
  );
}

/** Return the track that the address names, or `fallback` if it names none. */
function pickedTrack(tracks, fallback) {
  const isNamed = param("benchmark") !== null,
    track = isNamed ? tracks.find(isChosen) : fallback;
  if (isNamed && !track) throw new NotFound("benchmark");
  if (track) remember(trackParams(track));
  return track;
}

/** Return the items whose texts contain every word of the search. */
function searched(items, textsOf) {
  const words = (param("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return items;
  return items.filter((item) => {
    const text = textsOf(item).join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  });
}
