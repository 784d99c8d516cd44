"""Listing a version's benchmarks, and recording how to find each of them again."""

from __future__ import annotations

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from ..common.context import RunnerError, Site, print_warning
from ..common.releases import own_files
from ..common.stand_ins import write_stand_ins
from .node import find_vitest, folders_down_to, run_driver, supported_major
from .release_check import refuse_releases
from .run import PLAN

_COLOURS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BENCHMARK_FILE = re.compile(r".*\.bench(mark)?\.[cm]?[jt]sx?")


class _Listing:
    """The benchmarks that the driver's events have shown so far."""

    def __init__(self, top: Path) -> None:
        self.benchmarks: dict[str, list[dict[str, Any]]] = {}
        """Where to find each benchmark, by name. A name that is used twice has two entries."""
        self.failures: dict[str, str] = {}
        """The error of each file or test that has failed, by the name of its stand-in."""
        self.files: list[tuple[str, str]] = []
        """The project and the path of each file that has been started."""
        self.modules: list[str] = []
        self.current: dict[str, Any] | None = None
        """The file that has been started and not finished."""
        self._top = top

    def add(self, event: dict[str, Any]) -> None:
        kind, file = event["event"], self.current
        if kind == "file":
            self.current = event
            self.files.append((event["project"], event["file"]))
        elif kind == "modules":
            self.modules += event["paths"]
        elif file is None:
            return
        elif kind == "file-end":
            self.current = None
        elif kind == "benchmark":
            place = {"project": file["project"], "file": file["file"], "titles": event["titles"]}
            self.benchmarks.setdefault(self._name(event["titles"]), []).append(place)
        elif event.get("has_benchmarks"):
            print_warning(
                f"{self._name(event['titles'])} fails if its benchmarks are only listed, so any later ones "
                f"are not measured: {event['text'].splitlines()[0]}"
            )
        else:
            self.fail(event["text"], event.get("titles", []))

    def fail(self, text: str, titles: list[str]) -> None:
        """Record that the current file has failed, or the test in it that has these titles."""
        self.failures.setdefault(f"{self._name(titles)} >", text.strip() or "Error")

    def _name(self, titles: list[str]) -> str:
        assert self.current is not None
        # Vitest numbers the projects that have no name, so that number depends on the other projects.
        project = "" if self.current["name"].isdigit() else self.current["name"]
        path = f"[{project}] {self.current['path']}" if project else self.current["path"]
        # The checkout's path differs from version to version.
        parts = (_plain(part.replace(f"{self._top}/", "")) for part in (path, *titles))
        return " > ".join(part or "(unnamed)" for part in parts)


def list_benchmarks(site: Site, listing: str, module: str | None, args: list[str], timeout: float) -> None:
    """Write the benchmarks' names to `listing`. A file that fails, crashes or hangs gets a stand-in."""
    folder, found, job = folders_down_to(site, module)[-1], _Listing(site.home / "src"), {}
    if folder.is_dir() and (vitest := find_vitest(site, module)):
        job = {"folder": str(folder), "vitest": str(vitest), "major": supported_major(vitest), "args": args}
        _load_files(site, job, found, timeout)
        refuse_releases(own_files("package.json"), found.modules, {file for _, file in found.files})
    elif any(_BENCHMARK_FILE.fullmatch(path.name) for path in _own_paths(folder)):
        raise RunnerError(
            "this version has benchmark files, but does not install vitest; add it to devDependencies, or "
            "set harness.module to the folder of the package that has it"
        )
    (site.home / PLAN).write_text(json.dumps({"job": job, "benchmarks": found.benchmarks}))
    write_stand_ins(site, {name: f"{name} " for name in found.failures}, found.failures)
    names = [*found.benchmarks, *found.failures]
    Path(listing).write_text("".join(f"{name}\n" for name in names), encoding="utf-8")


def _load_files(site: Site, job: dict[str, Any], found: _Listing, timeout: float) -> None:
    """Load every benchmark file. If one takes Node down, start it again for the others."""
    while True:
        events, ending = run_driver(site, {**job, "action": "list", "finished": found.files}, timeout)
        for event in events:
            found.add(event)
        if any(event["event"] == "end" for event in events):
            return
        if found.current is None:
            error = next((event["text"] for event in reversed(events) if event["event"] == "error"), ending)
            print(error, flush=True)
            raise RunnerError(f"vitest can't start: {error.splitlines()[0]}")
        found.fail(ending, [])
        found.current = None


def _own_paths(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*.bench*") if "node_modules" not in path.relative_to(folder).parts]


def _plain(title: str) -> str:
    """Return a title on one line, without colours and control characters."""
    return unicodedata.normalize("NFC", " ".join(_UNPRINTABLE.sub("", _COLOURS.sub("", title)).split()))
