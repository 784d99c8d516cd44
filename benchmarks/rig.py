"""Generated repositories, and real runs of them."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pygit2
from pygit2.enums import FileMode

Event = dict[str, Any]


class Rig:
    """A repository and a perftui home of its own, so that a first run has no timings and no cached builds."""

    def __init__(self, folder: Path, versions: int, files: dict[str, str]) -> None:
        self.folder = folder
        self.config = folder / "repo" / "perftui.toml"
        self.env = {**os.environ, "PERFTUI_HOME": str(folder / "perftui"), "HOME": str(folder)}
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed perftui is compiled.
        repository = pygit2.init_repository(str(self.config.parent), initial_head="main")
        author = pygit2.Signature("benchmark", "benchmark@example.invalid")
        parents: list[pygit2.Oid] = []
        for number in range(versions):
            tree = repository.TreeBuilder()
            for name, text in {**files, "number": str(number)}.items():
                tree.insert(name, repository.create_blob(text.encode()), FileMode.BLOB)
            parents = [
                repository.create_commit("HEAD", author, author, f"Version {number}", tree.write(), parents)
            ]
            if number == 0:
                repository.references.create("refs/tags/first", parents[0])

    def command(self, *arguments: str) -> list[str]:
        return [sys.executable, "-m", "perftui", *arguments]

    def perftui(self, *arguments: str) -> list[Event]:
        """The JSON lines that a command prints."""
        command = self.command(*arguments)
        done = subprocess.run(command, cwd=self.config.parent, env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{' '.join(arguments)} exited with {done.returncode}:\n{done.stderr[-3000:]}")
        return [json.loads(line) for line in done.stdout.splitlines()]


@contextlib.contextmanager
def new_rig(versions: int, config: str, files: dict[str, str] | None = None) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder), versions, files or {})
        rig.config.write_text(f'[versions]\nrange = "first..main"\n{config}')
        yield rig


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"
