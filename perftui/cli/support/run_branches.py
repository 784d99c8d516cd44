"""Telling the history, and the user, which branches a new or extended run measures."""

from collections.abc import Sequence

from perftui.cli.support.output import print_stderr
from perftui.config.schema import Config
from perftui.history.branches.of_run import record_run
from perftui.history.stored import StoredHistory
from perftui.model.errors import StoreError, UsageError
from perftui.model.manifest import Manifest
from perftui.model.text import one_line
from perftui.model.version import Version
from perftui.store.open import chosen_store, open_bucket


def record_run_branches(
    manifest: Manifest, config: Config, versions: Sequence[Version], is_range_configured: bool
) -> None:
    try:
        stored_history = StoredHistory(open_bucket(chosen_store(config.store)))
        names = record_run(stored_history, config, manifest, versions, is_range_configured)
    except StoreError as error:
        raise UsageError(str(error)) from error
    for name in names:
        print_stderr(one_line(f"The history keeps the results on {name} apart from the main line."))
