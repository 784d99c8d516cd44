// Calling a benchmark's function and its hooks as tinybench does, and timing the calls.
'use strict';

const { performance } = require('node:perf_hooks');
const { isAsyncFunction } = require('node:util').types;

/** Returns milliseconds. It is bound before any benchmark can install fake timers. */
const now = performance.now.bind(performance);
/** The last result of a call, which is kept so that V8 can't leave out the work. */
const sink = { result: undefined };

/** Returns the seconds that some calls take. @param {Function} fn @param {object} task @param {number} calls */
function timeCalls(fn, task, calls) {
  const began = now();
  for (let call = 0; call < calls; call++) sink.result = fn.call(task);
  return (now() - began) / 1000;
}

/** The same for a function that returns a promise. @param {Function} fn @param {object} task @param {number} calls */
async function timeAsyncCalls(fn, task, calls) {
  const began = now();
  for (let call = 0; call < calls; call++) sink.result = await fn.call(task);
  return (now() - began) / 1000;
}

// Once V8 has seen several functions at a call, it inlines none there. So it can't move a benchmark's work
// out of the loop, and the benchmark's machine code does not depend on when the loop itself is compiled.
for (const other of [() => 0, () => 1, () => 2]) timeCalls(other, sink, 200);

/** One benchmark, which is called in phases: "warmup" and then "run". */
class Calls {
  /** @param {import('./benchmarks.cjs').Benchmark} benchmark */
  constructor({ titles, fn, options, hooks }) {
    this.options = options;
    /** What tinybench passes to hooks. Before vitest 5, `setup` is the only place to add others, in `opts`. */
    this.task = Object.assign(new EventTarget(), { name: titles.at(-1), fn, opts: hooks, bench: { ...options } });
    /** @type {boolean | undefined} Whether the calls return promises, once that is known. */
    this.isAsync = hooks.async ?? (isAsyncFunction(fn) || undefined);
    /** Whether the function returns its own duration, as `overriddenDuration`. */
    this.timesItself = false;
    this.hasBeenCalled = false;
  }

  /** Whether hooks run at the start of each phase. */
  get hasSetUp() {
    return Boolean(this.options.setup || this.task.opts.beforeAll);
  }

  /** Returns the result of `work`, which runs between the phase's hooks. @param {string} mode @param {Function} work */
  async inPhase(mode, work) {
    const { task, options } = this;
    this.mode = mode;
    await options.setup?.(task, mode);
    await task.opts.beforeAll?.call(task, mode);
    const result = await work();
    await task.opts.afterAll?.call(task, mode);
    await options.teardown?.(task, mode);
    return result;
  }

  /** Returns the seconds that some calls take, without their hooks. @param {number} calls */
  async time(calls) {
    const { task } = this;
    const { beforeEach, afterEach } = task.opts;
    if (this.hasBeenCalled && !(beforeEach || afterEach || this.timesItself)) {
      return (this.isAsync ? timeAsyncCalls : timeCalls)(task.fn, task, calls);
    }
    let seconds = 0;
    for (let call = 0; call < calls; call++) {
      await beforeEach?.call(task, this.mode);
      const began = now();
      let result = task.fn.call(task);
      this.isAsync ??= typeof result?.then === 'function';
      if (this.isAsync) result = await result;
      const elapsed = now() - began;
      this.timesItself = typeof result?.overriddenDuration === 'number';
      seconds += (this.timesItself ? result.overriddenDuration : elapsed) / 1000;
      await afterEach?.call(task, this.mode);
    }
    this.hasBeenCalled = true;
    return seconds;
  }
}

module.exports = { Calls, now };
