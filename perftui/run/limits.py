"""--max-time and --max-cost. Pure."""

import math

from perftui.model.money import dollars
from perftui.model.text import clock
from perftui.run.state import RunState

_STOPPING_SECONDS = 2.0
"""The run ends this long before a minute starts that it can't afford."""


def limit_reached(state: RunState, now: float) -> str | None:
    max_time, max_cost = state.manifest.max_time, state.manifest.max_cost
    if state.has_limits and max_time and sum(state.accounts.running.read(now)) >= max_time:
        return f"its time limit of {clock(max_time)} was reached"
    if state.has_limits and max_cost and state.cost(now + _STOPPING_SECONDS) > max_cost:
        return f"another minute would exceed its cost limit of {dollars(max_cost)}"
    return None


def seconds_allowed(state: RunState, now: float) -> float | None:
    """For agents, which must keep to the limits without a coordinator."""
    manifest, allowed = state.manifest, math.inf
    if state.has_limits and manifest.max_time:
        allowed = manifest.max_time - sum(state.accounts.running.read(now))
    if state.has_limits and manifest.max_cost:
        starts = [
            each.in_use.since for each in state.accounts.instances.values() if each.in_use.since is not None
        ]
        per_minute = max(len(starts), 1) * manifest.price_per_hour / 60
        paid_for = min((60 - (now - start) % 60 for start in starts), default=0.0)
        allowed = min(allowed, paid_for + 60 * math.floor((manifest.max_cost - state.cost(now)) / per_minute))
    return None if math.isinf(allowed) else max(allowed, 0.001)
