"""The harness for any program, which is either timed from outside or prints its own numbers."""

import glob
import re
import shlex
from typing import Literal, Self

from msgspec.structs import replace
from pydantic import Field, model_validator

from perftui.config.values import Text
from perftui.formats.readers.lines import parse_lines
from perftui.formats.readers.lines_history import SOLE_BENCHMARK
from perftui.formats.reading import Reading
from perftui.formats.registry import read_round
from perftui.formats.text.printed_output import check_labels_are_utf8, explaining_utf16
from perftui.formats.units import make_series
from perftui.harnesses.base import (
    MEASURE_STEP,
    OUTPUT,
    Harness,
    HarnessSettings,
    ReadFiles,
    Site,
    Step,
)
from perftui.harnesses.command.simple import in_place_of_shell
from perftui.harnesses.pipelines import checked_shell
from perftui.harnesses.shell_paths import paths_named_in
from perftui.model.errors import ResultError
from perftui.model.results import PROCESS_MEMORY, Series, TaskResult

_QUOTING_OR_NAME = re.compile(r"""\{benchmark\}|\\.|\$\(|(?<!\S)#|["'()\n]""")
_CLOSERS = {"'": "'", '"': '"', "$(": ")", "(": ")", "#": "\n"}
# The name is passed in a variable, because a shell never runs a variable's value as code, even if the quoting
# around it was misread.
_NAME_AS_WORD = '${PERFTUI_BENCHMARK+"$PERFTUI_BENCHMARK"}'


class CommandSettings(HarnessSettings):
    """The keys of `[harness]` for a command."""

    run: Text
    list_command: Text | None = Field(default=None, alias="list")
    format: Literal[
        "wall",
        "lines",
        "jmh",
        "jmh-csv",
        "pytest-benchmark",
        "go",
        "criterion",
        "google-benchmark",
        "hyperfine",
        "junit",
        "vitest",
        "pyperf",
        "benchmarkdotnet",
        "catch2",
        "bmf",
        "hopper",
        "csv",
        "regression-xml",
    ] = "wall"
    unit: Text | None = None

    @model_validator(mode="after")
    def _check_unit(self) -> Self:
        if self.unit and self.format not in ("bmf", "hopper", "regression-xml"):
            raise ValueError('unit is only for the formats "bmf", "hopper" and "regression-xml"; remove it')
        return self


class CommandHarness(Harness[CommandSettings]):
    """Runs a shell command as the benchmark."""

    settings_type = CommandSettings
    lockstep_depends_on_program = True

    def list_benchmarks(self, site: Site) -> list[Step]:
        return [checked_shell("list", self.settings.list_command or f"echo {SOLE_BENCHMARK}", site.listing)]

    def measure(self, site: Site, benchmark: str) -> Step:
        command = with_benchmark(self.settings.run, benchmark)
        if self.settings.format != "wall":
            return checked_shell(MEASURE_STEP, command, stdout=site.output)
        step = checked_shell(MEASURE_STEP, in_place_of_shell(command))
        return replace(step, own_memory=True, is_timed_outside=True)

    def why_no_lockstep(self) -> str:
        if self.settings.format in ("wall", "lines"):
            return ""
        return f'a command can\'t take turns with the format "{self.settings.format}"'

    def parse(self, result: TaskResult) -> list[Series]:
        benchmark = result.about.benchmark
        if self.settings.format != "wall":
            with explaining_utf16(output := result.files.get(OUTPUT, "")):
                if self.settings.format == "lines":
                    return parse_lines(output, benchmark, nest=self.settings.list_command is not None)
                reading = Reading(self.settings.unit, is_format_1=result.about.measurement is None)
                return read_round(output, self.settings.format, reading)
        steps = [step for step in result.steps if step.name == MEASURE_STEP]
        found = [make_series(benchmark, "s", [step.wall for step in steps])]
        if all(step.own_memory for step in steps):
            found.append(make_series(benchmark, "s", [step.cpu for step in steps], "process:cpu_time"))
            found.append(make_series(benchmark, "B", [step.peak_memory for step in steps], PROCESS_MEMORY))
        return found

    def selects(self, benchmark: str) -> bool:
        """Return whether to measure a benchmark.

        Without `harness.list` this is always true, and `chosen_series` filters the results instead.
        """
        return self.settings.list_command is None or super().selects(benchmark)

    def chosen_series(self, found: list[Series]) -> list[Series]:
        if self.settings.list_command is not None:
            return check_labels_are_utf8(found)
        selects = super().selects
        if not (chosen := [each for each in found if selects(each.benchmark)]):
            names = ", ".join(list(dict.fromkeys(each.benchmark for each in found))[:10])
            raise ResultError(
                "every result of the command is filtered out by --benchmark, harness.include or "
                f"harness.exclude; it reported: {names}"
            )
        return check_labels_are_utf8(chosen)

    def own_source(self, benchmark: str, read: ReadFiles) -> object:
        paths = (path.replace("{benchmark}", benchmark) for path in paths_named_in(self.settings.run))
        return read([glob.escape(path) for path in paths])


def with_benchmark(command: str, name: str) -> str:
    """Return a shell command with each `{benchmark}` replaced by the benchmark's name.

    A name with special characters is read from `$PERFTUI_BENCHMARK` instead, so that the shell neither splits
    it nor runs it as code.
    """
    return command.replace("{benchmark}", name) if shlex.quote(name) == name else _fill_in(command)


def _fill_in(command: str) -> str:
    """Replace each `{benchmark}` by `$PERFTUI_BENCHMARK`, quoted so that it expands to a single word."""
    opened: list[str] = []

    def fill(match: re.Match[str]) -> str:
        token, inside = match[0], opened[-1] if opened else ""
        if token == "{benchmark}":
            return f"'{_NAME_AS_WORD}'" if inside == "'" else _NAME_AS_WORD
        # A backslash escapes nothing between single quotes or in a comment.
        if _CLOSERS.get(inside) == (token[-1] if inside in ("'", "#") else token):
            opened.pop()
        elif token in _CLOSERS and inside not in ("'", "#") and (inside != '"' or token == "$("):
            opened.append(token)
        return token

    return _QUOTING_OR_NAME.sub(fill, command)
