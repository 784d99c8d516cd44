"""Describing the performance changes in the history, as sentences and as JSON."""

from collections.abc import Sequence
from typing import Any

from perftui.history.branches.records import BranchState
from perftui.history.index.query import History
from perftui.history.model import Branch, Change, Track
from perftui.model.findings import ChangeKind
from perftui.model.text import one_line, quantity
from perftui.model.version import Version, short_id
from perftui.runs.finding_text import describe_ratio, describe_span, join_names

_COPIED_FIELDS = (
    *("project", "configuration", "benchmark", "metric", "unit", "previous", "version"),
    *("ratio", "low", "high", "before", "after", "status", "kind", "benchmark_changed"),
)
CHANGE_FIELDS = (
    *_COPIED_FIELDS,
    "subject",
    "author",
    "direction",
    "exact",
    "run",
    "command",
    "accepted",
    "note",
    "branch",
)
"""The keys of the object that `change_document` returns, in order.

Users' scripts read them in JSON, CSV and alerts, so don't rename them.
"""


def displayed_ratio(change: Change) -> float | None:
    """Return the ratio of the new value to the old one, or None if either is negative.

    A ratio of negative values would mislead: -20 is twice -10, but it is not larger.
    """
    return None if min(change.before or 0, change.after or 0) < 0 else change.ratio


def change_sentence(change: Change) -> str:
    """Return a sentence like "Parse.large became 31% slower (27–35%) at ff99a8a, confirmed"."""
    title = change.benchmark if change.metric == "time" else f"{change.benchmark} ({change.metric})"
    ends = [quantity(each, change.unit) for each in (change.before, change.after) if each is not None]
    what = describe_ratio(
        (displayed_ratio(change), change.low, change.high), change.unit, ends, change.is_regression
    )
    if change.kind is ChangeKind.TIMEOUT:
        what = "started to time out"
    where = describe_span(short_id(change.previous), short_id(change.version), change.kind, change.is_exact)
    status = f"{change.status} and accepted" if change.is_accepted else change.status
    return one_line(f"{title} {what} {where}, {status}")


def change_document(change: Change, version: Version) -> dict[str, Any]:
    """Return a change as a JSON object. `version` is the version at which it happened."""
    return {
        **{name: getattr(change, name) for name in _COPIED_FIELDS},
        "subject": version.subject,
        "author": version.author,
        "direction": "regression" if change.is_regression else "improvement",
        "exact": change.is_exact,
        "run": change.run or None,
        "command": change.command or None,
        "accepted": change.is_accepted,
        "note": change.acceptance,
        "branch": change.branch,
    }


def fork_text(history: History, project: str, branch: Branch) -> str:
    """Return words like "left main at 3f24981, merged", or "" for the main line."""
    main = history.branch(project).name
    fork = f"left {main} at {branch.fork.short}" if branch.fork else f"left {main} at an unknown commit"
    state = "" if branch.state is BranchState.OPEN else f", {branch.state}"
    return "" if branch.is_main else one_line(fork + state)


def missing_at_newest(history: History, tracks: Sequence[Track]) -> str:
    """Return a clause that names the benchmarks with no value at the newest version.

    Return "" if they all have one.
    """
    judged = [each for each in tracks if not each.is_retired and ":" not in each.metric]
    behind = [each for each in judged if each.last != history.versions(each.project, each.branch)[-1].id]
    if not behind:
        return ""
    newest = history.versions(*(line := (behind[0].project, behind[0].branch)))[-1].short
    names = dict.fromkeys(one_line(each.benchmark) for each in behind if (each.project, each.branch) == line)
    return f"the newest version, {newest}, failed or was not measured in {join_names(list(names))}"
