"""The index of a version's benchmarks, for harnesses whose benchmarks are spread over programs or modules.

A benchmark is listed under its own name, or under a qualified name if several programs have that name. So its
listed name may differ between versions. The controller therefore gives a round both names, and the qualified
one takes precedence.
"""

from __future__ import annotations

import json
import os
from collections import Counter
from pathlib import Path

TYPE_CHECKING = False  # Importing `typing` would slow the start of a round.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


def write_index(index: Path, listing: str, found: Sequence[tuple[str, str, object]]) -> list[str]:
    """Write the index, the listing, and the listed benchmarks' qualified names. Return the listed names.

    `found` has each benchmark's own name, its qualified name, and what `look_up` is to return for it.
    """
    copies = Counter(name for name, _, _ in found)
    listed = {
        (name if copies[name] == 1 else qualified): (qualified, place) for name, qualified, place in found
    }
    places = dict(listed.values()) | {name: place for name, (_, place) in listed.items()}
    index.write_text(json.dumps(places))
    Path(listing).write_text("".join(f"{name}\n" for name in listed), encoding="utf-8")
    if any(name != qualified for name, qualified, _ in found):
        Path(f"{listing}.qualified").write_text(json.dumps({name: each[0] for name, each in listed.items()}))
    return list(listed)


def look_up(index: Path, names: Sequence[str]) -> dict[str, Any]:
    """Return the index's entry for each of the names that this version has."""
    places = json.loads(index.read_bytes())
    if (qualified := os.environ.get("PERFTUI_QUALIFIED_NAME")) in places:
        places[os.environ["PERFTUI_BENCHMARK"]] = places[qualified]
    return {name: places[name] for name in names if name in places}
