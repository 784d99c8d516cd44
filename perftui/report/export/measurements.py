"""Writing a run's measurements as CSV and JSON lines. docs/reference/interface.md describes the formats."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TextIO

from perftui.config.clopper.json_file import STRATEGIES
from perftui.core.state.run import RunState
from perftui.formats.units import canonical, rescale
from perftui.model import SCHEMA
from perftui.model.errors import PerftuiError, UsageError
from perftui.model.manifest import Manifest
from perftui.model.results import Measurement, is_added_memory
from perftui.model.text import escape_controls, one_line
from perftui.model.version import code_id, is_release, short_id
from perftui.model.work import Phase
from perftui.report.data.selection import selection_json
from perftui.runs.folder import RunFolder
from perftui.runs.results.measurements import RunMeasurements, read_measurements
from perftui.store.files import replacing, write_atomically
from perftui_runners.common.names import split_params

_CSV_COLUMNS = "version,benchmark,metric,unit,better,value,iteration,configuration,instance,block,round,phase"
# A formula can start after any separator, as a spreadsheet splits at that of its own locale. It may also
# strip spaces and quotes from a cell first.
_FORMULA = re.compile(r'(?<![^,;\t\n])(?=[ "]*[=+@-])')


def write_jsonl(run: RunMeasurements, file: TextIO) -> None:
    write_rows(run.measurements, file)


def write_rows(measurements: Iterable[Measurement], file: TextIO) -> None:
    for measurement in measurements:
        line = json.dumps({"schema": SCHEMA, **_fields(measurement)}, ensure_ascii=False)
        file.write(escape_controls(line) + "\n")


def write_csv(run: RunMeasurements, file: TextIO) -> None:
    rows = csv.DictWriter(file, _CSV_COLUMNS.split(","), extrasaction="ignore", lineterminator="\n")
    rows.writeheader()
    for measurement in run.measurements:
        fields = {
            key: escape_cell(value) if isinstance(value, str) else value
            for key, value in _fields(measurement).items()
        }
        for iteration, value in enumerate(measurement.series.values, 1):
            rows.writerow({**fields, "value": value, "iteration": iteration})


def write_hopper(run: RunMeasurements, file: TextIO) -> None:
    """Write the measurements in the CSV format of the tool hopper. Secondary metrics are left out.

    So is the memory that perftui adds, because hopper would take it for a time.
    """
    manifest = run.state.manifest
    for key, setting in _hopper_settings(run.state).items():
        file.write(escape_cell(one_line(f"# {key} -> {setting}")) + "\n")
    rows = csv.writer(file, delimiter=";", lineterminator="\n")
    rows.writerow(["Project", "Version", "SHA", "Configuration", "Test", "RawVal"])
    primary = [each for each in run.measurements if ":" not in each.series.metric]
    if manifest.config["harness"].get("kind", "command") != "command":  # A command chooses its own names.
        primary = [each for each in primary if not is_added_memory(each.series.metric)]
    metrics: defaultdict[str, set[str]] = defaultdict(set)
    for measurement in primary:
        metrics[measurement.series.benchmark].add(measurement.series.metric)
    for measurement in primary:
        series, version = measurement.series, short_id(measurement.version)
        if _has_unit_tests(manifest):
            test, configuration, factor = series.benchmark, "Duration", 1.0
        else:
            test, params = split_params(series.benchmark)
            if len(metrics[series.benchmark]) > 1:
                params["metric"] = series.metric  # hopper's format has no column for the metric.
            configuration = escape_cell("  ".join(f"{name}={value}" for name, value in params.items())) or "-"
            factor = 1 / canonical(series.native_unit)[1]
        commit = "-" if is_release(measurement.version) else short_id(code_id(measurement.version))
        cells = [
            escape_cell(manifest.project),
            escape_cell(version),
            commit,
            configuration,
            escape_cell(test),
        ]
        rows.writerows([*cells, rescale(value, factor)] for value in series.values)


def _has_unit_tests(manifest: Manifest) -> bool:
    return bool(manifest.config["harness"].get("kind") == "junit")


def _hopper_settings(state: RunState) -> dict[str, object]:
    """Return a run's settings under the names that hopper and clopper use."""
    manifest = state.manifest
    versions, build = manifest.config.get("versions", {}), manifest.config.get("build", {})
    distributions = {strategy: name for name, strategy in STRATEGIES.items()}
    return {
        "run": manifest.id,
        "type": "unit" if _has_unit_tests(manifest) else "benchmark",
        "backend": "versions" if versions.get("releases") else "commits",
        "start": state.history[0].short,
        "to": state.history[-1].short,
        "step": versions.get("step", 1),
        "mode": "time-mode" if versions.get("every") else "commit-mode",
        "codeonly": versions.get("skip_noncode", False),
        "build-type": "inc" if build.get("mode") == "incremental" else "clean",
        "distribution-mode": distributions.get(manifest.strategy, manifest.strategy),
    }


def write_selection(run: RunMeasurements, file: TextIO) -> None:
    state = run.state
    if (document := selection_json(state)) is None:
        raise UsageError(
            "This run has no selection to export: measure.select was off, or it has one version."
        )
    file.write(escape_controls(json.dumps({"schema": SCHEMA, **document}, ensure_ascii=False)) + "\n")


WRITERS: dict[str, Callable[[RunMeasurements, TextIO], None]] = {
    "csv": write_csv,
    "jsonl": write_jsonl,
    "hopper": write_hopper,
    "selection": write_selection,
}


def save_csv(folder: RunFolder) -> None:
    """Write an ended run's measurements to the CSV file in its folder.

    If `export.hopper` is set, also write them to that path in hopper's format.
    """
    run, text = read_measurements(folder), io.StringIO()
    write_csv(run, text)
    write_atomically(folder.csv, text.getvalue().encode())
    if folder.config.export.hopper:
        _save_hopper(run, Path(folder.config.export.hopper))


def _save_hopper(run: RunMeasurements, path: Path) -> None:
    # Readers of this format expect equally many rows for each version, so trials' rounds are left out.
    planned = [each for each in run.measurements if each.phase is Phase.PLAN]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            write_hopper(run._replace(measurements=planned), file)
    except OSError as error:
        run_id = run.state.manifest.id
        raise PerftuiError(
            f"Can't write hopper's CSV to {path}: {error.strerror}. The results are stored. Fix that and "
            f"run `perftui attach {run_id}`, or `perftui export {run_id} --format hopper -o PATH`."
        ) from error


def _fields(measurement: Measurement) -> dict[str, object]:
    series = measurement.series
    return {
        "version": code_id(measurement.version),
        "benchmark": series.benchmark,
        "metric": series.metric,
        "unit": series.unit,
        "better": series.better,
        "values": series.values,
        "configuration": measurement.configuration,
        "instance": measurement.instance,
        "block": measurement.block,
        "round": measurement.round,
        "phase": measurement.phase,
    }


def escape_cell(text: str) -> str:
    """Return text for a CSV cell, escaped so that neither a spreadsheet nor a terminal executes it."""
    return _FORMULA.sub("'", escape_controls(text))
