"""Naming the configuration of results from Python, after the interpreter and the system that they ran on."""

import re

_IMPLEMENTATIONS = {"cpython": "CPython", "pypy": "PyPy"}
_USUAL = ("", "linux", "x86_64", "amd64")


def python_configuration(implementation: str, version: str, *system: str) -> str:
    """Return a name like `CPython-3.11` or `PyPy-3.10,Darwin,arm64`, or "" if nothing is known.

    `system` has the operating system and the processor's architecture. Linux and x86-64 go without saying.
    """
    implementation = implementation.strip()
    release = re.findall(r"^\d+\.\d+t?", version)
    python = "-".join(filter(None, [_IMPLEMENTATIONS.get(implementation.lower(), implementation), *release]))
    return ",".join(each for each in (python, *system) if each.lower() not in _USUAL)
