// The runner that vitest loads in its worker. It hands benchmarks to benchmarks.cjs, in place of tinybench.

import { createRequire } from 'node:module';

import * as vitest from 'vitest';

// Node loads the code that times, so that the project's plugins don't transform it.
const require = createRequire(import.meta.url);
const { job, emit, describeError } = require('./job.cjs');
const { visit, titlesOf, mayHoldTarget, hasVisited } = require('./benchmarks.cjs');

// The name is computed, as vite would refuse an import of a module that this release of vitest lacks.
const load = (/** @type {string} */ name) => import(/* @vite-ignore */ `${job.vitest}/dist/${name}.js`);
const willRun = (task) => task.mode === 'run' || task.mode === 'queued';

/** Returns the runner for vitest 1 to 4, in which a benchmark is a task of its suite. */
async function taskRunner() {
  const { getBenchFn, getBenchOptions } = vitest.BenchmarkRunner ? vitest.TestRunner : await load('suite');
  const Base = vitest.BenchmarkRunner ?? (await load('runners')).NodeBenchmarkRunner;
  return class extends Base {
    async runSuite(suite) {
      for (const task of suite.tasks.filter(willRun)) {
        if (task.meta?.benchmark) {
          await visit({ titles: titlesOf(task), fn: getBenchFn(task), options: getBenchOptions(task), hooks: {} });
        } else if (task.type === 'suite') {
          await this.runSuite(task);
        }
      }
    }
  };
}

/** Returns the runner for vitest 5, in which tests give their benchmarks to provider.mjs. */
function testRunner() {
  return class extends vitest.TestRunner {
    onBeforeRunSuite(suite) {
      for (const task of suite.tasks) {
        if (!mayHoldTarget(titlesOf(task))) task.mode = 'skip';
        Object.assign(task, { retry: 0, repeats: 0, concurrent: false });
      }
      return super.onBeforeRunSuite(suite);
    }

    onAfterRunTask(test) {
      this.reportFailure(test);
      return super.onAfterRunTask(test);
    }

    onAfterRunSuite(suite) {
      if (suite !== suite.file) this.reportFailure(suite);
      return super.onAfterRunSuite(suite);
    }

    reportFailure(task) {
      const [error] = task.result?.errors ?? [];
      const titles = titlesOf(task);
      if (error && job.action === 'list') {
        emit('failed-test', { titles, text: describeError(error), has_benchmarks: hasVisited(titles) });
      }
    }
  };
}

export default job.major < 5 ? await taskRunner() : testRunner();
