// Profiling a benchmark with V8's sampler, and turning the samples into stacks in the user's own sources.
'use strict';

const { readFileSync } = require('node:fs');
const { Session } = require('node:inspector');
const { SourceMap } = require('node:module');
const { dirname, resolve } = require('node:path');
const { fileURLToPath } = require('node:url');
const { setFlagsFromString } = require('node:v8');

const { Calls } = require('./calls.cjs');
const { job } = require('./job.cjs');
const { CALLS, callFor, chosen, warmUp } = require('./rounds.cjs');

const SECONDS = 1.5, INTERVAL_MICROSECONDS = 500;
/** The bytes of bytecode up to which V8 itself calls a function small. */
const SMALL_FUNCTION = 27;
const COLLECTOR = '(garbage collector)', IDLE = '(idle)', PROGRAM = '(program)';

/** @typedef {[string, string, number]} Frame A function's name, its file or "", and its first line. */

const pathOf = (/** @type {string} */ url) => (url.startsWith('file:') ? fileURLToPath(url) : url.split('?')[0]);

/** Returns a script's source map and the folder that its sources are relative to, or undefined if it has none. */
function sourceMapOf({ url, sourceMapURL }) {
  const inline = sourceMapURL?.match(/^data:[^,]*;base64,(.*)/s);
  // Vitest 5 keeps the maps outside the code.
  let text = inline
    ? Buffer.from(inline[1], 'base64').toString()
    : globalThis.__vitest_worker__?.evaluatedModules?.getModuleById(pathOf(url))?.meta?.sourceMap;
  if (!text && !sourceMapURL) return undefined;
  try {
    const file = text ? pathOf(url) : resolve(dirname(pathOf(url)), sourceMapURL);
    text ||= readFileSync(file, 'utf8');
    const payload = JSON.parse(text);
    return { map: new SourceMap(payload), folder: resolve(dirname(file), payload.sourceRoot ?? '') };
  } catch {
    return undefined; // Packages often name a map that they don't ship.
  }
}

/** Returns a function that gives the `Frame` for one of V8's, or undefined for code that vite has added. */
function locator(/** @type {Map<string, any>} */ scripts) {
  const maps = new Map();
  return ({ functionName, scriptId, url, lineNumber, columnNumber }) => {
    const name = functionName || '(anonymous)';
    if (!maps.has(scriptId)) maps.set(scriptId, scripts.has(scriptId) && sourceMapOf(scripts.get(scriptId)));
    if (!maps.get(scriptId)) return [name, pathOf(url), lineNumber + 1];
    const { map, folder } = maps.get(scriptId);
    const entry = map.findEntry(lineNumber, columnNumber);
    if (entry.originalSource === undefined) return undefined;
    // A source can be relative to vite's root, so the script's own path is safer if the names agree.
    const source = pathOf(entry.originalSource);
    const file = `/${pathOf(url)}`.endsWith(`/${source.replace(/^\//, '')}`) ? pathOf(url) : resolve(folder, source);
    return [name, file, entry.originalLine + 1];
  };
}

/** Returns the stacks between two times with their seconds, without the frames of perftui and its callers. */
function stacksOf({ nodes, samples, startTime, timeDeltas }, [began, ended], locate) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  /** @type {Map<number, Frame[]>} */
  const stacks = new Map([[nodes[0].id, []]]);
  for (const [id, above] of stacks) {
    for (const child of byId.get(id).children ?? []) {
      const { callFrame } = byId.get(child);
      const frame = locate(callFrame);
      stacks.set(child, pathOf(callFrame.url).startsWith(__dirname) ? [] : frame ? [...above, frame] : above);
    }
  }
  const seconds = new Map();
  let last = [], time = startTime;
  samples.forEach((id, place) => {
    time += timeDeltas[place];
    if (time < began || time > ended) return;
    const { functionName } = byId.get(id).callFrame;
    // V8 records no stack for these. The code that ran last has most likely caused them.
    const isAside = [COLLECTOR, IDLE, PROGRAM].includes(functionName);
    if (!isAside && stacks.get(id).length) last = stacks.get(id);
    const stack = functionName === COLLECTOR ? [...last, [COLLECTOR, '', 0]] : stacks.get(id);
    const key = JSON.stringify(functionName === IDLE ? [['(waiting)', '', 0]] : stack);
    if (stack.length) seconds.set(key, (seconds.get(key) ?? 0) + Math.max(timeDeltas[place], 0) / 1e6);
  });
  return [...seconds].map(([key, weight]) => [JSON.parse(key), weight]);
}

/** Returns the microseconds of the clock that V8's profiles use. It is bound before any fake timers. */
const microseconds = ((clock) => () => Number(clock() / 1000n))(process.hrtime.bigint);

/** V8's profiler. Create it before the benchmark's file is loaded, as it misses some code compiled earlier. */
class Profiler {
  constructor() {
    // The profiler often gives an inlined function's time to its caller.
    setFlagsFromString(`--max-inlined-bytecode-size=${SMALL_FUNCTION}`);
    if (parseInt(process.versions.node) >= 22) {
      setFlagsFromString(`--max-maglev-inlined-bytecode-size=${SMALL_FUNCTION}`);
    }
    this.session = new Session();
    this.session.connect();
    this.post('Profiler.enable');
    this.post('Profiler.setSamplingInterval', { interval: INTERVAL_MICROSECONDS });
    this.post('Profiler.start');
  }

  /** Returns the inspector's answer, which comes at once within a thread. @param {string} method */
  post(method, parameters = {}) {
    let answer;
    this.session.post(method, parameters, (error, result) => (answer = { error, result }));
    if (answer.error) throw answer.error;
    return answer.result;
  }

  /** Returns a benchmark's stacks with their seconds. @param {import('./benchmarks.cjs').Benchmark} benchmark */
  async profile(benchmark) {
    const calls = new Calls(benchmark);
    const isFixed = chosen(job.time, calls.options.time) === 0;
    await warmUp(calls);
    const span = await calls.inPhase('run', async () => {
      const began = microseconds();
      await callFor(calls, isFixed ? 0 : SECONDS, isFixed ? (calls.options.iterations ?? CALLS) : 1);
      return [began, microseconds()];
    });
    const { profile } = this.post('Profiler.stop');
    const scripts = new Map();
    this.session.on('Debugger.scriptParsed', ({ params }) => scripts.set(params.scriptId, params));
    this.post('Debugger.enable');
    this.session.disconnect();
    return stacksOf(profile, span, locator(scripts));
  }
}

module.exports = { Profiler };
