// Starts the project's own vitest with perftui's runner, to list its benchmarks or to run one file.

import { join, relative } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

import shared from './job.cjs';
import threads from './threads.cjs';

const { job, emit, describeError } = shared;
/** How many of a benchmark's calls of `console.log` and the like reach the task's log. */
const MOST_LOGS = 100;
const POOLS = ['forks', 'threads', 'vmForks', 'vmThreads'];

const beside = (/** @type {string} */ name) => fileURLToPath(new URL(name, import.meta.url));

/** Returns an instance of vitest that only runs benchmarks, and the user's filters for files. */
async function start() {
  Object.assign(process.env, { TEST: 'true', VITEST: 'true' });
  process.env.NODE_ENV ??= 'test';
  const api = await import(pathToFileURL(join(job.vitest, 'dist/node.js')).href);
  const { options, filter = [] } = job.args.length ? api.parseCLI(['vitest', 'bench', ...job.args]) : {};
  const quiet = { run: true, watch: false, api: false, ui: false, coverage: { enabled: false } };
  const settings = { ...options, ...quiet, passWithNoTests: true, allowOnly: true };
  const vitest = await (job.major < 5
    ? api.createVitest('benchmark', settings)
    : api.createVitest({ ...settings, benchmarkOnly: true }));
  let logs = 0;
  vitest.reporters = [{ onUserConsoleLog: (log) => logs++ < MOST_LOGS && console.log(log.content.trimEnd()) }];
  for (const project of vitest.projects) {
    // Vitest's time limits would count the waits for a turn. The agent has a limit of its own.
    Object.assign(project.config, { runner: beside('runner.mjs'), testTimeout: 0 });
    Object.assign(project.config, { passWithNoTests: true, allowOnly: true });
    // For environments like jsdom, vite loads files only from the folders that a browser may see.
    (project.vite ?? project.server).config.server.fs.allow.push(beside('.').slice(0, -1));
    if (job.major >= 5) {
      // For that warning, vitest would count each use of an imported name inside the timed calls.
      const provider = beside('provider.mjs');
      Object.assign(project.config.benchmark, { provider, suppressExportGetterWarnings: true });
    }
  }
  passFlagsOn(vitest);
  return { vitest, filter };
}

/** Gives this process's flags for V8 to the processes that vitest forks. Threads have them already. */
function passFlagsOn(vitest) {
  const forked = job.major < 4
    ? ['forks', 'vmForks'].map((pool) => ((vitest.config.poolOptions ??= {})[pool] ??= {}))
    : vitest.projects.map((project) => project.config).filter(({ pool }) => /forks/i.test(pool));
  for (const each of forked) each.execArgv = [...process.execArgv, ...(each.execArgv ?? [])];
}

/** Returns the name that the user's config gives a project, or "". */
function nameOf(project) {
  return String((job.major < 5 ? project.config.name : project.config.benchmark.projectName) ?? '');
}

/** Returns the benchmark files that match the filters, each with its project and vitest's own description. */
async function findFiles(vitest, /** @type {string[]} */ filter) {
  const found = await (job.major < 3 ? vitest.globTestFiles(filter) : vitest.globTestSpecifications(filter));
  return found.map((spec) => ({ spec, project: spec[0] ?? spec.project, file: spec[1] ?? spec.moduleId }));
}

/** Returns vitest's description of the job's file. Since vitest 3, that needs no search of all folders. */
async function findJobFile(vitest) {
  const isWanted = (project) => `${nameOf(project)}\n${project.config.root}` === job.project;
  if (job.major >= 3) return vitest.projects.find(isWanted)?.createSpecification(job.file);
  const found = await findFiles(vitest, [job.file]);
  return found.find(({ project, file }) => isWanted(project) && file === job.file)?.spec;
}

/** Runs one file, and reports the errors that its worker could not report itself. */
async function runFile(vitest, spec, /** @type {string} */ path) {
  await (job.major < 3 ? vitest.runFiles([spec], false) : vitest.runTestSpecifications([spec]));
  const errorsOf = (task) => [...(task.result?.errors ?? []), ...(task.tasks ?? []).flatMap(errorsOf)];
  for (const file of vitest.state.getFiles([path]).slice(-1)) {
    const errors = job.action === 'list' ? (file.result?.errors ?? []) : errorsOf(file);
    for (const error of errors) emit('error', { text: describeError(error) });
  }
  for (const error of vitest.state.getUnhandledErrors()) {
    // A worker that is busy or stopped for a minute gets vitest's answers too late, which does no harm.
    if (!/Timeout calling "/.test(error?.message)) emit('unhandled', { text: describeError(error) });
  }
}

/** Returns the paths of the modules that vite has resolved for a project. */
function modulesOf(project) {
  // Before vitest 4, the graph lacks the packages that Node loads itself.
  const external = project.vitenode?.externalizeCache?.keys() ?? [];
  return [...(project.vite ?? project.server).moduleGraph.fileToModulesMap.keys(), ...external];
}

async function list(vitest, /** @type {string[]} */ filter) {
  const found = await findFiles(vitest, filter);
  for (const { spec, project, file } of found.sort((one, other) => (one.file < other.file ? -1 : 1))) {
    const { root, browser, pool } = project.config;
    const name = nameOf(project);
    const id = `${name}\n${root}`;
    if (job.finished.some((each) => each[0] === id && each[1] === file)) continue;
    emit('file', { project: id, name, file, path: relative(root, file) });
    if (browser?.enabled || !POOLS.includes(pool ?? 'forks')) {
      const where = browser?.enabled ? 'a browser' : 'a custom pool';
      emit('error', { text: `it runs in ${where}, and perftui measures only in Node. Add it to harness.exclude` });
    } else {
      await runFile(vitest, spec, file);
    }
    emit('file-end', {});
  }
  emit('modules', { paths: vitest.projects.flatMap(modulesOf) });
}

async function main() {
  threads.nameRuntimeThreads();
  const { vitest, filter } = await start();
  if (job.action === 'list') {
    await list(vitest, filter);
  } else {
    const spec = await findJobFile(vitest);
    if (!spec) throw new Error(`vitest no longer finds ${job.file}; its config must be the same in every process`);
    await runFile(vitest, spec, job.file);
  }
  emit('end', {});
  // This runs the teardown of globalSetup. As in vitest's own command, it may not take for ever.
  setTimeout(() => process.exit(0), vitest.config.teardownTimeout);
  await vitest.close();
}

try {
  await main();
  process.exit(0);
} catch (error) {
  emit('error', { text: describeError(error) });
  process.exit(1);
}
