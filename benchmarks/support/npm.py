"""The package.json of the generated vitest projects, and a lock file for it."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

PACKAGE = '{"name": "shop", "private": true, "type": "module", "devDependencies": {"vitest": "4"}}\n'


@cache
def lock_file() -> str:
    """Return a package-lock.json for `PACKAGE`, with the newest releases that the registry has."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "package.json").write_text(PACKAGE)
        subprocess.run(
            ["npm", "install", "--package-lock-only", "--no-audit", "--silent"], cwd=folder, check=True
        )
        return Path(folder, "package-lock.json").read_text()
