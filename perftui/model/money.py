"""What instances cost. They are billed by the started minute."""

import math
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal


def cost_of(periods: Iterable[float], price_per_hour: float) -> float:
    """`periods` are in seconds, one for each time that an instance was in use."""
    minutes = sum(math.ceil(round(seconds / 60, 9)) for seconds in periods)
    return float(minutes * Decimal(str(price_per_hour)) / 60)


def dollars(amount: float) -> str:
    step = Decimal("0.0001" if amount < 10 else "0.01")
    return f"${Decimal(str(amount)).quantize(step, ROUND_HALF_UP):,}"
