"""Which repositories count as one project.

They are real, and get their results by `import`, which is quick.
"""

import contextlib
import json
import shutil
from pathlib import Path

import pytest

from perftui.config.home import home
from perftui.model.errors import UsageError
from tests.support.projects.result_files import changes_of, points_of, series_of, write_lines
from tests.support.projects.same_name_repos import SETTINGS, make_same_name_repos

MIXED = Path(__file__).parents[1] / "fixtures/format-1-mixed"
REMOTE = "git@example.invalid:shop/app.git"


@pytest.fixture
def namesakes(tmp_path):
    return make_same_name_repos(tmp_path)


@pytest.fixture
def import_into(perftui):
    """A function that imports a new value in a folder, and returns the project that it went into."""
    values = iter(range(1, 100))

    def import_value(folder, **fields):
        name = f"n{(value := next(values))}"
        with contextlib.chdir(folder):
            perftui.output("import", write_lines(folder / "r.jsonl", [value], name, **fields))
            (series,) = series_of(perftui, name)
        return series["project"]

    return import_value


def clone(project, path, *options):
    project.git("clone", "-q", *options, project.path.as_uri(), path)
    return path


def versions_by_track(perftui):
    return {
        (each["project"], each["benchmark"]): [point["version"] for point in each["points"]]
        for each in series_of(perftui)
    }


def test_unrelated_repositories_get_two_names_and_keep_them(namesakes, import_into):
    first, second = namesakes
    assert [import_into(each.path) for each in (first, second, first, second)] == ["app", "app-2"] * 2
    assert import_into(second.path, project="app") == "app-2"
    assert import_into(second.path, project="rival") == "rival"
    second.configure(project={"name": "app"})
    shutil.rmtree(home() / "history")
    assert import_into(second.path) == "app-2"


def test_a_new_repository_in_the_old_one_s_folder_is_another_project(namesakes, import_into):
    first, second = namesakes
    import_into(first.path)
    shutil.rmtree(first.path)
    assert import_into(second.path.rename(first.path)) == "app-2"


def test_clones_and_a_moved_folder_stay_one_project(namesakes, import_into, tmp_path):
    first, second = namesakes
    import_into(first.path), import_into(second.path)
    second.commit(), second.commit()
    assert import_into(clone(second, tmp_path / "c/app")) == "app-2"
    assert import_into(clone(second, tmp_path / "d/app", "--depth=1")) == "app-2"
    assert import_into(clone(second, tmp_path / "other-name")) == "app-2"
    assert import_into(second.path.rename(tmp_path / "renamed")) == "app-2"


def test_shallow_clones_without_a_common_commit_are_told_apart_by_their_remotes(
    namesakes, import_into, tmp_path
):
    first, second = namesakes
    found = []
    remotes = (REMOTE, "https://example.invalid/cart/app", "https://ci:token@example.invalid/shop/app")
    for project, remote in zip((first, second, first), remotes, strict=True):
        project.commit(), project.commit()
        path = clone(project, tmp_path / "ci/app", "--depth=1")
        project.git("-C", path, "remote", "set-url", "origin", remote)
        found.append(import_into(path))
        shutil.rmtree(path)
    assert [*found, import_into(first.path), import_into(second.path)] == [
        "app",
        "app-2",
        "app",
        "app",
        "app-2",
    ]


def test_a_fork_and_a_sibling_folder_are_projects_of_their_own(namesakes, import_into, tmp_path):
    first, _ = namesakes
    fork = clone(first, tmp_path / "fork")
    first.git("remote", "add", "origin", REMOTE)
    first.git("-C", fork, "remote", "set-url", "origin", "git@example.invalid:other/fork.git")
    folders = [first.path / part / "perf" for part in "xy"]
    for folder in folders:
        folder.mkdir(parents=True)
    assert [import_into(each) for each in (first.path, fork, *folders * 2)] == [
        "app",
        "fork",
        *["perf", "perf-2"] * 2,
    ]


@pytest.mark.parametrize("has_repositories", [True, False])
def test_repositories_that_format_1_mixed_are_separated(namesakes, perftui, tmp_path, has_repositories):
    """With `has_repositories`, the manifests' paths lead to the repositories, as on the original machine."""
    first, second = namesakes
    store = shutil.copytree(MIXED, tmp_path / "store")
    if has_repositories:
        for path in store.glob("runs/*/manifest.json"):
            path.write_text(path.read_text().replace("/srv/example", str(tmp_path)))
    for project in namesakes:
        project.configure(store={"url": store}, **SETTINGS)
    with contextlib.chdir(second.path):
        assert json.loads(perftui.output("collect", "--dry-run", "--json"))["missing"] == []

    # If both repositories are found, the one that had the name first keeps it, whichever collects first.
    for project in [second] if has_repositories else namesakes:
        with contextlib.chdir(project.path):
            perftui.output("collect")

    expected = {
        ("app", "a"): first.commits[:2],
        ("app-2", "a"): second.commits,
        ("app-2", "old"): second.commits[:1],
    }
    with contextlib.chdir(first.path):
        perftui.output("collect")
        assert versions_by_track(perftui) == expected
        assert [id for id, _ in points_of(perftui, "--branch", "1.x")] == first.commits[::2]
        assert {(each["project"], each["version"]) for each in changes_of(perftui)} == {
            ("app", first.commits[1]),
            ("app-2", second.commits[1]),
        }
        shutil.rmtree(home() / "history")
        assert versions_by_track(perftui) == expected
    assert list(tmp_path.glob("?/app/alerts")) == []
    assert len(list(store.glob("runs/*"))) == 3


def test_quality_does_not_pool_the_runs_of_namesakes(namesakes, perftui, tmp_path):
    store = shutil.copytree(MIXED, tmp_path / "store")
    for path in store.glob("runs/*/manifest.json"):
        path.write_text(path.read_text().replace("/srv/example", str(tmp_path)))
    with pytest.raises(UsageError, match="'app' in another repository"):
        perftui.output("quality", *store.glob("runs/*"))


def test_an_unrelated_repository_does_not_take_a_name_of_format_1(project, import_into, tmp_path):
    project.commit()
    project.configure(project={"name": "app"}, store={"url": shutil.copytree(MIXED, tmp_path / "store")})
    assert import_into(project.path) == "app-2"
