"""Installing and building vitest projects, with real package managers."""

import json

import pytest

from tests.support.toolchains.compiled import harness_of
from tests.support.toolchains.vitest import IMPORT, VitestVersion, built, lock_of, locked, package, use_npm

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

QUICK = {"time": "10ms", "warmup": 0}
NAMED_BY = IMPORT + "import found from '%s';\nbench(`${found.version ?? found}`, () => {});\n"
"""A benchmark file whose benchmark is named after what it imports."""
RANGES = {
    '"ms": "2.1.1"': '"ms": ">=2.1.1"',
    "specifier: 2.1.1": "specifier: '>=2.1.1'",
    "\nms@2.1.1:": "\nms@>=2.1.1:",
    '"ms@npm:2.1.1":': '"ms@npm:>=2.1.1":',
    'ms: "npm:2.1.1"': 'ms: "npm:>=2.1.1"',
}
"""How each format of lock file spells the need for one release, and that for a range."""


@pytest.fixture(autouse=True)
def npm(monkeypatch):
    use_npm(monkeypatch)


@pytest.mark.parametrize("manager", ["npm", "pnpm@8", "pnpm@10", "yarn@1", "@yarnpkg/cli-dist@4"])
def test_a_lock_file_is_followed_exactly(tmp_path, manager):
    def needing(version):
        return {"package.json": package("2", dependencies={"ms": version})}

    # The lock keeps the range at an old release, as one that was written years ago would.
    ((name, lock),) = lock_of(needing("2.1.1"), manager).items()
    for exact, ranged in RANGES.items():
        lock = lock.replace(exact, ranged)
    files = {name: lock, "a.bench.js": NAMED_BY % "ms/package.json"}

    version = built(tmp_path / "v", files | needing(">=2.1.1"), **QUICK)

    assert version.names() == ["a.bench.js > 2.1.1"]
    assert version.seconds("a.bench.js > 2.1.1") > 0
    assert (version.checkout / name).read_text() == lock
    outdated = VitestVersion(tmp_path / "outdated", version.harness, files | needing("2.0.0"))
    assert "install exited with code" in outdated.build(succeeds=False)


def test_a_workspace_is_built_once_and_each_copy_runs_its_own_code(tmp_path):
    files = {
        "package.json": json.dumps({"private": True, "scripts": {"build": "sh build.sh"}}),
        "pnpm-workspace.yaml": "packages: [cart, bench]\n",
        "cart/package.json": json.dumps({"name": "cart", "type": "module", "main": "dist/index.js"}),
        "bench/package.json": package("2", dependencies={"cart": "workspace:*"}),
    }
    files |= lock_of(files, "pnpm@10") | {"bench/a.bench.js": NAMED_BY % "cart", "old": ""}
    files["build.sh"] = (
        f"mkdir cart/dist; echo 'export default 1' > cart/dist/index.js; echo x >> {tmp_path}/builds"
    )
    command = 'pnpm --version > made; rm old; ln -s "$PWD/made" link'
    first = built(
        tmp_path / "first",
        files,
        command,
        module="bench",
        script="build",
    )

    second = first.moved(tmp_path / "second home")
    (first.checkout / "cart/dist/index.js").write_text("export default 2")

    assert (first.names(), second.names()) == (["a.bench.js > 2"], ["a.bench.js > 1"])
    assert (tmp_path / "builds").read_text() == "x\n"
    assert (second.checkout / "made").read_text().startswith("10.")
    assert (second.checkout / "link").resolve() == second.checkout / "made"
    assert not (second.checkout / "old").exists()
    assert not list((first.home / "artifacts").rglob("node_modules"))


def test_without_a_lock_file_all_instances_get_the_first_one_s_releases(tmp_path):
    first = VitestVersion(tmp_path / "first", harness_of("vitest"), {"package.json": package("2")})

    assert "warning: package.json has no lock file" in first.build()

    lock = (first.checkout / "package-lock.json").read_text()
    assert (first.home / "artifacts/locks/package-lock.json").read_text() == lock
    assert (first.moved(tmp_path / "second").checkout / "package-lock.json").read_text() == lock


def test_benchmarks_of_a_published_release_of_the_project_are_refused(tmp_path):
    files = {
        "package.json": json.dumps({"name": "ms"}),
        "index.js": "export default 'own'",
        "bench/package.json": package("2", dependencies={"ms": "2.1.3"}),
        "bench/a.bench.js": NAMED_BY % "ms",
    }
    version = built(tmp_path / "v", files, module="bench")

    refusal = version.run(version.harness.list_benchmarks(version.site), succeeds=False)

    assert "import a release of ms from node_modules" in refusal
    (version.checkout / "bench/b.bench.js").write_text(NAMED_BY % "../index.js")
    assert "b.bench.js > own" in version.names()


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"version": "0.34.6"}, "has vitest 0.34.6, and perftui supports vitest 1 to 5"),
        ({"version": "6.0.0"}, "has vitest 6.0.0, and perftui supports vitest 1 to 5"),
        ({"version": "5.0.0", "engines": {"node": "^98.1.0 || >=99"}}, "needs Node.js ^98.1.0 || >=99"),
        (None, "has benchmark files, but does not install vitest"),
    ],
)
def test_an_unsuitable_vitest_is_refused(tmp_path, manifest, message):
    files = {"node_modules/vitest/package.json": json.dumps(manifest)} if manifest else {}
    version = built(tmp_path / "v", files | {"a.bench.js": IMPORT}, install="true")

    assert message in version.run(version.harness.list_benchmarks(version.site), succeeds=False)


def test_a_broken_config_fails_the_listing_with_its_error(tmp_path):
    version = built(tmp_path / "v", locked() | {"vitest.config.js": "throw new Error('no token')"})

    log = version.run(version.harness.list_benchmarks(version.site), succeeds=False)

    assert log.splitlines()[-1] == "perftui: vitest can't start: Error: no token"
