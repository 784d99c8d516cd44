"""Each kind of measurement: the steps that measure one round of it, and how its result is parsed.

To add a kind, add it to `MeasurementKind`, make the run's catalogue of benchmarks use it, and add a handler
to `HANDLERS`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from perftui.config.schema import Config
from perftui.formats.rules import with_rules
from perftui.formats.units import make_series
from perftui.formats.upgrade import as_in_format_1_run
from perftui.formats.upgrade_encodings import with_guessed_encoding
from perftui.harnesses.base import OUTPUT, PROFILE, Harness, Site, Step
from perftui.harnesses.hunt_steps import ATTEMPTS, parse_attempts, time_allowed, try_inputs_step
from perftui.harnesses.profiling import profile_steps
from perftui.model.errors import ResultError
from perftui.model.inputs import SAVED, Attempt, Input
from perftui.model.results import Series, TaskResult
from perftui.model.rules import Rule
from perftui.model.work import MeasurementKind, Outcome
from perftui_runners.common.shared_process import members_file


class Measurable(NamedTuple):
    """One of a run's benchmarks, with the details needed to make the steps that measure it."""

    name: str
    """The name that the harness lists. Results get it `shortened`."""
    kind: MeasurementKind
    members: Sequence[str] = ()
    """The names of a batch's members."""
    inputs: Sequence[tuple[int, Input]] = ()
    """For a group of a hunt's inputs, each input with its number."""
    samples_functions: bool = False
    """For a group of a hunt's inputs, whether to also record which functions take the time."""
    memory_metric: str = ""
    """For a profile, the metric of memory to explain, or "" for the time."""
    qualified_name: str = ""
    """The name with its program or module, under which some versions may list the benchmark."""


class KindHandler:
    """Makes the steps for an ordinary benchmark, and parses their result.

    The handlers for the other kinds of measurement are subclasses.
    """

    output = OUTPUT
    """The name in `TaskResult.files` of the file that the steps write."""
    must_be_listed = True
    """Whether the agent skips the task if the benchmark is not in the version's list of benchmarks."""

    def input_file(self, config: Config, benchmark: Measurable) -> bytes | None:
        """Return the content of a file that the steps read, if they need one."""
        return None

    def steps(
        self, harness: Harness[Any], config: Config, site: Site, benchmark: Measurable, file: str
    ) -> list[Step]:
        """Return the steps that measure one round. `file` is the instance's path of `input_file`'s data."""
        return [harness.measure(site, benchmark.name)]

    def timeout(self, config: Config, benchmark: Measurable) -> float:
        return config.measure.timeout

    def series(self, harness: Harness[Any], result: TaskResult) -> list[Series]:
        """Return all the series that a round reports."""
        return harness.parse(result)

    def chosen_series(self, harness: Harness[Any], found: list[Series]) -> list[Series]:
        """Return the series in `found` that the harness keeps, such as those matching `harness.include`."""
        return harness.chosen_series(found) if found else found

    def attempts(self, result: TaskResult) -> tuple[Attempt, ...]:
        """Return the outcome of each hunt input that a round tried. Other kinds of measurement have none."""
        return ()


class _Family(KindHandler):
    def steps(
        self, harness: Harness[Any], config: Config, site: Site, benchmark: Measurable, file: str
    ) -> list[Step]:
        return [harness.measure_together(site, members_file(site.home, benchmark.name))]


class _Batch(KindHandler):
    must_be_listed = False

    def input_file(self, config: Config, benchmark: Measurable) -> bytes:
        return names_file(benchmark.members)

    def steps(
        self, harness: Harness[Any], config: Config, site: Site, benchmark: Measurable, file: str
    ) -> list[Step]:
        return [harness.measure_batch(site, file)]


class _Profile(KindHandler):
    """The handler for a profile. Its result holds no series, as `perftui explain` reads the output itself."""

    output = PROFILE

    def steps(
        self, harness: Harness[Any], config: Config, site: Site, benchmark: Measurable, file: str
    ) -> list[Step]:
        return profile_steps(harness, site, benchmark.name, benchmark.memory_metric)

    def series(self, harness: Harness[Any], result: TaskResult) -> list[Series]:
        return []


class _InputGroup(KindHandler):
    """The handler for a group of a hunt's inputs. Its result holds attempts, and no series."""

    output = ATTEMPTS
    must_be_listed = False

    def inputs(self, config: Config, benchmark: Measurable) -> Sequence[tuple[int, Input]]:
        return benchmark.inputs

    def input_file(self, config: Config, benchmark: Measurable) -> bytes:
        return msgspec.json.encode(self.inputs(config, benchmark))

    def steps(
        self, harness: Harness[Any], config: Config, site: Site, benchmark: Measurable, file: str
    ) -> list[Step]:
        assert config.hunt is not None
        python = harness.interpreter(site) or config.hunt.python or site.python
        return [try_inputs_step(site, python, config.hunt, file, benchmark.samples_functions)]

    def timeout(self, config: Config, benchmark: Measurable) -> float:
        assert config.hunt is not None
        return time_allowed(config.hunt, len(self.inputs(config, benchmark)))

    def series(self, harness: Harness[Any], result: TaskResult) -> list[Series]:
        return []

    def attempts(self, result: TaskResult) -> tuple[Attempt, ...]:
        return parse_attempts(result)


class _SavedInput(_InputGroup):
    """The handler for an input saved from a hunt, which is measured as a benchmark.

    The target is run on that one input, and the time that it takes is reported as a series.
    """

    def inputs(self, config: Config, benchmark: Measurable) -> Sequence[tuple[int, Input]]:
        assert config.hunt is not None
        return [(0, config.hunt.saved[benchmark.name.removeprefix(SAVED)])]

    def series(self, harness: Harness[Any], result: TaskResult) -> list[Series]:
        attempts = parse_attempts(result)
        if failure := next((each for each in attempts if each.outcome is not Outcome.OK), None):
            raise ResultError(failure.detail)
        return [make_series(result.about.benchmark, "s", [each.seconds for each in attempts])]

    def chosen_series(self, harness: Harness[Any], found: list[Series]) -> list[Series]:
        return found

    def attempts(self, result: TaskResult) -> tuple[Attempt, ...]:
        return ()


HANDLERS = {
    MeasurementKind.BENCHMARK: KindHandler(),
    MeasurementKind.FAMILY: _Family(),
    MeasurementKind.BATCH: _Batch(),
    MeasurementKind.PROFILE: _Profile(),
    MeasurementKind.INPUT_GROUP: _InputGroup(),
    MeasurementKind.SAVED_INPUT: _SavedInput(),
}


def names_file(names: Sequence[str]) -> bytes:
    """Return the content of a file that lists benchmarks for a runner."""
    return "".join(f"{name}\n" for name in names).encode()


def handler_of(result: TaskResult) -> KindHandler:
    """Return the handler for the result of a round."""
    return HANDLERS[result.about.measurement or _kind_of_old(result)]


def _kind_of_old(result: TaskResult) -> MeasurementKind:
    """Work out the measurement kind of an older result that does not state it.

    Families and batches are returned as BENCHMARK, because they are parsed in the same way.
    """
    if ATTEMPTS in result.files:
        is_saved = result.about.benchmark.startswith(SAVED)
        return MeasurementKind.SAVED_INPUT if is_saved else MeasurementKind.INPUT_GROUP
    return MeasurementKind.PROFILE if PROFILE in result.files else MeasurementKind.BENCHMARK


def series_of(
    result: TaskResult, harness: Harness[Any], rules: Sequence[Rule], run_format: int
) -> list[Series]:
    """Parse the result of a successful round into series. `run_format` is the run's storage format."""
    handler = handler_of(result)
    if run_format == 1:
        # Rounds that were added to such a run later must get the same names as its first ones.
        result = msgspec.structs.replace(
            result, about=msgspec.structs.replace(result.about, measurement=None)
        )
        return list(map(as_in_format_1_run, handler.series(harness, with_guessed_encoding(result, OUTPUT))))
    found = handler.chosen_series(harness, handler.series(harness, result))
    if failed := next((each for each in found if each.has_failed_runs), None):
        raise ResultError(
            f"some iterations of {failed.benchmark} exited with an error; see exit_codes in hyperfine's JSON"
        )
    return [with_rules(each, rules) for each in found]
