"""The harness's steps with real Maven and JMH."""

import re
import shutil

import pytest

from perftui_runners.common.names import with_params
from perftui_runners.jvm.maven_build import reserve_maven
from tests.support.programs import require
from tests.support.toolchains.maven import (
    BENCHMARKS,
    LIBRARY,
    QUICK,
    Checkout,
    jmh_harness,
    library,
    parent_pom,
    separate_benchmarks,
    shop,
)

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

PLAIN = "@Benchmark public void work() throws Exception { Work.run(1); }"
AWKWARD = ["a,b", " two words ", "[x]={y}", "", "100%+é", 'say "\\"']
VARIED = r"""
public enum Colour { RED, GREEN }
@State(Scope.Thread) public static class Flags { @Param Colour colour; @Param({"false", "true"}) boolean on; }
@State(Scope.Thread) public static class Texts {
    @Param({"a,b", " two words ", "[x]={y}", "", "100%+é", "say \"\\\"", "a,b"}) String text;
    @Setup public void show() {
        System.out.println("got " + java.util.Arrays.toString(text.chars().toArray()));
    }
}
@Benchmark public void flags(Flags flags) { }
@Benchmark public void text(Texts texts) { }
@Benchmark @BenchmarkMode(Mode.All) @Measurement(iterations = 2)
public void textual() throws Exception { Work.run(1); }
@Benchmark @Group("pair") public void read() { }
@Benchmark @Group("pair") public void write() { }
@Benchmark public void broken() { throw new IllegalStateException("out of stock"); }
"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    require("mvn")
    return tmp_path_factory.mktemp("maven") / "with space"


@pytest.fixture(scope="module")
def moved(tmp_path_factory, cache):
    """A checkout that has only the artifacts of a build made elsewhere, without a shaded jar."""
    folder, files = tmp_path_factory.mktemp("varied"), shop(VARIED, shaded=False)
    first, second = Checkout(folder / "first", cache, files), Checkout(folder / "second", folder, files)
    first.build(jmh_harness())
    first.artifacts.rename(second.artifacts)
    shutil.rmtree(folder / "first")
    return second


def test_each_combination_and_group_is_listed_once(moved):
    flags = [{"colour": colour, "on": on} for colour in ("RED", "GREEN") for on in ("false", "true")]

    assert moved.names(jmh_harness()) == [
        "shop.Bench.broken",
        *(with_params("shop.Bench.flags", params) for params in flags),
        "shop.Bench.pair",
        *(with_params("shop.Bench.text", {"text": text}) for text in AWKWARD),
        "shop.Bench.textual",
    ]


def test_the_users_arguments_narrow_the_list_and_never_widen_a_round(moved):
    harness = jmh_harness(args=f"{QUICK} -p colour=GREEN -e pair flags pair broken")

    names = moved.names(harness)
    _, log = moved.measure(harness, names[-1])

    assert names[1:] == ["shop.Bench.flags[colour=GREEN,on=false]", "shop.Bench.flags[colour=GREEN,on=true]"]
    assert log.count("# Fork:") == 1
    assert "Warmup Fork" not in log
    assert "(colour = GREEN, on = true)" in log


@pytest.mark.parametrize("text", AWKWARD)
def test_a_value_reaches_the_benchmark_unchanged(moved, text):
    name = with_params("shop.Bench.text", {"text": text})

    [series, *_], log = moved.measure(jmh_harness(args=QUICK), name)

    assert f"got {[ord(character) for character in text]}" in log
    assert (series.benchmark, len(series.values)) == (name, 3)


def test_modes_and_profilers_give_separate_metrics(moved):
    moved.names(jmh_harness())  # Listing prepares the classes that count allocations.
    found, _ = moved.measure(jmh_harness(args=f"{QUICK} -prof gc -prof stack"), "shop.Bench.textual")

    values = {series.metric: series.values for series in found}
    assert len(values) == len(found)
    assert all(min(values[metric]) > 0.004 for metric in ("time", "sample-time", "single-shot-time"))
    assert max(values["throughput"]) < 250
    assert {"sample-time:p0.99", "time:gc.alloc.rate.norm", "allocated"} <= values.keys()


def test_iterations_are_short_unless_the_project_sets_them(moved):
    _, unset = moved.measure(jmh_harness(), "shop.Bench.pair")
    _, annotated = moved.measure(jmh_harness(args="-bm ss"), "shop.Bench.textual")

    assert "# Measurement: 5 iterations, 200 ms each" in unset
    assert "# Measurement: 2 iterations" in annotated


def test_failures_end_with_their_cause(moved):
    thrown = moved.run([jmh_harness(args=QUICK).measure(moved.site, "shop.Bench.broken")], expect=1)
    refused = moved.run(jmh_harness(args="-i many").list_benchmarks(moved.site), expect=1)

    assert thrown.endswith("JMH failed: java.lang.IllegalStateException: out of stock\n")
    assert "harness.args: JMH rejects these arguments" in refused


def test_what_one_build_installs_is_hidden_from_the_next(tmp_path, cache):
    installing = Checkout(tmp_path / "first", cache, shop(PLAIN))
    without_library = Checkout(tmp_path / "second", cache, {**shop(PLAIN), "pom.xml": parent_pom("bench")})
    harness = jmh_harness("mvn -B install", jar="bench/target/*.jar")

    log = installing.build(harness)

    assert f"to {cache}/maven/1/repository/shop/core/" in log
    assert installing.names(harness) == ["shop.Bench.work"]
    assert "shop:core:jar:1.0-SNAPSHOT" in without_library.build(jmh_harness(), expect=1).splitlines()[-1]


def test_a_gradle_project_is_published_for_separate_benchmarks(tmp_path, cache):
    require("gradle")
    files = {f"perf/{name}": text for name, text in separate_benchmarks(PLAIN).items()}
    files["settings.gradle"] = "rootProject.name = 'core'"
    files["build.gradle"] = """plugins { id 'java'; id 'maven-publish' }
        group = 'shop'; version = '3-SNAPSHOT'
        publishing { publications { library(MavenPublication) { from components.java } } }"""
    files[LIBRARY.removeprefix("core/")] = library(5)
    checkout = Checkout(tmp_path / "version", cache, files)

    checkout.build(jmh_harness(module="perf", version_property="target.version", gradle_args="-x test"))

    assert list(checkout.artifacts.glob("*-core-3-SNAPSHOT.jar"))
    with reserve_maven(cache):
        assert not list(cache.rglob("core-3-SNAPSHOT.jar"))


def test_benchmarks_among_the_tests_of_a_project_outside_the_reactor(tmp_path, cache):
    files = {**shop(PLAIN, shaded=False), "pom.xml": parent_pom("core")}
    files[BENCHMARKS.replace("main", "test")] = files.pop(BENCHMARKS)
    checkout, harness = Checkout(tmp_path / "version", cache, files), jmh_harness(module="bench", args=QUICK)

    checkout.build(harness)
    [series], _ = checkout.measure(harness, "shop.Bench.work")

    assert min(series.values) > 0.004


@pytest.mark.usefixtures("moved")
def test_the_users_mirror_applies_and_their_repository_is_left_alone(tmp_path, cache):
    own = tmp_path / "home/.m2"
    own.mkdir()
    (own / "settings.xml").write_text(
        f"<settings><localRepository>{own}/mine</localRepository><mirrors><mirror><id>office</id><mirrorOf>*"
        f"</mirrorOf><url>{(cache / 'maven/1/repository').as_uri()}</url></mirror></mirrors></settings>"
    )
    checkout = Checkout(tmp_path / "version", tmp_path / "cache", shop(PLAIN, shaded=False))

    checkout.build(jmh_harness(), MAVEN_OPTS=f"-Duser.home={own.parent}")

    jmh = tmp_path / "cache/maven/1/repository/org/openjdk/jmh/jmh-core/1.37"
    # Maven 4 adds a hash to the mirror's id.
    assert re.search(r"\.jar>office(-[0-9a-f]{40})?=", (jmh / "_remote.repositories").read_text())
    assert [file.name for file in own.iterdir()] == ["settings.xml"]


def test_a_fork_that_ends_early_or_fails_in_its_tear_down_fails_the_round(tmp_path, cache):
    members = """
static int iterations;
@State(Scope.Thread) public static class Quitting {
    @Setup(Level.Iteration) public void quit() { if (++iterations == 3) System.exit(0); }
}
@State(Scope.Thread) public static class Checking {
    @TearDown public void check() { throw new AssertionError("wrong total"); }
}
@Benchmark public void quits(Quitting state) { }
@Benchmark public void checks(Checking state) { }
"""
    version, harness = Checkout(tmp_path, cache, shop(members, shaded=False)), jmh_harness(args=QUICK)
    version.build(harness)

    for name, cause in {"quits": "prematurely exited", "checks": "wrong total"}.items():
        assert cause in version.run([harness.measure(version.site, f"shop.Bench.{name}")], expect=1)
