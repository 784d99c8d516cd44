"""clopper's own files, with real Maven and JMH behind a real sshd."""

import getpass
from collections import Counter
from statistics import median

import pytest

from tests.support.programs import require
from tests.support.projects.clopper import between, hopper_xml, listed, read_hopper_csv, write_clopper
from tests.support.toolchains.maven import (
    LIBRARY,
    library,
    parent_pom,
    pom,
    release,
    separate_benchmarks,
    write_files,
)
from tests.support.waiting import wait_for

BENCHMARKS = """
@Param({"1"}) int items;
@Benchmark public void work() throws Exception { Work.run(items); }
@Benchmark public void workHarder() { }
"""
UNIT_TESTS = """package shop;
public class WorkTest {
    @org.junit.Test public void once() throws Exception { Work.run(1); }
    @org.junit.Test public void twice() throws Exception { Work.run(2); }
}"""
JUNIT = """<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
<version>4.13.2</version><scope>test</scope></dependency></dependencies>"""
ARGUMENTS = "-f 2 -tu ms -bm avgt -wi 0 -i 3 -r 100ms"
ROOT = '<jmh_root dir="~/benchmarks"/>'


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture
def login(tmp_path, ssh, downloads):
    """The JSON's keys for one instance."""
    require("mvn")
    server = ssh.server()
    write_files(tmp_path / "home", {".ssh/known_hosts": server.known_hosts_line})
    (server.home / ".cache/perftui").mkdir(parents=True, mode=0o700)
    (server.home / ".cache/perftui/cache").symlink_to(downloads)
    addresses = {"instance-1": f"127.0.0.1:{server.port}"}
    return {"total": 1, "ip-list": addresses, "username": getpass.getuser(), "ssh-key": f"{ssh.key}.pub"}


def assert_slowdown(rows, fast, slow):
    """Two forks of three iterations each, in ms."""
    assert Counter(row[1] for row in rows) == {fast: 6, slow: 6}
    assert {(row[0], row[3], row[4]) for row in rows} == {("Shop", "items=1", "shop.Bench.work")}
    before, after = (median(float(row[5]) for row in rows if row[1] == version) for version in (fast, slow))
    assert after > 2 * before > 2 * 4


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_commits_that_share_a_snapshot_version(tmp_path, project, perftui, login):
    home = tmp_path / "home"
    fast = project.commit({"pom.xml": parent_pom("core"), "core/pom.xml": pom("core"), LIBRARY: library(5)})
    broken = project.commit({LIBRARY: library("missing")})
    slow = project.commit({LIBRARY: library(100)})
    project.commit({LIBRARY: library(1)})
    write_files(home / "benchmarks", separate_benchmarks(BENCHMARKS))
    xml = hopper_xml(ROOT, between(fast[:7], slow[:7]), ARGUMENTS, folder=project.path)
    flags = {"-b": "commits", "--tests": "'Bench.work$'", "--build-type": "inc"}

    perftui("run", write_clopper(home, xml, flags, {**login, "setup": "True"}), timeout=800)

    settings, rows = read_hopper_csv(home / "out.csv")
    assert_slowdown(rows, fast[:7], slow[:7])
    assert all(row[1] == row[2] for row in rows)
    assert (settings["backend"], settings["distribution-mode"]) == ("commits", "VersionDistributor")
    assert perftui.gaps() == {(broken, None, "build-failed")}
    assert [(change["version"], change["direction"]) for change in perftui.report()["changes"]] == [
        (slow, "regression")
    ]
    assert not (home / "benchmarks/target").exists()


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_maven_releases(tmp_path, perftui, login):
    home, repository = tmp_path / "home", tmp_path / "repository"
    release(repository, "1.9", 5)
    release(repository, "1.10", 100)
    write_files(home / "benchmarks", separate_benchmarks(BENCHMARKS, repository))
    xml = hopper_xml(ROOT, listed("1.9", "1.10"), ARGUMENTS, walker="MvnVersionWalker", folder="")
    flags = {"-b": "versions", "--tests": "'Bench.work$'"}

    perftui("run", write_clopper(home, xml, flags, {**login, "distribution": "RMIT"}), timeout=800)

    settings, rows = read_hopper_csv(home / "out.csv")
    assert_slowdown(rows, "1.9", "1.10")
    assert (settings["backend"], {row[2] for row in rows}) == ("versions", {"-"})


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_unit_tests(tmp_path, project, perftui, login):
    home = tmp_path / "home"
    files = {"pom.xml": pom("core", JUNIT), LIBRARY.removeprefix("core/"): library(5)}
    commit = project.commit({**files, "src/test/java/shop/WorkTest.java": UNIT_TESTS})[:7]
    xml = hopper_xml("<junit><execs>3</execs></junit>", between(commit, commit), folder=project.path)
    flags = {"-t": "unit", "--tests": "'WorkTest#once, GoneTest'"}

    perftui("run", write_clopper(home, xml, flags, {**login, "distribution": "TestDistributor"}), timeout=800)

    settings, rows = read_hopper_csv(home / "out.csv")
    assert settings["type"] == "unit"
    assert [row[:5] for row in rows] == [["Shop", commit, commit, "Duration", "shop.WorkTest.once"]] * 3
    assert all(0.004 < float(row[5]) < 4 for row in rows)


@pytest.mark.slow
def test_a_detached_run_writes_the_planned_rounds(project, perftui):
    versions = project.history(2, ["a"])
    project.configure(export={"hopper": "new/out.csv"}, measure={"confirm": True})

    perftui("run", "--detach")
    wait_for((project.path / "new/out.csv").exists, "hopper's CSV")
    perftui("attach", "--no-ui")

    assert "confirm" in {row["phase"] for row in perftui.rows()}
    _, rows = read_hopper_csv(project.path / "new/out.csv")
    assert Counter(row[1] for row in rows) == {version[:7]: 4 for version in versions}


@pytest.mark.slow
def test_a_file_that_could_not_be_written_is_written_by_whoever_takes_over(project, perftui):
    project.history(1, ["a"])
    taken = project.path / "taken"
    project.configure(export={"hopper": "taken/out.csv"}, measure={"after": f"touch '{taken}'"})

    failed = perftui("run", expect=None)
    assert "Name a file in a writable folder" in perftui("run", expect=2).stderr
    taken.unlink()
    perftui("attach", "--no-ui")

    assert failed.returncode
    assert "Can't write hopper's CSV" in failed.stderr
    assert len(read_hopper_csv(project.path / "taken/out.csv")[1]) == 4
