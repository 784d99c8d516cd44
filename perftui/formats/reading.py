"""The settings with which a reader parses a file."""

from typing import NamedTuple


class Reading(NamedTuple):
    """The argument that each reader gets beside the file."""

    unit: str | None = None
    """The unit for numbers that have none."""
    is_format_1: bool = False
    """Whether the file was stored in format 1.

    Such a file must still give all the values that it gave then, so newer checks for damage don't apply.
    """
    has_many_versions: bool = False
    """Whether the user has said that each round in the file is from another version."""
