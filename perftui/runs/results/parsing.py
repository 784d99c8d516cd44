"""Parsing an agent's raw result into a `Delivery` for the state machine.

The coordinator does it in threads.
"""

import json
from collections.abc import Sequence
from hashlib import sha256
from statistics import median
from typing import Any

from msgspec.structs import replace

from perftui.core.messages import Delivery
from perftui.formats.limits import shortened
from perftui.formats.units import round_value
from perftui.harnesses.base import Harness
from perftui.harnesses.measurement_kinds import handler_of, series_of
from perftui.harnesses.runtime import RUNTIME, parse_runtime
from perftui.model.errors import ResultError
from perftui.model.inputs import Attempt
from perftui.model.manifest import FORMAT
from perftui.model.results import LockstepResult, Score, Series, TaskResult
from perftui.model.rules import Rule
from perftui.model.text import one_line, printable
from perftui.model.work import Outcome, TaskKind
from perftui_agent.listing import listed_names, qualified_names
from perftui_runners.common.context import WARNING_PREFIX

LISTING = "listing"
"""The key in `TaskResult.files` for the list of benchmarks that a build task writes."""
QUALIFIED = "qualified names"
"""The key in `TaskResult.files` for the listed benchmarks' qualified names, if the harness has any."""
_LONGEST_ARGUMENT = 100_000
"""The most bytes of a name that a command can be given. Linux allows 128 KiB for an argument."""
PLATFORMS = ("platform", "second platform")
"""The keys in `TaskResult.files` for a setup task's description of the instance's system and toolchain.

Only a comparison of configurations has the second, for its head.
"""
MAX_BENCHMARKS = 100_000
_TAIL_LINES, _TAIL_CHARACTERS = 12, 1500
"""How much of a failed task's log goes into the journal."""
_REASON_CHARACTERS = 300


def parse_result(
    result: TaskResult, harness: Harness[Any], rules: Sequence[Rule] = (), run_format: int = FORMAT
) -> Delivery:
    """Parse a task's raw result. If its output can't be parsed, the round or build is marked as failed."""
    outcome, detail = result.outcome, result.detail
    scores: tuple[Score, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    names: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    try:
        if outcome is Outcome.OK and result.about.kind is TaskKind.MEASURE:
            attempts = handler_of(result).attempts(result)
            scores = tuple(_score(each, run_format) for each in series_of(result, harness, rules, run_format))
        elif outcome is Outcome.OK and result.about.kind in (TaskKind.BUILD, TaskKind.INSTALL):
            names, warnings = _parse_listing(result, harness), _warnings_in(result.log)
            too_long = [name for name in names if len(json.dumps(name)) > _LONGEST_ARGUMENT]
            warnings += tuple(
                f"{name[:80]}… is not measured, as its name has more than 100 kB. Shorten it."
                for name in too_long[:1]
            )
            names = tuple(name for name in names if name not in too_long)
    except ResultError as error:
        outcome, detail = Outcome.FAILED, str(error)
    return Delivery(
        instance=result.instance,
        task=result.task,
        about=result.about,
        outcome=outcome,
        started=result.started,
        seconds=result.seconds,
        detail=detail if outcome is Outcome.OK else _with_log_tail(detail, result.log),
        scores=scores,
        attempts=attempts,
        lockstep=_with_short_reason(result.lockstep or LockstepResult()),
        listing=tuple(map(shortened, names)),
        full_names={shortened(name): name for name in names if shortened(name) != name},
        qualified_names=qualified_names(result.files.get(QUALIFIED, "")),
        warnings=warnings,
        runtime=parse_runtime(result.files.get(RUNTIME, "")),
        left_processes=result.left_processes,
        artifact=result.artifact,
        platform=_platform_digest(result),
    )


def _platform_digest(result: TaskResult) -> str:
    descriptions = [result.files[key] for key in PLATFORMS if key in result.files]
    return sha256("\n".join(descriptions).encode()).hexdigest()[:16] if descriptions else ""


def _with_short_reason(lockstep: LockstepResult) -> LockstepResult:
    """Return the result with its reason as one short line. It may quote a benchmark's paths or output."""
    reason = one_line(lockstep.reason)
    if len(reason) > _REASON_CHARACTERS:
        reason = f"{reason[: _REASON_CHARACTERS - 1]}…"
    return replace(lockstep, reason=reason)


def _score(series: Series, run_format: int) -> Score:
    middle = median(series.medians or series.values)
    # The journal of a run of format 1 has only medians, and a mean beside them would look like a change.
    value = middle if run_format == 1 else round_value(series)
    labels = (series.benchmark, series.metric, series.unit, series.better)
    return Score(*labels, value, None if middle == value else middle, series.is_direction_guessed)


def _parse_listing(result: TaskResult, harness: Harness[Any]) -> tuple[str, ...]:
    names = tuple(filter(harness.selects, listed_names(result.files.get(LISTING, ""))))
    if len(names) > MAX_BENCHMARKS:
        raise ResultError(
            f"the harness lists {len(names):,} benchmarks; choose at most 100,000 with harness.include"
        )
    return names


def _warnings_in(log: str) -> tuple[str, ...]:
    """Return the first few warnings that a runner has printed, each as one short line."""
    lines = (line for line in log.splitlines() if line.startswith(WARNING_PREFIX))
    texts = (one_line(line.removeprefix(WARNING_PREFIX))[:_REASON_CHARACTERS] for line in lines)
    return tuple(dict.fromkeys(texts))[:3]


def _with_log_tail(detail: str, log: str) -> str:
    lines = [line for line in printable(log[-4 * _TAIL_CHARACTERS :]).splitlines() if line.strip()]
    tail = "\n".join(lines[-_TAIL_LINES:])[-_TAIL_CHARACTERS:]
    return f"{printable(detail)[:_TAIL_CHARACTERS]}\n{tail}".strip()
