"""For each format, the fields that tell its results apart, and a function that writes results in it.

A result is a dict with a value for each field, and with `value`, a number of nanoseconds.
"""

import itertools
import json
import zlib
from collections.abc import Callable
from typing import NamedTuple


class Writer(NamedTuple):
    fields: dict[str, list]
    """Some values for each field that is part of a result's usual name or configuration."""
    write: Callable[[list[dict]], str | dict[str, str]]
    """Returns the file's text, or the texts of several files by their names."""
    hidden: dict[str, list] = {}  # noqa: RUF012
    """The same for each field that is part of a name only if another result has that name already."""


def grouped(results, *fields):
    def key(result):
        return [result[field] for field in fields]

    return [(*values, list(group)) for values, group in itertools.groupby(sorted(results, key=key), key)]


def documents(items):
    return "".join(f"{json.dumps(item)}\n" for item in items)


def go(results):
    return "".join(
        f"goos: {r['goos']}\nnote: {r['note']}\npkg: {r['module']}{r['folder']}\n"
        f"Benchmark{r['name']}{r['procs']} \t 10 \t {r['value']} ns/op\nPASS\n"
        for r in results
    )


def criterion(results):
    return "".join(
        f"  Running benches/{target}.rs (target/release/deps/{target}-{zlib.crc32(target.encode()):016x})\n"
        + "".join(f"{r['name']}  time:   [1.0 ns {r['value']}.0 ns 99.0 ns]\n" for r in group)
        for target, group in grouped(results, "target")
    )


def jmh(results):
    return documents(
        [
            [
                {
                    "benchmark": r["name"],
                    "mode": r["mode"],
                    "threads": r["threads"],
                    "jdkVersion": r["jdk"],
                    "jvmArgs": [r["option"], r["property"]],
                    "params": {"size": r["size"]},
                    "primaryMetric": {"score": r["value"], "scoreUnit": "ns/op"},
                }
                for r in results
            ]
        ]
    )


def jmh_csv(results):
    rows = (f"{r['name']},{r['mode']},{r['threads']},{r['value']},ns/op,{r['own']}\n" for r in results)
    return "Benchmark,Mode,Threads,Score,Unit,Param: threads\n" + "".join(rows)


def pytest_benchmark(results):
    return documents(
        {
            "machine_info": {"python_implementation": python, "python_version": release, "system": system},
            "benchmarks": [{"fullname": r["name"], "stats": {"mean": r["value"] / 1e9}} for r in group],
        }
        for python, release, system, group in grouped(results, "python", "release", "system")
    )


def asv(results):
    files = (
        {
            "commit_hash": "abc",
            "env_name": environment,
            "params": {"machine": machine},
            "results": {
                name: {"params": [[r["size"] for r in own]], "result": [r["value"] / 1e9 for r in own]}
                for name, own in grouped(group, "name")
            },
        }
        for machine, environment, group in grouped(results, "machine", "environment")
    )
    return {"r.json": documents(files), "../benchmarks.json": '{"version": 2}'}


def google_benchmark(results):
    return documents(
        {
            "context": {"executable": f"./{program}"},
            "benchmarks": [{"name": r["name"] + r["threads"], "real_time": r["value"]} for r in group],
        }
        for program, group in grouped(results, "program")
    )


def hyperfine(results):
    rows = [{"command": r["name"], "parameters": {"n": r["n"]}, "mean": r["value"] / 1e9} for r in results]
    return documents([{"results": rows}])


def junit(results):
    return "".join(
        f'<testsuite name="{suite}">'
        + "".join(
            f'<testcase classname="{r["class"]}" name="{r["name"]}" time="{r["value"]}e-9"/>' for r in group
        )
        + "</testsuite>"
        for suite, group in grouped(results, "suite")
    )


def vitest(results):
    files = []
    for project, file, suite, group in grouped(results, "project", "file", "suite"):
        benchmarks = [{"name": r["name"], "rme": 1, "mean": r["value"] / 1e6} for r in group]
        groups = [{"fullName": f"{file} > {suite}", "benchmarks": benchmarks}]
        files.append({"filepath": f"/ci/{project}/{file}", "groups": groups})
    return documents([{"files": files}])


def pyperf(results):
    return documents(
        {
            "metadata": {"python_implementation": python, "python_version": release},
            "benchmarks": [
                {"metadata": {"name": r["name"]}, "runs": [{"values": [r["value"] / 1e9]}]} for r in group
            ],
        }
        for python, release, group in grouped(results, "python", "release")
    )


def benchmarkdotnet(results):
    return documents(
        {
            "HostEnvironmentInfo": {"RuntimeVersion": runtime},
            "Benchmarks": [
                {
                    "DisplayInfo": f"Cart.{r['name']}: {r['job']} [{r['parameters']}]",
                    "Namespace": r["namespace"],
                    "Type": "Cart",
                    "Method": r["name"],
                    "Parameters": r["parameters"],
                    "Statistics": {"Mean": r["value"]},
                }
                for r in group
            ],
        }
        for runtime, group in grouped(results, "runtime")
    )


def catch2(results):
    return "".join(
        f'<Catch2TestRun name="{program}">'
        + "".join(
            f'<TestCase name="{r["case"]}"><Section name="{r["section"]}">'
            f'<BenchmarkResults name="{r["name"]}"><mean value="{r["value"]}"/></BenchmarkResults>'
            "</Section></TestCase>"
            for r in group
        )
        + "</Catch2TestRun>"
        for program, group in grouped(results, "program")
    )


def bmf(results):
    variants = {
        name: [
            {"parameters": {"size": r["size"]}, "measures": {"latency": {"value": r["value"]}}} for r in own
        ]
        for name, own in grouped(results, "name")
    }
    return documents([variants])


def action(results):
    def bench(r):
        name = f"Benchmark{r['name']} (example.com/shop{r['folder']})"
        return {"name": name, "value": r["value"], "unit": "ns/op", "extra": f"1 times\n{r['procs']} procs"}

    entries = {
        suite: [
            {
                "commit": {"id": "abc"},
                "tool": "go",
                "benches": list(map(bench, sorted(group, key=lambda r: (r["name"], r["folder"])))),
            }
        ]
        for suite, group in grouped(results, "suite")
    }
    return f"window.BENCHMARK_DATA = {json.dumps({'entries': entries})}"


def hopper(results):
    rows = (f"{r['project']},1.0,-,Duration,{r['name']},{r['value']}e-9\n" for r in results)
    return "Project,Version,SHA,Configuration,Test,RawVal\n" + "".join(rows)


def export_csv(results):
    rows = (f"v1,{r['configuration']},{r['name']},{r['metric']},ns,lower,{r['value']},1\n" for r in results)
    return "version,configuration,benchmark,metric,unit,better,value,iteration\n" + "".join(rows)


def lines(results):
    return documents({**r, "unit": "ns", "values": [r["value"]]} for r in results)


def regression_xml(results):
    return "".join(
        f'<project name="{r["project"]}"><project name="{r["part"]}"><benchmark><id>{r["name"]}</id>'
        f"<score>{r['value']}</score></benchmark></project></project>"
        for r in results
    )


NAMES = ["A", "B", "C" * 12_000]
PROJECTS = ["shop", "till"]
PYTHONS = {"python": ["CPython", "PyPy"], "release": ["3.10.1", "3.11.4"]}
JMH = {"name": NAMES, "mode": ["avgt", "ss"], "threads": [1, 2, 8]}
WRITERS = {
    "go": Writer(
        {
            "name": ["A", "A/x", "B" * 12_000],
            "folder": ["", "/cart", "/cart/tax", "/ledger"],
            "procs": ["", "-2", "-8"],
            "goos": ["linux", "darwin"],
            "note": ["before", "after"],
        },
        go,
        {"module": ["example.com/shop", "github.com/other/shop"]},
    ),
    "criterion": Writer({"name": NAMES, "target": ["text", "image"]}, criterion),
    "jmh": Writer(
        JMH | {"size": [1, 10], "jdk": ["1.8.0_292", "21.0.2"], "option": ["-Xmx1g", "-Xmx8g"]},
        jmh,
        {"property": ["-Da=1", "-Da=2"]},
    ),
    "jmh-csv": Writer(JMH | {"own": [2, 8]}, jmh_csv),
    "pytest-benchmark": Writer({"name": NAMES, "system": ["Linux", "Darwin"], **PYTHONS}, pytest_benchmark),
    "asv": Writer(
        {
            "name": ["time_a", "time_b"],
            "size": ["1", "'a'", "<A at 0x7f00aa>", repr("x" * 12_000)],
            "machine": ["m1", "m2"],
            "environment": ["py3.10", "py3.11"],
        },
        asv,
    ),
    "google-benchmark": Writer(
        {"name": NAMES, "threads": ["", "/threads:2"]}, google_benchmark, {"program": ["text", "image"]}
    ),
    "hyperfine": Writer({"name": NAMES, "n": ["1", "2"]}, hyperfine),
    "junit": Writer(
        {"name": NAMES, "class": ["a.X", "b.X"]}, junit, {"suite": ["chrome", "py3.11", "py3.12"]}
    ),
    "vitest": Writer(
        {"name": NAMES, "file": ["a.bench.ts", "b.bench.ts"], "suite": ["s", "t"]},
        vitest,
        {"project": PROJECTS},
    ),
    "pyperf": Writer({"name": NAMES, **PYTHONS}, pyperf),
    "benchmarkdotnet": Writer(
        {
            "name": NAMES,
            "namespace": ["Shop", "Till"],
            "parameters": ["N=1", "N=2"],
            "runtime": [".NET 8.0.4", ".NET 9.0.1"],
            "job": ["DefaultJob", "Job-QWERTY(Server=True)", "Baseline"],
        },
        benchmarkdotnet,
    ),
    "catch2": Writer(
        {"name": NAMES, "case": ["c", "d"], "section": ["s", "t"]}, catch2, {"program": ["text", "image"]}
    ),
    "bmf": Writer({"name": NAMES, "size": [1, 2]}, bmf),
    "github-action-benchmark": Writer(
        {"name": NAMES, "procs": [2, 4], "suite": ["Benchmark", "macOS"]}, action, {"folder": ["", "/cart"]}
    ),
    "hopper": Writer({"name": NAMES, "project": PROJECTS}, hopper),
    "csv": Writer({"name": NAMES, "configuration": ["a", "b"], "metric": ["time", "latency"]}, export_csv),
    "lines": Writer({"name": NAMES, "size": [1, 2], "project": PROJECTS, "configuration": ["a", "b"]}, lines),
    "regression-xml": Writer({"name": NAMES, "project": PROJECTS, "part": ["p", "q"]}, regression_xml),
}
