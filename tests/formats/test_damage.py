"""A damaged row is never dropped in silence, and a number never gets a guessed name."""

import pytest

from perftui.formats.registry import Source, read_source
from perftui.model.errors import ResultError
from tests.formats.saved import names_and_values, read

GO = "BenchmarkA-4 \t 10 \t 5 ns/op\n"
TIME = "time:   [1.0 ns 2.0 ns 3.0 ns]\n"
HYPERFINE = "command,mean,stddev,median,user,system\nsleep 1,1,0,1,0,0\n"
CONSOLE = "Benchmark   Time   CPU   Iterations\nBM_A     5 ns     5 ns     9\n"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"{HYPERFINE}sleep 2,2,0.01\nsleep 3,3,0,3,0,0\n", 3),
        (f"{HYPERFINE}cut -d, -f1,2,0,2,0,0\n", 3),
        (f"{GO}BenchmarkB-4 \t 10 \t 7\n{GO}", 2),
        (f"{GO}BenchmarkB-4 \t 10\nPASS\n", 2),
        (f"{GO} 10 \t 7 ns/op\n", 2),
        (f"{GO}BenchmarkB-4 \t 10 \t 1,234 ns/op\n", 2),
        (f"{GO}BenchmarkB-4 \t 10 \t 1.2.3 ns/op\n", 2),
        (f"{HYPERFINE}sleep 2,\nsleep 3,3,0,3,0,0\n", 3),
        (f"{GO}BenchmarkB-4 \t 10 \t 2x0 ns/op\n{GO}", 2),
        (f"{GO}BenchmarkB-4 \t 10 \t 20 ns/o\n{GO}", 2),
        (f"{CONSOLE}BM_B     7 n\nBM_C     5 ns     5 ns     9\n", 3),
        (f"a {TIME}a/name/that/is/long/enough\n[2024-01-01T10:00:00Z INFO shop] warm\n  {TIME}", 4),
        ("test a ... bench: 5 ns/iter (+/- 1)\ntest b ... ben\n", 2),
        (f"{GO}BenchmarkB-4 \t\n--- FAIL: BenchmarkB\n 10 \t 7 ns/op\n", 4),
        (f"{CONSOLE}BM_B     7 ns\nBM_C     5 ns     5 ns     9\n", 3),
        (f"a {TIME}Found 3 outliers among 100 measurements (3.00%)\n  {TIME}", 3),
        (f"a {TIME}cache is warm\n  {TIME}", 3),
        ("test a ... bench: 5 ns/iter (+/- 1)\ntest b ... ignored\nbench: 7 ns/iter (+/- 1)\n", 3),
    ],
)
def test_a_damaged_row_is_refused_unless_an_earlier_release_has_stored_it(text, line):
    with pytest.raises(ResultError, match=rf"line {line}\b"):
        read(text)
    assert list(read_source(Source("", {"": text.encode()}, is_format_1=True)))


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (f"goos: linux\nready{GO}", [("BenchmarkA", "time", 5e-9)]),
        ("goos: linux\nBenchmarkA-4 \t100\n 10 \t 5 ns/op\n", [("BenchmarkA", "time", 5e-9)]),
        (f"{GO}BenchmarkB-4 \t 10 \t NaN ns/op\nPASS\n", [("BenchmarkA", "time", 5e-9)]),
        *(
            (f"goos: linux\nBenchmarkA-4 \t{printed}      10\t 5 ns/op\n", [("BenchmarkA", "time", 5e-9)])
            for printed in ("loading...", "\nPASSWORD not set\n", "\nBenchmarkA: N=100\n")
        ),
        ("test a ... ok connected\nbench: 5 ns/iter (+/- 1)\n", [("a", "time", 5e-9)]),
        (
            f"{CONSOLE}loading data...BM_A   7 ns   7 ns   9\n",
            [("BM_A", m, 5e-9, 7e-9) for m in ("time", "time:cpu")],
        ),
        (f"Benchmarking sum: Analyzing\nreadysum {TIME}", [("sum", "time", 2e-9)]),
        (f"Benchmarking sum: Analyzing\nready\n {TIME}", [("sum", "time", 2e-9)]),
        (
            "test a ... bench: 28 cycles/iter (+/- 1)\ntest b ... bench: 19 MS/s (+/- 4)\n",
            [("a", "cycles", 28), ("b", "MS/s", 19)],
        ),
    ],
)
def test_what_a_program_prints_between_results_costs_none_of_them(text, found):
    assert names_and_values(read(text)) == found


def test_a_name_that_ends_like_a_statistic_stays_whole():
    entries = read(f"{CONSOLE}BM_A_mean     7 ns     7 ns     9\n")
    assert [row for row in names_and_values(entries) if row[1] == "time"] == [
        ("BM_A", "time", 5e-9),
        ("BM_A_mean", "time", 7e-9),
    ]


@pytest.mark.parametrize(
    ("printed", "meant"),
    [
        (["A", "A-2", "A-4"], [("A", 1), ("A", 2), ("A", 4)]),
        (["A/x-2", "A/x-8"], [("A/x", 2), ("A/x", 8)]),
        (["A/size-10", "A/size-100"], [("A/size-10", 1), ("A/size-100", 1)]),
        (["A/n-16", "A/n-256"], [("A/n-16", 1), ("A/n-256", 1)]),
        (["A/size-8", "B"], [("A/size-8", 1), ("B", 1)]),
        (["A/size-8", "A/size-8-2"], [("A/size-8", 1), ("A/size-8", 2)]),
    ],
)
def test_gos_suffix_is_told_from_a_number_in_the_name(printed, meant):
    entries = read("".join(f"Benchmark{name} \t 10 \t 5 ns/op\n" for name in printed))
    assert [(each.series.benchmark, each.origin.configuration) for each in entries] == [
        (f"Benchmark{name}", f"procs={processors}") for name, processors in meant
    ]


@pytest.mark.parametrize(
    ("other", "number", "seconds"), [("5", "2,000,000", 2e-3), ("0.5", "2,000", 2e-6), ("0,5", "2,000", 2e-9)]
)
def test_the_other_numbers_of_go_decide_what_a_comma_means(other, number, seconds):
    text = f"BenchmarkA-4 10 {other} ns/op\nBenchmarkB-4 10 {number} ns/op\n"
    assert names_and_values(read(text))[1] == ("BenchmarkB", "time", seconds)
