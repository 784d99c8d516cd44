// Loading data. It comes from the page itself, or from script files, which unlike fetch() work from file://.

const embedded = (key) => document.getElementById(`data-${key}`)?.textContent;
const decode = (literal) => JSON.parse(JSON.parse(literal));
const site = decode(embedded("index"));
const loaded = new Map();
/** How many times a view has begun to be drawn. */
let drawings = 0;

/** Return the cached promise for a key. `make` is called only if there is none, or if it has failed. */
function once(key, make) {
  if (!loaded.has(key)) {
    loaded.set(
      key,
      make().catch((error) => {
        loaded.delete(key);
        throw error;
      }),
    );
  }
  return loaded.get(key);
}

/** Load a chunk from its script file. */
function runFile(key) {
  return new Promise((resolve, reject) => {
    const script = h("script", {
      src: `data/${key}.js`,
      onload: () => resolve(script.chunk),
      onerror: () =>
        reject(new Error("A data file is missing. If the site was published again, reload the page.")),
    });
    for (const name of ["load", "error"]) script.addEventListener(name, () => script.remove());
    document.head.append(script);
  });
}

/**
 * Return a promise of the chunk with this key. It fails if another drawing has begun meanwhile, so that a view
 * that the reader has left neither reads nor changes the new address.
 */
async function load(key) {
  const drawing = drawings;
  const chunk = await once(key, async () =>
    embedded(key) ? decode(embedded(key)) : JSON.parse(await runFile(key)),
  );
  if (drawing !== drawings) throw new Error("The reader has left this view.");
  return chunk;
}

function bytesOf(base64) {
  const text = atob(base64),
    bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

/** Return the numbers that `packed` in chunks.py has encoded. */
function unpacked(column) {
  return column
    ? Array.from(new (column[0] === 4 ? Float32Array : Float64Array)(bytesOf(column[1]).buffer))
    : [];
}

/** Return an entry of a catalogue, with its rounds and the points and findings of its line's own versions. */
async function loadOwnTrack(entry) {
  const stored = await load(entry.chunk),
    chunk = entry.slot === undefined ? stored : stored[entry.slot];
  const columns = ["positions", "values", "lows", "highs", "measured"].map((name) => [
    name,
    unpacked(chunk[name]),
  ]);
  return { ...entry, ...chunk, ...Object.fromEntries(columns) };
}

/** Return a key that is equal for tracks that measure the same thing, in any project or configuration. */
const measureOf = (track) => JSON.stringify([track.benchmark, track.metric, track.unit]);

/** Return whether a track is neither retired nor of a secondary metric, such as `time:share`. */
const isJudged = (track) => !track.retired && !track.secondary;

/** Return a Map from each key to the items that have it. */
function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
