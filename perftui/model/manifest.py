from typing import Any

from msgspec import Struct

from perftui.model.errors import UsageError
from perftui.model.version import Version

FORMAT = 1
"""Of the manifest, the journal and the bundles together; see docs/storage.md."""


class Manifest(Struct, frozen=True):
    """All that is fixed when a run starts."""

    format: int
    id: str
    name: str
    created: float
    release: str
    project: str
    range: str
    versions: tuple[Version, ...]
    instances: tuple[str, ...]
    strategy: str
    rounds: int
    seed: int
    config: dict[str, Any]
    config_folder: str
    subfolder: str = ""
    """Where the project lies in its repository."""
    strict: bool = False


def check_format(found: object, what: str) -> None:
    if isinstance(found, int) and found > FORMAT:
        raise UsageError(
            f"{what} has format {found}, and this perftui reads up to {FORMAT}. Upgrade perftui to open it."
        )
