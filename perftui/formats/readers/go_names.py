"""Naming a saved result of Go from its own package and line, whatever else the file has."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from perftui.formats.readers.go import PROCESSORS, Row

_MODULE = re.compile(
    r"((?:(?:git[\w.]+|bitbucket\.org|codeberg\.org)/[^/]+|golang\.org/x|[^/]+\.[^/]+)/[^/]+|[^/]*)(?:/v\d+(?=/|$))?"
)
"""The usual paths of modules: a host and a name, with an owner between them on hosts of repositories."""
_MOST_PROCESSORS = 512


def qualified_names(package: str, name: str) -> tuple[str, str]:
    """Return a benchmark's usual name and its identity, such as `cart.BenchmarkX` and that with its module.

    The usual name is the harness's, if the module's path has a usual form. Go's output does not show it.
    """
    module = _MODULE.match(package)
    assert module is not None
    folder = package[module.end() :].strip("/")
    usual = f"{folder}.{name}" if folder else name
    return usual, package and f"{module[1]}{'/' if folder else '.'}{usual}"


def split_processors(rows: Sequence[Row]) -> Iterator[tuple[str, int]]:
    """Yield each row's name without the suffix for GOMAXPROCS, and that number. The rows are of one run.

    With one processor there is no suffix, so the end of a name like `Sort/size-10` may or may not be one.
    """
    printed = {(row.package, row.printed) for row in rows}
    certain = {_split(row)[1] for row in rows if _is_certain(row)}
    numbers: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for row in rows:
        name, number = _split(row)
        numbers[row.package, name].add(number)
    for row in rows:
        name, number = _split(row)
        is_suffix = _is_certain(row) or (row.package, name) in printed
        if not is_suffix and (row.package, row.printed) not in numbers:
            is_suffix = number in certain or (
                1 not in certain and _are_processors(numbers[row.package, name])
            )
        yield (name, number) if is_suffix else (row.printed, 1)


def _split(row: Row) -> tuple[str, int]:
    suffix = PROCESSORS.search(row.printed)
    if not suffix or row.announced == row.printed or not re.fullmatch(r"-([2-9]|[1-9]\d{1,3})", suffix[0]):
        return row.printed, 1
    return row.printed[: suffix.start()], -int(suffix[0])


def _is_certain(row: Row) -> bool:
    # Only a sub-benchmark's own name can have a hyphen.
    return bool(row.announced) or "/" not in row.printed or not PROCESSORS.search(row.printed)


def _are_processors(numbers: set[int]) -> bool:
    """Return whether the numbers at the end of one name look like `-cpu`'s, and not like sizes."""
    is_usual = len(numbers) == 1 or (
        min(numbers) <= 8 and all(each <= 16 or each % 8 == 0 for each in numbers)
    )
    return is_usual and max(numbers) <= _MOST_PROCESSORS
