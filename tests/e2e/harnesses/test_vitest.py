"""The vitest harness, with real releases of vitest."""

import json

import pytest

from tests.support.cli import events_of
from tests.support.toolchains.compiled import slowdown
from tests.support.toolchains.vitest import IMPORT, NPM, built, locked, use_npm

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

QUICK = {"time": "30ms", "warmup": "5ms"}
CART = """\
// The types move the lines of the code that runs.
interface Order {
  count: number;
}

export function total(order: Order): number {
  let sum = 0;
  for (let i = 0; i < order.count * %d; i++) sum = (sum * 31 + i) %% 1009;
  return sum;
}
"""
USES_CART = (
    "import { total } from '../src/cart';\nconst nap = (ms) => new Promise((done) => setTimeout(done, ms));\n"
)
TASKS = """
describe('cart', () => {
  describe('large', () => {
    bench('throws', () => { throw new Error('out of stock'); });
    bench('total', () => { total({ count: 50_000 }); });
    bench('naps', () => nap(20));
    bench('twice', () => {});
    bench('twice', () => {});
    bench.skip('skipped', () => {});
  });
});
"""
TESTS = """
import { describe, expect, test } from 'vitest';
describe('cart', () => {
  test('large', async ({ bench }) => {
    const results = await bench.compare(
      bench('throws', () => { throw new Error('out of stock'); }),
      bench('total', () => { total({ count: 50_000 }); }),
    );
    expect(results.get('total')).toBeFasterThan(results.get('throws'));
    await bench('naps', () => nap(20)).run();
    await bench('twice', () => {}).run();
    await bench('twice', () => {}).run();
  });
  test.skip('skipped', async ({ bench }) => { await bench('skipped', () => {}).run(); });
});
"""


@pytest.fixture(autouse=True)
def npm(monkeypatch):
    use_npm(monkeypatch)


@pytest.mark.parametrize("major", "12345")
def test_each_major_version_lists_measures_and_profiles(tmp_path, major):
    files = {"src/cart.ts": CART % 1, "b/a.bench.ts": USES_CART + (TESTS if major == "5" else IMPORT + TASKS)}
    version = built(tmp_path / "v", locked(major) | files | {"b/b.bench.ts": "not code ("}, **QUICK)

    throws, total, naps, twice = (
        f"b/a.bench.ts > cart > large > {each}" for each in ("throws", "total", "naps", "twice")
    )
    assert version.names() == [throws, total, naps, twice, "b/b.bench.ts >"]
    assert 2e-5 < version.seconds(total) < 0.02
    assert version.seconds(naps) > 0.015
    assert set(version.measure(total, naps)) == {(total, "time"), (naps, "time")}
    assert version.failure(throws).splitlines()[-1] == f"perftui: {throws} failed: Error: out of stock"
    assert f"2 benchmarks are named {twice}" in version.failure(twice)
    assert "b/b.bench.ts > can't be loaded" in version.failure("b/b.bench.ts >")

    version.run(version.harness.profile(version.site, total))
    stacks = [line.rpartition(" ") for line in (version.home / "output").read_text().splitlines()]
    assert max(stacks, key=lambda each: int(each[2]))[0].endswith(";total (src/cart.ts:6)")


@pytest.mark.parametrize("major", "1345")
def test_projects_keep_their_names_and_their_settings(tmp_path, major):
    check = (
        "() => { if (process.env.WHO !== '%s' || !globalThis.prepared) throw new Error('wrong project'); }"
    )
    bench = IMPORT + f"bench('t', {check});"
    title = "t > t" if major == "5" else "t"
    if major == "5":
        bench = f"import {{ test }} from 'vitest';\ntest('t', ({{ bench }}) => bench('t', {check}).run());"
    files = {"vitest.config.js": "export default { test: { projects: ['apps/*'] } };"}
    if major == "1":
        files = {"vitest.workspace.js": "export default ['apps/*'];"}
    for name, own in (("one", {"pool": "threads"}), ("two", {"pool": "forks", "environment": "jsdom"})):
        config = {"name": name, "env": {"WHO": name}, "setupFiles": ["./set-up.js"], **own}
        files[f"apps/{name}/vitest.config.js"] = f"export default {json.dumps({'test': config})};"
        files[f"apps/{name}/set-up.js"] = "globalThis.prepared = true;"
        files[f"apps/{name}/a.bench.js"] = bench % name
    version = built(tmp_path / "v", locked(major, dependencies={"jsdom": "24"}) | files, **QUICK)

    names = [f"[{name}] a.bench.js > {title}" for name in ("one", "two")]
    assert version.names() == names
    assert all(version.seconds(name) > 0 for name in names)


def test_odd_files_and_benchmarks_cost_no_others(tmp_path):
    odd = r"""
bench('two\nlines \x1b[31mred \ud800', () => {});
bench(import.meta.filename, () => {});
bench('', () => {});
bench('exits', () => { process.kill(process.pid, 'SIGKILL'); });
bench('rejects', async () => { Promise.reject(new Error('lost')); await new Promise(setImmediate); },
  { time: 0 });
bench(`at ${Math.random()}`, () => {});
"""
    files = {
        "a.bench.js": "process.kill(process.pid, 'SIGKILL');",
        "b.bench.js": "for (;;);",
        "c.bench.js": IMPORT + odd,
        "empty.bench.js": "",
    }
    version = built(tmp_path / "v", locked() | files, list_timeout="15s", warmup=0)

    *steady, exits, rejects, random, crashes, hangs = version.names()

    titles = ["two lines red", "c.bench.js", "(unnamed)"]
    assert steady == [f"c.bench.js > {title}" for title in titles]
    assert {name for name, _ in version.measure(*steady)} == set(steady)
    assert "c.bench.js > exits failed" in version.failure(exits)
    assert "Error: lost" in version.failure(rejects)
    assert "its name must be the same in every process" in version.failure(random)
    assert "a.bench.js > can't be loaded" in version.failure(crashes)
    assert "did not finish within 15 s" in version.failure(hangs)


def test_hooks_and_a_fixed_number_of_calls_are_as_in_vitest(tmp_path):
    source = """
import { appendFileSync } from 'node:fs';
import { vi } from 'vitest';
vi.useFakeTimers({ toFake: ['performance', 'hrtime', 'setTimeout'] });
const note = (word) => appendFileSync('notes', `${word} `);
const wait = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
bench('fixed', () => { note('call'); wait(1); }, {
  time: 0, iterations: 3, warmupTime: 0, warmupIterations: 1,
  setup: async (task, mode) => { note(mode); task.opts.beforeEach = () => wait(500); },
  teardown: () => note('end'),
});
"""
    version = built(tmp_path / "v", locked() | {"a.bench.js": IMPORT + source})

    assert 0.001 <= version.seconds(*version.names()) < 0.25
    assert (version.checkout / "notes").read_text() == "warmup call end run call call call end "


def test_a_test_that_fails_in_vitest_5_hides_no_benchmarks_in_silence(tmp_path):
    source = """
import { beforeAll, describe, test } from 'vitest';
const one = ({ bench }) => bench('b', () => {}).run();
test('early', () => { throw new Error('no data'); });
test('late', async (context) => { await one(context); throw new Error('not called'); });
describe('suite', () => { beforeAll(() => { throw new Error('no server'); }); test('t', one); });
"""
    version = built(tmp_path / "v", locked("5") | {"a.bench.js": source}, **QUICK)

    log = version.run(version.harness.list_benchmarks(version.site))

    assert "warning: a.bench.js > late fails if its benchmarks are only listed" in log
    assert version.names() == ["a.bench.js > late > b", "a.bench.js > early >", "a.bench.js > suite >"]
    assert version.seconds("a.bench.js > late > b") > 0
    assert "no server" in version.failure("a.bench.js > suite >").splitlines()[-1]


def test_a_history_with_a_missing_a_broken_and_a_slow_version(project, perftui):
    bench = IMPORT + USES_CART + "bench('total', () => { total({ count: 20_000 }); });\n"
    before = project.commit({"README": "No code yet."})
    fast = project.commit(
        locked() | {"src/cart.ts": CART % 1, "b/a.bench.ts": bench + "bench('out', () => {});"}
    )
    broken = project.commit({"src/cart.ts": "not code ("})
    slow = project.commit({"src/cart.ts": CART % 20})
    project.configure(harness={"kind": "vitest", "exclude": "out$", **QUICK}, env={"set": NPM})

    perftui("run", "--no-ui", timeout=800)

    total = "b/a.bench.ts > total"
    assert {row["benchmark"] for row in perftui.rows()} == {total}
    assert slowdown(perftui.rows(), total, fast, slow) > 5
    assert {(before, total, "absent"), (broken, "b/a.bench.ts >", "failed")} <= perftui.gaps()


def test_init_compare_and_explain_in_a_subfolder(project, perftui):
    bench = IMPORT + USES_CART + "bench('total', () => { total({ count: 20_000 }); });\n"
    files = locked() | {"src/cart.ts": CART % 1, "b/a.bench.ts": bench}
    base = project.commit({f"web/{path}": text for path, text in files.items()})
    head = project.commit({"web/src/cart.ts": CART % 4})

    assert "vitest benchmarks in web/" in perftui("init").stderr
    assert "npm" in perftui("doctor", expect=None).stdout
    done = perftui("compare", base, head, "--json", expect=1, timeout=800)

    assert {each["lockstep"] for each in events_of(done, "round")} == {2}
    [change] = perftui.report()["changes"]
    assert (change["benchmark"], change["status"]) == ("b/a.bench.ts > total", "confirmed")
    assert 2.5 < change["ratio"] < 6
    [explanation] = json.loads(perftui("explain", "--json", timeout=800).stdout)["explanations"]
    first = explanation["functions"][0]
    assert (first["function"], first["path"], first["touched"]) == ("total", "web/src/cart.ts", True)
