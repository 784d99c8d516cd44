import contextlib

import pytest

from perftui.formats.registry import FORMATS, Source, read_round, read_source, recognise
from perftui.model.errors import ResultError
from tests.formats.saved import read, source, text_of

FILES = {
    "jmh.json": "jmh",
    "jmh.csv": "jmh-csv",
    "jmh-german.scsv": "jmh-csv",
    "pytest-benchmark.json": "pytest-benchmark",
    "pytest-benchmark-saved.json": "pytest-benchmark",
    "go.txt": "go",
    "go.jsonl": "go",
    "criterion.txt": "criterion",
    "criterion-bencher.txt": "criterion",
    "google-benchmark.json": "google-benchmark",
    "google-benchmark.csv": "google-benchmark",
    "google-benchmark.txt": "google-benchmark",
    "hyperfine.json": "hyperfine",
    "hyperfine.csv": "hyperfine",
    "junit-pytest.xml": "junit",
    "junit-surefire.xml": "junit",
    "vitest-1.json": "vitest",
    "vitest-3.json": "vitest",
    "vitest-5.json": "vitest",
    "pyperf.json": "pyperf",
    "catch2.xml": "catch2",
    "benchmarkdotnet.json": "benchmarkdotnet",
    "bmf.json": "bmf",
    "data.js": "github-action-benchmark",
}
NEWER = ("vitest", "pyperf", "catch2", "benchmarkdotnet", "bmf", "github-action-benchmark")
WRITTEN = {
    "csv": "version,benchmark,metric,unit,better,value,iteration\n1.0,Café.adds,time,s,lower,0.5,1\n",
    "hopper": "Project;Version;SHA;Configuration;Test;RawVal\nShop;1.0;-;Duration;Café.adds;0.5\n",
    "lines": '{"name": "café", "unit": "µs", "values": [1.5]}\n',
    "regression-xml": '<project name="a">\n<benchmark><id>é</id><score>1.5</score></benchmark></project>\n',
}
TEXTS = {name: text_of(name) for name in FILES} | WRITTEN
LOG = '[INFO] "Making <a> & more\n{"benchmark": "a", "context": 1}\nTests run: 1, Failures: 0; done\n\n'
WAYS_TO_SAVE = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "a NUL in the log": lambda text: f"a\0b\0\n{text}",
    "no last line feed": str.rstrip,
    "blank rows": lambda text: text.replace("\n", "\n\n"),
    "log": lambda text: f"{LOG}{text}\n{LOG}",
    "colours": lambda text: "".join(f"\x1b[32m{line}\x1b[0m\n" for line in text.splitlines()),
    "tput": lambda text: "".join(f"{line}\x1b(B\x1b[m\n" for line in text.splitlines()),
    "stamps": lambda text: "".join(f"2024-03-01T12:00:00.1234567Z {line}\n" for line in text.splitlines()),
}


def test_each_format_is_recognised_by_its_content():
    assert {name: recognise(source(text)) for name, text in TEXTS.items()} == FILES | {k: k for k in WRITTEN}
    assert {*FILES.values(), *WRITTEN, "asv"} == set(FORMATS)


@pytest.mark.parametrize("saving", WAYS_TO_SAVE)
def test_how_a_file_was_saved_makes_no_difference(saving):
    for name, text in TEXTS.items():
        assert read(WAYS_TO_SAVE[saving](text)) == read(text), name


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
def test_other_encodings_are_refused_unless_the_import_is_an_old_one(encoding):
    for name, text in TEXTS.items():
        text = f"Grüße\n{text}"
        with pytest.raises(ResultError, match=r"^it is not UTF-8 text \(line \d .*iconv"):
            read(text.encode(encoding))
        # Without a byte-order mark, UTF-32 was never read.
        if encoding != "utf-32-be" and FILES.get(name) not in NEWER:
            stored = Source("", {"": text.encode(encoding)}, is_format_1=True)
            assert [each.series for each in read_source(stored)] == [each.series for each in read(text)], name


def test_a_companion_file_in_another_encoding_is_named():
    files = {"r.json": text_of("asv/box/4ca5bc9f-existing-python.json").encode(), "machine.json": b"\xe9\n"}
    with pytest.raises(ResultError, match=r"^machine\.json is not UTF-8 text"):
        list(read_source(Source("", files)))


@pytest.mark.parametrize(
    "name", ["jmh.json", "jmh.csv", "junit-pytest.xml", "hyperfine.json", "go.txt", "lines"]
)
def test_joined_files_give_the_results_of_each(name):
    assert read(f"\ufeff{TEXTS[name]}\n" * 2) == read(TEXTS[name]) * 2


@pytest.mark.parametrize("name", [name for name in TEXTS if name.endswith(("json", "xml", "lines", "js"))])
def test_a_document_that_is_cut_anywhere_is_refused(name):
    text = TEXTS[name].strip()
    for end in range(1, len(text), len(text) // 100 + 1):
        with pytest.raises(ResultError):
            read(text[:end])


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("jmh.csv", '"us/o'),
        ("jmh.csv", '"avgt",1'),
        ("go.txt", "70.46 ns/o"),
        ("go.txt", "70.4"),
        ("go.jsonl", '"pass'),
        ("criterion.txt", "67.6"),
        ("criterion-bencher.txt", "87 n"),
        ("hopper", "Caf"),
    ],
)
def test_a_line_that_is_cut_is_refused(name, end):
    with pytest.raises(ResultError, match="cut short"):
        read(TEXTS[name][: TEXTS[name].index(end) + len(end)])


@pytest.mark.parametrize("name", TEXTS)
def test_damage_is_an_error_of_the_result_and_no_crash(name):
    text, format = TEXTS[name], FILES.get(name, name)
    for at in range(0, len(text), len(text) // 40 + 1):
        for damaged in (text[:at], text[at:], text[:at] + text[at + 7 :], f"{text[:at]}9e999{text[at:]}"):
            with contextlib.suppress(ResultError):
                assert all(entry.series.values for entry in read(damaged, format))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "it is empty"),
        ("[\n]\n", "it is empty"),
        (b"\x1f\x8b\x08\x00", "unpack it"),
        ("Some notes\n", "no results in a format"),
        ("Benchmark  Mode  Cnt  Score  Error  Units\n", "-rf json"),
        (text_of("asv/benchmarks.json"), "whole results folder"),
        (TEXTS["go.txt"] + TEXTS["criterion.txt"], "go and criterion; choose one with --format"),
        (TEXTS["jmh.csv"].splitlines()[0], "no result in the format jmh-csv"),
        (TEXTS["jmh.json"].replace("shop", "\\ud800"), "not JSON"),
    ],
    ids=lambda each: ascii(each[:20]),
)
def test_a_refusal_gives_its_reason(content, reason):
    with pytest.raises(ResultError, match=reason):
        read(content)


def test_a_named_format_resolves_an_ambiguous_file():
    assert read(TEXTS["go.txt"] + TEXTS["criterion.txt"], "go") == read(TEXTS["go.txt"])
    with pytest.raises(ResultError, match="Did you mean 'hopper'"):
        read("", "hoper")


def test_what_a_report_quotes_is_no_result():
    quoted = f"<system-out>\n{TEXTS['go.txt']}</system-out></testsuite>"
    assert recognise(source(TEXTS["junit-surefire.xml"].replace("</testsuite>", quoted))) == "junit"


def test_results_are_found_after_a_long_log():
    assert read("compiling\n" * 120_000 + TEXTS["lines"]) == read(TEXTS["lines"])


def test_only_a_round_has_a_limit_on_series():
    text = "".join(f"Benchmark{number} 1 2 ns/op\n" for number in range(10_001))
    assert len(read(text)) == 10_001
    with pytest.raises(ResultError, match="more than 10,000 series"):
        read_round(text, "go")


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("hyperfine", "command,mean,stddev,median\nls,5,1,4\n"),
        ("hyperfine", '{"results": [{"command": "ls", "mean": 5, "median": 4}]}'),
        ("pytest-benchmark", '{"benchmarks": [{"fullname": "t", "stats": {"mean": 5, "median": 4}}]}'),
        (
            "google-benchmark",
            '{"benchmarks": [{"name": "a_mean", "real_time": 5e9}, {"name": "a_median", "real_time": 4e9}]}',
        ),
    ],
)
def test_of_a_summary_a_measured_round_takes_the_mean_and_an_import_the_median(format, text):
    (measured,) = read_round(text, format)
    (imported,) = read_source(Source("", {"": text.encode()}), format)
    assert (measured.values, measured.medians, imported.series.values) == ((5,), (4,), (4,))
