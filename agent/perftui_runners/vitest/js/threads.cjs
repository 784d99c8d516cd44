// What Linux's /proc shows of Node's threads: which one times the calls, and what V8's own are doing.
'use strict';

const { readFileSync, readdirSync, readlinkSync, writeFileSync } = require('node:fs');

/** The name that V8's threads for compiling and collecting garbage get. */
const RUNTIME_THREADS = 'V8Worker';
/** Node starts these first: one that schedules delayed tasks, and a pool of four. */
const RUNTIME_THREAD_COUNT = 5;
const LARGEST_ID = 2 ** 22;

/** Returns the result of `work`, or `fallback` if /proc is missing or forbids it. */
function ifPossible(/** @type {Function} */ work, /** @type {any} */ fallback = undefined) {
  try {
    return work();
  } catch {
    return fallback;
  }
}

/** Returns the folders of V8's threads in /proc. @returns {string[]} */
function runtimeThreads() {
  // Ids wrap around, so they are ordered by their distance from the first thread's.
  const distance = (/** @type {string} */ id) => (Number(id) - process.pid + LARGEST_ID) % LARGEST_ID;
  const ids = readdirSync('/proc/self/task').sort((one, other) => distance(one) - distance(other));
  return ids.slice(1, 1 + RUNTIME_THREAD_COUNT).map((id) => `/proc/self/task/${id}`);
}

/** Names V8's threads. Node gives them the same name as those that do a benchmark's I/O or compression. */
function nameRuntimeThreads() {
  ifPossible(() => runtimeThreads().forEach((folder) => writeFileSync(`${folder}/comm`, RUNTIME_THREADS)));
}

/** Returns whether one of V8's threads is running or waits for a core. @returns {boolean} */
function isRuntimeBusy() {
  const isRunning = (/** @type {string} */ folder) => readFileSync(`${folder}/stat`, 'latin1').includes(') R ');
  return ifPossible(() => runtimeThreads().some(isRunning), false);
}

/** Returns how long this thread has waited for a core so far. @returns {number} */
function secondsWithoutCore() {
  return ifPossible(() => Number(readFileSync('/proc/thread-self/schedstat', 'latin1').split(' ')[1]) / 1e9, 0);
}

/** Returns the kernel's id of this thread. */
function threadId() {
  return Number(readlinkSync('/proc/thread-self').split('/').at(-1));
}

module.exports = { RUNTIME_THREADS, isRuntimeBusy, nameRuntimeThreads, secondsWithoutCore, threadId };
