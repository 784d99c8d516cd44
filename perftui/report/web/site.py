"""Publishing the history as a folder of static files."""

import fcntl
import re
from pathlib import Path
from typing import Any

from perftui.history.index.query import History
from perftui.model.errors import UsageError
from perftui.report.web.chunks import KEY_PATTERN, key_of, literal
from perftui.report.web.index import build_index
from perftui.report.web.page import site_page
from perftui.store.files import replacing

MARKER = ".perftui-site"
"""The name of the empty file that marks a folder as a site that perftui wrote."""
_CHUNK_FILE = re.compile(rf"{KEY_PATTERN}\.js|\.{KEY_PATTERN}\.js\.\d+")  # A chunk or its temporary file.


def check_destination(folder: Path) -> None:
    """Raise `UsageError` unless the folder is new, empty, or a site that perftui wrote."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Give -o a new or an empty folder.")
    if folder.exists() and not (folder / MARKER).is_file() and any(folder.iterdir()):
        raise UsageError(f"{folder} has files that perftui did not write. Give -o a new or an empty folder.")


def publish_site(history: History, folder: Path, is_live: bool = False) -> dict[str, Any]:
    """Write the history to `folder` as a static site, and return the data that is embedded in its page.

    `index.html` is replaced only after its data files are written, so the site works at every moment.
    The page of a site that `is_live` asks its server for new results.
    """
    check_destination(folder)
    data, kept = folder / "data", set[str]()

    def put(chunk: Any) -> str:
        text = literal(chunk)
        key = key_of(text)
        kept.add(f"{key}.js")
        if not (path := data / f"{key}.js").exists():
            with replacing(path) as file:
                file.write(f"document.currentScript.chunk = {text};\n")
        return key

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / MARKER).open("a") as marker:
        # Without the lock, two publishers would remove each other's chunks.
        fcntl.flock(marker, fcntl.LOCK_EX)
        data.mkdir(exist_ok=True)
        index = build_index(history, history.projects(), put) | {"isLive": is_live}
        with replacing(folder / "index.html") as file:
            file.write(site_page(index))
        for path in data.iterdir():
            if _CHUNK_FILE.fullmatch(path.name) and path.name not in kept:
                path.unlink()
    return index
