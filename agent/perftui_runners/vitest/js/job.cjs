// The job that node.py has written for this process, and the events that go back to it.
'use strict';

const { appendFileSync, readFileSync } = require('node:fs');

/**
 * @typedef {object} Target A benchmark to measure.
 * @property {string} name Its name in perftui.
 * @property {string[]} titles The titles of its suites, and then its own.
 *
 * @typedef {object} Job
 * @property {'list' | 'measure' | 'profile'} action
 * @property {string} vitest The folder of the package.
 * @property {number} major Its major version.
 * @property {string[]} args The user's arguments for vitest.
 * @property {string} events The file to which events are appended.
 * @property {string} channel The folder of the agent's pipes, or "" without lockstep.
 * @property {[string, string][]} [finished] The projects and files that an earlier listing has dealt with.
 * @property {string} [project]
 * @property {string} [file]
 * @property {Target[]} [targets]
 * @property {number | null} [time] The seconds to measure, if the config sets them.
 * @property {number | null} [warmup] The same for the warm-up.
 */

/** @type {Job} */
const job = JSON.parse(readFileSync(process.env.PERFTUI_VITEST_JOB, 'utf8'));

/** Appends an event to the job's file. @param {string} event @param {object} fields */
function emit(event, fields) {
  appendFileSync(job.events, `${JSON.stringify({ event, ...fields })}\n`);
}

/** Returns the text of whatever was thrown, beginning with its message. @param {any} error */
function describeError(error) {
  if (typeof error?.message !== 'string') return require('node:util').inspect(error);
  const frames = String(error.stack ?? '').split('\n').filter((line) => /^\s+at /.test(line));
  const cause = error.cause && error.cause !== error ? [`Caused by: ${error.cause.message ?? error.cause}`] : [];
  return [`${error.name ?? 'Error'}: ${error.message}`, ...frames, ...cause].join('\n');
}

module.exports = { job, emit, describeError };
