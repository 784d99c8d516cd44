"""Comparing two configurations on one version of the code."""

import json
import os
import sys
from xml.etree import ElementTree

import pytest

from tests.support.cli import events_of
from tests.support.projects.verdicts import changes, confirmed

# `built` reports what the build wrote, `set` a variable, and `given` its argument.
BENCH = """\
if [ "$1" = --list ]; then printf 'built\\nset\\ngiven\\n'; exit; fi
case $1 in built) value=$(cat out) ;; set) value=$SPEED ;; given) value=${2:-10} ;; esac
echo "{\\"unit\\": \\"ms\\", \\"values\\": [$value]}"
"""
BUILD = {"command": "echo $SPEED > out", "artifacts": ["out"]}
PYTHON = os.path.realpath(sys.executable)
SLOW = {"env": {"SPEED": "13"}}


def configure(project, configurations, measure=None, **tables):
    tables = {"build": BUILD, "env": {"set": {"SPEED": "10"}}, **tables}
    project.configure(configurations=configurations, measure={"confirm": True, **(measure or {})}, **tables)


def values(perftui, *run):
    """Return the values of each benchmark under each configuration."""
    found = {}
    for row in perftui.rows(*run):
        found.setdefault(row["configuration"], {}).setdefault(row["benchmark"], set()).update(row["values"])
    return {
        name: {key: 1000 * value for key, (value,) in each.items()} for name, each in sorted(found.items())
    }


def reported(built=10, set=10, given=10):
    return pytest.approx({"built": built, "set": set, "given": given})


@pytest.mark.slow
def test_a_slower_configuration_fails_the_gate_and_no_commit_is_blamed(project, perftui):
    project.commit({"bench": "exit 1"}, subject="Tidy up\n\nPerf-Accept: built 50%")
    (project.path / "bench").write_text(BENCH)
    faster = {"harness": {"run": "sh bench {benchmark} 5"}}
    configure(project, {"old": {}, "new": SLOW | faster}, {"select": True})

    done = perftui("compare", "--configurations", "old", "new", "--verbose", expect=1)

    report = perftui.report()
    code = perftui.rows()[0]["version"]
    base, head = report["versions"]
    assert code.startswith("worktree-")
    assert (base, head, report["configurations"]) == (f"{code}@old", f"{code}@new", ["old", "new"])
    assert changes(report) == {
        ("built", head): confirmed(base, 1.3),
        ("set", head): confirmed(base, 1.3),
        ("given", head): confirmed(base, 0.5, "improvement"),
    }
    assert values(perftui) == {"old": reported(), "new": reported(13, 13, 5)}
    assert report["selection"] is None
    assert done.stdout.startswith("## Performance of project `old..new`\n\n**Failed: 2 confirmed regressions")
    assert "| Benchmark | old | new | Change |" in done.stdout
    assert "local-1: built new in" in done.stderr
    assert 'They differ in env.SPEED ("10" → "13") and harness.run (' in done.stderr
    assert "measure.select does not apply" in done.stderr
    texts = {each: perftui.output("report", "--format", each) for each in ("text", "junit", "html")}
    assert "set became 30% slower from old to new, confirmed" in texts["text"]
    assert "set became 30% slower from old to new, confirmed" in texts["junit"]
    assert ElementTree.fromstring(texts["junit"]).get("failures") == "3"
    assert not any("Tidy up" in text or "Working tree" in text for text in (done.stdout, *texts.values()))
    assert "compares two configurations" in perftui.refusal("explain")
    assert "perftui explain" not in done.stderr


@pytest.mark.slow
def test_each_side_has_a_build_of_its_own_which_instances_and_later_runs_share(project, perftui, tmp_path):
    commit, log = project.commit({"bench": BENCH}), tmp_path / "builds"
    # In a folder that both sides shared, the second build would keep the first one's file.
    build = BUILD | {"command": f"echo $SPEED >> {log}; [ -e out ] || echo $SPEED > out"}
    configure(project, {"slow": SLOW}, {"rounds": 4}, build=build | {"mode": "incremental"})
    command = ("compare", "--configurations", "default", "slow", commit, "--accept", ". 50%", "--json")

    first = perftui(*command, "--local", 2)

    assert values(perftui) == {"default": reported(), "slow": reported(13, 13)}
    assert {row["version"] for row in perftui.rows()} == {commit}
    assert set(log.read_text().split()) == {"10", "13"}
    assert all(event["outcome"] == "ok" for event in events_of(first, "install"))
    places = {}
    for row in perftui.rows():
        places.setdefault(row["block"], set()).add(row["instance"])
    assert {len(instances) for instances in places.values()} == {1}

    perftui(*command)
    assert perftui.report()["builds"] == {"total": 2, "cached": 2}
    assert values(perftui) == {"default": reported(), "slow": reported(13, 13)}

    configure(project, {"slow": {"build": {"command": "echo 12 > out"}}}, build=build)
    perftui(*command)
    assert values(perftui) == {"default": reported(), "slow": reported(built=12)}


@pytest.mark.slow
def test_the_run_continues_from_its_store_and_stays_out_of_the_history(
    project, perftui, tmp_path, monkeypatch
):
    commit, output = project.commit({"bench": BENCH}), tmp_path / "output"
    # The head prints another format, which only its own parser can read.
    other = {"run": f"cat {output} # {{benchmark}}", "format": "hyperfine"}
    configure(project, {"other": {"harness": other}}, store={"url": tmp_path / "store"})
    perftui("compare", "--configurations", "default", "other", commit, "--benchmark", "^set$", expect=3)
    assert "Undecided: set fails only at other." in perftui.report()["gate"]["text"]
    url = perftui.status()["store"]
    project.config.unlink()
    monkeypatch.setenv("PERFTUI_HOME", str(tmp_path / "other home"))
    output.write_text(json.dumps({"results": [{"command": "set", "times": [0.009]}]}))

    perftui("retry", url)
    perftui("attach", url, "--no-ui")
    perftui("extend", url, "--rounds", 1)

    assert values(perftui, url) == {"default": pytest.approx({"set": 10}), "other": pytest.approx({"set": 9})}
    assert perftui.report(url)["gate"]["outcome"] == "passed"
    history = perftui("history", "--store", tmp_path / "store", "--rebuild", "--format", "json", expect=None)
    assert "set" not in history.stdout
    assert not list((tmp_path / "store").glob("history/runs/*"))


@pytest.mark.slow
def test_only_shared_hosts_and_benchmarks_are_used(project, perftui, tmp_path):
    project.commit({"bench": BENCH})
    hosts = [
        {"name": name, "host": name, "exec": "sh -c {command}", "python": PYTHON, "workdir": tmp_path / name}
        for name in "abc"
    ]
    one = {"hosts": ["a", "b"], "harness": {"exclude": ["built"]}}
    other = {"hosts": ["b", "c"], "harness": {"exclude": ["set"]}, **SLOW}
    configure(project, {"one": one, "other": other}, fleet={"hosts": hosts})

    perftui("compare", "--configurations", "one", "other")

    assert list(perftui.instances()) == ["b"]
    assert {row["benchmark"] for row in perftui.rows()} == {"given"}


@pytest.mark.slow
def test_a_toolchain_that_was_not_really_switched_does_not_pass(project, perftui, tmp_path):
    project.commit({"bench": BENCH})
    for name, release in (("17", "17"), ("21", "21"), ("latest", "17")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "release").write_text(f"Java {release}\n")
    homes = {name: {"env": {"JAVA_HOME": tmp_path / name}} for name in ("17", "21", "latest")}
    configure(project, homes, build=BUILD | {"toolchain": 'cat "$JAVA_HOME/release"'})

    real = perftui("compare", "--configurations", "17", "21")
    alike = perftui("compare", "--configurations", "17", "latest", expect=3)

    assert "17 ran on Java 17, and 21 on Java 21." in real.stdout
    assert "Undecided: 17 and latest both got Java 17 on local-1, so the settings" in alike.stdout


@pytest.mark.slow
def test_a_base_that_does_not_build_is_named(project, perftui):
    project.commit({"bench": BENCH})
    configure(project, {"broken": {"build": {"command": "false"}}})
    done = perftui("compare", "--configurations", "broken", "default", expect=3)
    assert "**Undecided: broken does not build.**" in done.stdout


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({}, "default and other build and run the benchmarks in the same way"),
        ({"env": {"SPEED": "10"}, "build": {"timeout": 5}, "harness": {"share_process": False}}, "same way"),
        (SLOW | {"setup": "true"}, "differ in `setup`. An instance is set up once for both"),
        (SLOW | {"cpus": [0]}, "differ in `cpus`"),
        (SLOW | {"wrapper": "nice"}, "differ in `wrapper`"),
        (SLOW | {"hosts": ["nowhere"]}, "configurations.other.hosts: 'nowhere' is not in the fleet"),
        (SLOW | {"harness": {"include": ["set"]}}, "differ in `harness.include`"),
        ({"harness": {"rn": "true"}}, "(in the configuration other)"),
    ],
)
def test_configurations_that_cannot_be_compared_are_refused(project, perftui, other, words):
    project.commit({"bench": BENCH})
    configure(project, {"other": other})
    assert words in perftui.refusal("compare", "--configurations", "default", "other")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "Say what to compare"),
        ("--configurations a a", "both are 'a'"),
        ("--configurations a --no-ui", "takes two names"),
        ("--configurations a defualt", "--configurations: the config has no configuration 'defualt'. Did"),
        ("--configurations a b", "a and b have no host in common"),
        ("--configurations a default main main", "Leave out 'main'"),
        ("--configurations a default main...main", "Name a single commit"),
        ("--configurations a default nothing", "nothing"),
        ("--configurations a default --configuration b", "Leave out --configuration"),
        ("--configurations a default --select", "Choose benchmarks with --benchmark"),
        ("--configurations a default --strategy rmit", "Use --strategy paired"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(project, perftui, arguments, words):
    project.commit({"bench": BENCH})
    tables = {"a": SLOW | {"hosts": ["local-1"]}, "b": {"hosts": ["local-2"]}}
    configure(project, tables, fleet={"local": 2})
    assert words in perftui.refusal("compare", *arguments.split())


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"harness": {"kind": "pytest"}}, "differ in `harness.kind`"),
        ({"harness": {"share_process": True}}, "differ in `harness.share_process`"),
        ({"harness": {"python": "3.8"}}, "Python 3.8 can't run benchmarks"),
        ({"env": {"PYTHONPATH": "/new"}}, "PYTHONPATH has no effect in other"),
        ({"env": {"THREADS": "4"}}, "asv's matrix sets it too. Set harness.matrix = false"),
        ({"harness": {"matrix": False, "env_nobuild": {"THREADS": "1"}}}, "in the same way"),
    ],
)
def test_settings_that_a_python_harness_would_not_honour_are_refused(project, perftui, other, words):
    project.commit({"asv.conf.json": json.dumps({"matrix": {"env_nobuild": {"THREADS": ["1"]}}})})
    project.configure(harness={"kind": "asv"}, configurations={"other": other})
    assert words in perftui.refusal("compare", "--configurations", "default", "other")


@pytest.mark.slow
def test_a_login_in_a_differing_url_stays_out_of_the_report(project, perftui):
    project.commit({"bench": BENCH})
    configure(project, {"other": {"env": {"INDEX": "https://me:hunter22@example.invalid/simple"}}})
    done = perftui("compare", "--configurations", "default", "other", "--smoke")
    assert 'env.INDEX (not set → "https://***@example.invalid/simple")' in done.stderr
    assert "hunter22" not in done.stdout + done.stderr
