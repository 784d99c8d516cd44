"""Which line each commit is on. The repositories and the store are real, and the runs are made up."""

import itertools
import time
from contextlib import closing
from types import SimpleNamespace

import pygit2
import pytest

from perftui.config.load import load_config
from perftui.config.schema import Store
from perftui.history.branches.of_import import name_imported
from perftui.history.branches.of_run import record_run
from perftui.history.branches.update import place_commits, update_branches
from perftui.history.collect.branches import choose_targets
from perftui.history.collect.follow import record_targets, uncollected_of
from perftui.history.collect.uncollected import read_coverage
from perftui.history.index.database import MIGRATIONS, connect
from perftui.history.index.query import History
from perftui.history.indexed import open_indexed_history
from perftui.history.model import RunFacts, RunSummary, VersionValue
from perftui.model.errors import UsageError
from perftui.model.results import Better, SeriesKey
from perftui.versions.git.descriptions import as_version


class Scenario:
    """Commits are named by letters, and all have the same date."""

    def __init__(self, project, indexed):
        self.project, self.indexed, self.ids, self._runs = project, indexed, {}, itertools.count()

    def commit(self, letters, branch=None, start=None):
        if branch:
            self.project.git("switch", "-q", *(["-C", branch, self.ids[start]] if start else [branch]))
        for letter in letters:
            self.ids[letter] = self.project.commit(subject=letter, GIT_COMMITTER_DATE="2024-01-01T12:00:00Z")

    def config(self, repo=".", **tables):
        return load_config(self.project.configure(project={"name": "shop", "repo": repo}, **tables))

    def clone(self, *options):
        path = self.project.path.with_name(f"clone-{next(self._runs)}")
        self.project.git("clone", "-q", *options, self.project.path.as_uri(), path)
        return path

    def store(self, letters, values=None, collected=None):
        """Add a run that records no branches, as those of earlier releases. Return its start and versions."""
        repository, now = pygit2.Repository(self.project.path), time.time()
        versions = tuple(as_version(repository[self.ids[each]], "") for each in letters)
        facts = RunFacts(
            f"r{next(self._runs)}", "", "shop", "default", "", "", now, 1, None, None, (), collected
        )
        levels = tuple(
            VersionValue(at, each, None, None, (each,))
            for at, each in enumerate(values or [1] * len(letters))
        )
        series = ((SeriesKey("a", "time", "s", Better.LOWER), levels),)
        covered = tuple(each.id for each in versions)
        summary = RunSummary(facts, versions, (), series, (), collected is not None, covered=covered)
        self.indexed.stored_history.add_run(summary, 1)
        self.indexed.catch_up()
        return now, versions

    def run(self, letters, values=None, repo=".", **tables):
        created, versions = self.store(letters, values)
        manifest = SimpleNamespace(project="shop", created=created)
        record_run(self.indexed.stored_history, self.config(repo, **tables), manifest, versions, True)
        self.indexed.catch_up()

    def collect(self, repo=".", **tables):
        """Do what `collect` does, and return the letters of each run."""
        config, runs = self.config(repo, **tables), []
        targets = choose_targets(config, (), self.indexed.stored_history.latest_branch_record("shop"))
        list(record_targets(self.indexed, config, targets, config.collect.branches))
        for target in targets.targets:
            coverage = read_coverage(self.indexed.database, config, "default", target.name)
            if versions := uncollected_of(targets, target, config, coverage, False)[0].versions:
                if config.versions.tags:
                    planned = [each.id for each in versions]
                    update_branches(self.indexed, "shop", targets.main, targets.refs, planned=planned)
                runs.append("".join(each.subject for each in versions))
                self.store(runs[-1], collected=target.name)
        return runs

    def lines(self):
        history = self.indexed.history()
        return {
            branch.name: "".join(each.subject for each in history.versions("shop", branch.name))
            for branch in history.branches("shop")
        }


@pytest.fixture
def scenario(project, tmp_path):
    """The main branch has a, b, c and d. `side` leaves it at b, has x and y, and is checked out."""
    with open_indexed_history(Store(url=str(tmp_path / "store")), pytest.fail) as indexed:
        scenario = Scenario(project, indexed)
        scenario.commit("abcd")
        scenario.commit("xy", "side", "b")
        yield scenario


def test_a_fork_that_was_not_measured_still_ends_the_shared_versions(scenario):
    scenario.run("acd")
    scenario.run("xy")
    assert scenario.lines() == {"main": "acd", "side": "axy"}
    assert scenario.indexed.history().branch("shop", "side").fork.subject == "b"


def test_a_branch_that_ran_on_slower_machines_makes_no_step(scenario):
    scenario.run("abcd", [1, 1, 5, 5])
    scenario.run("bxy", [10, 10, 20])
    history = scenario.indexed.history()
    values = {
        name: [each.value for each in history.points(history.tracks("shop", branch=name)[0])]
        for name in ("main", "side")
    }
    assert values == {"main": pytest.approx([10, 10, 50, 50]), "side": pytest.approx([10, 10, 10, 20])}


def test_results_of_an_earlier_release_move_to_their_branch(scenario):
    scenario.store("abcd")
    scenario.store("bxy")
    place_commits(scenario.indexed, scenario.config())
    assert scenario.lines() == {"main": "abcd", "side": "abxy"}


def test_a_clone_with_only_the_branch_takes_nothing_from_the_main_line(scenario):
    scenario.run("abcd")
    scenario.run("abxy", repo=scenario.clone("--single-branch", "-b", "side"))
    assert scenario.lines() == {"main": "abcd", "side": "abxy"}


def test_a_rebase_replaces_the_line_and_a_clone_that_is_behind_does_not(scenario):
    behind = scenario.clone()
    scenario.commit("z")
    scenario.run("abcd")
    scenario.run("xyz")
    scenario.run("xy", repo=behind)
    scenario.collect(
        behind, versions={"range": f"{scenario.ids['a']}..origin/main"}, collect={"branches": ["*"]}
    )
    assert scenario.lines() == {"main": "abcd", "side": "abxyz"}
    scenario.commit("p", "side", "c")
    scenario.run("p")
    assert scenario.lines() == {"main": "abcd", "side": "abcp"}


def test_a_reset_shortens_the_line(scenario, project):
    scenario.collect(collect={"branches": ["main"]})
    project.git("reset", "-q", "--hard", "HEAD~")
    assert scenario.collect(collect={"branches": ["main"]}) == []
    assert scenario.lines() == {"main": "abcd", "side": "abx"}


def test_commits_that_land_on_main_join_its_line_and_move_the_fork(scenario, project):
    scenario.commit("efg", "next", "d")
    scenario.run("defg")
    project.git("branch", "-f", "main", scenario.ids["f"])
    scenario.run("f")
    assert scenario.lines() == {"main": "def", "next": "defg"}
    assert scenario.indexed.history().branch("shop", "next").fork.subject == "f"


def test_an_old_fork_does_not_widen_the_range_of_main(scenario):
    tables = {"versions": {"range": "main~0..main"}, "collect": {"branches": ["side"]}}
    assert scenario.collect(**tables) == ["d", "bxy"]
    assert scenario.collect(**tables) == []


def test_the_branch_at_which_the_config_s_range_ends_is_the_main_line(scenario):
    scenario.collect(versions={"range": f"{scenario.ids['a']}..side"})
    scenario.run("cd")
    assert scenario.lines() == {"side": "abxy", "main": "abcd"}
    assert scenario.indexed.history().branch("shop").name == "side"

    scenario.collect(history={"main_branch": "main"})
    assert scenario.lines() == {"main": "abcd", "side": "abxy"}
    assert scenario.indexed.history().branch("shop").name == "main"
    with pytest.raises(UsageError, match=r"no branch 'mian'\. Did you mean 'main'"):
        scenario.collect(history={"main_branch": "mian"})


def test_a_merged_release_stays_on_the_main_line_though_its_branch_goes_on(scenario, project):
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "-m", "m", scenario.ids["x"])
    scenario.commit("e")
    project.git("merge", "-q", "-m", "n", "side")
    scenario.commit("f")
    for letter in "axey":
        project.git("tag", f"v-{letter}", scenario.ids[letter])
    scenario.run("axye", versions={"tags": True})
    assert scenario.lines() == {"main": "axe", "side": "axy"}


def test_a_merged_release_is_the_neighbour_of_a_later_commit(scenario, project):
    scenario.commit("r", "release", "d")
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--no-ff", "-m", "m", "release")
    scenario.commit("e")
    scenario.store("ar", collected="main")
    assert scenario.collect(versions={"range": "main", "since": "2024-01-01"}) == ["re"]


def test_a_tag_that_was_merged_into_a_collected_branch_is_measured(scenario, project):
    scenario.commit("r", "release", "y")
    project.git("switch", "-q", "side")
    project.git("merge", "-q", "--no-ff", "-m", "m", "release")
    project.git("switch", "-q", "main")
    for letter in "adr":
        project.git("tag", f"v-{letter}", scenario.ids[letter])
    assert scenario.collect(versions={"tags": True}, collect={"branches": ["side"]}) == ["ad", "abr"]


def test_a_named_branch_needs_no_clone(scenario):
    scenario.store("ab")
    when, versions = scenario.store("bxy")
    name_imported(scenario.indexed, "shop", "old", versions, when)
    assert scenario.lines() == {"main": "ab", "old": "abxy"}


def test_an_index_without_branches_is_migrated(tmp_path):
    with closing(connect(tmp_path / "index", MIGRATIONS[:4])) as old:
        old.execute("INSERT INTO versions VALUES (1, 'shop', 'v1', '', '', 0, '', '', 0, 0, 1, 1, 0)")
    with closing(connect(tmp_path / "index")) as database:
        history = History(database)
        assert [(each.name, each.is_main, each.own) for each in history.branches("shop")] == [
            ("main", True, 1)
        ]
        assert [each.id for each in history.versions("shop")] == ["v1"]


@pytest.fixture
def release(scenario, project):
    """`side`, with the tag v-x, is merged into main after d. Then come m, the merge, and e."""
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "-m", "m", "side")
    scenario.ids["m"] = project.git("rev-parse", "HEAD")
    scenario.commit("e")
    for letter in "axe":
        project.git("tag", f"v-{letter}", scenario.ids[letter])
    return scenario


@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize("order", list(itertools.permutations(["commits", "tags"])))
@pytest.mark.parametrize("command", ["run", "collect"])
def test_a_merged_tag_is_not_among_commits_that_lack_it(release, project, command, order, is_deleted):
    if is_deleted:
        project.git("branch", "-D", "side")
    settings = {
        "commits": ("abcdme", {"range": f"{release.ids['a']}..main"}),
        "tags": ("axe", {"tags": True}),
    }
    for letters, versions in map(settings.get, order):
        if command == "run":
            release.run(letters, versions=versions)
        else:
            release.collect(versions=versions)
    assert release.lines() == {"main": "abcdme", "v-x" if is_deleted else "side": "abx"}


def test_a_merged_tag_leaves_the_main_line_once_the_merge_and_its_parent_are_measured(scenario, project):
    scenario.commit("rs", "release", "d")
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--no-ff", "-m", "m", "release")
    scenario.ids["m"] = project.git("rev-parse", "HEAD")
    scenario.commit("e")
    scenario.run("are", versions={"tags": True})
    assert scenario.lines() == {"main": "are"}
    scenario.run("dme")
    assert scenario.lines() == {"main": "adme", "release": "adr"}


def test_a_branch_that_goes_on_gets_its_merged_tag_back(scenario, project):
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "-m", "m", scenario.ids["x"])
    scenario.commit("e")
    scenario.run("axe", versions={"tags": True})
    scenario.run("axye", versions={"tags": True})
    assert scenario.lines() == {"main": "axe", "side": "axy"}
    scenario.run("bcde")
    assert scenario.lines() == {"main": "abcde", "side": "abxy"}


def test_merged_commits_of_an_earlier_release_move_to_their_branch(release):
    release.store("axe")
    place_commits(release.indexed, release.config())
    assert release.lines() == {"main": "axe"}
    objects = release.indexed.stored_history.names()
    place_commits(release.indexed, release.config())
    assert release.indexed.stored_history.names() == objects
    release.store("bce")
    assert release.lines() == {"main": "abce", "side": "abx"}
