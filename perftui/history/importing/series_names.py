"""Choosing the configuration and the name under which the history keeps an imported benchmark.

The choice is made once, when the benchmark is first imported, so nothing that comes later renames it.
"""

import sqlite3
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from perftui.history.importing.arrays import Key, RoundArrays, SeriesName
from perftui.history.index.database import IMPORTED
from perftui.history.stored import ImportRecord


class Label(NamedTuple):
    """A benchmark's configuration and name in the history."""

    configuration: str
    benchmark: str


class SeriesNames:
    """Labels the benchmarks of one import. Without a `database`, the history is taken to be empty."""

    def __init__(
        self, arrays: RoundArrays, record: ImportRecord, database: sqlite3.Connection | None
    ) -> None:
        self._record, self._database = record, database
        chosen = record.options.configuration
        are_apart = bool(chosen) and _has_colliding_configurations(arrays)
        self._keys: dict[Key, Key] = {}
        """Each key of the file, with its configuration as `--configuration` leaves it."""
        self._usual: dict[Key, Label] = {}
        self._plain: dict[Key, Label] = {}
        for stated, spelt in arrays.spellings.items():
            configuration = (
                f"{chosen},{stated.configuration}" if are_apart else chosen or stated.configuration
            )
            key = self._keys[stated] = stated._replace(configuration=configuration)
            self._usual[key] = Label(configuration, spelt.usual_name)
            self._plain[key] = Label(chosen or spelt.plain_configuration, spelt.plain_name)
        self._open = [
            key for key, usual in self._usual.items() if not usual == self._plain[key] == Label(*key[1:])
        ]
        """The keys for which there is more than one possible label."""
        self._given = {
            key: label
            for project in {key.project for key in self._open}
            for key, label in self._read(project)
        }

    def choose(self) -> dict[Key, Label]:
        """Return the label for each key of the file."""
        recorded = {(each[0], each[1]): Label(*each[2:]) for each in self._record.labels}
        owners = {(key.project, label): key for key, label in self._given.items()}
        # A new benchmark goes where the others of its configuration are.
        homes = {key[:2]: label.configuration for key, label in reversed(self._given.items())}
        wishes = Counter(
            (key.project, label) for key in self._usual for label in {self._usual[key], self._plain[key]}
        )
        usual_wishes = Counter((key.project, label) for key, label in self._usual.items())

        def is_free(key: Key, label: Label) -> bool:
            return (key.project, label) not in owners and wishes[key.project, label] <= 1

        for key in self._open:
            if key in self._given:
                continue
            usual, plain = self._usual[key], self._plain[key]
            home = Label(homes.get(key[:2], key.configuration), usual.benchmark)
            owner = owners.get((key.project, usual), key)
            # A stored series stays whole if its program or its module may only have been renamed.
            may_share = owner.identity == key.identity or (self._record.is_format_1 and usual == plain)
            if key[1:] in recorded:
                label = recorded[key[1:]]
            elif is_free(key, plain) and (self._record.is_format_1 or self._is_measured(key.project, plain)):
                label = plain
            elif is_free(key, home):
                label = home
            else:
                label = usual if may_share and usual_wishes[key.project, usual] == 1 else Label(*key[1:])
            self._given[key], owners[key.project, label] = label, key
        return {stated: self._given.get(key, self._usual[key]) for stated, key in self._keys.items()}

    def choices(self) -> tuple[tuple[str, str, str, str], ...]:
        """Return what `choose` has decided, for `ImportRecord.labels`."""
        return tuple((*key[1:], *self._given[key]) for key in self._open)

    def save(self) -> None:
        """Write what `choose` has decided to the index."""
        assert self._database is not None
        rows = ((*key, *self._given[key], *self._plain[key]) for key in self._open)
        self._database.executemany("INSERT OR IGNORE INTO import_labels VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def _read(self, project: str) -> list[tuple[Key, Label]]:
        query = "SELECT * FROM import_labels WHERE project = ? ORDER BY rowid"
        rows = self._database.execute(query, [project]) if self._database else ()
        return [(Key(*row[:3]), Label(*row[3:5])) for row in rows]

    def _is_measured(self, project: str, label: Label) -> bool:
        """Return whether a run has measured a benchmark under this label."""
        query = """
            SELECT 1 FROM series JOIN points ON points.series = series.id
            WHERE (project, configuration, benchmark) = (?, ?, ?) AND run != ? LIMIT 1
        """
        return bool(self._database and self._database.execute(query, (project, *label, IMPORTED)).fetchone())


def labelled_series(arrays: RoundArrays, labels: Mapping[Key, Label]) -> list[SeriesName]:
    """Return the history's name for each series of an import, by the series' number."""
    return [(name[0], *labels[Key(*name[:3])], *name[3:]) for name in arrays.series]


def _has_colliding_configurations(arrays: RoundArrays) -> bool:
    """Return whether the file has a benchmark under several configurations at one version."""
    if len({key.configuration for key in arrays.spellings}) == 1:
        return False
    cells = arrays.cells()
    return len({(key.project, key.identity, version) for key, version in cells}) < len(cells)
