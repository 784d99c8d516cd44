// Warming a benchmark up, and timing one round of it, alone or in lockstep.
'use strict';

const { Calls, now } = require('./calls.cjs');
const { job } = require('./job.cjs');
const { Channel } = require('./turns.cjs');
const threads = require('./threads.cjs');

// These are the defaults of vitest 1 to 4. They apply to all releases, so that an upgrade moves no series.
const WARMUP = 0.1, WARMUP_CALLS = 5, TIME = 0.5, CALLS = 10;
/** On a busy machine the default warm-up goes on in steps of these seconds, up to the longest. */
const WARMUP_STEP = 0.02, LONGEST_WARMUP = 1;
/** A round makes this many calls if they fit in a second, so that an occasional slow one is among them. */
const MANY_CALLS = 100;
const SAMPLES = 10;
/** The seconds of a turn. Stopping and resuming all of vitest's threads would disturb a shorter one. */
const TURN = 0.003;
/** The seconds of a round in lockstep, if the benchmark has no rare slow calls and if it has. */
const SHORT_ROUND = 0.2, LONG_ROUND = 0.3;
/** The longest that the agent goes on with the warm-up while the calls still get faster. */
const FURTHER_WARMUP = 0.3;
/** A phase may take this many times its length, if most of it is spent in hooks. */
const UNTIMED_FACTOR = 3;

/** @type {Channel | undefined} */
let channel;

/** Returns seconds from the config, or else from a benchmark's option in milliseconds, or else undefined. */
function chosen(/** @type {number | null} */ seconds, /** @type {number | undefined} */ milliseconds) {
  return seconds ?? (typeof milliseconds === 'number' ? milliseconds / 1000 : undefined);
}

/**
 * Makes calls for some seconds, and at least `fewest`. Returns each batch's calls and seconds.
 * @param {Calls} calls @param {number} seconds @param {number} fewest
 */
async function callFor(calls, seconds, fewest) {
  /** @type {[number, number][]} */
  const batches = [];
  for (let made = 0, spent = 0, size = 1; spent < seconds || made < fewest; ) {
    const began = now();
    const timed = await calls.time(size);
    const elapsed = (now() - began) / 1000;
    const cost = Math.max(Math.min(timed, elapsed), elapsed / UNTIMED_FACTOR, 1e-9);
    batches.push([size, timed]);
    made += size;
    spent += cost;
    const most = spent < seconds ? 10 * size : fewest - made;
    size = Math.max(1, Math.min(Math.round((TURN * size) / cost), most));
  }
  return batches;
}

/** Runs the phase "warmup". @param {Calls} calls */
async function warmUp(calls) {
  const { warmup, warmupTime, warmupIterations = WARMUP_CALLS } = calls.options;
  if (warmup === false && job.warmup === null) return;
  const seconds = chosen(job.warmup, warmupTime);
  await calls.inPhase('warmup', async () => {
    const began = now(), waited = threads.secondsWithoutCore();
    await callFor(calls, seconds ?? WARMUP, warmupIterations);
    // Otherwise the versions of a round would be compiled to different degrees, by luck.
    for (let elapsed; seconds === undefined && (elapsed = (now() - began) / 1000) < LONGEST_WARMUP; ) {
      if (elapsed - (threads.secondsWithoutCore() - waited) >= WARMUP && !threads.isRuntimeBusy()) break;
      await callFor(calls, WARMUP_STEP, 1);
    }
  });
}

/** Returns the seconds per call in equal parts of the calls, so that their mean is that of all calls. */
function valuesOf(/** @type {[number, number][]} */ batches) {
  const total = batches.reduce((sum, [size]) => sum + size, 0);
  const values = new Array(Math.min(SAMPLES, batches.length)).fill(0);
  const width = total / values.length;
  let start = 0;
  for (const [size, seconds] of batches) {
    for (const place of values.keys()) {
      const overlap = Math.min(start + size, (place + 1) * width) - Math.max(start, place * width);
      if (overlap > 0) values[place] += (overlap * seconds) / size / width;
    }
    start += size;
  }
  return values;
}

/** @param {Calls} calls @param {number | undefined} time @param {number} fewest */
async function timeAlone(calls, time, fewest) {
  const batches = await callFor(calls, time ?? TIME, fewest);
  const [made, spent] = batches.reduce(([all, sum], [size, seconds]) => [all + size, sum + seconds], [0, 0]);
  if (time === undefined && made < MANY_CALLS && (MANY_CALLS * spent) / made <= 1) {
    batches.push(...(await callFor(calls, 0, MANY_CALLS - made)));
  }
  return valuesOf(batches);
}

/** @param {Calls} calls @param {number | undefined} time @param {number} fewest @param {string} name */
function timeInTurns(calls, time, fewest, name) {
  const request = {
    name, turn: TURN, samples: SAMPLES, wall_clock: !calls.timesItself,
    thread: threads.threadId(), spared_threads: threads.RUNTIME_THREADS,
  };
  if (time === 0) return channel.takeFixedTurns(request, calls, fewest);
  const lengths = { min_time: time ?? SHORT_ROUND, max_time: time ?? LONG_ROUND, min_calls: fewest };
  const isWarmupChosen = chosen(job.warmup, calls.options.warmupTime) !== undefined;
  const limits = { max_warmup: isWarmupChosen ? 0 : FURTHER_WARMUP, many_calls_time: time ? 0 : 1 };
  return channel.takeTurns({ ...request, ...lengths, ...limits }, calls);
}

/**
 * Returns a round's seconds per call.
 * @param {import('./benchmarks.cjs').Benchmark} benchmark @param {string} name
 * @returns {Promise<number[]>}
 */
async function measure(benchmark, name) {
  const calls = new Calls(benchmark);
  const time = chosen(job.time, calls.options.time);
  const fewest = Math.max(1, calls.options.iterations ?? CALLS);
  if (job.channel) {
    threads.nameRuntimeThreads();
    channel ??= new Channel(job.channel);
    // The next version may now start. It waits if set-up is still to come, as two must never overlap.
    if (!calls.hasSetUp) channel.send('warming');
  }
  await warmUp(calls);
  return calls.inPhase('run', () => (channel ? timeInTurns(calls, time, fewest, name) : timeAlone(calls, time, fewest)));
}

module.exports = { CALLS, measure, warmUp, callFor, chosen };
