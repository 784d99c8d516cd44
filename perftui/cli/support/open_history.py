"""Opening the history that `--config` and `--store` point to."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from perftui.cli.support.output import print_stderr
from perftui.cli.support.project_name import resolve_project_name, with_project_name
from perftui.config.load import load_config
from perftui.config.schema import Config, Store
from perftui.config.validation import validate
from perftui.history.index.query import History
from perftui.history.index.rebuild import add_missing_summaries
from perftui.history.indexed import IndexedHistory, open_indexed_history
from perftui.history.projects.describe import describe_project
from perftui.history.projects.naming import NameRequest
from perftui.history.stored import StoredHistory
from perftui.store.open import chosen_store, open_bucket

_DEFAULT_CONFIG = Path("perftui.toml")


def optional_config(path: Path | None) -> Config | None:
    """Load the config at `path`. Without a path, load ./perftui.toml, or return None if it does not exist."""
    return load_config(path or _DEFAULT_CONFIG) if path or _DEFAULT_CONFIG.exists() else None


def store_of(config: Config | None, url: str | None) -> Store:
    """Return the settings of the store to use: `url` if given, else the config's store, else the default."""
    settings = config.store if config else Store()
    if url is not None and url != settings.url:
        settings = validate(Store, {"url": url}, table="store", folder=Path.cwd())
    return chosen_store(settings)


def _print_warning(problem: str) -> None:
    print_stderr(f"warning: {problem}")


def indexed_history_in(store: Store, rebuild: bool = False) -> AbstractContextManager[IndexedHistory]:
    """Open a store's history with its index, and print any problems as warnings."""
    return open_indexed_history(store, _print_warning, rebuild)


@contextmanager
def open_history(
    config: Path | None,
    store: str | None,
    rebuild: bool = False,
    warn: Callable[[str], object] = _print_warning,
) -> Iterator[History]:
    """Yield a read-only snapshot of the history.

    With `rebuild`, its index is rebuilt first. `warn` gets a message for each unreadable object.
    """
    settings = optional_config(config)
    store_settings = store_of(settings, store)
    if rebuild:
        for problem in add_missing_summaries(StoredHistory(open_bucket(store_settings))):
            warn(problem)
    if settings:
        settings = with_project_name(
            settings, resolve_project_name(store_settings, NameRequest.of(settings), may_claim=rebuild).name
        )
    with open_indexed_history(store_settings, warn, rebuild) as indexed:
        if rebuild and settings and not settings.versions.releases:
            from perftui.history.branches.update import place_commits

            place_commits(indexed, settings)
        # Read in one transaction, as another process may renumber the versions meanwhile.
        indexed.database.execute("BEGIN")
        yield indexed.history(describe_project(settings) if settings else None)
