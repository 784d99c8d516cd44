"""Benchmark names."""

import re

from perftui_runners.common.names import asv_names, split_params, with_params

__all__ = ["asv_names", "split_params", "split_size", "with_params"]


def split_size(benchmark: str) -> tuple[str, float | None]:
    """Return the name without its parameter `size`, and the size.

    If there is no numeric size, return the whole name and None.
    """
    name, params = split_params(benchmark)
    if not re.fullmatch(r"\d{1,30}(\.\d+)?(e[+-]?\d\d?)?", size := params.pop("size", "")):
        return benchmark, None
    return with_params(name, params), float(size)
