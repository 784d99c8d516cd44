"""The site that `perftui serve` keeps up to date with a store, and with the runs in progress here."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import msgspec

from perftui.config.schema import Store
from perftui.history.index.database import writing
from perftui.history.index.query import History
from perftui.history.index.write import Indexer
from perftui.history.indexed import open_indexed_history
from perftui.history.model import Project, RunSummary
from perftui.history.run_summary import summarise
from perftui.history.stored import RUNS, StoredHistory
from perftui.model.errors import PerftuiError
from perftui.report.web.chunks import key_of
from perftui.report.web.server import Latest
from perftui.report.web.site import publish_site
from perftui.runs.folder import RunFolder
from perftui.runs.lookup import run_folders
from perftui.store.open import open_bucket

_LEAST_PAUSE = 1.0
_PAUSE_PER_SECOND_OF_WORK = 5
"""The site rests this many times as long as an update took, as this machine may be measuring too."""


class LiveSite:
    """A site in a folder that is published again when there are new results."""

    def __init__(
        self,
        folder: Path,
        store: Store,
        configured: Callable[[], Project | None],
        warn: Callable[[str], object],
    ) -> None:
        """`configured` returns the config's project. Its name in the store may change with its first run."""
        self._folder = folder
        self._store = store
        self._stored = StoredHistory(open_bucket(store))
        self._configured = configured
        self._warn = warn
        self._warned: set[str] = set()
        self._published: object = None
        self._latest = Latest()
        self._is_wanted = threading.Event()

    def latest(self) -> Latest:
        """Return the newest state, and have `follow` look for new results. Any thread may call this."""
        self._is_wanted.set()
        return self._latest

    def follow(self) -> NoReturn:
        """Update the site for as long as a page asks for it. While none does, the store is not read."""
        while True:
            self._is_wanted.wait()
            self._is_wanted.clear()
            began = time.monotonic()
            try:
                self.update()
                self._latest = self._latest._replace(problem="")
            except (PerftuiError, OSError) as error:
                self._latest = self._latest._replace(problem=str(error))
                self._warn_once(str(error))
            time.sleep(max(_LEAST_PAUSE, _PAUSE_PER_SECOND_OF_WORK * (time.monotonic() - began)))

    def update(self) -> None:
        """Publish the site, unless nothing has changed since the last time."""
        # The runs are listed before the store is, so that one that ends in between is in either list.
        running = dict(self._runs_in_progress())
        sources = self._stored.names(), sorted(running)
        if sources == self._published:
            return
        summaries = {name: summarise(run.read_state()) for name, run in running.items()}
        with self._history_with({name: each for name, each in summaries.items() if each.series}) as history:
            index = msgspec.json.encode(publish_site(history, self._folder, is_live=True))
        self._latest, self._published = Latest(key_of(index.decode()), index), sources

    def _runs_in_progress(self) -> Iterator[tuple[str, RunFolder]]:
        """Yield each run that this machine coordinates for the store, with a name for its summary so far.

        The names sort like those of stored summaries, by which the index tells the later of two.
        """
        for run in run_folders():
            with suppress(PerftuiError, OSError):  # `perftui clean` may be removing the run.
                if run.has_coordinator() and run.manifest.mode.joins_history and self._is_in_store(run):
                    yield f"{RUNS}{run.manifest.id}.{run.journal.stat().st_size:014}", run

    def _is_in_store(self, run: RunFolder) -> bool:
        def place(store: Store) -> object:
            url = store.url or ""
            return (url.rstrip("/"), store.endpoint) if "://" in url else Path(url).resolve()

        return place(run.config.store) == place(self._store)

    @contextmanager
    def _history_with(self, summaries: dict[str, RunSummary]) -> Iterator[History]:
        """Yield a snapshot of the history, with these summaries added."""
        project = self._configured()
        with open_indexed_history(self._store, self._warn_once) as indexed:
            if not summaries:
                indexed.database.execute("BEGIN")
                yield indexed.history(project)
                return
            # Unfinished results go into a temporary copy, as `collect` and alerts must not see them.
            with closing(sqlite3.connect("", isolation_level=None)) as copy:
                indexed.database.backup(copy)
                with writing(copy):
                    indexer = Indexer(copy)
                    for name, summary in summaries.items():
                        indexer.add_run(name, summary)
                    indexer.put_in_order()
                yield History(copy, project)

    def _warn_once(self, problem: str) -> None:
        if problem not in self._warned:
            self._warned.add(problem)
            self._warn(problem)
