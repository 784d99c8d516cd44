"""Choosing the configuration and the name under which the history keeps an imported benchmark.

The choice is made once, when the benchmark is first imported, so nothing that comes later renames it. A
reader offers up to three labels for a benchmark, as in this example from Go:

- the plain label, which a harness or an earlier release gives it: `default` and `BenchmarkTotal`;
- the usual label: `procs=4` and `cart.BenchmarkTotal`;
- its key, which no other benchmark has: `procs=4` and `example.com/shop/cart.BenchmarkTotal`.

The plain label continues a series that has it. The key is used if another benchmark has the usual label.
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
        self._with_choice = [
            key for key, usual in self._usual.items() if not usual == self._plain[key] == Label(*key[1:])
        ]
        """The keys whose three labels are not all the same."""
        self._usual_counts = Counter((key.project, label) for key, label in self._usual.items())
        others = ((key.project, label) for key, label in self._plain.items() if label != self._usual[key])
        self._counts = self._usual_counts + Counter(others)
        """How many of the file's benchmarks have each label as their usual or their plain one."""
        self._chosen: dict[Key, Label] = {}
        self._owners: dict[tuple[str, Label], Key] = {}
        self._continued_in: dict[tuple[str, str], str] = {}
        """For each project and configuration, the configuration that its first benchmark was given."""
        for project in {key.project for key in self._with_choice}:
            for key, label in self._read(project):
                self._assign(key, label)
                self._continued_in.setdefault(key[:2], label.configuration)

    def choose(self) -> dict[Key, Label]:
        """Return the label for each key of the file."""
        recorded = {(each[0], each[1]): Label(*each[2:]) for each in self._record.labels}
        for key in self._with_choice:
            if key not in self._chosen:
                self._assign(key, recorded.get(key[1:]) or self._best_label(key))
        return {stated: self._chosen.get(key, self._usual[key]) for stated, key in self._keys.items()}

    def _best_label(self, key: Key) -> Label:
        usual, plain, is_old = self._usual[key], self._plain[key], self._record.is_format_1
        if self._is_free(key, plain) and (is_old or self._is_measured(key.project, plain)):
            return plain
        # If the others of its configuration continue series under another one, a new benchmark joins them.
        beside_others = Label(self._continued_in.get(key[:2], key.configuration), usual.benchmark)
        if self._is_free(key, beside_others):
            return beside_others
        owner = self._owners.get((key.project, usual), key)
        # An owner's identity is just the name if its file did not say more, so it may be this benchmark.
        is_same = owner.identity in (key.identity, usual.benchmark)
        # In format 1, a series was right even if its program was renamed on the way.
        is_same |= is_old and usual == plain
        return usual if is_same and self._usual_counts[key.project, usual] == 1 else Label(*key[1:])

    def _is_free(self, key: Key, label: Label) -> bool:
        """Return whether no other benchmark has a label, and no other in the file could get it."""
        return (key.project, label) not in self._owners and self._counts[key.project, label] <= 1

    def _assign(self, key: Key, label: Label) -> None:
        self._chosen[key] = label
        owner = self._owners.get((key.project, label))
        if owner is None or owner.identity == label.benchmark:
            self._owners[key.project, label] = key

    def choices(self) -> tuple[tuple[str, str, str, str], ...]:
        """Return what `choose` has decided, for `ImportRecord.labels`."""
        return tuple((*key[1:], *self._chosen[key]) for key in self._with_choice)

    def save(self) -> None:
        """Write what `choose` has decided to the index."""
        assert self._database is not None
        rows = ((*key, *self._chosen[key], *self._plain[key]) for key in self._with_choice)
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
