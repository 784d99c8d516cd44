"""The whole program in a real terminal."""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.cli import assert_each_round_once
from tests.support.processes import is_alive
from tests.support.programs import require
from tests.support.waiting import wait_for


class Terminal:
    """`perftui run` under a shell that afterwards prints the exit code and whether the modes are restored."""

    def __init__(self, socket, folder):
        self._tmux = [require("tmux"), "-u", "-S", socket, "-f", os.devnull]
        self._pid_file = folder.parent / "pid"
        run = (
            f"echo $$ > {shlex.quote(str(self._pid_file))}; exec {shlex.quote(sys.executable)} -m perftui run"
        )
        script = (
            f"modes=$(stty -g); sh -c {shlex.quote(run)}; code=$?; "
            '[ "$modes" = "$(stty -g)" ] && echo "exit $code, modes restored"; read line'
        )
        self.tmux("new-session", "-d", "-x", "100", "-y", "30", "-c", folder, "sh", "-c", script)

    @property
    def pid(self):
        return int(self._pid_file.read_text())

    def tmux(self, *arguments):
        return subprocess.run([*self._tmux, *arguments], capture_output=True, encoding="utf-8").stdout

    def shows(self, pattern):
        wait_for(lambda: re.search(pattern, self.tmux("capture-pane", "-p", "-J")), pattern)

    def is_sound(self):
        return self.tmux("display", "-p", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}").strip() == "001"


@pytest.fixture
def terminal(project, gate):
    project.history(hook=gate.wait)
    project.configure(fleet={"local": 2})
    # The test's own folder may be too long for a socket's path.
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(Path(folder) / "tmux", project.path)
        try:
            terminal.shows("2 HOPPING")
            wait_for(lambda: gate.holding("local-1") and gate.holding("local-2"))
            yield terminal
        finally:
            terminal.tmux("kill-server")


def assert_finishes_in_the_background(project, gate, perftui):
    assert perftui.status()["state"] == "running"
    assert is_alive(gate.holding("local-1"))
    gate.open()
    wait_for(lambda: perftui.status()["state"] == "finished")
    assert_each_round_once(perftui.rows(), project.commits)


def test_d_leaves_the_run_to_the_background(terminal, project, gate, perftui):
    terminal.tmux("send-keys", "d")
    terminal.shows("goes on in the background(?s:.*)exit 0, modes restored")
    assert terminal.is_sound()
    assert_finishes_in_the_background(project, gate, perftui)


def test_closing_the_terminal_leaves_the_run_to_the_background(terminal, project, gate, perftui):
    terminal.tmux("kill-server")
    wait_for(lambda: not is_alive(terminal.pid), "the app to exit")
    assert_finishes_in_the_background(project, gate, perftui)


def test_sigterm_stops_the_work_and_restores_the_terminal(terminal, gate, perftui):
    os.kill(terminal.pid, signal.SIGTERM)
    terminal.shows("perftui attach(?s:.*)exit 130, modes restored")
    assert terminal.is_sound()
    assert not is_alive(gate.holding("local-1"))
    assert perftui.status()["state"] == "incomplete"


def test_ctrl_c_asks_and_the_summary_follows(terminal, gate):
    terminal.tmux("send-keys", "C-c")
    terminal.shows(r"Quit\?")
    terminal.tmux("send-keys", "c")
    terminal.shows("cancelled after(?s:.*)exit 3, modes restored")
    assert terminal.is_sound()
    assert not is_alive(gate.holding("local-1"))
