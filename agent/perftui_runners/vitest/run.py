"""Measuring or profiling one round of benchmarks that `listing` has found."""

from __future__ import annotations

import json
from pathlib import Path

from ..common.context import RunnerError, Site
from ..common.folded_stacks import frame_text, write_stacks
from ..common.stand_ins import fail_if_stand_in
from .node import run_driver

TYPE_CHECKING = False  # Importing `typing` would slow the start of a round.
if TYPE_CHECKING:
    from typing import Any

PLAN = "vitest-plan.json"
"""The name of the file, in `Site.home`, that says how to start vitest and where each benchmark is."""


def measure(site: Site, benchmark: str, names_file: str, output: str, **lengths: float | None) -> None:
    """Measure `benchmark`, or else those in `names_file`, and write their times in the `lines` format."""
    names = [benchmark] if benchmark else Path(names_file).read_text(encoding="utf-8").splitlines()
    lines = (
        json.dumps({"name": "" if benchmark else name, "unit": "s", "values": values})
        for name, values in _run(site, "measure", names, lengths).items()
    )
    Path(output).write_text("".join(f"{line}\n" for line in lines))


def profile(site: Site, benchmark: str, output: str, **lengths: float | None) -> None:
    """Profile a benchmark, and write its folded stacks. The project's files get relative paths."""
    weights: dict[tuple[str, ...], float] = {}
    for frames, seconds in _run(site, "profile", [benchmark], lengths)[benchmark]:
        stack = tuple(frame_text(name, _short(site, path), line) for name, path, line in frames)
        weights[stack] = weights.get(stack, 0.0) + seconds
    write_stacks(output, weights)


def _short(site: Site, path: str) -> str:
    inside = path.removeprefix(f"{site.checkout}/")
    return path if "node_modules/" in inside else inside


def _run(site: Site, action: str, names: list[str], lengths: dict[str, float | None]) -> dict[str, Any]:
    """Run benchmarks of one file in one process, and return the result of each."""
    fail_if_stand_in(site, names)
    plan = json.loads((site.home / PLAN).read_text())
    targets = [{"name": name, **_place_of(name, plan["benchmarks"])} for name in names]
    place = {key: targets[0][key] for key in ("project", "file")}
    events, ending = run_driver(
        site, {**plan["job"], **place, **lengths, "action": action, "targets": targets}
    )
    results = {event["name"]: event["result"] for event in events if event["event"] == "result"}
    missing = [name for name in names if name not in results]
    # After the last result, a test's own assertions may fail, as its other benchmarks have not run.
    kinds = ("error", "unhandled") if missing else ("unhandled",)
    if errors := [event["text"] for event in events if event["event"] in kinds]:
        print(*errors, sep="\n", flush=True)
        raise RunnerError(f"{(missing or names)[0]} failed: {errors[0].splitlines()[0]}")
    if missing and any(event["event"] == "end" for event in events):
        raise RunnerError(
            f"{missing[0]} was not defined this time; its name must be the same in every process"
        )
    if missing:
        raise RunnerError(f"{missing[0]} did not finish: {ending}")
    return results


def _place_of(name: str, benchmarks: dict[str, list[dict[str, Any]]]) -> dict[str, Any]:
    places = benchmarks.get(name, [])
    if not places:
        raise RunnerError(f"this version has no benchmark {name}")
    if len(places) > 1:
        raise RunnerError(f"{len(places)} benchmarks are named {name}; give each its own title or project")
    return places[0]
