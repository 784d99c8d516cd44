"""Which line imported results are on."""

import contextlib
import json

import pytest

from tests.support.projects.result_files import changes_of, points_of

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def in_project(project):
    with contextlib.chdir(project.path):
        yield


@pytest.fixture
def results(tmp_path):
    """A function that writes a file with a value for each version, and returns its path."""

    def results(values, **fields):
        lines = ({"name": "a", "version": id, "unit": "s", "values": [each], **fields} for id, each in values)
        path = tmp_path / f"{len(list(tmp_path.glob('*.jsonl')))}.jsonl"
        path.write_text("\n".join(map(json.dumps, lines)))
        return path

    return results


def line(perftui, *flags):
    return [id for id, _ in points_of(perftui, *flags)]


def main_and_side(project):
    """Return the commits of main, and those of `side`, which leaves it at the fourth."""
    main = [project.commit() for _ in range(4)]
    project.git("switch", "-q", "-c", "side")
    side = [project.commit({"side": str(number)}) for number in range(4)]
    project.git("switch", "-q", "main")
    return main + [project.commit() for _ in range(4)], side


@pytest.mark.parametrize("case", ["config", "no config", "deleted", "merged"])
def test_commits_of_another_branch_are_no_step_on_main(project, perftui, results, case):
    main, side = main_and_side(project)
    if case == "config":
        project.configure()
    elif case == "merged":
        project.git("merge", "-q", "--no-edit", "side")
    elif case == "deleted":
        project.git("branch", "-D", "side")
    name = f"detached-{side[0][:7]}" if case == "deleted" else "side"

    summary = perftui.output("import", results([(id, 2 if id in side else 1) for id in main + side]))

    assert f"on {name}" in summary
    assert line(perftui) == main
    assert line(perftui, "--branch", name) == main[:4] + side
    found = changes_of(perftui, "--branch", "*")
    assert [(each["branch"], each["version"]) for each in found] == [(name, side[0])]


def test_a_shallow_clone_of_one_branch_keeps_its_commit_off_main(project, perftui, results, tmp_path):
    main, side = main_and_side(project)
    for name, id in {"main": main[-1], "side": side[-1]}.items():
        project.git("clone", "-q", "--depth", "1", "-b", name, project.path.as_uri(), tmp_path / name)
        with contextlib.chdir(tmp_path / name):
            perftui("import", results([(id, 1)]), "--project", "shop")
    assert (line(perftui), line(perftui, "--branch", "side")) == (main[-1:], side[-1:])


def test_a_named_branch_gets_its_fork_from_the_clone_and_leaves_main_its_commits(project, perftui, results):
    main, side = main_and_side(project)
    perftui("import", results([(side[2], 2)]), "--branch", "pr-7")
    done = perftui("import", results([(main[1], 1), (side[0], 2)]), "--branch", "pr-7")
    assert "--branch does not move 1 version that the main line, main, has" in done.stderr
    perftui("import", results([(main[6], 1)]), "--branch", "main")
    assert line(perftui) == [main[1], main[6]]
    assert line(perftui, "--branch", "pr-7") == [main[1], side[0], side[2]]


def test_labels_are_ordered_by_time_and_a_file_can_be_moved_afterwards(perftui, results):
    perftui("import", results([("v1", 1)], time=100))
    perftui("import", results([("b2", 2)], time=300), "--branch", "beta")
    perftui("import", forgotten := results([("b1", 2)], time=200))
    perftui("import", forgotten, "--branch", "beta")
    assert (line(perftui), line(perftui, "--branch", "beta", "--rebuild")) == (["v1"], ["b1", "b2"])
    assert "is not a branch's name" in perftui.refusal("import", forgotten, "--branch", "release/*")


@pytest.mark.parametrize("label", ["nightly7", "f4"])
def test_a_branch_of_labels_does_not_disturb_a_clone(project, perftui, results, label):
    commit = project.history(1)[0]
    project.configure()
    project.git("remote", "add", "origin", project.path)
    perftui("import", results([(label, 2)]), "--branch", "origin/beta")

    perftui("import", results([(commit, 1)]))

    assert (line(perftui, "--rebuild"), line(perftui, "--branch", "beta")[-1]) == ([commit], label)


def test_a_tag_or_a_branch_may_look_like_a_number(project, perftui, results):
    main, side = main_and_side(project)
    project.git("tag", "2024", main[0])
    project.git("branch", "f1", side[0])

    perftui("import", results([(main[1], 1), ("2024", 1), ("f1", 1)]))

    assert (line(perftui), line(perftui, "--branch", "f1")[-1]) == (main[:2], side[0])


def test_the_branch_survives_the_quarantine(perftui, results):
    perftui("import", results([("v1", 1)]))
    for version, retry_flags in {"b1": (), "c1": ("--branch", "gamma")}.items():
        text = (path := results([(version, 2)])).read_text()
        path.write_text(text[:-5])
        perftui("import", path, "--branch", "beta", expect=3)
        (entry,) = json.loads(perftui.output("quarantine", "--json"))["files"]
        with open(entry["copy"], "w") as copy:
            copy.write(text)
        perftui("quarantine", "retry", *retry_flags)
    lines = [line(perftui, "--branch", name) for name in ("main", "beta", "gamma")]
    assert lines == [["v1"], ["b1"], ["c1"]]
