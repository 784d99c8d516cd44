"""The encoding in which a command prints its results, in real runs."""

import pytest

RESULT = '{"name": "größe", "unit": "ms", "values": [2]}\n'


def configure(project, output):
    project.commit({"value": "1"})
    (project.path / "results").write_bytes(output)
    project.git("add", "results")
    project.commit({"value": "2"})
    project.configure(
        harness={"run": "cat results", "format": "lines"},
        versions={"commits": ["main"]},
        measure={"rounds": 1},
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "output",
    [RESULT.encode("utf-8-sig"), RESULT.encode("utf-16"), b"\x00\xe9 log\n" + RESULT.encode()],
    ids=["utf-8 with a mark", "utf-16 with a mark", "stray bytes in the log"],
)
def test_names_arrive_whole(project, perftui, output):
    configure(project, output)
    perftui("run")
    assert {(row["benchmark"], *row["values"]) for row in perftui.rows()} == {("größe", 0.002)}


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-32"])
def test_other_encodings_fail_the_round_with_the_cause(project, perftui, encoding):
    configure(project, RESULT.encode(encoding))
    perftui("run", expect=3)
    assert perftui.rows() == []
    assert "iconv" in perftui.report()["gaps"][0]["detail"]
