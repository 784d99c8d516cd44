import re
import shlex
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from perftui.cli.main import app


def listed_commands(columns):
    """Return the (heading, name, description) of each command in `perftui --help`, at a terminal's width."""
    text = CliRunner().invoke(app, ["--help"], terminal_width=columns).stdout
    rows = []
    for heading, body in re.findall(r"^(\S.*):\n((?:  .*\n)+)", text, re.M):
        if heading != "Options":
            assert max(map(len, body.splitlines())) <= columns
            for name, description in re.findall(r"^  (\S+) +(.*\n(?:   .*\n)*)", body, re.M):
                rows.append((heading, name, " ".join(description.split())))
    return rows


def test_the_help_lists_each_command_in_exactly_one_group():
    public = [name for name, command in typer.main.get_command(app).commands.items() if not command.hidden]
    rows = listed_commands(80)
    assert sorted(name for _, name, _ in rows) == sorted(public)
    headings = {name: heading for heading, name, _ in rows}
    assert (headings["init"], headings["run"], headings["pause"]) == ("Get started", "Measure", "Steer a run")


@pytest.mark.parametrize("columns", [80, 60, 50])
def test_the_help_cuts_off_no_description(columns):
    commands = typer.main.get_command(app).commands
    assert {name: description for _, name, description in listed_commands(columns)} == {
        name: each.help.partition("\n\n")[0] for name, each in commands.items() if not each.hidden
    }


def test_the_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "perftui", "--help"]
    timings = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = set(re.findall(r"\| +(\w+)$", timings, re.M))
    assert "typer" in imported
    assert not imported & {"asyncio", "grpc", "numpy", "pydantic", "pygit2", "rich", "scipy", "textual"}


def test_each_usage_line_is_plain():
    names = [name for name, command in typer.main.get_command(app).commands.items() if not command.hidden]
    lines = {name: CliRunner().invoke(app, [name, "-h"]).stdout.partition("\n")[0] for name in names}
    arguments = {name: line.partition("[OPTIONS]")[2] for name, line in lines.items()}
    assert arguments["drain"] == " RUN INSTANCE..."
    assert arguments["compare"] == " [BASE] [HEAD]"
    for name, words in arguments.items():
        assert re.fullmatch(r"( ([A-Z]+|\[[A-Z]+\])(\.\.\.)?)*", words), lines[name]


def test_each_help_has_examples_that_parse():
    for name, command in typer.main.get_command(app).commands.items():
        examples = re.findall(rf"^ +perftui {name}(.*)", CliRunner().invoke(app, [name, "-h"]).stdout, re.M)
        assert examples or command.hidden
        for example in examples:
            command.make_context(name, shlex.split(example))


@pytest.mark.slow
def test_the_shell_completes_commands_flags_and_runs(project, perftui):
    project.history(1)
    project.configure()
    perftui("run", "--name", "nightly")

    def completions(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" ")), "_PERFTUI_COMPLETE": "complete_bash"}
        return CliRunner().invoke(app, env=words, prog_name="perftui").stdout.split()

    assert completions("perftui doc") == ["doctor"]
    assert completions("perftui run --smo") == ["--smoke"]
    assert completions("perftui init --harness j") == ["jmh", "junit"]
    assert completions("perftui status ni") == ["nightly"]
