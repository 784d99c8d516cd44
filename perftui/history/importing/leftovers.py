"""Finding the files in a folder of results that an earlier run of the tool has left there."""

import contextlib
import sqlite3
from collections.abc import Sequence

from perftui.formats.registry import is_criterion_folder
from perftui.history.importing.find_files import SourceFiles
from perftui.history.importing.import_source import Import
from perftui.history.importing.series_names import labelled_series
from perftui.history.index.database import IMPORTED
from perftui.history.model import UNVERSIONED
from perftui.model.text import count
from perftui.model.version import short_id

_DAY = 24 * 3600


class Leftovers:
    """Tells which files of one `import` can't be from the version that `--version` names.

    Only files that were found in a folder count. One that the user names is always imported.
    """

    def __init__(self, sources: Sequence[SourceFiles]) -> None:
        self._saved: dict[str, float] = {}
        for each in sources:
            with contextlib.suppress(OSError):
                if each.is_from_folder:
                    self._saved[each.name] = each.main.stat().st_mtime
        self._newest = max(self._saved.values(), default=0.0)

    def reason(self, parsed: Import, database: sqlite3.Connection | None) -> str:
        """Return why a file is from an earlier run, or "" if it may be from this one."""
        options, names_version = parsed.record.options, any(spelt for _, spelt in parsed.arrays.versions)
        if parsed.source.name not in self._saved or not options.version or names_version:
            return ""
        if database and (version := _earlier_version(parsed, database)):
            return f"the history has the same samples at {short_id(version)}"
        if (age := self._newest - self._saved[parsed.source.name]) > _DAY:
            return f"it is {count(int(age // _DAY), 'day')} older than the newest result"
        return ""


def _earlier_version(parsed: Import, database: sqlite3.Connection) -> str:
    """Return another version for which Criterion's same samples were imported, or "" if there is none.

    Other formats are not checked, as they may hold counts or rounded times, which do repeat.
    """
    if not is_criterion_folder(parsed.source):
        return ""
    query = """
        SELECT versions.name FROM series JOIN points ON points.series = series.id
        JOIN versions ON versions.id = points.version
        WHERE (series.project, configuration, benchmark, metric, run, value) = (?, ?, ?, ?, ?, ?)
        AND EXISTS (SELECT 1 FROM imports WHERE digest = ?)
    """
    arrays = parsed.arrays
    key = (*labelled_series(arrays, parsed.labels)[0][:4], IMPORTED, arrays.round_values[0], arrays.digest)
    found = [name for (name,) in database.execute(query, key) if not name.startswith(UNVERSIONED)]
    return "" if parsed.record.versions[0][2].id in found else next(iter(found), "")
