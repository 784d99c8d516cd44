"""Lists and measures the benchmarks of executables that use Google Benchmark."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..common import lockstep
from ..common.call_counts import repetitions_wanted
from ..common.context import RunnerError, Site
from ..native.hooks import has_hook
from ..native.programs import Program, escape_regex, has_flag, write_listing, write_round
from . import turns

_DEFAULTS = (f"--benchmark_min_time={turns.MIN_TIME}s", f"--benchmark_repetitions={turns.REPETITIONS}")
_CONSOLE = ("--benchmark_format=console", "--benchmark_color=false", "--benchmark_counters_tabular=false")
_NO_HOOK = "its build did not use perftui's copy of Google Benchmark's header"


class _Abilities(NamedTuple):
    """What listing a program's benchmarks has shown about it."""

    has_time_suffix: bool
    """Whether --benchmark_min_time ends in `s`, as it does from 1.8 on. Earlier releases reject that."""
    has_hook: bool
    duplicates: list[str]
    """The names that several of its benchmarks have."""


def list_benchmarks(site: Site, listing: str, args: list[str]) -> None:
    """Write the benchmarks' names to the file `listing`, and record what `measure` needs to know."""

    def benchmarks_of(program: Program) -> dict[str, str]:
        has_time_suffix = "<integer>x" in program.run(site, ["--help"]).stdout
        abilities = _Abilities(has_time_suffix, has_hook(site.artifacts / program.file), [])
        _abilities_file(site, program).write_text(json.dumps(abilities))
        words = [*_adapt_min_time(site, program, args), "--benchmark_list_tests=true", *_CONSOLE]
        # A custom main function may print other lines. They are what remains when no benchmark matches.
        other_output = program.run(site, [*words, "--benchmark_filter=^$"]).stdout.splitlines()
        lines = program.output(site, words).splitlines()
        names = Counter(line for line in lines if line.strip() and line not in other_output)
        abilities.duplicates.extend(name for name, count in names.items() if count > 1)
        _abilities_file(site, program).write_text(json.dumps(abilities))
        return {name: name for name in names}

    (site.home / "traits.json").write_text(json.dumps(turns.SourceTraits.of(site.checkout)))
    write_listing(site, listing, benchmarks_of)


def measure(site: Site, output: str, benchmark: str, names_file: str, args: list[str]) -> None:
    """Measure one round of `benchmark`, or of all the benchmarks in `names_file`."""

    def run(program: Program, names: list[str]) -> dict[str, object]:
        if shared := set(names).intersection(_abilities(site, program).duplicates):
            raise RunnerError(
                f"several benchmarks of {program.label} are called {min(shared)}. Give each its own name"
            )
        reason = turns.why_no_turns(names[0], args)
        if lockstep.channel and not reason:
            text, console = _run_in_turns(site, program, names, args)
        else:
            lockstep.explain_no_turns(reason)
            text, console = _run(site, program, names, args)
            print(console, flush=True)
            if not any(has_flag(args, flag.partition("=")[0]) for flag in _DEFAULTS):
                text = _with_enough_calls(site, program, text, args)
        # Only the console shows which counters are rates, as in `rows=1.5k/s`, or inverted, as in `row=2ms`.
        units = dict(re.findall(r" ([^\s=]+)=[-+.\de]+[a-zA-Z]{0,2}?(/s|s)(?!\S)", console))
        return {"text": text, "counter_units": units}

    def split(names: list[str]) -> list[list[str]]:
        alone = [name for name in names if lockstep.channel and turns.why_no_turns(name, args)]
        return list(filter(None, [[name for name in names if name not in alone], alone]))

    write_round(site, output, benchmark, names_file, run, split)


def _run(
    site: Site, program: Program, names: list[str], args: list[str], env: dict[str, str] | None = None
) -> tuple[str, str]:
    """Run the benchmarks, and return their JSON report and their console output."""
    file = site.home / "result.json"
    file.unlink(missing_ok=True)
    words = [*_adapt_min_time(site, program, [*_DEFAULTS, *args]), *_CONSOLE]
    words += [f"--benchmark_filter=^({'|'.join(map(escape_regex, names))})$"]
    console = program.output(site, [*words, f"--benchmark_out={file}", "--benchmark_out_format=json"], env)
    return file.read_text(encoding="utf-8", errors="replace") if file.exists() else "", console


def _run_in_turns(site: Site, program: Program, names: list[str], args: list[str]) -> tuple[str, str]:
    """Run the benchmarks in lockstep, and return their JSON report and their console output.

    The times on the console are those that the hook has made up, so they are not logged.
    """
    assert lockstep.channel is not None
    if not _abilities(site, program).has_hook:
        lockstep.give_up(_NO_HOOK)
    traits = turns.SourceTraits(*json.loads((site.home / "traits.json").read_text()))
    plan, record = site.home / "turns.plan", site.home / "turns.record"
    plan.write_text("".join(turns.plan_line(name, args, traits) for name in names))
    record.write_text("")
    env = {"PERFTUI_LOOP_HOOK": lockstep.channel.folder, "PERFTUI_LOOP_HOOK_FILES": str(plan.with_suffix(""))}
    text, console = _run(site, program, names, [*args, "--benchmark_repetitions=1"], env)
    if not _has_errors(rows := _rows(text)):
        try:
            text = json.dumps(
                {"benchmarks": turns.true_rows(names, rows, console, record.read_text(), traits)}
            )
        except turns.UnsuitedError as error:
            lockstep.give_up(str(error))
    return text, console


def _with_enough_calls(site: Site, program: Program, text: str, args: list[str]) -> str:
    """Return the JSON report `text`, with new results for each benchmark that had made too few calls."""
    rows = _rows(text)
    if _has_errors(rows):
        return text
    runs: dict[str, list[tuple[int, float]]] = {}
    for row in rows:
        # A benchmark that sets its own counts is left alone. The library puts those counts in its name.
        if row.get("run_type") == "iteration" and not re.search("/(repeats|iterations):", row["run_name"]):
            seconds = row["real_time"] * turns.SECONDS[row["time_unit"]]
            runs.setdefault(row["run_name"], []).append((row["iterations"], seconds))
    for name, repetitions in runs.items():
        if count := repetitions_wanted(repetitions):
            again, console = _run(site, program, [name], [*args, f"--benchmark_repetitions={count}"])
            print(console, flush=True)
            rows = [row for row in rows if row.get("run_name") != name] + _rows(again)
            text = json.dumps({"benchmarks": rows})
    return text


def _rows(text: str) -> list[dict[str, Any]]:
    """Return the entries of Google Benchmark's JSON report, or [] if it can't be parsed.

    The controller parses the report too, and tells the user what is wrong with it.
    """
    try:
        return list(json.loads(re.sub(r"(?<=: )-?(nan|inf)\b", "NaN", text), strict=False)["benchmarks"])
    except (ValueError, KeyError):
        return []


def _has_errors(rows: list[dict[str, Any]]) -> bool:
    return any(row.get("error_occurred") or row.get("skipped") for row in rows)


def _adapt_min_time(site: Site, program: Program, args: list[str]) -> Iterator[str]:
    """Yield the arguments, with --benchmark_min_time written as the program's Google Benchmark expects."""
    suffix = "s" if _abilities(site, program).has_time_suffix else ""
    for word in args:
        time = re.fullmatch(r"(--benchmark_min_time=[\d.e-]+)s?", word)
        yield f"{time[1]}{suffix}" if time else word


def _abilities(site: Site, program: Program) -> _Abilities:
    return _Abilities(*json.loads(_abilities_file(site, program).read_text()))


def _abilities_file(site: Site, program: Program) -> Path:
    return site.home / f"abilities-{Path(program.file).parent}.json"
