"""Sending the runners (the scripts in `perftui_runners`) to instances, and calling their functions."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import perftui_runners
from perftui.harnesses.base import Site, Step
from perftui.store.blobs import Member, file_member

RUNNERS = "perftui_runners"
"""The name of the runners' folder in `Site.probes`. A plugin's own files lie beside that folder."""
_SOURCE = Path(perftui_runners.__file__).parent
_SUFFIXES = (".py", ".java", ".go", ".rs", ".h", ".mjs", ".cjs")
# A step can't unset a variable, but Python and pytest take an empty one as unset.
ISOLATION = {
    "PYTHONPATH": "",
    "PYTHONHOME": "",
    "PYTHONNOUSERSITE": "1",
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTEST_ADDOPTS": "",
    "PYTEST_PLUGINS": "",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "",
}


def runner_files(folders: Iterable[str]) -> Iterator[Member]:
    """Yield the source files in these folders of `perftui_runners`, with the launcher and `common`."""
    found = (path for folder in {"common", *folders} for path in (_SOURCE / folder).rglob("*"))
    for path in sorted([_SOURCE / "launch.py", *found]):
        if path.suffix in _SUFFIXES:
            yield file_member(path, f"{RUNNERS}/{path.relative_to(_SOURCE).as_posix()}")


def call_runner(name: str, python: str, site: Site, function: str, /, **arguments: object) -> Step:
    """Return a step that calls a runner's function, such as `pytest.measure.measure`.

    The function gets the version's folders as a `perftui_runners.common.context.Site`, and then the
    arguments, which travel as JSON.
    """
    folders = {"home": site.home, "checkout": site.checkout, "cache": site.cache}
    launcher = f"{site.probes}/{RUNNERS}/launch.py"
    argv = (python, launcher, function, json.dumps(folders), json.dumps(arguments))
    return Step(name, argv, env=ISOLATION)
