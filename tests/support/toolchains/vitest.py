"""Projects with real vitest benchmarks, whose dependencies come from the npm registry."""

import json
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

from tests.support.programs import require
from tests.support.toolchains.compiled import CompiledVersion, harness_of
from tests.support.toolchains.python_versions import write_files

# These are read before a test gets its empty home, which has neither npm's settings nor its cache.
NPM = {
    "npm_config_cache": os.environ.get("npm_config_cache", str(Path.home() / ".npm")),  # noqa: SIM112
    "npm_config_userconfig": str(Path.home() / ".npmrc"),
}
IMPORT = "import { bench, describe } from 'vitest';\n"


def use_npm(monkeypatch):
    """Give npm the user's settings and cache."""
    require("npm")
    for name, value in NPM.items():
        monkeypatch.setenv(name, value)


def package(vitest="4", **fields):
    """Return a package.json that depends on vitest."""
    return json.dumps({"name": "shop", "type": "module", "devDependencies": {"vitest": vitest}, **fields})


def lock_of(files, manager="npm"):
    """Return the lock file that a manager, such as `pnpm@9`, writes for a project's files, by its name."""
    return _lock_of(json.dumps(files), manager)


@cache
def _lock_of(files, manager):
    name, command = "package-lock.json", [require("npm"), "install", "--package-lock-only", "--no-audit"]
    if manager.startswith("pnpm"):
        name, flags = "pnpm-lock.yaml", ["pnpm", "install", "--lockfile-only", "--no-frozen-lockfile"]
    elif manager != "npm":
        is_berry = manager.startswith("@")
        name, flags = (
            "yarn.lock",
            ["yarn", "install", *["--mode=update-lockfile", "--no-immutable"] * is_berry],
        )
    if manager != "npm":
        command = [require("npm"), "exec", "--yes", f"--package={manager}", "--", *flags]
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), json.loads(files))
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return {name: Path(folder, name).read_text()}


def locked(vitest="4", **fields):
    """Return the package.json and package-lock.json of a project that needs vitest."""
    node = subprocess.check_output([require("node"), "-p", "parseInt(process.versions.node)"], text=True)
    if int(node) < (oldest := 22 if vitest == "5" else 20):
        pytest.skip(f"needs Node.js {oldest}")
    files = {"package.json": package(vitest, **fields)}
    return files | lock_of(files)


class VitestVersion(CompiledVersion):
    """One version of a vitest project, whose steps run in subprocesses."""

    def moved(self, home):
        other = VitestVersion(home, self.harness, self.files)
        shutil.copytree(self.home / "artifacts", home / "artifacts", symlinks=True)
        other.run(self.harness.install(other.site))
        return other

    def step(self, *names):
        self.benchmark = names[0]
        return super().step(*names)

    def seconds(self, name):
        """Measure a round, and return its mean."""
        values = self.measure(name)[name, "time"].values
        return sum(values) / len(values)


def built(home, files, command=None, **settings):
    version = VitestVersion(home, harness_of("vitest", command, **settings), files)
    version.build()
    return version
