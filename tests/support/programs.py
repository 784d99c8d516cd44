import os
import shutil
import socket
import subprocess

import pytest


def require(program):
    """The program's path. Without it the test is skipped, which fails it in CI."""
    path = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"]))
    if path is None:
        pytest.skip(f"needs {program}")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def oldest_python():
    """The path of a Python 3.9 that runs. pyenv's shim runs only while that version is chosen."""
    command = [require("python3.9"), "-c", "import sys; print(sys.executable)"]
    for choice in ({}, {"PYENV_VERSION": "3.9"}):
        done = subprocess.run(command, env=os.environ | choice, capture_output=True, text=True)
        if done.returncode == 0:
            return done.stdout.strip()
    return pytest.skip("needs python3.9, and finds only a shim for it")
