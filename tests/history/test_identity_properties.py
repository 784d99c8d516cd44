"""For every format: results that differ never share a series, and other results never rename one."""

from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perftui.formats.registry import FORMATS, Source
from perftui.history.importing.import_source import read_import
from perftui.history.importing.resolve_versions import CommitResolver
from perftui.history.index.database import connect
from perftui.history.index.write import Indexer
from perftui.history.indexed import IndexedHistory
from perftui.history.stored import ImportOptions
from tests.support.projects.result_writers import WRITERS

EXAMPLES = settings(database=None, deadline=None, derandomize=True, max_examples=25)


def results_of(fields):
    """Return a strategy for results that each differ from the first in a field or two, as real ones do."""

    @st.composite
    def results(draw):
        first = draw(st.fixed_dictionaries({key: st.sampled_from(each) for key, each in fields.items()}))
        change = st.sampled_from([(key, value) for key, each in fields.items() for value in each])
        others = draw(st.lists(st.lists(change, min_size=1, max_size=2), min_size=2, max_size=8))
        distinct = {
            tuple(each.values()): each for each in (first | dict(changes) for changes in [[], *others])
        }
        return [each | {"value": 1000 * value} for value, each in enumerate(distinct.values(), 1)]

    return results()


def series_of(format, results, indexed=None):
    """Import results, and return the series of each by its value."""
    files = WRITERS[format].write(results)
    files = {
        name: text.encode() for name, text in (files if isinstance(files, dict) else {"r": files}).items()
    }
    options = ImportOptions(unit="ns", default_project="shop")
    parsed = read_import(Source("r", files), options, 0, CommitResolver(None, ""), indexed)
    if indexed:
        Indexer(indexed.database).add_import(parsed.record, parsed.arrays)
    names = [(name[0], *parsed.labels[name[:3]], name[3]) for name in parsed.arrays.series]
    rounds = zip(parsed.arrays.round_values, parsed.arrays.series_numbers, strict=True)
    found = {round(value * 1e9): names[number] for value, number in rounds}
    assert sorted(found) == sorted(each["value"] for each in results)
    return found


def test_every_format_has_a_writer():
    assert set(WRITERS) == set(FORMATS)


@pytest.mark.parametrize("format", WRITERS)
@EXAMPLES
@given(data=st.data())
def test_a_series_is_its_own_whatever_else_the_file_has(format, data):
    writer = WRITERS[format]
    results = data.draw(results_of(writer.fields | {key: each[:1] for key, each in writer.hidden.items()}))
    some = data.draw(st.permutations(results))[: data.draw(st.integers(1, len(results)))]

    whole = series_of(format, results)

    assert len(set(whole.values())) == len(results)
    assert series_of(format, some).items() <= whole.items()


@pytest.mark.parametrize("format", WRITERS)
@EXAMPLES
@given(data=st.data())
def test_a_series_is_its_own_whatever_a_history_gets_before_and_after_it(format, data):
    results = data.draw(results_of(WRITERS[format].fields | WRITERS[format].hidden))
    subsets = st.lists(st.sampled_from(results), min_size=1, unique_by=lambda each: each["value"])
    known = {}

    with closing(connect(None)) as database:
        for file in data.draw(st.lists(subsets, min_size=2, max_size=4)):
            for value, series in series_of(format, file, IndexedHistory(None, database)).items():
                assert known.setdefault(value, series) == series

    assert len(set(known.values())) == len(known)
