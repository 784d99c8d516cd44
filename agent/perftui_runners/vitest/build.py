"""Building a version: installing its dependencies, and running its build commands.

Dependencies are large and may contain their own path, so each instance installs them from the lock files.
The artifacts are only the files that the commands wrote, and a lock file for each folder that had none.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from ..common.context import RunnerError, Site, print_note, print_warning
from .node import folders_down_to, read_package
from .package_managers import LOCK_FILES, VARIABLES, Manager, install_command, manager_of

_BUILT_HERE = "vitest-built"
_CACHES = {".git", ".cache", ".turbo", ".nx", ".vite", ".vite-temp"}
"""The names of folders that hold nothing for the benchmarks, but often the checkout's path."""


def build(
    site: Site, module: str | None, install: str | None, script: str | None, command: str | None
) -> None:
    """Install the dependencies, run the package's `script` and then `command`, and save the artifacts."""
    top, folders = site.home / "src", folders_down_to(site, module)
    committed = _locks_in(folders)
    manager = _install(site, folders, install)
    for lock in _locks_in(folders) - committed:
        _copy([str(lock.relative_to(top))], top, site.artifacts / "locks")
    before = _file_states(top) if script or command else {}
    if script:
        _run_script(script, folders, manager)
    if command:
        _run(["/bin/sh", "-c", command], "build.command", site.checkout, folders, manager)
    after = _file_states(top) if script or command else {}
    _copy((name for name, state in after.items() if before.get(name) != state), top, site.generated)
    site.artifacts.mkdir(exist_ok=True)
    (site.artifacts / "deleted.json").write_text(json.dumps(sorted(before.keys() - after.keys())))
    (site.home / _BUILT_HERE).touch()


def restore(site: Site, module: str | None, install: str | None) -> None:
    """Set up a build that another instance or an earlier run has made."""
    if (site.home / _BUILT_HERE).exists():
        return
    top, locks = site.home / "src", site.artifacts / "locks"
    _copy(_file_states(locks), locks, top)
    _install(site, folders_down_to(site, module), install)
    for name in json.loads((site.artifacts / "deleted.json").read_text()):
        (top / name).unlink(missing_ok=True)
    _copy(_file_states(site.generated), site.generated, top)


def _install(site: Site, folders: list[Path], command: str | None) -> Manager | None:
    """Install the packages in these folders, the outermost first, and return the last one's manager."""
    if command:
        if folders[-1].is_dir():
            _run(["/bin/sh", "-c", command], "harness.install", folders[-1], folders, None)
        return None
    manager, is_in_workspace = None, False
    for folder in folders:
        package = read_package(folder)
        is_root = "workspaces" in package or (folder / "pnpm-workspace.yaml").exists()
        has_needs = is_root or package.get("dependencies") or package.get("devDependencies")
        if (package and _locks_in([folder])) or (has_needs and not is_in_workspace):
            manager = manager_of(site, folder)
            if manager.lock is None:
                print_warning(
                    f"{(folder / 'package.json').relative_to(folders[0])} has no lock file, so its "
                    "dependencies get their newest releases. Commit one to measure the right ones."
                )
            _run(install_command(site, folder, manager), f"{manager.name} install", folder, folders, manager)
        is_in_workspace |= is_root
    return manager


def _run_script(script: str, folders: list[Path], manager: Manager | None) -> None:
    """Run a script of the nearest package that has it. An old version may not have needed one."""
    for folder in reversed(folders):
        if script in (read_package(folder).get("scripts") or {}):
            command = [str(manager.program) if manager else "npm", "run", script]
            return _run(command, f"the script '{script}'", folder, folders, manager)
    return print_warning(f"this version's package.json has no script '{script}', so none was run")


def _run(command: list[str], name: str, cwd: Path, folders: list[Path], manager: Manager | None) -> None:
    """Run a command with the version's programs and its package manager on the PATH."""
    path = [str(folder / "node_modules" / ".bin") for folder in reversed(folders)]
    usual = os.environ.get("PATH", os.defpath).split(os.pathsep)
    if manager and str(manager.program.parent) not in usual:
        path.append(str(manager.program.parent))
    print_note(f"running {name}")
    env = {**os.environ, **VARIABLES, "PATH": os.pathsep.join([*path, *usual])}
    if code := subprocess.call(command, cwd=cwd, env=env):
        raise RunnerError(f"{name} exited with code {code}")


def _locks_in(folders: list[Path]) -> set[Path]:
    return {folder / name for folder in folders for name in LOCK_FILES if (folder / name).exists()}


def _file_states(top: Path) -> dict[str, tuple[int, int]]:
    """Return the size and change time of each file and link below a folder, by relative path."""
    states = {}
    for parent, folders, files in os.walk(top):
        folders[:] = [name for name in folders if name not in _CACHES]
        for name in (*files, *(each for each in folders if os.path.islink(f"{parent}/{each}"))):
            status = os.lstat(path := f"{parent}/{name}")
            states[path[len(str(top)) + 1 :]] = status.st_size, status.st_ctime_ns
    return states


def _copy(names: Iterable[str], origin: Path, target: Path) -> None:
    """Copy files from one folder to another. A link into the first then leads into the second."""
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).unlink(missing_ok=True)
        source = origin / name
        if source.is_symlink() and (pointed := os.readlink(source)).startswith(f"{origin}/"):
            (target / name).symlink_to(os.path.relpath(pointed, source.parent))
        else:
            shutil.copy2(source, target / name, follow_symlinks=False)
