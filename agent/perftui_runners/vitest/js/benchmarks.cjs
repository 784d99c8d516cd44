// Listing, measuring or profiling each benchmark that a file defines, as the job says.
'use strict';

const { job, emit, describeError } = require('./job.cjs');
const { measure } = require('./rounds.cjs');

const profiler = job.action === 'profile' ? new (require('./profiler.cjs').Profiler)() : undefined;

/**
 * @typedef {object} Benchmark
 * @property {string[]} titles The titles of its suites, and then its own.
 * @property {Function} fn
 * @property {Record<string, any>} options tinybench's options for a `Bench`, such as `time` and `setup`.
 * @property {Record<string, any>} hooks tinybench's options for a task, such as `beforeEach`.
 */

/** @type {string[][]} */
const visited = [];
const waiting = new Set(job.targets);

/** @param {string[]} titles @param {string[]} start */
const startsWith = (titles, start) => start.every((title, place) => titles[place] === title);

/** Returns the titles of a task's suites, and then its own. A file has none. @returns {string[]} */
function titlesOf(task) {
  // Vitest 1 puts a suite without a file around a file's tasks.
  const isFile = !task || 'filepath' in task || task.id === '';
  return isFile ? [] : [...titlesOf(task.suite), String(task.name)];
}

/** Returns whether the job needs the test or suite with these titles. @param {string[]} titles */
function mayHoldTarget(titles) {
  return !job.targets || job.targets.some((target) => startsWith(target.titles, titles));
}

/** Returns whether the listing has found a benchmark in this test or suite. @param {string[]} titles */
function hasVisited(titles) {
  return visited.some((each) => startsWith(each, titles));
}

/** Returns whether the job has benchmarks to run, and all of them have run. */
function isFinished() {
  return job.action !== 'list' && !waiting.size;
}

/** Lists a benchmark, or runs it if the job names it. @param {Benchmark} benchmark */
async function visit(benchmark) {
  const { titles } = benchmark;
  if (job.action === 'list') {
    visited.push(titles);
    emit('benchmark', { titles });
    return;
  }
  const target = [...waiting].find((each) => each.titles.length === titles.length && startsWith(each.titles, titles));
  if (!target) return;
  waiting.delete(target);
  try {
    const result = await (profiler ? profiler.profile(benchmark) : measure(benchmark, target.name));
    emit('result', { name: target.name, result });
  } catch (error) {
    emit('error', { text: describeError(error) });
  }
}

module.exports = { visit, titlesOf, mayHoldTarget, hasVisited, isFinished };
