from concurrent.futures import ThreadPoolExecutor

import pytest

from perftui.model.errors import UsageError
from perftui.model.version import Version
from perftui.versions.git.repository import open_repository
from perftui.versions.lineage import Lineage
from perftui.versions.worktree.snapshot import snapshot_worktree


@pytest.fixture
def lineage(project):
    return Lineage(str(project.path))


def between(lineage, older, newer):
    return [version.id for version in lineage.between(Version(older), Version(newer))]


def spans(lineage, merge):
    return [(older.id, newer.id) for older, newer in lineage.branches(Version(merge))]


def commit_to(project, branch, start=None, **env):
    project.git("switch", "-q", *(["-c", branch, start] if start else [branch]))
    return project.commit(**env)


def test_the_commits_between_two_versions(project, lineage, merge):
    root = project.commit()
    project.git("tag", "v1")
    side = commit_to(project, "side", root)
    line = [commit_to(project, "main"), merge("side"), project.commit(), project.commit()]
    project.git("tag", "v2", line[2])
    tip = project.commit()

    assert between(lineage, root, tip) == between(lineage, side, tip) == line
    assert between(lineage, line[3], tip) == between(lineage, tip, tip) == between(lineage, tip, root) == []
    with ThreadPoolExecutor(1) as worker:
        found = worker.submit(lineage.between, Version(side), Version(tip)).result()
    assert [version.describe for version in found] == project.git("describe", "--tags", *line).split()
    assert [version.parent for version in found] == [root, *line[:-1]]


def test_the_working_tree_comes_after_head(project, lineage):
    commits = project.history(3)
    (project.path / "value").write_text("edited")
    version = snapshot_worktree(open_repository(str(project.path)))
    assert between(lineage, commits[0], version.id) == commits[1:]
    assert lineage.branches(version) == []
    assert lineage.files(version, ["value"]) == {"value": b"edited"}


def test_each_merged_branch_spans_from_its_fork_to_its_tip(project, lineage, merge):
    forks = [project.commit(), project.commit()]
    project.git("tag", "v1", forks[0])
    commit_to(project, "a", forks[0])
    tips = [project.commit(), commit_to(project, "b", forks[1])]
    plain = commit_to(project, "main")
    octopus = merge("a", "b")

    assert spans(lineage, plain) == spans(lineage, forks[0]) == []
    assert spans(lineage, octopus) == list(zip(forks, tips, strict=True))
    for span in lineage.branches(Version(octopus)):
        assert [end.describe for end in span] == [project.git("describe", "--tags", end.id) for end in span]


def test_merges_of_the_main_line_into_a_branch_are_left_out(project, lineage, merge):
    def catch_up():
        commit_to(project, "main")
        project.git("switch", "-q", "side")
        return merge("main")

    fork = project.commit()
    first = commit_to(project, "side", fork)
    catch_up()
    caught_up = catch_up()
    commit_to(project, "inner", caught_up)
    project.git("switch", "-q", "side")
    inner_merge = merge("inner")
    catch_up()
    project.git("switch", "-q", "main")
    assert spans(lineage, merge("side")) == [(fork, first), (caught_up, inner_merge)]


def test_a_branch_that_was_merged_before_starts_where_it_was(project, lineage, merge):
    earlier = commit_to(project, "side", project.commit())
    project.git("switch", "-q", "main")
    merge("side")
    tip = commit_to(project, "side")
    project.git("switch", "-q", "main")
    assert spans(lineage, merge("side")) == [(earlier, tip)]


def test_a_fork_is_found_whatever_the_dates(project, lineage, merge):
    project.commit()
    fork = project.commit()
    for day in range(10, 22):
        project.commit(GIT_COMMITTER_DATE=f"2020-01-{day}T00:00:00Z")
    tip = commit_to(project, "side", fork)
    project.git("switch", "-q", "main")
    assert spans(lineage, merge("side")) == [(fork, tip)]


@pytest.mark.parametrize("length", [1, 3])
def test_an_unrelated_branch_starts_at_its_root(project, lineage, merge, length):
    project.commit()
    project.git("switch", "-q", "--orphan", "pages")
    pages = [project.commit() for _ in range(length)]
    project.git("switch", "-q", "main")
    assert spans(lineage, merge("pages")) == ([(pages[0], pages[-1])] if length > 1 else [])


def test_a_branch_that_a_shallow_clone_cuts_off(project, merge, tmp_path):
    commit_to(project, "side", project.commit())
    project.commit()
    project.git("switch", "-q", "main")
    merged = merge("side")
    project.git("clone", "-q", "--depth=2", project.path.as_uri(), "../clone")
    with pytest.raises(UsageError, match=r"^The history breaks off .*git fetch --unshallow"):
        spans(Lineage(str(tmp_path / "clone")), merged)


def test_files_by_globs(project, lineage):
    links = {"link": "in/b.py", "loop": "loop", "dangling": "nowhere"}
    for name, target in links.items():
        (project.path / name).symlink_to(target)
    project.git("add", "-A")
    version = Version(project.commit({name: name for name in ("a.py", "in/b.py", "in/deep/a.py", "in/[x]")}))
    for pattern, paths in {
        "*.py": ["a.py"],
        "./in/*.py": ["in/b.py"],
        "**/a.py": ["a.py", "in/deep/a.py"],
        "in/**": ["in/[x]", "in/b.py", "in/deep/a.py"],
        "in/[[]x]": ["in/[x]"],
        "in": [],
        ".": [],
    }.items():
        assert lineage.files(version, [pattern]) == {path: path.encode() for path in paths}
    assert lineage.files(version, list(links)) == {name: text.encode() for name, text in links.items()}


def test_what_is_gone_is_explained(project, lineage, tmp_path):
    commits = [project.commit() for _ in range(3)]
    with pytest.raises(UsageError, match="not a folder"):
        spans(Lineage(str(tmp_path / "gone")), commits[0])
    (project.path / ".git/objects" / commits[1][:2] / commits[1][2:]).unlink()
    with pytest.raises(UsageError, match=f"Commit {commits[1][:10]} is not in"):
        lineage.files(Version(commits[1]), ["*"])
    with pytest.raises(UsageError, match="Fetch what it lacks"):
        between(lineage, commits[0], commits[2])


def test_a_branch_has_a_fork_before_and_after_its_merge(project, lineage, merge):
    root, fork = project.commit(), project.commit()
    side = commit_to(project, "side", fork)
    line = [commit_to(project, "main"), merge("side"), project.commit()]

    assert [lineage.fork(Version(side), Version(each)).id for each in line] == [fork] * 3
    assert [lineage.fork(Version(each), Version(line[2])) for each in (root, fork, *line)] == [None] * 5
