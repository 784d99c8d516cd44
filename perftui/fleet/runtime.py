"""What an instance needs to run the agent: its code, and grpcio and protobuf for its own Python."""

import asyncio
import hashlib
import importlib.metadata
import importlib.util
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import perftui_agent
from perftui.config.secrets import masked
from perftui.model.errors import InstanceError
from perftui.store.blobs import BlobCache, Member, file_member
from perftui.store.files import write_atomically
from perftui_agent.bridge import interpreter

_AGENT = Path(perftui_agent.__file__).parent
_DISTRIBUTIONS = {"grpcio": "grpc", "protobuf": "google.protobuf", "typing_extensions": "typing_extensions"}
_REQUIREMENTS = ("grpcio>=1.71", "protobuf>=5.29")


class Package(NamedTuple):
    name: str
    """Its folder on the instance. An instance that has a folder of this name is not sent it again."""
    pack: Callable[[], Iterator[Member]]


@cache
def agent_release() -> str:
    return hashlib.sha256(b"".join(member.data for member in _agent_files())).hexdigest()[:16]


def own_paths() -> list[str]:
    """Where the controller's Python finds the agent and what it needs."""
    paths = [str(_AGENT.parent)]
    for module in _DISTRIBUTIONS.values():
        spec = importlib.util.find_spec(module)
        assert spec is not None
        depth = module.count(".") + (spec.submodule_search_locations is not None)
        paths.append(str(Path(str(spec.origin)).parents[depth]))
    return list(dict.fromkeys(paths))


def packages_for(target: dict[str, str]) -> list[Package]:
    """`target` is the instance's `bridge.interpreter()`."""
    versions = [importlib.metadata.version(name) for name in _DISTRIBUTIONS]
    key = hashlib.sha256(json.dumps([target, versions], sort_keys=True).encode()).hexdigest()[:16]
    can_copy = target == interpreter() and _installed_from_wheels()
    libraries = _installed_files if can_copy else lambda: _downloaded_files(target)
    return [Package(f"agent-{agent_release()}", _agent_files), Package(f"libraries-{key}", libraries)]


class RuntimeCache:
    def __init__(self, blobs: BlobCache) -> None:
        self._blobs = blobs
        self._lock = asyncio.Lock()
        self._loaded: dict[str, bytes] = {}

    async def archive(self, package: Package) -> bytes:
        async with self._lock:
            if package.name not in self._loaded:
                self._loaded[package.name] = await asyncio.to_thread(self._read_or_pack, package)
        return self._loaded[package.name]

    def _read_or_pack(self, package: Package) -> bytes:
        note = self._blobs.folder / "runtimes" / package.name
        if not (note.exists() and self._blobs.path(note.read_text()).exists()):
            write_atomically(note, self._blobs.add_archive(package.pack()).encode())
        return self._blobs.path(note.read_text()).read_bytes()


def _agent_files() -> Iterator[Member]:
    for path in sorted(_AGENT.rglob("*.py")):
        yield file_member(path, path.relative_to(_AGENT.parent).as_posix())


def _installed_from_wheels() -> bool:
    """Conda and system packages link to libraries that an instance would lack."""
    wheel = importlib.metadata.distribution("grpcio").read_text("WHEEL") or ""
    portable = re.search(r"^Tag: .*(manylinux|musllinux|macosx)", wheel, re.MULTILINE)
    installers = {importlib.metadata.distribution(name).read_text("INSTALLER") for name in _DISTRIBUTIONS}
    return bool(portable) and all((each or "").strip() in ("pip", "uv") for each in installers)


def _installed_files() -> Iterator[Member]:
    for name in _DISTRIBUTIONS:
        for file in importlib.metadata.files(name) or ():
            if file.suffix != ".pyc" and ".." not in file.parts:
                yield file_member(Path(str(file.locate())), file.as_posix())


def _downloaded_files(target: dict[str, str]) -> Iterator[Member]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target", folder]
        command += ["--only-binary=:all:", f"--python-version={target['python']}", "--implementation=cp"]
        command += [f"--platform={tag}" for tag in _platform_tags(target)]
        done = subprocess.run([*command, *_REQUIREMENTS], capture_output=True, text=True, check=False)
        if done.returncode:
            cause = next((line for line in reversed(masked(done.stderr).splitlines()) if "ERROR" in line), "")
            raise InstanceError(
                f"the controller can't download grpcio and protobuf for Python {target['python']} on "
                f"{target['system']} {target['machine']} ({cause.removeprefix('ERROR: ')}). Give it a "
                "package index, or set the host's `python` to the controller's version"
            )
        for path in sorted(Path(folder).rglob("*")):
            if path.is_file():
                yield file_member(path, path.relative_to(folder).as_posix())


def _platform_tags(target: dict[str, str]) -> list[str]:
    machine = target["machine"]
    if target["system"] == "darwin":
        return [f"macosx_14_0_{machine}"]
    if glibc := re.fullmatch(r"glibc-2\.(\d+).*", target["libc"]):
        newest_first = range(int(glibc[1]), 16, -1)
        return [*(f"manylinux_2_{minor}_{machine}" for minor in newest_first), f"manylinux2014_{machine}"]
    return [f"musllinux_1_2_{machine}", f"musllinux_1_1_{machine}"]
