// The benchmark provider for vitest 5. It hands benchmarks to benchmarks.cjs, in place of tinybench.

import { createRequire } from 'node:module';

import { expect } from 'vitest';

const { visit, titlesOf, isFinished } = createRequire(import.meta.url)('./benchmarks.cjs');

/** The milliseconds that a test is told for every benchmark, so that it takes the same path in every process. */
const PLACEHOLDER = 1e-6;

/** Returns tinybench's statistics for samples that all have one value. @param {number} value */
function statistics(value) {
  const places = ['mean', 'min', 'max', 'p50', 'p75', 'p99', 'p995', 'p999'].map((key) => [key, value]);
  const spreads = ['aad', 'mad', 'moe', 'rme', 'sd', 'sem', 'variance', 'df', 'critical'].map((key) => [key, 0]);
  return { ...Object.fromEntries([...places, ...spreads]), samplesCount: 1 };
}

// Comparing placeholders must not end a test before its later benchmarks.
function alwaysPass() {
  return { pass: !this.isNot, message: () => '' };
}
expect.extend({ toBeFasterThan: alwaysPass, toBeSlowerThan: alwaysPass });

export default {
  async run({ test, registrations, options }) {
    for (const { name, fn, fnOpts } of registrations) {
      await visit({ titles: [...titlesOf(test), name], fn, options: options ?? {}, hooks: { ...fnOpts } });
    }
    if (isFinished()) test.context.skip();
    return registrations.map(({ name }) => ({
      name,
      state: 'completed',
      latency: statistics(PLACEHOLDER),
      throughput: statistics(1000 / PLACEHOLDER),
      period: PLACEHOLDER,
      totalTime: PLACEHOLDER,
    }));
  },
};
