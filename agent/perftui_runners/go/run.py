"""Lists and measures the benchmarks of Go's test binaries."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from ..common.call_counts import repetitions_wanted
from ..common.context import RunnerError, Site, print_note
from ..native.programs import Program, escape_regex, has_flag, write_listing, write_round

CUSTOM_SPEED_FILE = "own-speed"
"""The name of an empty file beside a test binary whose code may report `MB/s` with `ReportMetric`.

Such a speed is a metric of its own, whereas the one from `SetBytes` only restates the time.
"""
NO_HOOKS_FILE = "no-hooks"
"""The name of a file beside a test binary that can't take turns in lockstep. It holds the reason."""

# With -v, Go prints a benchmark's plain name before the benchmark starts.
_ONLY_BENCHMARKS = ("-test.run=^$", "-test.v")
_DEFAULTS = ("-test.benchtime=200ms", "-test.count=3", "-test.benchmem")


def list_benchmarks(site: Site, listing: str, args: list[str], exclude: list[str]) -> None:
    """Write the names of all benchmarks and sub-benchmarks to the file `listing`."""

    def benchmarks_of(program: Program) -> dict[str, str]:
        prefix = "" if program.label == "." else f"{program.label}."
        functions = re.findall(r"(?m)^Benchmark\w*$", program.output(site, ["-test.list=^Benchmark", *args]))
        return {
            prefix + name: name
            for function in functions
            if not any(_excludes_all(pattern, prefix + function) for pattern in exclude)
            for name in _leaf_benchmarks(site, program, function, args)
        }

    write_listing(site, listing, benchmarks_of, are_unique=True)


def measure(site: Site, output: str, benchmark: str, names_file: str, args: list[str]) -> None:
    """Measure one round of `benchmark`, or of all the benchmarks in `names_file`."""

    def run(program: Program, names: list[str]) -> str:
        takes_turns = _can_take_turns(site, program)
        if has_flag(args, "-test.benchtime") or has_flag(args, "-test.count"):
            lines = run_benchmarks(site, program, names, args)
        elif takes_turns:  # The agent then sees to it that there are enough calls.
            lines = run_benchmarks(site, program, names, args, {"PERFTUI_GO_DEFAULT_LENGTH": "1"})
        else:
            lines = _with_enough_calls(site, program, names, run_benchmarks(site, program, names, args), args)
        if (site.artifacts / program.file).with_name(CUSTOM_SPEED_FILE).exists():
            lines.insert(0, "Unit MB/s own=true")
        return "\n".join(lines)

    write_round(site, output, benchmark, names_file, run)


def flags_for(names: list[str], args: list[str]) -> list[str]:
    """Return the flags that make a test binary run exactly these benchmarks. `args` override the defaults."""
    return [*_DEFAULTS, *_ONLY_BENCHMARKS, f"-test.bench={_pattern(names)}", *args]


def _can_take_turns(site: Site, program: Program) -> bool:
    """Return whether a test binary will run in lockstep. If it lacks the hooks, tell the agent why."""
    reason = (site.artifacts / program.file).with_name(NO_HOOKS_FILE)
    if reason.exists():
        # The import takes the channel's variable out of the environment, so it must not happen otherwise.
        from ..common.lockstep import explain_no_turns

        explain_no_turns(reason.read_text("utf-8"))
    return "PERFTUI_LOCKSTEP" in os.environ


def run_benchmarks(
    site: Site, program: Program, names: list[str], args: list[str], env: dict[str, str] | None = None
) -> list[str]:
    """Run the benchmarks, and return the lines of Go's benchmark format that they print."""
    text = program.output(site, flags_for(names, args), env)
    print(text, flush=True)
    # The output is checked because a failure in a later repetition leaves the exit code at 0.
    if problem := re.search(r"--- (FAIL|SKIP): (Benchmark\S*)", text):
        raise RunnerError(f"{problem[2]} {'failed' if problem[1] == 'FAIL' else 'skipped itself'}")
    # Drop what the benchmark itself printed, which may be on the same line as Go's output.
    return re.findall(r"(?m)^Unit .*|Benchmark\S*(?: *\t *\d+\t.*)?$", text)


def _with_enough_calls(
    site: Site, program: Program, names: list[str], lines: list[str], args: list[str]
) -> list[str]:
    """Return the result lines, after measuring again each benchmark that made too few calls."""
    for name in names:
        timed = _timed_lines(lines, name, names)
        if timed and (count := repetitions_wanted([run for _, run in timed])):
            others = [line for line in lines if line not in dict(timed)]
            lines = [*others, *run_benchmarks(site, program, [name], [*args, f"-test.count={count}"])]
    return lines


def _timed_lines(lines: list[str], name: str, names: list[str]) -> list[tuple[str, tuple[int, float]]]:
    """Return a benchmark's result lines, each with its number of calls and its seconds per call."""
    result = re.compile(rf"({re.escape(name)}(-\d+)?) *\t *(\d+)\t *([\d.]+) ns/op")
    return [
        (line, (int(found[3]), float(found[4]) / 1e9))
        for line in lines
        if (found := result.match(line)) and not (found[2] and found[1] in names)
    ]


def _leaf_benchmarks(site: Site, program: Program, function: str, args: list[str]) -> list[str]:
    """Return the names to measure for a benchmark function: its sub-benchmarks, or else the function.

    Sub-benchmarks appear only when they run, so each is run once. Those that fail are listed too.
    """
    started: dict[str, None] = {}
    skipped: set[str] = set()
    measured: set[str] = set()
    failed: set[str] = set()
    crashed: list[str] = []
    name_pattern = rf"{function}(?:/\S*)?"
    while True:
        once = [f"-test.bench=^{function}$", *args, "-test.benchtime=1x", "-test.count=1"]
        skip = [f"-test.skip={_pattern(crashed)}"] if crashed else []
        done = program.run(site, [*_ONLY_BENCHMARKS, *skip, *once])
        names = re.findall(rf"(?m)^(?!\s|--- ).*?({name_pattern})$", done.stdout)
        started.update(dict.fromkeys(names))
        skipped.update(re.findall(rf"--- SKIP: ({name_pattern})", done.stdout))
        failed.update(re.findall(rf"--- FAIL: ({name_pattern})", done.stdout))
        # A result's name may or may not end in the number of processors.
        results = re.findall(rf"({name_pattern}) *\t *\d+\t", done.stdout)
        measured.update(name if name in started else re.sub(r"-\d+$", "", name) for name in results)
        has_ended = re.search(r"(?m)^(PASS|FAIL)$", done.stdout)
        if has_ended or not names or names[-1] in (function, *crashed):
            break
        # The process crashed before the later sub-benchmarks ran, so run it again without this one.
        crashed.append(names[-1])
        if b"test.skip" not in (site.artifacts / program.file).read_bytes():
            print_note(
                f"{names[-1]} crashed. With Go older than 1.20, the sub-benchmarks after it can't be listed"
            )
            break
    # A parent that itself failed stays in the list, as it may not have started all its sub-benchmarks.
    parents = _parents(started) - measured - (failed - _parents(failed))
    # A function that never started, as when TestMain fails, is listed so that its round shows the error.
    return [name for name in started or [function] if name not in parents and name not in skipped]


def _parents(names: Iterable[str]) -> set[str]:
    return {name[: slash.start()] for name in names for slash in re.finditer("/", name)}


def _excludes_all(pattern: str, function: str) -> bool:
    """Return whether a pattern excludes a function and all its sub-benchmarks, so that it need not be run."""
    return "(?" not in pattern and all(re.search(pattern, name) for name in (function, f"{function}/\0"))


def _pattern(names: list[str]) -> str:
    """Return a value for `-test.bench` or `-test.skip` that matches exactly these benchmarks.

    Go matches each slash-separated part of a name separately.
    """
    return "|".join("/".join(f"^{escape_regex(level)}$" for level in name.split("/")) for name in names)
