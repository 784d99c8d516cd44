"""Finding out which toolchain and dependencies a build really runs on.

Two configurations may ask for different ones and still get the same, such as through a shim or a lock file.
"""

import re
import shlex
from hashlib import sha256
from typing import Any

from perftui.config.schema import Config
from perftui.harnesses.base import Harness, Site
from perftui.model.results import Runtime
from perftui.model.text import one_line

RUNTIME = "runtime"
"""The key in `TaskResult.files` of what `runtime_command` printed."""
_PACKAGE = "package: "
_DESCRIBE_PYTHON = f"""\
import glob, importlib.metadata, os, platform, sys, zipfile
name = platform.python_implementation().replace("CPython", "Python")
print(name, platform.python_version() + "t" * ("t" in sys.abiflags))
print(os.path.realpath(sys.executable))
for each in sorted(importlib.metadata.distributions(), key=lambda each: str(each.metadata["Name"])):
    print("{_PACKAGE}%s %s" % (each.metadata["Name"], each.version))
for wheel in sorted(glob.glob(glob.escape(sys.argv[1]) + "/*.whl")):
    print(hash(tuple(sorted(file.CRC for file in zipfile.ZipFile(wheel).infolist()))))"""
"""A script that describes a virtual environment.

The dependencies' checksums tell apart two builds of one release, such as from two git branches.
"""
_NAME_THEIR_TOOLCHAIN = ("jmh", "junit", "go", "criterion", "vitest")
"""The harnesses whose `toolchain` starts with the version of the compiler or the virtual machine."""
_VERSION_LINE = re.compile(r"^(?!(NOTE: )?Picked up ).*\d.*", re.MULTILINE)
_MOST_PARTS, _LONGEST_PART = 500, 100


def runtime_command(config: Config, harness: Harness[Any], site: Site) -> str:
    """Return a shell command that describes what an installed build runs on, or "" if there is none."""
    if python := harness.interpreter(site):
        return shlex.join([python, "-I", "-c", _DESCRIBE_PYTHON, f"{site.home}/artifacts/dependencies"])
    if harness.settings.kind in _NAME_THEIR_TOOLCHAIN:
        return harness.toolchain(site)
    return config.build.toolchain or ""


def parse_runtime(output: str) -> Runtime | None:
    """Return the runtime that `runtime_command` has described, or None if it has printed nothing."""
    if not output.strip():
        return None
    toolchain = found[0] if (found := _VERSION_LINE.search(output)) else output.strip().splitlines()[0]
    packages = (line.removeprefix(_PACKAGE) for line in output.splitlines() if line.startswith(_PACKAGE))
    parts = tuple(one_line(part.strip())[:_LONGEST_PART] for part in (toolchain, *packages))
    return Runtime(parts[:_MOST_PARTS], sha256(output.encode()).hexdigest()[:16])
