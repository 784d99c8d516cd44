"""Making a benchmark's name the same in every process, by removing memory addresses and sorting sets."""

from __future__ import annotations

import re

_ADDRESS = re.compile(
    r" at 0x(?:[0-9a-fA-F]+(?=>)|[0-9a-fA-F]{8,}(?=[;, ][^<]{0,500}>))"  # Python's repr of objects
    r"| id='\d{9,}'"  # and of mocks
    r"|(?P<kept>\.[A-Z][\w$]{0,200};?|\[[A-Z])@[0-9a-f]{6,8}(?![\w.])"  # Java's toString
    r"|(?P<prefix>0x)c000[0-9a-f]{6}\b"  # a pointer into Go's heap
)
_GO_NAME = re.compile(r"(?:[^\s:]{0,500}\.)?Benchmark\w*/\S*")
_GO_POINTER = re.compile(r"(?<=0x)[0-9a-f]{9,11}[08](?![0-9a-f])")
"""The digits of an aligned address in Go's heap, which may start anywhere from Go 1.26 on."""
_MOST_DIGITS_OF_MASK = 4
"""A number with no more than this many different digits is taken for a constant, such as 0xff0000000000."""
_TOKEN = re.compile(r"""(?s)'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|, |.""")
_CLOSERS = {"{": "}", "(": ")", "[": "]"}
_MOST_TO_SORT = 100_000


def stable_name(name: str) -> str:
    """Return a name without memory addresses, and with the items of Python's sets in order."""
    name = _ADDRESS.sub(lambda found: found["kept"] or found["prefix"] or "", name)
    if "0x" in name and _GO_NAME.fullmatch(name):
        name = _GO_POINTER.sub(_digits_to_keep, name)
    return _with_sorted_sets(name) if "{" in name and len(name) <= _MOST_TO_SORT else name


def _digits_to_keep(digits: re.Match[str]) -> str:
    """Return the digits if they look like a constant, and "" if they look like an address."""
    return digits[0] if len(set(digits[0])) <= _MOST_DIGITS_OF_MASK else ""


def numbered(name: str, number: int) -> str:
    """Return the name for the `number`th of several benchmarks that are all called `name`."""
    return name if number == 1 else f"{name} #{number}"


class StableNames:
    """Gives the names of one process their stable forms, and numbers those that would then be equal."""

    def __init__(self) -> None:
        self._given: dict[str, str] = {}
        self._counts: dict[str, int] = {}

    def of(self, name: str) -> str:
        if name not in self._given:
            stable = stable_name(name)
            number = self._counts[stable] = self._counts.get(stable, 0) + 1
            # Go has its own way to number equal names, which they get in the harness.
            is_go = number > 1 and _GO_NAME.fullmatch(stable)
            self._given[name] = f"{stable}#{number - 1:02}" if is_go else numbered(stable, number)
        return self._given[name]


def _with_sorted_sets(text: str) -> str:
    # Each level is an open bracket, and the tokens of each item in it so far.
    levels: list[tuple[str, list[list[str]]]] = [("", [[]])]
    for token in _TOKEN.findall(text):
        opener, items = levels[-1]
        if token in _CLOSERS:
            levels.append((token, [[]]))
        elif token == _CLOSERS.get(opener):
            texts = ["".join(item) for item in levels.pop()[1]]
            is_set = opener == "{" and not any(":" in item for item in items)
            # Numbers have the same hash in every process, so a set of them keeps its order.
            if is_set and re.search("['\"<]", "".join(texts)):
                texts.sort()
            levels[-1][1][-1].append(f"{opener}{', '.join(texts)}{token}")
        elif token == ", ":
            items.append([])
        else:
            items[-1].append(token)
    return "".join(opener + ", ".join(map("".join, items)) for opener, items in levels)
