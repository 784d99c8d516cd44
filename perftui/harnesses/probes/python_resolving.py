"""From requirements to wheels. pip is asked once for all the versions that require the same."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from .python_environment import create_venv
from .python_pip import Pip
from .python_reuse import is_made, made_once, place, shared
from .python_site import Site
from .python_wheels import metadata_of

_PATH = re.compile(r"file:|^\.|^(-[cefr]|--(editable|find-links))(?!.*://)|^(?!.*://).*(/|\.(whl|zip|gz)\b)")
_PATH_VARIABLES = ("PIP_FIND_LINKS", "PIP_CONSTRAINT", "PIP_REQUIREMENT", "PIP_CONFIG_FILE")


def resolve(site: Site, requirements: Iterable[str], what: str) -> Path:
    """The folder of the wheels. The project's takes part, so that nothing brings a released copy of it."""
    lines, own = list(dict.fromkeys(requirements)), site.project_wheel()
    needs = [need for line in lines for need in _needs(line, own)]
    settings = sorted(
        pair for pair in os.environ.items() if not re.match("PERFTUI_(?!PLATFORM)|ASV_|PWD$", pair[0])
    )
    folder = place(shared(site), [needs, settings, own and own.name.partition("-")[0]])
    if is_made(folder):
        return folder
    if not needs:
        return made_once(folder, lambda _: None)
    private = made_once(place(site.home, lines), lambda target: _download(site, lines, target, what))
    if _depends_on_checkout(needs) or (own and _is_required(own, private)):
        return private
    return made_once(folder, lambda target: shutil.copytree(private, target, dirs_exist_ok=True))


def _needs(line: str, own: Path | None) -> list[str]:
    """For the project's wheel, what it requires, as the wheel itself differs at each version."""
    if own is None or not line.endswith(own.as_uri()):
        return [line]
    needs = metadata_of(own, "Requires-Dist")
    name = line.partition(" @ ")[0]
    if "[" in name:
        return [name, *needs]
    return [need for need in needs if not re.search(r"""(;|\band)\s*extra\s*==\s*["'][\w.-]+["']$""", need)]


def _download(site: Site, lines: list[str], folder: Path, what: str) -> None:
    # Empty, so that nothing that the instance has installed takes part.
    python = made_once(shared(site) / "empty", create_venv) / "bin" / "python"
    file = site.home / "requirements.txt"
    file.write_text("\n".join(lines), encoding="utf-8")
    arguments = ["wheel", "--quiet", f"--wheel-dir={folder}", f"--requirement={file}"]
    Pip(site).run(python, arguments, f"pip can't get {what}")
    if own := site.project_wheel():
        (folder / own.name).unlink(missing_ok=True)


def _depends_on_checkout(needs: list[str]) -> bool:
    paths = (word for name in _PATH_VARIABLES for word in os.environ.get(name, "").split())
    return any(map(_PATH.search, needs)) or any(not re.match(r"/|\w+://", path) for path in paths)


def _is_required(own: Path, folder: Path) -> bool:
    """If so, the project's version number has a say in which releases fit."""
    name = re.compile(re.sub(r"[_.]+", "[-_.]+", own.name.partition("-")[0]) + r"(?![\w.-])", re.IGNORECASE)
    needs = (need for wheel in folder.iterdir() for need in metadata_of(wheel, "Requires-Dist"))
    return any(name.match(need) and "extra" not in need for need in needs)
