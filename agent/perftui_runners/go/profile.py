"""Profiles a Go benchmark: pprof's CPU samples plus the time in which all goroutines wait, or its memory."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..common.context import Site, print_note
from ..common.folded_stacks import frame_text, write_stacks, write_weights
from ..native.programs import Program, group_by_program
from .build import find_go, run_go_list
from .hooks import compile_with_hooks
from .pprof import Frame, read_samples
from .run import run_benchmarks

_CALL = re.compile(r"(?m)^(?!created by )(\S+)\(.*\)\n\t(.+):(\d+)(?: \+0x\w+)?$")
_RUNNING = re.compile(r"goroutine \d+ \[(running|runnable|preempted|copystack|GC )")
_FEWEST_CALLS, _GROWTH, _MOST_CALLS = 2, 5, 5000
"""The calls of the first run for a memory profile, the factor by which they grow, and their limit."""
_LONG_ENOUGH = 0.5
"""The seconds of such a run from which no longer one follows."""


def profile(
    site: Site, benchmark: str, args: list[str], go_args: list[str], output: str, seconds: float
) -> None:
    """Run the benchmark for `seconds`, and write its folded stacks to `output`."""
    [(program, names)] = group_by_program(site, [benchmark]).items()
    with tempfile.TemporaryDirectory(dir=site.home) as scratch:
        cpu, waits = Path(scratch, "cpu"), Path(scratch, "waits")
        waits.touch()
        profile_flags = [f"-test.benchtime={seconds}s", "-test.count=1", f"-test.cpuprofile={cpu}"]
        program = _with_wait_sampler(site, program, go_args, Path(scratch))
        run_benchmarks(site, program, list(names), [*args, *profile_flags], {"PERFTUI_WAITS": str(waits)})
        samples = [*read_samples(cpu.read_bytes()), *read_waits(waits.read_text("utf-8", "replace"))]
    weights: defaultdict[tuple[str, ...], float] = defaultdict(float)
    for frames, nanoseconds in samples:
        if stack := _benchmark_stack(site, frames):
            weights[stack] += nanoseconds / 1e9
    write_stacks(output, weights)


def profile_memory(site: Site, benchmark: str, args: list[str], output: str, counts_bytes: bool) -> None:
    """Run the benchmark, and write the stacks that allocate to `output`, weighted by bytes or by objects."""
    [(program, names)] = group_by_program(site, [benchmark]).items()
    kind = "alloc_space" if counts_bytes else "alloc_objects"

    def allocations(calls: int) -> Counter[tuple[str, ...]]:
        with tempfile.TemporaryDirectory(dir=site.home) as scratch:
            file = Path(scratch, "memory")
            flags = [f"-test.benchtime={calls}x", "-test.count=1", f"-test.memprofile={file}"]
            run_benchmarks(site, program, list(names), [*args, *flags, "-test.memprofilerate=1"])
            weights: Counter[tuple[str, ...]] = Counter()
            for frames, amount in read_samples(file.read_bytes(), kind):
                if stack := _benchmark_stack(site, frames):
                    weights[stack] += amount
            return weights

    # Every allocation is recorded, which is slow. Two runs differ only by their calls, and not by any set-up.
    calls, fewer = _FEWEST_CALLS, allocations(_FEWEST_CALLS)
    while True:
        began, calls = time.monotonic(), calls * _GROWTH
        more = allocations(calls)
        if calls >= _MOST_CALLS or time.monotonic() - began > _LONG_ENOUGH:
            return write_weights(output, more - fewer)


def read_waits(dumps: str) -> Iterator[tuple[list[Frame], int]]:
    """Yield the benchmark's waiting stacks and their nanoseconds, from the goroutine dumps of waits.go.

    A dump in which any goroutine runs is skipped, because the CPU profile covers that time.
    """
    for dump in dumps.split("\0")[1:]:
        nanoseconds, _, text = dump.partition("\n")
        others = text.split("\n\n")[1:]  # The first goroutine is the sampler itself.
        if not any(map(_RUNNING.match, others)):
            for goroutine in others:
                frames = [Frame(name, file, int(line)) for name, file, line in _CALL.findall(goroutine)]
                names = [each.function for each in frames if not each.function.startswith("sync.")]
                # A benchmark that waits inside `testing` is only waiting for a sub-benchmark or its workers.
                if any(map(_is_benchmark_loop, names)) and not names[0].startswith("testing."):
                    yield frames[::-1], int(nanoseconds)


def _is_benchmark_loop(function: str) -> bool:
    return function.startswith(("testing.(*B).runN", "testing.(*B).RunParallel.func"))


def _benchmark_stack(site: Site, frames: list[Frame]) -> tuple[str, ...]:
    """Return the frames of a stack that belong to the benchmark, as text, or () if there are none.

    Stacks of goroutines that the benchmark started are kept, and those of the garbage collector are dropped.
    """
    # Each dump of the goroutines preempts the running one, which adds these frames.
    frames = [each for each in frames if not each.function.startswith("runtime.asyncPreempt")]
    start = max((at + 1 for at, each in enumerate(frames) if _is_benchmark_loop(each.function)), default=0)
    paths = [_project_path(site, each.file) for each in frames[start:]]
    if not any(paths) or any(each.function == "testing.(*M).Run" for each in frames):
        return ()
    return tuple(
        frame_text(each.function.rpartition("/")[2], path, each.line)
        for each, path in zip(frames[start:], paths)
    )


def _project_path(site: Site, file: str) -> str:
    """Return a source file's path in the project, or "" if the file is outside it.

    Only the last part of the version's folder is matched, as the program may have been built on another
    instance.
    """
    found = re.search(rf"/(?:{re.escape(site.home.name)}|incremental)/src/(.*)", file)
    if not found or "/vendor/" in found[0] or file.endswith("/perftui_waits_test.go"):
        return ""
    return found[1].removeprefix(f"{site.checkout.relative_to(site.home / 'src')}/")


def _with_wait_sampler(site: Site, program: Program, go_args: list[str], scratch: Path) -> Program:
    """Return the test binary rebuilt with waits.go, which samples the goroutines that are waiting.

    If that build fails, the original binary is returned.
    """
    binary, folder = site.home / "watching" / program.file, site.checkout / program.folder
    if not binary.exists():
        go, flags = find_go(), ["-buildvcs=false", *go_args, "-trimpath=false"]
        [package] = run_go_list([go, "list", "-e", "-json", *flags, "."], folder)
        source, overlay = scratch / "waits.go", scratch / "overlay.json"
        template = Path(__file__).with_name("waits.go").read_text()
        source.write_text(template.replace("PACKAGE", package.get("Name", "main")))
        overlay.write_text(json.dumps({"Replace": {str(folder / "perftui_waits_test.go"): str(source)}}))
        argv = [go, "test", "-c", "-vet=off", f"-overlay={overlay}", "-o", str(binary), *flags]
        # The hooks give the benchmarks the names under which they were listed.
        if compile_with_hooks(site, argv, ".", folder, scratch) and subprocess.call([*argv, "."], cwd=folder):
            print_note(
                "the package can't be rebuilt on this instance, so the profile omits time spent waiting"
            )
            return program
    return program._replace(file=str(binary))
