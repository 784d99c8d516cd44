"""Summaries for the runs of a store that have none, such as those whose coordinator never came back."""

from collections.abc import Iterator
from pathlib import Path

from perftui.history.archive import RUNS, Archive, run_of
from perftui.history.summary import add_summary, is_for_history
from perftui.model.errors import StoreError
from perftui.run.journal import decode_journal
from perftui.run.state import RunState
from perftui.store.records import RunRecords


def summarise_strays(archive: Archive) -> Iterator[str]:
    """Yields what is wrong with those that can't be read."""
    summarised = set(map(run_of, archive.bucket.names(RUNS)))
    ids = archive.bucket.folders("runs/")
    for records in (RunRecords(archive.bucket, id) for id in ids if id not in summarised):
        try:
            if (manifest := records.read_manifest()) and is_for_history(manifest):
                journal = records.read_journal()
                state = RunState(manifest, decode_journal(journal, Path(records.url)))
                add_summary(archive, state, len(journal))
        except StoreError as error:
            yield str(error)
