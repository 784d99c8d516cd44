"""Reading a listing: a file with one benchmark name on each line.

The agent and the coordinator share this code, as they must read the same names.
"""

from __future__ import annotations

import json

QUALIFIED_SUFFIX = ".qualified"
"""What is added to a listing's path for the file that gives each name with its program or module."""


def listed_names(text: str) -> list[str]:
    """Return the distinct names in a listing, in their order."""
    lines = (line.strip() for line in text.removeprefix("\ufeff").replace("\0", "").splitlines())
    return list(dict.fromkeys(filter(None, lines)))


def qualified_names(text: str) -> dict[str, str]:
    """Return the qualified name of each listed benchmark, from the file beside a listing."""
    try:
        return {str(name): str(qualified) for name, qualified in json.loads(text).items()}
    except (ValueError, AttributeError):  # Masking a secret may have broken the JSON.
        return {}
