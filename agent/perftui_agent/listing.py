"""Reading a list of names, one a line. The agent and the coordinator must agree on it."""

from __future__ import annotations


def listed_names(text: str) -> list[str]:
    lines = (line.strip() for line in text.removeprefix("\ufeff").replace("\0", "").splitlines())
    return list(dict.fromkeys(filter(None, lines)))
