"""Traces Go benchmarks, each in its own process of an instrumented test binary."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..common.context import RunnerError, Site, print_note
from ..native.programs import capture, group_by_program, library_environment, run_logged
from .build import find_go, run_go_list
from .hooks import compile_with_hooks
from .missing_module import ensure_module
from .overlay import LOG_DESCRIPTOR, write_overlay
from .run import flags_for

Package = dict[str, Any]


def trace(
    site: Site,
    module: str | None,
    go_args: list[str],
    args: list[str],
    names: str,
    timeout: float,
    output: str,
) -> None:
    """Trace the benchmarks that the file `names` lists, and append their records to `output`."""
    go, folder = find_go(), (site.checkout / (module or "")).resolve()
    go_args = [*ensure_module(folder), *go_args]
    flags = ["-buildvcs=false", *go_args]
    wanted = group_by_program(site, Path(names).read_text(encoding="utf-8").splitlines())
    with open(output, "a", encoding="utf-8") as records:
        for program, benchmarks in wanted.items():
            package_folder = (site.checkout / program.folder).resolve()
            with tempfile.TemporaryDirectory(dir=site.home) as scratch:
                binary = Path(scratch, Path(program.file).name)
                try:
                    startup = _build(site, go, folder, flags, package_folder, binary)
                except RunnerError as error:
                    print_note(f"the package in {program.folder} was not traced: {error}")
                    continue
                print(json.dumps(startup), file=records)
                for go_name, name in benchmarks.items():
                    argv = [str(binary), *flags_for([go_name], args), "-test.count=1"]
                    if log := _run(site, argv, package_folder, timeout):
                        print(json.dumps({"name": name, **_record(site, log)}), file=records, flush=True)
                    else:
                        print_note(f"{name} was not traced, because it did not finish")


def _build(
    site: Site, go: str, folder: Path, flags: list[str], package_folder: Path, binary: Path
) -> dict[str, Any]:
    """Build a test binary that logs which functions it enters and which files it reads.

    Returns the part of the trace that all its benchmarks share: the files that are compiled or embedded in
    it.
    """
    listed = run_go_list([go, "list", "-json", "-deps", "-test", *flags, str(package_folder)], folder)
    own = [each for each in listed if site.home in Path(each["Dir"]).parents and _is_handwritten(each)]
    sources = {path: _project_path(site, path) for path in _files(own, "GoFiles")}
    overlay = write_overlay(go, folder, sources, binary.parent)
    flags = [*flags, *_linker_flags(go, folder, flags), f"-overlay={overlay}"]
    argv = [go, "test", "-c", "-vet=off", "-o", str(binary), *flags]
    # The hooks give the benchmarks the names under which they were listed.
    if compile_with_hooks(site, argv, str(package_folder), folder, binary.parent):
        run_logged([*argv, str(package_folder)], folder)
    loaded = {_project_path(site, path) for path in _files(own, "GoFiles", "CgoFiles")}
    return {"loaded": sorted(loaded), "reads": sorted({_project_path(site, path) for path in _embedded(own)})}


def _is_handwritten(package: Package) -> bool:
    """Return False for the `main` package that `go test` generates, and True for any other package."""
    return not (package["Name"] == "main" and package["ImportPath"].endswith(".test"))


def _files(packages: list[Package], *keys: str) -> list[Path]:
    return [Path(each["Dir"], name) for each in packages for key in keys for name in each.get(key, ())]


def _embedded(packages: list[Package]) -> Iterator[Path]:
    """Yield the files that `//go:embed` includes, and the folders in which it might include a new file."""
    for package in packages:
        kinds = ("", "Test", "XTest") if "ForTest" in package else ("",)
        for kind in kinds:
            for name in package.get(f"{kind}EmbedFiles", ()):
                yield Path(package["Dir"], name)
                if name not in package.get(f"{kind}EmbedPatterns", ()):
                    yield from (Path(package["Dir"], folder) for folder in Path(name).parents)


def _linker_flags(go: str, folder: Path, flags: list[str]) -> list[str]:
    """Return the linker flags that let the tracing code hook into Go's internal log of opened files.

    They are needed from Go 1.23 on. Go uses only the last -ldflags, so the user's own are repeated in them.
    """
    version, _, defaults = capture([go, "env", "GOVERSION", "GOFLAGS"], folder).stdout.partition("\n")
    if re.match(r"go1\.(1\d|2[012])(?!\d)", version):
        return []
    given, words = "", [*shlex.split(defaults), *flags]
    for word, following in zip(words, [*words[1:], ""]):
        flag, has_value, value = word.partition("=")
        if flag.lstrip("-") == "ldflags":
            given = value if has_value else following
    return [f"-ldflags={given} -checklinkname=0"]


def _run(site: Site, argv: list[str], folder: Path, timeout: float) -> list[str]:
    """Run a traced benchmark. Return the distinct lines of its log, or an empty list if it failed."""
    env = {**os.environ, **library_environment(site), "PWD": str(folder)}
    with tempfile.TemporaryFile("a+b", dir=site.home) as log, tempfile.TemporaryFile(dir=site.home) as out:
        os.dup2(log.fileno(), LOG_DESCRIPTOR)
        process = subprocess.Popen(
            argv,
            cwd=folder,
            env=env,
            stdout=out,
            stderr=out,
            pass_fds=[LOG_DESCRIPTOR],
            start_new_session=True,
        )
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(timeout or None)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        out.seek(0)
        log.seek(0)
        printed = out.read().decode(errors="replace")
        if process.wait() or not re.search(r"\t *\d+\t", printed) or re.search(r"--- FAIL: Bench", printed):
            print(printed[-2000:], flush=True)
            return []
        return [os.fsdecode(line[:-1]) for line in set(log)]


def _record(site: Site, log: list[str]) -> dict[str, Any]:
    """Turn a traced benchmark's log into its trace: the functions it entered and the files it read."""
    lines: dict[str, list[int]] = {}
    reads, is_opaque = set[str](), False
    for verb, _, rest in (line.partition(" ") for line in log):
        if verb == "enter":
            number, _, path = rest.partition(" ")
            lines.setdefault(path, []).append(int(number))
        elif verb == "read":
            paths = map(Path, (os.path.normpath(rest), os.path.realpath(rest)))
            reads.update(_project_path(site, path) for path in paths if site.home in path.parents)
        else:
            is_opaque = True
    lines = {path: sorted(numbers) for path, numbers in lines.items()}
    return {"lines": lines, "reads": sorted(reads), "opaque": is_opaque}


def _project_path(site: Site, path: Path) -> str:
    """Return a path relative to the project's folder. A folder's path ends in a slash."""
    return os.path.relpath(path, site.checkout) + ("/" if os.path.isdir(path) else "")
