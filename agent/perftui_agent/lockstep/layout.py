"""Giving the versions of a round the same luck with hashes and addresses, and new luck in each round.

A layout can make a process several percent faster or slower. That cancels out if the versions have the same
layout. Where they can't, as when their paths differ in length, a new seed for each round keeps the difference
from always favouring one of them.
"""

from __future__ import annotations

import contextlib
import ctypes
import random
from collections.abc import Iterator

_SEED_VARIABLE = "PERFTUI_LAYOUT_SEED"
HASH_SEED_VARIABLE = "PERFTUI_HASH_SEED"
"""A variable with a seed for a runner to pass on, if its runtime reads none from the environment."""
_ADDR_NO_RANDOMIZE, _QUERY_PERSONALITY = 0x40000, 0xFFFFFFFF
_PAGE_BYTES = 4096


def new_seed() -> int:
    """Return a random number. All have the same length, as they become part of the environment."""
    return random.randrange(10**8, 10**9)


def layout_variables(seed: int) -> dict[str, str]:
    """Return the environment variables that set Python's hashes and move any program's stack."""
    return {"PYTHONHASHSEED": str(seed), "PERFTUI_PADDING": "-" * (seed % _PAGE_BYTES)}


@contextlib.contextmanager
def seeded_layout(seed: int) -> Iterator[dict[str, str]]:
    """Make the servers that start in this context get their memory layout from `seed`, and not by chance.

    Yields the environment variables by which a server then shifts its own memory.
    """
    libc = ctypes.CDLL(None)
    personality = libc.personality(_QUERY_PERSONALITY)
    libc.personality(personality | _ADDR_NO_RANDOMIZE)  # A container may forbid this, which only adds noise.
    try:
        yield {**layout_variables(seed), _SEED_VARIABLE: str(seed)}
    finally:
        libc.personality(personality)
