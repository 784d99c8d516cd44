"""Code shared by the runners for compiled benchmarks: stores programs, and finds each benchmark's program."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..common.context import RunnerError, Site
from ..common.program_index import look_up, write_index

# The installers of Rust and Go put their tools here. An SSH login often has neither folder on its PATH.
_USUAL_PLACES = ("~/.cargo/bin", "/usr/local/go/bin")
_PANIC = re.compile(r"(?m)^panic: .*|panicked at .*(?:(?<=:)\n.*)?")


# This is not a dataclass, because importing that module would slow the start of each round.
class Program(NamedTuple):
    """An executable with benchmarks, stored in a build's artifacts."""

    label: str
    """The program's name as users see it, such as that of its package or target."""
    file: str
    """The executable's path, relative to the artifacts."""
    folder: str
    """The folder in which the program runs, relative to the project's folder."""

    def run(
        self, site: Site, arguments: Sequence[str], env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        argv, folder = [str(site.artifacts / self.file), *arguments], site.checkout / self.folder
        env = {**library_environment(site), "PWD": str(folder), **(env or {})}
        return capture(argv, folder, env, stderr=subprocess.PIPE)

    def output(self, site: Site, arguments: Sequence[str], env: Mapping[str, str] | None = None) -> str:
        """Run the program and return its stdout. Raise `RunnerError` if it fails."""
        done = self.run(site, arguments, env)
        print(done.stdout if done.returncode else "", done.stderr, sep="", end="", flush=True)
        if done.returncode:
            # Repeat the cause, because users see only the log's end, and a backtrace would fill that.
            cause = f": {' '.join(panic[0].split())}" if (panic := _PANIC.search(done.stderr)) else ""
            raise RunnerError(f"{Path(self.file).name} {describe_exit(done.returncode)}{cause}")
        return done.stdout


def find_tool(name: str, advice: str) -> str:
    """Return the path of a program such as `cargo`.

    If it is not installed, raises `RunnerError` with a message that ends with `advice`.
    """
    places = [os.environ.get("PATH", os.defpath), *map(os.path.expanduser, _USUAL_PLACES)]
    if not (path := shutil.which(name, path=os.pathsep.join(places))):
        raise RunnerError(f"there is no {name} on this instance's PATH. {advice}")
    return path


def capture(
    argv: Sequence[str], folder: Path, env: Mapping[str, str] | None = None, stderr: int | None = None
) -> subprocess.CompletedProcess[str]:
    """Run a command and capture its stdout. The caller checks the exit code."""
    try:
        return subprocess.run(
            argv,
            cwd=folder,
            env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise RunnerError(f"{argv[0]} can't start in {folder}: {error.strerror}") from error


def run_logged(argv: Sequence[str], folder: Path) -> None:
    """Run a command with all its output going to the log. Raise `RunnerError` if it fails."""
    if code := subprocess.call(argv, cwd=folder):
        raise RunnerError(f"{Path(argv[0]).name} {describe_exit(code)}")


def module_folder(site: Site, module: str | None, marker: str) -> Path:
    """Return the folder given by `harness.module`.

    Raises `RunnerError` if it lacks the file `marker`, such as `go.mod`.
    """
    if not (site.checkout / (module or "") / marker).is_file():
        path = Path(module or "", marker)
        raise RunnerError(f"this version has no {path}. Set harness.module to the folder that has one.")
    return (site.checkout / (module or "")).resolve()


def is_incremental(site: Site) -> bool:
    """Return whether this build runs in the shared folder for incremental builds."""
    return site.home not in site.checkout.parents


def store_program(site: Site, file: Path, label: str, folder: Path) -> Program:
    """Copy an executable to the artifacts. Each gets its own folder there, as file names may repeat."""
    programs = _stored_programs(site)
    program = Program(label, f"{len(programs)}/{file.name}", os.path.relpath(folder, site.checkout))
    (site.artifacts / program.file).parent.mkdir(parents=True)
    shutil.copy(file, site.artifacts / program.file)
    (site.artifacts / "programs.json").write_text(
        json.dumps([each._asdict() for each in (*programs, program)])
    )
    return program


def mark_unshareable(site: Site) -> None:
    """Mark a build as working only in the folder where it was built, because its programs use that path.

    Such a version is then built from scratch, and the build is not shared with other instances.
    """
    (site.artifacts / "build-path").write_bytes(os.fsencode(site.checkout))


def library_environment(site: Site) -> dict[str, str]:
    """Return the environment variables that make a program load the build's stored shared libraries."""
    libraries = site.artifacts / "lib"
    paths = filter(None, [str(libraries), os.environ.get("LD_LIBRARY_PATH")])
    return {"LD_LIBRARY_PATH": os.pathsep.join(paths)} if libraries.is_dir() else {}


def write_listing(
    site: Site, listing: str, benchmarks_of: Callable[[Program], dict[str, str]], are_unique: bool = False
) -> None:
    """Write the names of all programs' benchmarks, and an index of the program that has each.

    `benchmarks_of` returns a program's benchmarks, as a dict from the name to list to the name that the
    program itself uses. A name that several programs have is prefixed with each program's label, which is
    never needed with `are_unique`.
    """
    found = [
        (name.strip(), (name if are_unique else f"{program.label}::{name}").strip(), (program._asdict(), own))
        for program in _stored_programs(site)
        for name, own in benchmarks_of(program).items()
    ]
    write_index(site.home / "index.json", listing, found)


def write_round(
    site: Site,
    output: str,
    benchmark: str,
    names_file: str,
    run: Callable[[Program, list[str]], object],
    split: Callable[[list[str]], list[list[str]]] = lambda names: [names],
) -> None:
    """Measure `benchmark`, or all the benchmarks in `names_file`, and write the reports to `output`.

    `run` measures some of a program's benchmarks, given by the program's own names for them. `split` divides
    those names into the groups that can run together.
    """
    wanted = group_by_program(
        site, Path(names_file).read_text(encoding="utf-8").splitlines() if names_file else [benchmark]
    )
    parts = [
        {"names": {own_name: names[own_name] for own_name in together}, "report": run(program, together)}
        for program, names in wanted.items()
        for together in split(list(names))
    ]
    Path(output).write_text(json.dumps(parts))


def group_by_program(site: Site, names: Sequence[str]) -> dict[Program, dict[str, str]]:
    """Group benchmarks by the program that contains them.

    Each program gets a dict from its own name for a benchmark to the name in `names`. Names that this version
    does not list are left out.
    """
    wanted: dict[Program, dict[str, str]] = {}
    for name, (program, own_name) in look_up(site.home / "index.json", names).items():
        wanted.setdefault(Program(**program), {})[own_name] = name
    return wanted


def escape_regex(text: str) -> str:
    """Escape text for a regular expression in Go, Rust or C++.

    `re.escape` is not used, because some of those engines reject its output.
    """
    return "".join(f"\\{letter}" if letter in r"\.[()*+?{|^$" else letter for letter in text)


def has_flag(arguments: Sequence[str], flag: str) -> bool:
    return any(word.partition("=")[0] == flag for word in arguments)


def _stored_programs(site: Site) -> list[Program]:
    file = site.artifacts / "programs.json"
    return [Program(**each) for each in json.loads(file.read_text())] if file.exists() else []


def describe_exit(code: int) -> str:
    return f"exited with code {code}" if code > 0 else f"was ended by signal {-code}"
