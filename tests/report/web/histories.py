"""Made-up histories for the pages to show."""

import hashlib
import random

from perftui.history.branches.records import BranchCommits, BranchRecord, BranchState
from perftui.history.index.database import connect, writing
from perftui.history.index.query import History
from perftui.history.index.write import Indexer
from perftui.history.model import Activity, Change, InstanceUse, Project, RunFacts, RunSummary, VersionValue
from perftui.model.findings import Status
from perftui.model.results import Better, SeriesKey
from perftui.model.version import Version

COMMIT_URL = "https://example.invalid/shop/commit/{commit}"
HOSTILE = (
    "</script><script>window.hacked=1</script><!--",
    "<img src=x onerror=window.hacked=1>",
    "<a href=javascript:window.hacked=1>a</a>",
    "<b>%{x}</b> &amp; $x$ ${y}",
    "__proto__",
    "constructor",
    "\"'`\\ \u2028é#?&=+",
    "../../up",
)


def commit(project, number):
    return hashlib.sha1(f"{project} {number}".encode()).hexdigest()


def versions_of(project, subjects, author="Ada"):
    return tuple(
        Version(commit(project, n), subject, author, 1_700_000_000 + n * 86_400, "", commit(project, n - 1))
        for n, subject in enumerate(subjects)
    )


def summary(project, configuration, versions, benchmarks, steps=(), factor=1.0, instance="bench"):
    """Return the summary of a made-up run.

    Each of `benchmarks` is (name, metric, unit, value), and each of `steps` is (name, position, ratio,
    status).
    """
    rng, run = random.Random(project + configuration), f"0412-{commit(project, configuration)[:5]}"
    series, changes = [], []
    for name, metric, unit, start in benchmarks:
        value, points, noise = (
            start * factor ** rng.uniform(-0.4, 1),
            [],
            rng.choice((0.004, 0.02, 0.06)),
        )
        better = Better.HIGHER if unit == "ops/s" else Better.LOWER
        for position, version in enumerate(versions):
            for _, _, ratio, status in (step for step in steps if step[:2] == (name, position)):
                what = (project, configuration, name, metric, unit, version.parent, version.id)
                sizes = (ratio, ratio * 0.98, ratio * 1.02, value, value * ratio)
                is_worse = (ratio > 1) == (better is Better.LOWER)
                changes.append(Change(*what, *sizes, is_worse, status, is_exact=True, run=run))
                value *= ratio
            rounds = tuple(value * rng.lognormvariate(0, noise) for _ in range(5))
            middle = sum(rounds) / 5
            points.append(VersionValue(position, middle, middle * (1 - noise), middle * (1 + noise), rounds))
        series.append((SeriesKey(name, metric, unit, better), tuple(points)))
    work = (Activity("build", 0, 40), Activity("transfer", 40, 45), Activity("measure", 50, 600))
    seconds = {"build": 40, "measuring": 550, "transfer": 5, "idle": 5}
    instances = tuple(InstanceUse(f"{instance}-{number}", seconds, work) for number in (1, 2, 3))
    facts = RunFacts(
        run, instance, project, configuration, "v1..main", "finished", 1.71e9, 600, 0.025, 2.8, instances
    )
    return RunSummary(facts, versions, (), tuple(series), tuple(changes))


def history_of(summaries, project, records=()):
    database = connect(None)
    with writing(database):
        indexer = Indexer(database)
        for number, each in enumerate(summaries):
            indexer.add_run(f"run-{number}", each)
        for number, record in enumerate(records):
            indexer.add_branch_record(f"branches-{number:04}", record)
        indexer.put_in_order()
    return History(database, project)


def measured(values, project="shop", configuration="default", run=1, unit="s", changes=()):
    """Return the summary of run number `run`, with exact values.

    `values` has {version: value} for each benchmark. A value may be (value, low, high). The versions are in
    the order of their names. Each of `changes` is (benchmark, previous, version, ratio, status).
    """
    ids = sorted({id for by_version in values.values() for id in by_version})
    metric, name = "time" if unit == "s" else "count", f"{project}-{configuration}-{run}"

    def point(id, value):
        value, low, high = value if isinstance(value, tuple) else (value, None, None)
        return VersionValue(ids.index(id), value, low, high, (value, value))

    def change(benchmark, previous, version, ratio, status):
        what = (project, configuration, benchmark, metric, unit, previous, version)
        return Change(*what, ratio, None, None, 1.0, ratio, ratio > 1, status, run=name)

    series = tuple(
        (SeriesKey(benchmark, metric, unit, Better.LOWER), tuple(point(*each) for each in by_version.items()))
        for benchmark, by_version in values.items()
    )
    facts = RunFacts(name, "", project, configuration, "", "finished", 1.7e9 + run, 1, None, None, ())
    return RunSummary(facts, tuple(map(Version, ids)), (), series, tuple(change(*each) for each in changes))


NIGHTLIES = [f"nightly-build-2026-03-{day:02}-linux-x86_64-release" for day in range(1, 26)]


def awkward():
    """Return a history with long names, gaps, zeros, a rerun and a rival."""
    long = "storage.engine.compaction.LeveledCompactionBenchmark.{}_keys_with_bloom_filter_and_checksums"
    first, second, third, *_ = NIGHTLIES
    values = {long.format(kind): dict.fromkeys(NIGHTLIES, 2.0) for kind in ("random", "sorted")}
    values |= {f"BenchmarkSort/size={n}": dict.fromkeys(NIGHTLIES[: 30 - n], n / 1e3) for n in (1, 2, 4, 8)}
    values |= {"old/parse": {first: 1.0, second: 2.0, third: 2.0}, "zero": {first: 0.0}}
    found = [(name, first, second, 2.0, Status.SUSPECTED) for name in (long.format("random"), "old/parse")]
    dismissed = [(*found[0][:4], Status.DISMISSED)]
    elsewhere = {long.format("random"): {second: 1.0}, "zero": {third: 1.0}, "only/here": {first: 1.0}}
    summaries = [
        measured(values, changes=found),
        measured(values, run=2, changes=dismissed),
        measured(elsewhere, configuration="graviton4-metal-48xlarge-openjdk-21-generational-zgc", run=3),
        measured(
            {name: {"1.0": 3.0, "1.1": 4.0} for name in values}, "a-rival-with-quite-a-long-name", run=4
        ),
    ]
    return history_of(summaries, Project("shop", retired=("old/.*",)))


RELEASE = "release/1.x-with-long-term-support"


def branched(main="trunk", has_main=True):
    """Return a history whose main line is m1 to m6. `RELEASE` leaves it at m3, and `next` at m5.

    `parse` doubles at m2, m5 and r2, and halves at n1. The run of `next` had machines twice as slow.
    """

    def values(parse, **more):
        sizes = {f"sort/size={n}": {id: each * n for id, each in parse.items()} for n in (1, 2)}
        return {"parse": parse, **sizes, **more}

    def doubled(previous, version, ratio=2.0):
        return ("parse", previous, version, ratio, Status.CONFIRMED)

    on_main = {"m1": 1.0, "m2": 2.0, "m3": 2.0, "m4": 2.0, "m5": 4.0, "m6": 4.0}
    of_main = [
        measured(values(on_main, late={"m6": 1.0}), changes=[doubled("m1", "m2"), doubled("m4", "m5")]),
        measured({"parse": {"m2": 3.0, "m6": 9.0}}, configuration="arm", run=2),
        measured(values({"1.0": 3.0}), "rival", run=3),
    ]
    fork = {"m3": 2.0} if has_main else {}
    summaries = [
        *(of_main if has_main else ()),
        measured(
            values(fork | {"r1": 2.0, "r2": 4.0}, backport={"r2": 1.0}), run=4, changes=[doubled("r1", "r2")]
        ),
    ]
    if has_main:
        summaries.append(measured(values({"m5": 8.0, "n1": 4.0}), run=5, changes=[doubled("m5", "n1", 0.5)]))
    branches = (
        BranchCommits(RELEASE, ("r1", "r2"), fork=Version("m3"), state=BranchState.MERGED),
        BranchCommits("next", ("n1",), fork=Version("m5")),
    )
    return history_of(summaries, None, [BranchRecord("shop", 0, main, branches=branches)])


def shop():
    """Return a history with a project on two configurations, and a rival project."""
    benchmarks = [
        ("parse/json/large", "time", "s", 0.0042),
        ("parse/json/large", "memory", "B", 3 * 2**20),
        ("parse/json/small", "time", "s", 3.1e-7),
        ("parse/csv", "time", "s", 8.5e-5),
        ("render/table", "time", "s", 0.018),
        ("checkout", "throughput", "ops/s", 52_000),
        ("legacy/xml", "time", "s", 1.4),
        *((f"sort[size={size}]", "time", "s", 1e-9 * size**2) for size in (10, 100, 1000, 10_000)),
    ]
    steps = [
        ("parse/csv", 20, 1.31, Status.CONFIRMED),
        ("parse/csv", 45, 0.88, Status.CONFIRMED),
        ("render/table", 30, 0.5, Status.CONFIRMED),
        ("checkout", 50, 0.3, Status.SUSPECTED),
        ("legacy/xml", 10, 3.0, Status.CONFIRMED),
    ]
    subjects = [f"Rework part {number} of the shop" for number in range(60)]
    ours, theirs = versions_of("shop", subjects), versions_of("store", subjects[:40])
    summaries = [
        summary("shop", "default", ours, benchmarks, steps),
        summary("shop", "jdk-17", ours, benchmarks[:6], factor=1.5),
        summary("store", "default", theirs, benchmarks[:6], factor=2.5),
    ]
    return history_of(summaries, Project("shop", COMMIT_URL, retired=("legacy/.*",)))


def crowded():
    """Return a history with more benchmarks and findings than fit on one page."""
    benchmarks = [(f"group-{number % 3}/case-{number}", "time", "s", 1.0) for number in range(60)]
    steps = [(name, 1, 1.1 + number / 100, Status.CONFIRMED) for number, (name, *_) in enumerate(benchmarks)]
    return history_of([summary("big", "default", versions_of("big", "ab"), benchmarks, steps)], None)


def hostile():
    """Return a history in which every text that a user controls tries to inject markup."""
    everything = " ".join(HOSTILE[1:4])
    benchmarks = [
        (f"{name}[size={size}]", HOSTILE[3], HOSTILE[2], size) for name in HOSTILE for size in (1, 10)
    ]
    benchmarks += [(name, "time", "s", 1.0) for name in HOSTILE]
    steps = [(name, 1, 2.0, Status.SUSPECTED) for name in HOSTILE]
    summaries = [
        summary(
            project,
            configuration,
            versions_of(project, HOSTILE, everything),
            benchmarks,
            steps,
            2,
            HOSTILE[2],
        )
        for project in HOSTILE[2:4]
        for configuration in HOSTILE[2:5]
    ]
    return history_of(summaries, Project(HOSTILE[2], "javascript:window.hacked=1//{commit}"))
