"""The command harness: quoting a benchmark's name, and parsing what the command prints."""

import os
import subprocess
from typing import get_args

import pytest

from perftui.config.validation import validate
from perftui.formats.registry import FORMATS
from perftui.harnesses.base import OUTPUT, Site
from perftui.harnesses.command.harness import CommandHarness, CommandSettings
from perftui.model.errors import PerftuiError
from perftui.model.results import TaskResult
from perftui.model.version import Version
from perftui.model.work import Outcome, TaskKind, TaskSubject
from tests.formats.saved import text_of

SITE = Site(Version("0"), *[""] * 7)


@pytest.mark.parametrize("name", ["plain", "$(touch ran)  `touch ran` * ';touch ran;' \";touch ran;\" \\"])
@pytest.mark.parametrize(
    "command",
    [
        "printf '<%s>' {benchmark}",
        "printf '<%s>' '{benchmark}'",
        "printf '<%s>' \"{benchmark}\"",
        "printf %s \"$(printf '<%s>' {benchmark})\"",
        "printf %s \"$( (true); printf '<%s>' '{benchmark}')\"",
        "printf %s \"`printf '<%s>' {benchmark}`\"",
        "# Don't stop\nprintf '<%s>' {benchmark}",
        ": \"it's # (\" \\' '\\'; printf '<%s>' {benchmark}",
        "tr -d '\\n' <<END\n<{benchmark}>\nEND",
    ],
)
def test_a_name_is_one_word_and_never_code(tmp_path, command, name):
    step = CommandHarness(validate(CommandSettings, {"run": command}), None).measure(SITE, name)
    env = {**os.environ, "PERFTUI_BENCHMARK": name}
    done = subprocess.run(step.argv, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stdout == f"<{name}>"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("command", "is_replaced"),
    [
        ("sh -c 'echo $PPID; true'", True),
        ("/bin/sh -c 'echo $PPID; true' \"$HOME\" {benchmark} 2>&1 < /dev/null\n", True),
        ("A=1 sh -c 'echo $PPID'; true", False),
        ("sh -c true && echo $PPID", False),
        ("sh -c true a' ' ; echo $PPID ' '", False),
        ("sh -c true \\' ; echo $PPID # '", False),
        ("sh -c true\necho $PPID", False),
        ("eval 'echo $PPID'", False),
    ],
)
def test_only_a_lone_program_takes_the_place_of_its_shell(command, is_replaced):
    step = CommandHarness(validate(CommandSettings, {"run": command}), None).measure(SITE, "a b")

    printed = subprocess.check_output(step.argv, text=True)

    assert step.argv[-1].startswith("exec ") == is_replaced
    assert int(printed) == os.getpid() or command.startswith("A=")


def parse(output, **settings):
    harness = CommandHarness(validate(CommandSettings, {"run": "true", **settings}), None)
    result = TaskResult("t", "i", TaskSubject(TaskKind.BUILD), Outcome.OK, 0, 0, files={OUTPUT: output})
    return [(series.metric, len(series.values)) for series in harness.parse(result)]


def test_each_format_but_a_folder_may_come_on_stdout():
    formats = get_args(CommandSettings.model_fields["format"].annotation)
    assert set(formats) == {"wall", *FORMATS} - {"asv", "github-action-benchmark"}


def test_all_that_a_command_prints_is_one_round():
    assert parse("Starting\n" + text_of("jmh.json"), format="jmh") == [("throughput", 4), ("time", 4)]


def test_a_unit_is_for_formats_that_lack_one():
    output = '<project name="a"><benchmark id="b"><score>1</score></benchmark></project>'
    assert parse(output, format="regression-xml", unit="ms") == [("time", 1)]
    with pytest.raises(PerftuiError, match="unit is only for"):
        parse("", format="go", unit="ms")
