"""`perftui import`, the quarantine and the index, through the command line."""

import contextlib
import csv
import gzip
import io
import json
import shlex
import shutil
import sqlite3
from pathlib import Path

import pytest

from perftui.config.home import home
from perftui.history.index.database import MIGRATIONS, connect
from perftui.model.errors import PerftuiError, UsageError
from tests.support.projects.result_files import changes_of, points_of, series_of, write_lines


@pytest.fixture(autouse=True)
def in_project(project):
    with contextlib.chdir(project.path):
        yield


def stored():
    return sorted((home() / "store").rglob("*.gz"))


def test_importing_again_adds_only_what_is_new(project, perftui):
    file = write_lines(project.path / "results.jsonl", [1.0, 2.0])
    perftui.output("import", file)
    before = series_of(perftui), stored()

    copy = project.path / "copy.txt"
    copy.write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-16"))
    perftui.output("import", file, copy)
    assert (series_of(perftui), stored()) == before

    with file.open("a") as grown:
        grown.write(write_lines(copy, [2.5, 3.0], first=1).read_text())
    perftui.output("import", file)
    points = series_of(perftui)[0]["points"]
    assert [(each["version"], each["value"], each["rounds"]) for each in points] == [
        ("v0", 1.0, 1),
        ("v1", 2.25, 2),
        ("v2", 3.0, 1),
    ]


def test_a_dry_run_prints_the_rows_of_an_export_and_stores_nothing(project, perftui):
    file = write_lines(project.path / "results.jsonl", [1500], unit="ms", size=8)
    (row,) = map(json.loads, perftui.output("import", file, "--dry-run", "--version", "1.2").splitlines())
    assert row == {
        "schema": 1,
        "version": "1.2",
        "benchmark": "parse[size=8]",
        "metric": "time",
        "unit": "s",
        "better": "lower",
        "values": [1.5],
        "configuration": "default",
        "instance": "imported",
        "block": 1,
        "round": 1,
        "phase": "plan",
    }
    assert not home().exists()


def test_a_broken_file_waits_in_quarantine_until_it_is_fixed(project, perftui):
    good = write_lines(project.path / "good.jsonl", [1.0])
    bad = project.path / "bad.jsonl"
    bad.write_text('{"name": "sort", "version": "v0", "unit": "s", "values": ["fast"]}\n')
    junk = project.path / "junk.txt"
    junk.write_text("Nothing to see.\n")

    perftui("import", bad, good, junk, expect=3)
    bad.unlink()

    assert [each["benchmark"] for each in series_of(perftui)] == ["parse"]
    first, second = json.loads(perftui.output("quarantine", "--json"))["files"]
    assert "line 1" in first["reason"]
    assert first["reason"] in perftui.output("quarantine")
    copy = Path(first["copy"])
    copy.write_text(copy.read_text().replace('"fast"', "4"))
    perftui("quarantine", "retry", expect=3)
    assert points_of(perftui, "sort") == [("v0", 4.0)]
    assert "Name the files" in perftui.refusal("quarantine", "drop")
    assert "no file" in perftui.refusal("quarantine", "drop", first["id"])
    perftui.output("quarantine", "drop", second["id"])
    assert json.loads(perftui.output("quarantine", "--json"))["files"] == []


def test_results_without_a_version_move_to_the_one_that_is_given_later(project, perftui):
    commit = project.commit(subject="Parse faster")
    project.git("tag", "v1.0")
    file = project.path / "out.txt"
    file.write_text('{"unit": "s", "values": [2]}\n')
    assert "--version" in perftui("import", file).stderr
    assert points_of(perftui)[0][0].startswith("unversioned-")

    perftui.output("import", file, "--version", "v1.0")
    assert points_of(perftui) == [(commit, 2.0)]
    assert "Parse faster" in perftui.output("history", "main")


def test_commits_come_in_the_order_of_their_parents_and_another_project_keeps_its_own_tags(project, perftui):
    commits = [project.commit(GIT_COMMITTER_DATE=f"202{9 - number}-01-01T00:00:00Z") for number in range(3)]
    project.git("tag", "v0")
    project.configure()
    for number in (2, 0, 1):
        perftui.output("import", write_lines(project.path / "r", [number]), "--version", commits[number][:8])
    perftui.output("import", write_lines(project.path / "r", [7]), "--project", "rival")

    assert points_of(perftui, "--project", "project") == list(zip(commits, [0, 1, 2], strict=True))
    assert points_of(perftui, "--project", "rival") == [("v0", 7)]


def test_imported_changes_are_suspected_and_their_command_confirms_them(project, perftui):
    commits = project.history(versions=1, benchmarks=["a", "b"])
    for value in "1112222":
        project.commit({"value": value})
    project.configure(measure={"confirm": True})
    rows = (
        {"name": "a", "version": id, "unit": "ms", "values": [1 if at < 4 else 2]}
        for at, id in enumerate(commits)
    )
    (project.path / "old.jsonl").write_text("\n".join(map(json.dumps, rows)))

    output = perftui.output("import", "old.jsonl")

    (change,) = changes_of(perftui)
    assert (change["version"], change["status"], change["direction"]) == (
        commits[4],
        "suspected",
        "regression",
    )
    assert change["ratio"] == pytest.approx(2)
    assert change["command"] in output
    perftui(*shlex.split(change["command"])[1:])
    assert [(each["version"], each["status"]) for each in changes_of(perftui)] == [(commits[4], "confirmed")]


def test_a_benchmark_keeps_its_past_when_it_is_renamed_or_retired(project, perftui):
    perftui.output("import", write_lines(project.path / "r", [1, 2], "old/small"))
    perftui.output("import", write_lines(project.path / "r", [3], "middle/small", first=2))
    perftui.output("import", write_lines(project.path / "r", [4], "new/small", first=3))
    perftui.output("import", write_lines(project.path / "r", [9], "older", first=1))
    project.configure(history={"renamed": {"old": "middle", "middle": "new"}, "retired": ["older"]})

    (series,) = series_of(perftui)
    assert (series["benchmark"], series["first"], series["last"]) == ("new/small", "v0", "v3")
    assert points_of(perftui, "old/small") == [("v0", 1), ("v1", 2), ("v2", 3), ("v3", 4)]
    retired = series_of(perftui, "--retired")[1]
    assert (retired["benchmark"], retired["retired"], retired["first"], retired["last"]) == (
        "older",
        True,
        "v1",
        "v1",
    )
    project.configure(history={"renamed": {"a": "b", "b": "a"}})
    assert "back to itself" in perftui.refusal("history")


def test_the_history_as_a_table_a_chart_and_csv(project, perftui):
    perftui.output("import", write_lines(project.path / "r", [1] * 4 + [2] * 4, "=parse[bold]"))
    assert "2 s" in perftui.output("history").splitlines()[2]
    table = perftui.output("history", "parse", "--last", 5).splitlines()
    assert [line.split()[0] for line in table] == ["=parse[bold]", "VERSION", "v3", "v4", "v5", "v6", "v7"]
    assert "+100%" in table[3]
    chart = perftui.output("history", "parse", "--format", "chart").splitlines()
    assert chart[1].index("╭") == chart[10].index("╯") == chart[11].index("△")
    rows = list(csv.DictReader(io.StringIO(perftui.output("history", "--format", "csv"))))
    assert [(row["benchmark"], row["value"]) for row in rows[3:5]] == [
        ("'=parse[bold]", "1.0"),
        ("'=parse[bold]", "2.0"),
    ]
    assert "Did you mean 'project'" in perftui.refusal("history", "--project", "projetc")
    assert "no benchmark 'sort'" in perftui.refusal("history", "sort")


def test_the_index_is_rebuilt_from_the_store(project, perftui):
    perftui.output("import", write_lines(project.path / "r", [1, 2]))
    first = stored()
    perftui.output("import", write_lines(project.path / "r", [3], first=2))
    whole = series_of(perftui)

    shutil.rmtree(home() / "history")
    assert series_of(perftui) == whole

    (index,) = (home() / "history").glob("*.sqlite")
    index.write_bytes(b"damaged" * 1000)
    with pytest.raises(PerftuiError, match="Nothing is lost"):
        perftui.output("history")
    assert series_of(perftui) == whole

    (second,) = set(stored()) - set(first)
    second.write_bytes(second.read_bytes()[:-5])
    assert "is damaged" in perftui("history", "--rebuild").stderr
    second.unlink()
    assert perftui("history").stderr == ""
    assert points_of(perftui) == [("v0", 1), ("v1", 2)]


@pytest.mark.slow
def test_several_writers_lose_nothing(project, perftui):
    files = [write_lines(project.path / f"{number}", [number] * 300, f"b{number}") for number in range(4)]
    shared = write_lines(project.path / "shared", range(300), "shared")
    writers = [perftui.start("import", shared, file) for file in files]
    assert [writer.wait() for writer in writers] == [0] * 4, [each.output.read_text() for each in writers]
    found = series_of(perftui)
    assert [sum(point["rounds"] for point in each["points"]) for each in found] == [300] * 5
    assert series_of(perftui, "--rebuild") == found


def test_a_migration_keeps_the_rows_and_a_failed_one_changes_nothing(tmp_path):
    path = tmp_path / "index.sqlite"
    with contextlib.closing(connect(path)) as database:
        database.execute("INSERT INTO objects VALUES ('kept', '')")
    step = "ALTER TABLE objects ADD COLUMN size INTEGER DEFAULT 7"
    with pytest.raises(sqlite3.OperationalError):
        connect(path, [*MIGRATIONS, f"{step}; DROP TABLE nothing"])
    with contextlib.closing(connect(path, [*MIGRATIONS, step])) as database:
        assert database.execute("SELECT name, size FROM objects").fetchall() == [("kept", 7)]
    with pytest.raises(UsageError, match="newer perftui"):
        connect(path)


def test_a_folders_files_arrive_in_the_order_of_their_numbers(project, perftui):
    (folder := project.path / "old").mkdir()
    for number in range(8, 12):
        write_lines(folder / f"build-{number}.json", [number], first=number)
    perftui.output("import", folder)
    assert [id for id, _ in points_of(perftui)] == ["v8", "v9", "v10", "v11"]


def test_rounds_without_a_version_can_be_numbered(project, perftui):
    values = [1] * 12 + [2] * 12
    lines = (json.dumps({"name": name, "unit": "s", "values": [each]}) for each in values for name in "ab")
    (file := project.path / "log").write_text("\n".join(lines))
    assert "its 24 rounds" in perftui("import", file).stderr
    assert "another version" in perftui("import", file).stderr

    perftui.output("import", file, "--version", "b{n}")

    assert points_of(perftui, "b") == [(f"b{number}", each) for number, each in enumerate(values, 1)]
    assert [each["version"] for each in changes_of(perftui)] == ["b13", "b13"]
    assert series_of(perftui) == series_of(perftui, "--rebuild")
    refused = perftui("import", write_lines(file, [1]), "--version", "b{n}", expect=3)
    assert "already names a version" in refused.stderr


@pytest.mark.slow
def test_a_runs_csv_imports_as_its_jsonl_does_and_changes_nothing(project, perftui):
    project.history(2, ["=a,b"])
    project.configure(fleet={"local": 1})
    perftui("run")
    before = series_of(perftui)
    for format in ("csv", "jsonl"):
        perftui.output("export", "--format", format, "-o", format)

    assert perftui.output("import", "--dry-run", "csv") == perftui.output("import", "--dry-run", "jsonl")
    assert "jsonl: nothing new" in perftui("import", "csv", "jsonl").stderr
    assert series_of(perftui) == before


def test_the_list_keeps_long_names_whole_and_has_those_without_a_unit(project, perftui):
    name = "org.example." * 20 + "parse"
    perftui.output("import", write_lines(project.path / "r", [1], name))
    (project.path / "r").write_text("Project;Version;SHA;Configuration;Test;RawVal\nproject;v0;-;-;sort;2\n")
    perftui.output("import", "r")
    assert [line.split()[-1] for line in perftui.output("history").splitlines()[2:]] == [name, "sort"]


def test_a_change_below_zero_is_not_given_as_a_percentage(project, perftui):
    output = perftui.output("import", write_lines(project.path / "r", [-10] * 4 + [-20] * 4, unit="dB"))
    assert "went from -10 dB to -20 dB" in output
    assert "%" not in perftui.output("history", "parse")


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cp1250", "utf-16-le", "utf-32"])
def test_a_file_in_another_encoding_stays_in_quarantine_until_it_is_converted(project, perftui, encoding):
    file = project.path / "results.jsonl"
    file.write_text('{"name": "żółw", "version": "v0", "unit": "s", "values": [4]}\n', encoding)

    perftui("import", file, expect=3)
    perftui("quarantine", "retry", expect=3)

    (entry,) = json.loads(perftui.output("quarantine", "--json"))["files"]
    assert "is not UTF-8 text (line 1 " in entry["reason"]
    assert stored() == []
    copy = Path(entry["copy"])
    copy.write_text(copy.read_text(encoding), "utf-8")
    perftui("quarantine", "retry")
    assert points_of(perftui, "żółw") == [("v0", 4.0)]
    assert json.loads(gzip.decompress(stored()[0].read_bytes()).splitlines()[1])["guesses_encoding"] is False
