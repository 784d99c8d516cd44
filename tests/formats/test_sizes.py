"""The input size in a benchmark's name."""

import pytest

from perftui.formats.sizes import split_size


@pytest.mark.parametrize(
    ("name", "family", "size"),
    [
        ("sort[mode=fast,size=10]", "sort[mode=fast]", 10),
        ("sort[size=1e6]", "sort", 1e6),
        ("BenchmarkX/size=512", "BenchmarkX/size=N", 512),
        ("BenchmarkX/size=512-8", "BenchmarkX/size=N-8", 512),
        ("BenchmarkX/size=512/gzip[procs=8]", "BenchmarkX/size=N/gzip[procs=8]", 512),
        ("BenchmarkX/size=4KiB", "BenchmarkX/size=N", 4096),
        ("BenchmarkX/size=2M", "BenchmarkX/size=N", 2e6),
        ("BM_Sort/size:64/threads:2", "BM_Sort/size:N/threads:2", 64),
        ("test_a.py::test_sort[size=8-fast]", "test_a.py::test_sort[size=N-fast]", 8),
        ("Sorting.Quick(Size: 100, Seed: 1)", "Sorting.Quick(Size: N, Seed: 1)", 100),
        ("Sorting.Quick[Size=100]", "Sorting.Quick[Size=N]", 100),
        ("sort > size=100", "sort > size=N", 100),
    ],
)
def test_a_size_is_found_as_each_tool_writes_it(name, family, size):
    assert split_size(name) == (family, size)


@pytest.mark.parametrize(
    "name",
    ["X/512", "X/batch_size=4", "X/block-size=4", "X/size=4x4", "X/size=big", "X[size=-1]", "resize:4"],
)
def test_other_numbers_are_no_size(name):
    assert split_size(name) == (name, None)
