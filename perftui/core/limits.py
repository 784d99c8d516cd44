"""A run's limits of time and cost, from --max-time and --max-cost."""

import math

from perftui.core.state.run import RunState
from perftui.model.money import cost_of, dollars
from perftui.model.text import clock, count

_STOPPING_SECONDS = 2.0
"""How many seconds ahead the cost limit is checked, so that a run stops before another minute is billed."""
_SAVING_SECONDS = 30.0
"""How long before its machines expire a run stops, so that it can still fetch their results."""


def limit_reached(state: RunState, now: float) -> str | None:
    """Return why the run must end now, or None if it is within its limits."""
    if state.max_time and state.seconds_to_limit(now) <= 0:
        return f"its time limit of {clock(state.max_time)} was reached"
    if state.max_cost and state.cost(now + _STOPPING_SECONDS) > state.max_cost:
        return cost_limit_reason(state.max_cost)
    return lifetime_reached(state, now)


def lifetime_reached(state: RunState, now: float) -> str | None:
    """Return why the run must end now if its machines are about to expire, and otherwise None."""
    if now >= state.machines_expire - min(_SAVING_SECONDS, state.manifest.lifetime / 4):
        return f"its machines have reached the end of fleet.lifetime, {clock(state.manifest.lifetime)}"
    return None


def describe_machines(state: RunState) -> str:
    """Return how many machines with a lifetime a run may create and what they can cost, or "" for none."""
    manifest = state.manifest
    slurm = manifest.config.get("fleet", {}).get("slurm", {}).get("instances", 0)
    if not manifest.lifetime or not (machines := sum(map(state.is_provided, state.instances)) - slurm):
        return ""
    words = f"The run keeps up to {count(machines, 'machine')} for at most {clock(manifest.lifetime)}"
    if not manifest.price_per_hour:
        return f"{words}. To see the most that this can cost, set fleet.price_per_hour."
    most = cost_of([manifest.lifetime] * machines, manifest.price_per_hour)
    text = f"{words}, which costs at most {dollars(most)}."
    if manifest.has_acquire_hook and manifest.config["fleet"].get("inventory"):
        each = dollars(cost_of([manifest.lifetime], manifest.price_per_hour))
        text += f" Each host that fleet.inventory lists later adds up to {each}; --max-cost limits the total."
    return text


def cost_limit_reason(max_cost: float) -> str:
    return f"running for another minute would exceed its cost limit of {dollars(max_cost)}"


def cost_to_resume(state: RunState, now: float, added: int = 0) -> float:
    """Return a stopped run's total cost if it resumed for one minute, with `added` more instances."""
    staying = sum(not each.excluded for each in state.instances.values())
    return state.cost(now) + cost_of([1] * max(staying + added, 1), state.manifest.price_per_hour)


def describe_limits(state: RunState, now: float) -> str:
    """Return a text for the user that states the run's time and cost limits, or "" if it never had any."""
    if not (state.max_time or state.max_cost or state.manifest.max_time):
        return ""
    time = (
        f"The run stops in {clock(state.seconds_to_limit(now))}."
        if state.max_time
        else "The run has no time limit."
    )
    if not state.max_cost:
        return f"{time} It has no cost limit." if state.manifest.price_per_hour else time
    return (
        f"{time} Its cost limit is {dollars(state.max_cost)}, of which {dollars(state.cost(now))} is spent."
    )


def seconds_allowed(state: RunState, now: float) -> float | None:
    """Return the seconds that agents may work without a coordinator before a time or cost limit is hit.

    Return None if the run has no limit.
    """
    manifest, allowed = state.manifest, state.seconds_to_limit(now)
    if state.max_cost:
        starts = [
            each.in_use.since for each in state.accounts.instances.values() if each.in_use.since is not None
        ]
        per_minute = max(len(starts), 1) * manifest.price_per_hour / 60
        paid_for = min((60 - (now - start) % 60 for start in starts), default=0.0)
        allowed = min(allowed, paid_for + 60 * math.floor((state.max_cost - state.cost(now)) / per_minute))
    return None if math.isinf(allowed) else max(allowed, 0.001)
