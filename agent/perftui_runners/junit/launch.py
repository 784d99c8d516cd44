"""Lists and times a build's tests. Each module gets a JVM with its own folder and class path."""

from __future__ import annotations

import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from ..common import lockstep
from ..common.context import Site
from ..common.program_index import look_up, write_index
from ..common.stand_ins import junit_prefix, write_stand_ins
from ..jvm.jdk import jdk_program
from . import jmh_timer, module_info

_INDEX = "tests.json"
_EXIT_WITH_MESSAGE = 86
"""The exit code by which JunitLauncher says that it failed and has already printed why."""


class Timing(NamedTuple):
    """The nanoseconds that a test took in each execution or iteration."""

    values: list[float]
    skipped: list[int]
    """The positions, from 1, of a test's skipped cases, such as parameter sets. `values` leaves them out."""
    allocated: float | None
    """The bytes that an execution allocates, or None if they were not counted."""


def list_tests(site: Site, listing: str, jvm_args: list[str]) -> None:
    """Write the tests' names to the file `listing`, and save an index of which module has each test.

    If several modules have a test of the same name, `[module=FOLDER]` is appended to the name.
    """
    found = [
        (module.folder, test)
        for module in module_info.load(site.artifacts)
        for test in _launch(site, module, jvm_args, "list", module.classes)
    ]
    if not found:
        sys.exit("JUnit found no enabled tests in this version. Check harness.module.")
    places = [(test, f"{test}[module={quote(folder)}]", (folder, test)) for folder, test in found]
    names = write_index(site.home / _INDEX, listing, places)
    write_stand_ins(site, {name: prefix for name in names if (prefix := junit_prefix(name))})


def measure(site: Site, names: list[str], output: str, **timing: Any) -> None:
    """Time the tests, and write the results in the `lines` format with the other keys of `Timing`."""
    results = []
    for module, tests in group_by_module(site, names):
        timings = time_tests(site, module, "measure", list(tests.values()), **timing)
        results += [{"name": name, "unit": "ns", **own._asdict()} for name, own in zip(tests, timings)]
    Path(output).write_text("".join(f"{json.dumps(result)}\n" for result in results))


def measure_listed(site: Site, file: str, output: str, **timing: Any) -> None:
    """Time the tests that `file` lists, each separately."""
    measure(site, Path(file).read_text(encoding="utf-8").splitlines(), output, **timing)


def measure_batch(site: Site, file: str, output: str, **timing: Any) -> None:
    """Time the tests that `file` lists as one batch."""
    names = Path(file).read_text(encoding="utf-8").splitlines()
    module, tests = next(group_by_module(site, names), (None, {}))
    missing = [name for name in names if name not in tests]
    if missing or module is None:
        sys.exit(
            "These tests of the batch are missing in this version, or are in a different module from the "
            f"others: {', '.join(missing)}."
        )
    [batch] = time_tests(site, module, "batch", list(tests.values()), **timing)
    Path(output).write_text(json.dumps({"unit": "ns", "values": batch.values}) + "\n")


def group_by_module(site: Site, names: list[str]) -> Iterator[tuple[module_info.Module, dict[str, str]]]:
    """Yield each module with those of the benchmarks in `names` that it contains.

    They come as a dict from benchmark name to test name. Names that this version lacks are left out.
    """
    index = look_up(site.home / _INDEX, names)
    for module in module_info.load(site.artifacts):
        if tests := {name: test for name, (folder, test) in index.items() if folder == module.folder}:
            yield module, tests


def java_command(site: Site, module: module_info.Module, jvm_args: list[str]) -> list[str]:
    """Return the `java` command for a module's tests. The caller appends the main class and its arguments."""
    # Tests expect the build's folder to exist, but it does not if another instance built this version.
    for folder in (module.working_folder, module.build_folder):
        Path(folder).mkdir(parents=True, exist_ok=True)
    class_path = os.pathsep.join([*module.class_path, str(site.artifacts / "launcher")])
    return [jdk_program("java"), *shlex.split(module.jvm_args), *jvm_args, "-cp", class_path]


def time_tests(
    site: Site,
    module: module_info.Module,
    verb: str,
    tests: list[str],
    jvm_args: list[str],
    warmup: float,
    executions: int | None,
    iteration: float,
    chosen: Sequence[str] = (),
    memory: bool = False,
) -> list[Timing]:
    """Time tests with JunitLauncher: each on its own if `verb` is "measure", or together if it is "batch".

    `iteration` is the seconds of a JMH iteration, or 0 if JMH is not the timer. `chosen` names the settings
    that the user has set, which lockstep does not shorten. With `memory`, allocations are counted too.
    """
    if iteration:
        module = replace(module, class_path=jmh_timer.class_path_with_jmh(module.class_path, site.artifacts))
        jvm_args = [*jmh_timer.JVM_ARGS, *jvm_args]
    if memory:
        jvm_args = [*jvm_args, "-Dperftui.allocations=true"]
    if lockstep.channel:
        jvm_args = [*jvm_args, f"-Dperftui.lockstep={lockstep.channel.folder}"]
    timing = (str(round(warmup * 1e9)), str(executions or 0), str(round(iteration * 1e9)), ",".join(chosen))
    return list(map(_read_timing, _launch(site, module, jvm_args, verb, tests, *timing)))


def _read_timing(line: str) -> Timing:
    times, allocated, *skipped = line.split(";")
    counted = float(allocated) if math.isfinite(float(allocated)) else None
    return Timing(list(map(float, times.split())), list(map(int, skipped)), counted)


def _launch(
    site: Site,
    module: module_info.Module,
    jvm_args: list[str],
    verb: str,
    lines: list[str],
    *arguments: str,
) -> list[str]:
    """Run JunitLauncher with `lines` as its input, and return the lines of its output."""
    java = java_command(site, module, jvm_args)
    with tempfile.TemporaryDirectory(dir=site.home) as scratch:
        input_file, output_file = Path(scratch, "given"), Path(scratch, "answer")
        input_file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        argv = [*java, "perftui.JunitLauncher", verb, str(input_file), str(output_file), *arguments]
        code = subprocess.call(argv, cwd=module.working_folder, env={**os.environ, **module.env})
        if code == _EXIT_WITH_MESSAGE:
            sys.exit(1)
        if code or not output_file.exists():
            sys.exit(
                f"The JVM ended with code {code} before its work was done. "
                "Check harness.jvm_args, and leave out tests that call System.exit."
            )
        return output_file.read_text(encoding="utf-8").splitlines()
