"""Where perftui keeps its own files on the controller."""

import os
from pathlib import Path

from platformdirs import user_data_path

from perftui.model.errors import UsageError


def home() -> Path:
    chosen = os.environ.get("PERFTUI_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("perftui")


def private_folder(*parts: str) -> Path:
    """A folder under the home that only this user can enter, made if need be."""
    folder = home()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for part in parts:
            folder /= part
            folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"Can't create {folder}: {error.strerror}. Set PERFTUI_HOME to a folder that you can write to."
        ) from error
    return folder
