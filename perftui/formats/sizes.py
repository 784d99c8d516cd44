"""The input size in a benchmark's name, as in `sort[size=512]`, `Sort/size=512` and `BM_Sort/size:512`."""

import re

from perftui_runners.common.names import split_params, with_params

_AMOUNT = r"(?P<number>\d{1,30}(\.\d+)?(e[+-]?\d\d?)?)(?P<prefix>[kKMGT]i?)?B?"
# The delimiters keep out other parameters, such as `batch_size=4`, and other values, such as `size=4x4`.
_IN_NAME = re.compile(rf"(?:^|(?<=[/\[(,& ]))(?i:size)(?:=|: ?)(?P<amount>{_AMOUNT})(?=$|[/\[\]),& -])")


def split_size(benchmark: str) -> tuple[str, float | None]:
    """Return the name that a benchmark shares with its other sizes, and its size.

    If there is no numeric size, return the whole name and None.
    """
    name, params = split_params(benchmark)
    if found := re.fullmatch(_AMOUNT, params.pop("size", "")):
        return with_params(name, params), _size(found)
    if found := _IN_NAME.search(benchmark):
        # The size's place stays marked, so that `a/size=1/b` and `a/b/size=1` remain different families.
        return f"{benchmark[: found.start('amount')]}N{benchmark[found.end() :]}", _size(found)
    return benchmark, None


def _size(amount: re.Match[str]) -> float:
    if not (prefix := amount["prefix"]):
        return float(amount["number"])
    base = 1024.0 if prefix.endswith("i") else 1000.0
    return float(amount["number"]) * float(base ** ("KMGT".index(prefix[0].upper()) + 1))
