"""The whole program in a real terminal."""

import contextlib
import os
import re
import shlex
import signal
import sys

import pytest

from perftui.runs.lookup import find_run
from tests.support.cli import assert_each_round_once
from tests.support.processes import is_alive
from tests.support.tmux import running_tmux
from tests.support.waiting import wait_for

CRASHING = (
    "from perftui.tui.screens.run import RunScreen; RunScreen.action_help = lambda _: 1 / 0; "
    "from perftui.cli.main import main; main()"
)


@pytest.fixture
def terminal(project, barrier, tmp_path):
    """A function that runs perftui in tmux, under a shell that then reports the exit code and modes."""
    project.history(hook=barrier.wait)
    project.configure(fleet={"local": 2})

    def start(*arguments, program=("-m", "perftui"), **env):
        settings = (f"{name}={value}" for name, value in env.items())  # tmux would replace TERM.
        command = shlex.join(["env", *settings, sys.executable, *program, *arguments])
        run = f"echo $$ > {shlex.quote(str(tmp_path))}/pid; exec {command}"
        script = (
            f'modes=$(stty -g); sh -c {shlex.quote(run)}; echo "exit $?"; '
            'until [ "$modes" = "$(stty -g)" ]; do sleep 0.05; done; echo "modes restored"; read line'
        )
        return stack.enter_context(running_tmux(script, project.path, (100, 40), dict(os.environ)))

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture
def running(terminal, barrier):
    tmux = terminal("run")
    tmux.await_text("2 HOPPING")
    wait_for(lambda: barrier.waiting_pid("local-1") and barrier.waiting_pid("local-2"))
    return tmux


def process_of_app(tmp_path):
    return int((tmp_path / "pid").read_text())


def assert_left(tmux, words, code):
    tmux.await_text(f"{words}(?s:.*)modes restored")
    tmux.await_text(f"exit {code}")
    assert tmux.is_restored()


def assert_finishes_in_the_background(project, barrier, perftui):
    assert perftui.status()["state"] == "running"
    assert is_alive(wait_for(lambda: barrier.waiting_pid("local-1")))
    barrier.open()
    wait_for(lambda: perftui.status()["state"] == "finished")
    assert_each_round_once(perftui.rows(), project.commits)


@pytest.mark.slow
def test_d_leaves_the_run_to_the_background(running, project, barrier, perftui):
    running.press("d")
    assert_left(running, "0 of 12 measurements(?s:.*)background. Join it with `perftui attach", 0)
    assert_finishes_in_the_background(project, barrier, perftui)


@pytest.mark.slow
def test_closing_the_terminal_leaves_the_run_to_the_background(running, project, barrier, perftui, tmp_path):
    running.close()
    wait_for(lambda: not is_alive(process_of_app(tmp_path)), "the app to exit")
    assert_finishes_in_the_background(project, barrier, perftui)


def test_sigterm_stops_the_work_and_restores_the_terminal(running, barrier, perftui, tmp_path):
    os.kill(process_of_app(tmp_path), signal.SIGTERM)
    assert_left(running, "perftui attach", 130)
    assert not is_alive(barrier.waiting_pid("local-1"))
    assert perftui.status()["state"] == "incomplete"


@pytest.mark.slow
def test_even_sigkill_leaves_the_terminal_sound(running, perftui, tmp_path):
    os.kill(process_of_app(tmp_path), signal.SIGKILL)
    running.await_text("perftui was killed.*perftui attach(?s:.*)modes restored")
    assert running.is_restored()
    perftui("cancel", perftui.status()["id"])


@pytest.mark.slow
def test_a_crash_of_the_screen_stops_no_work(terminal, project, barrier, perftui):
    tmux = terminal("run", program=("-c", CRASHING))
    tmux.await_text("2 HOPPING")
    tmux.press("?")
    assert_left(tmux, "The screen failed.*crash.log(?s:.*)continues in the background", 0)
    assert b"Traceback" not in tmux.output
    assert_finishes_in_the_background(project, barrier, perftui)


def test_ctrl_c_asks_and_the_summary_follows(running, barrier):
    running.press("C-c")
    running.await_text(r"Quit\?")
    running.press("c")
    assert_left(running, "cancelled after(?s:.*)Open +perftui attach", 3)
    assert not is_alive(barrier.waiting_pid("local-1"))


@pytest.mark.slow
def test_attach_offers_the_live_runs_and_no_color_means_none(terminal, barrier, perftui):
    for name in ("older", "newer"):
        perftui("run", "--detach", "--name", name, "--local", "1")
    tmux = terminal("attach", NO_COLOR="1", COLORTERM="truecolor")
    tmux.await_text("▸ newer .* ● running(?s:.*)older")
    tmux.press("Down", "Enter")
    tmux.await_text("run older(?s:.*)⇄")
    for key, sign in [
        ("C", "Keep running"),
        ("n", "INSTANCE"),
        (":", "Open the instance"),
        ("Escape", "DOING"),
    ]:
        tmux.press(key)
        tmux.await_text(sign)
    barrier.open()
    tmux.await_text("Run finished")
    wait_for(lambda: tmux.text and b"\a" in tmux.output, "the bell")
    tmux.press("q")
    assert_left(tmux, "No other change was found", 0)
    codes = {code for found in re.findall(rb"\x1b\[([\d;]+)m", tmux.output) for code in found.split(b";")}
    assert b"7" in codes
    assert codes <= {b"0", b"1", b"2", b"4", b"7", b"39", b"49"}

    replay = terminal("attach", "older", "--replay", "--speed", "0.5")
    replay.await_text("Replay at 0.5×")
    replay.press("q")
    assert_left(replay, "No other change was found", 0)


@pytest.mark.slow
def test_perftui_alone_prints_its_help_without_runs_or_without_a_terminal(terminal, barrier, perftui):
    assert_left(terminal(), "perftui demo", "[02]")
    barrier.open()
    perftui("run", "--local", "1")
    piped = perftui(expect=None)
    assert "Usage: perftui" in piped.stdout + piped.stderr
    assert_left(terminal(TERM="dumb"), "perftui demo", "[02]")


@pytest.mark.slow
def test_the_home_screen_opens_a_live_run_and_comes_back(terminal, barrier, perftui, tmp_path):
    perftui("run", "--detach", "--name", "nightly")
    tmux = terminal()
    tmux.await_text("▸ nightly .* running")
    tmux.press("Enter")
    tmux.await_text("2 HOPPING")
    tmux.press("d")
    tmux.await_text("▸ nightly .* running")
    barrier.open()
    tmux.await_text("▸ nightly .* finished")
    tmux.await_text("History · 2 series")
    tmux.press("Enter")
    tmux.await_text("Run finished")
    os.kill(process_of_app(tmp_path), signal.SIGTERM)
    assert_left(tmux, "", 130)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["interrupted", "unattended"])
def test_looking_at_a_stopped_run_from_the_home_screen_does_not_resume_it(
    terminal, project, barrier, perftui, number
):
    process = perftui.start("run", "--name", "nightly")
    wait_for(lambda: barrier.waiting_pid("local-1") and barrier.waiting_pid("local-2"))
    process.send_signal(number)
    process.wait()
    folder = find_run("nightly")
    journal = folder.journal.read_bytes()
    tmux = terminal()
    tmux.await_text("enter look")
    tmux.press("Enter")
    tmux.await_text("(Unattended|Run incomplete).*read-only")
    tmux.press("d")
    tmux.await_text("enter look")
    assert not folder.has_coordinator()
    assert folder.journal.read_bytes() == journal

    barrier.open()
    tmux.press("r")
    tmux.await_text(r"Resume nightly\?")
    tmux.press("y")
    tmux.await_text("Run finished.*q quits")
    tmux.press("q")
    tmux.await_text("▸ nightly .* finished")
    tmux.press("q")
    assert_left(tmux, "", 0)
    assert_each_round_once(perftui.rows(), project.commits)


@pytest.mark.slow
def test_closing_the_terminal_ends_the_home_screen(terminal, barrier, perftui, tmp_path):
    barrier.open()
    perftui("run", "--local", "1")
    for keys, sign in [([], "✓ finished"), (["Enter"], "Run finished")]:
        tmux = terminal()
        tmux.await_text("✓ finished")
        tmux.press(*keys)
        tmux.await_text(sign)
        tmux.close()
        wait_for(lambda: not is_alive(process_of_app(tmp_path)), "the app to exit")
