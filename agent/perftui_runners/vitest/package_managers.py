"""Installing a folder's dependencies exactly as its lock file says, with npm, pnpm or Yarn."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from ..common.context import RunnerError, Site, print_note
from .node import find_program, read_package

LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_PNPM_MAJORS = {"5.3": (6,), "5.4": (7,), "6.0": (8,), "6.1": (8,), "9.0": (10, 9, 11)}
"""The major versions of pnpm that write each format of lock file. The first is downloaded if need be."""
_YARN_MAJORS = {"": (1,), "4": (2,), "5": (3,), "6": (3,)}
_NEWEST_PNPM, _NEWEST_YARN = 10, 4
_NPM_FLAGS = ("--include=dev", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")
VARIABLES = {
    # Git hooks are of no use in a checkout that is only measured.
    "HUSKY": "0",
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    "COREPACK_ENABLE_AUTO_PIN": "0",
    # The lock file is the same for all of Yarn's linkers, and only this one works with every vite.
    "YARN_NODE_LINKER": "node-modules",
    "YARN_ENABLE_TELEMETRY": "0",
}


class Manager(NamedTuple):
    """The package manager of one folder."""

    name: str
    program: Path
    major: int
    lock: Path | None


def manager_of(site: Site, folder: Path) -> Manager:
    """Return the manager that `packageManager` names, or else one that fits the lock file.

    If the instance does not have it, it is downloaded to the cache.
    """
    name, _, version = str(read_package(folder).get("packageManager", "")).partition("+")[0].partition("@")
    locks = [file for file in LOCK_FILES if (folder / file).exists()]
    chosen = next((file for file in locks if LOCK_FILES[file] == name), next(iter(locks), None))
    if chosen and LOCK_FILES[chosen] != name:
        name, version = LOCK_FILES[chosen], ""
    lock = folder / chosen if chosen else None
    if name in ("", "npm"):
        return Manager("npm", Path(find_program("npm")), 0, lock)
    if name not in ("pnpm", "yarn"):
        raise RunnerError(f"perftui can't install with {name}; put the command for that in harness.install")
    is_exact = re.fullmatch(r"\d+\.\d+\.\d+[-.\w]*", version)
    wanted = [version] if is_exact else list(map(str, _majors_for(name, lock)))
    present = shutil.which(name)
    found = _version_of(present, folder) if present else ""
    if present and any(f"{found}.".startswith(f"{each}.") for each in wanted):
        return Manager(name, Path(present), int(found.partition(".")[0]), lock)
    major = int(wanted[0].partition(".")[0])
    package = "@yarnpkg/cli-dist" if name == "yarn" and major > 1 else name
    return Manager(name, _download(site, package, wanted[0]) / name, major, lock)


def install_command(site: Site, folder: Path, manager: Manager) -> list[str]:
    """Return the command that installs a folder's dependencies, and fails if its lock file is out of date."""
    is_locked = manager.lock is not None
    if manager.name == "npm":
        # With --prefer-offline, a cached list of releases would hide one that a newer lock file names.
        flags = ["ci"] if is_locked else ["install", "--package-lock"]
        flags += _NPM_FLAGS
    elif manager.name == "pnpm":
        flags = ["install", "--frozen-lockfile" if is_locked else "--no-frozen-lockfile", "--prod=false"]
        # With hard links, a build that edits a dependency would change it for all versions.
        flags += ["--package-import-method=clone-or-copy", "--reporter=append-only"]
        if is_locked and not (folder / "pnpm-workspace.yaml").exists():
            flags.append("--ignore-workspace")
    elif manager.major == 1:
        site.cache.mkdir(parents=True, exist_ok=True)
        # Two processes that fill Yarn's cache at the same time damage it.
        flags = ["install", "--production=false", "--non-interactive", "--no-progress"]
        flags += ["--mutex", f"file:{site.cache}/yarn.lock", *["--frozen-lockfile"] * is_locked]
    else:
        flags = ["install", "--immutable" if is_locked else "--no-immutable"]
    return [str(manager.program), *flags]


def _majors_for(name: str, lock: Path | None) -> tuple[int, ...]:
    text = lock.read_text(encoding="utf-8", errors="replace") if lock else ""
    if name == "pnpm":
        found = re.search(r"lockfileVersion: '?([\d.]+)", text)
        return _PNPM_MAJORS.get(found[1] if found else "", (_NEWEST_PNPM,))
    found = re.search(r"(?m)^__metadata:\s+version: (\d+)", text)
    return _YARN_MAJORS.get(found[1] if found else "", (_NEWEST_YARN,))


def _version_of(program: str, folder: Path) -> str:
    env = {**os.environ, **VARIABLES}
    done = subprocess.run([program, "--version"], cwd=folder, env=env, capture_output=True, text=True)
    return done.stdout.strip() if done.returncode == 0 else ""


def _download(site: Site, package: str, version: str) -> Path:
    """Return the folder with a package's programs, after installing it in the cache if it is not there."""
    target = site.cache / "package-managers" / f"{package.replace('/', '+')}@{version}"
    if not target.exists():
        print_note(f"downloading {package} {version}")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as temporary:
            draft = Path(temporary, "draft")
            command = [
                find_program("npm"),
                "install",
                f"--prefix={draft}",
                *_NPM_FLAGS,
                f"{package}@{version}",
            ]
            if subprocess.call(command, cwd=temporary):
                raise RunnerError(f"npm can't download {package} {version}; install it on the instance")
            try:
                draft.rename(target)
            except OSError:
                if not target.exists():  # Otherwise another instance of this machine was faster.
                    raise
    return target / "node_modules" / ".bin"
