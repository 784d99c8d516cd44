"""Limits on the number of series in a round, and on the length of their names.

They are needed because every series is written to the journal and analysed.
"""

import re
from collections.abc import Sized
from hashlib import sha256

from perftui.model.errors import ResultError
from perftui_runners.common.stable_names import stable_name

MAX_SERIES = 10_000
MAX_NAME = 10_000
_KEPT = 200


def check_series_count(series: Sized) -> None:
    if len(series) > MAX_SERIES:
        raise ResultError(
            f"the benchmark reports more than {MAX_SERIES:,} series in one round; "
            "give repeated measurements one name, or split the benchmark"
        )


def shortened(name: str) -> str:
    """Return a name as it is or, if it is longer than `MAX_NAME`, its start and a hash of the whole."""
    if len(name) <= MAX_NAME:
        return name
    name = stable_name(name)
    return f"{name[:_KEPT]}…{sha256(name.encode(errors='replace')).hexdigest()[:12]}"


def is_shortened(name: str) -> bool:
    return bool(re.fullmatch(rf"(?s).{{{_KEPT}}}…[0-9a-f]{{12}}", name))
