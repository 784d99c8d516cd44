"""The names that format 1 gave to imported results. A stored series keeps such a name if it was right."""

import re


def asv_labels(reprs: list[str]) -> list[str]:
    """Return format 1's label for each value of an asv benchmark's parameter."""
    without_addresses = [re.sub(r" at 0x[0-9a-fA-F]+", "", text) for text in reprs]
    unquoted = [re.sub(r"^'([^']+)'$", r"\1", text) for text in without_addresses]
    for labels in (unquoted, without_addresses):
        if len(set(labels)) == len(labels):
            return labels
    return [f"{label} ({number})" for number, label in enumerate(without_addresses)]
