"""`versions.tags` in a repository with release branches."""

import pytest

from perftui.config.load import load_config
from perftui.config.schema import Versions
from perftui.history.collect.uncollected import Coverage, find_uncollected
from perftui.model.version import Version
from perftui.versions.git.repository import open_repository
from perftui.versions.lineage import Lineage
from perftui.versions.select import extended_versions, select_versions, skipped_tags


@pytest.fixture
def tags(project, merge):
    """The commits by tag. 1.x is merged after v2, 2.x is merged before v3, and 3.x is not merged."""
    tags = {}

    def release(name, branch, start=None, **env):
        if tags:
            project.git("switch", "-q", *(["-c", branch, start] if start else [branch]))
        tags[name] = project.commit(**env)
        project.git("tag", name)

    release("v1", "main")
    release("v2", "main")
    release("v2.1", "2.x", "v2")
    release("v1.1", "1.x", "v1")
    release("v1.2", "1.x", GIT_COMMITTER_DATE="2001-01-01T00:00:00Z")
    project.git("switch", "-q", "main")
    merge("2.x")
    merge("1.x")
    release("v3", "main")
    release("v3.1", "3.x", "v3")
    project.git("switch", "-q", "main")
    return tags


def names(versions):
    return " ".join(each.describe for each in versions)


@pytest.mark.parametrize(
    ("keys", "expected", "is_warned"),
    [
        ({}, "v1 v1.1 v1.2 v2 v2.1 v3", True),
        ({"range": "v2..main"}, "v1.1 v1.2 v2 v2.1 v3", True),
        ({"range": "v1.1..v3"}, "v1.1 v1.2 v2 v2.1 v3", False),
        ({"range": "v1..3.x"}, "v1 v1.1 v1.2 v2 v2.1 v3 v3.1", False),
        ({"tags": "v1.*"}, "v1.1 v1.2", False),
    ],
)
def test_merged_tags_follow_their_fork_and_unmerged_ones_are_named(project, tags, keys, expected, is_warned):
    repository, settings = open_repository(str(project.path)), Versions(**{"tags": "v*", **keys})
    assert names(select_versions(repository, settings)) == expected
    assert ["(v3.1)" in each for each in skipped_tags(repository, settings)] == [True] * is_warned


def test_a_run_is_extended_by_the_tags_of_a_parallel_branch(project, tags):
    repository, settings = open_repository(str(project.path)), Versions(tags="v*", range="v1..v2")
    known = select_versions(repository, settings)
    assert names(extended_versions(repository, settings, known, "v2..main")) == "v1 v1.1 v1.2 v2 v2.1 v3"


def test_collect_measures_a_new_tag_beside_the_last_one_of_the_main_line(project, tags):
    done = {tags[name] for name in ("v1", "v1.1", "v1.2")}
    config = load_config(project.configure(versions={"tags": "v*", "range": "v1..v3"}))
    uncollected = find_uncollected(config, Coverage(done, done, done))
    assert (names(uncollected.missing), names(uncollected.versions)) == ("v2 v2.1 v3", "v1 v1.2 v2 v2.1 v3")


def test_only_tags_on_different_branches_have_a_fork(project, tags):
    lineage, versions = Lineage(str(project.path)), {name: Version(id) for name, id in tags.items()}
    assert lineage.fork(versions["v1.2"], versions["v2.1"]).id == tags["v1"]
    assert lineage.fork(versions["v1.2"], versions["v3"]).id == tags["v1"]
    assert lineage.fork(versions["v2"], versions["v3"]) is None
