"""Making a version's virtual environment from its artifacts, without a network."""

from __future__ import annotations

import venv
from pathlib import Path

from . import python_generated, python_origins
from .python_pip import Pip
from .python_site import Site


def install(site: Site) -> None:
    wheels = sorted([*site.project_wheels.glob("*.whl"), *site.dependency_wheels.glob("*.whl")])
    record, names = site.venv / "wheels.txt", "\n".join(wheel.name for wheel in wheels)
    if record.exists() and record.read_text() == names:
        return  # The build made it, to see whether the tests lack anything.
    create_venv(site.venv)
    # Python compiles what the tests import as they are listed, which is a small part of all there is.
    offline = ["install", "--isolated", "--quiet", "--no-index", "--no-deps", "--no-compile"]
    options = [*offline, "--no-warn-script-location", *map(str, wheels)]
    Pip(site).run(site.python, options, "the wheels of this version can't be installed")
    python_generated.restore(site)
    python_origins.make_importable(site)
    # Ends pytest's search for a config, which would go on into the instance's own folders.
    (site.home / "pytest.ini").write_text("[pytest]\n")
    record.write_text(names)


def create_venv(folder: Path) -> Path:
    """Returns its interpreter."""
    venv.create(folder, clear=True, symlinks=True, with_pip=False)
    return folder / "bin" / "python"
