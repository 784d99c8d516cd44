"""Telling the history, and the user, which branches a new or extended run measures."""

from collections.abc import Sequence

from perftui.cli.support.output import print_stderr
from perftui.config.schema import Config
from perftui.history.branches.of_run import record_run
from perftui.history.stored import StoredHistory
from perftui.model.text import one_line
from perftui.model.version import Version
from perftui.runs.folder import RunFolder


def record_run_branches(
    folder: RunFolder, config: Config, versions: Sequence[Version], is_range_configured: bool
) -> None:
    stored_history = StoredHistory(folder.records.bucket)
    for name in record_run(stored_history, config, folder.manifest, versions, is_range_configured):
        print_stderr(one_line(f"The history keeps the results on {name} apart from the main line."))
