"""Vitest in lockstep, with real releases. The margins allow for a busy machine."""

import asyncio

import pytest

from tests.support.programs import free_port
from tests.support.toolchains.compiled_lockstep import TwoCopies
from tests.support.toolchains.vitest import built, locked, use_npm

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

SHARED = """
import { appendFileSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import * as vitest from 'vitest';
const N = Number(readFileSync('number', 'utf8'));
function spin(count) { let x = 0; for (let i = 0; i < count; i++) x = (x * 31 + i) % 1009; return x; }
const nap = (ms) => new Promise((done) => setTimeout(done, ms));
let calls = 0;
"""
TASKS = """
const add = (name, fn, options) => vitest.describe(name, () => { vitest.bench('b', fn, options); });
const listen = { setup: (task, mode) => mode === 'run' && open() };
"""
TESTS = """
const add = (name, fn, { beforeAll, ...options } = {}) =>
  vitest.test(name, ({ bench }) => bench('b', { beforeAll }, fn).run(options));
const listen = { beforeAll: (mode) => mode === 'run' && open() };
"""
BENCHMARKS = """
const open = () =>
  new Promise((done, fail) => { createServer().on('error', fail).listen(PORT, '127.0.0.1', done); });
add('work', () => spin(20_000 * N * N));
add('awaits', async () => { await null; spin(20_000 * N * N); });
add('sleeps', () => nap(10 * N * N));
add('rare', () => spin(N === 2 && ++calls % 50 === 0 ? 3_000_000 : 20_000));
add('fixed', () => { appendFileSync('calls', 'x'); spin(200_000); },
  { time: 0, iterations: 30, warmupTime: 0, warmupIterations: 2 });
add('listens', () => spin(1000), listen);
add('seed', () => {}, { time: 1 });
// A fork of vitest 3 overwrites its command line with a title, and a thread has flags only there.
const flags = `${process.execArgv} ${readFileSync('/proc/self/cmdline', 'utf8')}`;
appendFileSync('flags', `${flags.match(/--hash-seed=[0-9]+/)}\\n`);
"""


@pytest.mark.parametrize("major", "1345")
async def test_versions_take_turns_unless_they_conflict(rig, agent, tmp_path, monkeypatch, major):
    use_npm(monkeypatch)
    source = SHARED + (TESTS if major == "5" else TASKS) + BENCHMARKS.replace("PORT", str(free_port()))

    def prepare():
        return TwoCopies(rig, agent, built(tmp_path / "built", locked(major) | {"a.bench.js": source}))

    copies = await asyncio.to_thread(prepare)  # The agent must hear from this side meanwhile.

    async def times(title):
        return (await copies.measure(name := f"a.bench.js > {title} > b")).in_lockstep(name)

    for title in ("work", "awaits", "sleeps", "rare"):
        first, second = await times(title)
        assert 2 < second / first < 7, title
    await times("fixed")
    assert [(each.checkout / "calls").read_text() for each in copies.versions] == ["x" * 32] * 2
    await times("seed")
    (flag,) = {(each.checkout / "flags").read_text().splitlines()[-1] for each in copies.versions}
    assert flag.startswith("--hash-seed=")
    block = await copies.measure(name := "a.bench.js > listens > b")
    assert "EADDRINUSE" in block.why_alone
    assert min(block.means(name)) > 0
