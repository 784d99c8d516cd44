"""What a build gets from its instance is in its key, and what differs between shells is kept from it."""

import gzip
import os
import signal
from pathlib import Path

import pytest

from perftui.runs.lookup import all_runs
from perftui.selection.trace_cache import TraceCache
from tests.support.programs import oldest_python
from tests.support.projects.project import Barrier, meeting
from tests.support.waiting import wait_for

HARNESS = {"list": "cat names", "run": "cd built && sh ../bench {benchmark}", "format": "lines"}
PER_SHELL = ("TERM", "OLDPWD", "SHLVL", "SSH_CONNECTION", "TMUX", "GITHUB_RUN_ID", "CI_JOB_ID", "QZX_UNKNOWN")


@pytest.fixture
def prepare(project, perftui, tmp_path):
    """Sets up a build that prints the benchmark's value. Returns a function that runs perftui."""

    def write(script, files=(), **tables):
        project.history(1, ("a",))
        project.commit({"build.sh": f"mkdir built\n{{ {script}\n}} > built/value", **dict(files)})
        build = {"command": f"echo >> {tmp_path}/builds; sh build.sh", "artifacts": ["built/**"]}
        settings = {"versions": {"range": "main~1..main"}, "measure": {"rounds": 1}, **tables}
        project.commit({"README.md": "Set QZX_UNKNOWN.", ".github/ci.yml": "$GITHUB_RUN_ID"})
        project.configure(harness=HARNESS, build=build, **settings)
        return run

    def run():
        """The values in ms, and whether anything was built."""
        (tmp_path / "builds").write_text("")
        perftui("run")
        return {round(row["values"][0] * 1000) for row in perftui.rows()}, bool(
            (tmp_path / "builds").read_text()
        )

    return write


@pytest.mark.slow
def test_a_changed_variable_makes_a_new_build_and_another_shell_does_not(prepare, monkeypatch, tmp_path):
    run = prepare(f"env > {tmp_path}/seen; env | grep -c ^CMAKE_.*=Debug; true")
    for name in PER_SHELL:
        monkeypatch.setenv(name, "31337")
    monkeypatch.setenv("CMAKE_BUILD_TYPE", "Debug")
    assert run() == ({1}, True)
    assert "=31337" not in (tmp_path / "seen").read_text()

    for name in (*PER_SHELL, "ANOTHER_UNKNOWN"):
        monkeypatch.setenv(name, "2")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{os.environ['PATH']}")
    assert run() == ({1}, False)

    monkeypatch.setenv("CMAKE_BUILD_TYPE", "Release")
    assert run() == ({0}, True)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["MY_FLAG", "CI_JOB_ID"])
def test_a_variable_that_the_project_names_reaches_the_build_and_its_key(prepare, monkeypatch, name):
    run = prepare(f"echo ${{{name}:-9}}")
    monkeypatch.delenv(name, raising=False)
    assert run() == ({9}, True)
    for value, is_built in ((1, True), (2, True), (1, False)):
        monkeypatch.setenv(name, str(value))
        assert run() == ({value}, is_built)


@pytest.mark.slow
def test_a_variable_that_only_an_older_version_names_reaches_its_build(project, perftui, monkeypatch):
    project.history(1, ("a",))
    for value in ("${OLD_FLAG:-9}", "5"):
        project.commit({"build.sh": f"mkdir built; echo {value} > built/value"})
    build = {"command": "sh build.sh", "artifacts": ["built/**"]}
    project.configure(harness=HARNESS, build=build, versions={"range": "main~1..main"})
    for flag in (None, 1, 2, None):
        monkeypatch.setenv("OLD_FLAG", str(flag)) if flag else monkeypatch.delenv("OLD_FLAG", raising=False)
        perftui("run")
        assert {round(row["values"][0] * 1000) for row in perftui.rows()} == {flag or 9, 5}


@pytest.mark.slow
def test_secrets_are_in_the_key_and_no_value_is_stored(prepare, monkeypatch, tmp_path):
    run = prepare("printenv LICENCE | wc -c", env={"secret": ["LICENCE"]})
    monkeypatch.setenv("CFLAGS", "-DKEY=hunter3")
    for value, is_built in (("hunter2", True), ("hunter2", False), ("hunter22", True)):
        monkeypatch.setenv("LICENCE", value)
        assert run() == ({len(value) + 1}, is_built)

    files = [file for file in (tmp_path / "perftui").rglob("*") if file.is_file()]
    contents = [gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in files]
    assert any(b" CFLAGS" in each for each in contents)
    assert not any(b"hunter" in each for each in contents)


@pytest.mark.slow
@pytest.mark.parametrize(
    "file", [".cargo/config.toml", ".m2/settings.xml", ".gradle/gradle.properties", ".config/go/env"]
)
def test_a_tools_settings_are_in_the_key(prepare, monkeypatch, file):
    for name in ("CARGO_HOME", "GRADLE_USER_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    run, path = prepare(f"cat ~/{file}"), Path.home() / file
    path.parent.mkdir(parents=True)
    for value in (1, 2):
        path.write_text(str(value))
        assert run() == ({value}, True)


@pytest.mark.slow
def test_a_compiler_behind_a_shim_and_the_path_are_in_the_key(prepare, monkeypatch, tmp_path):
    run, choice = prepare("cc; helper"), tmp_path / "choice"
    for folder, text in (("one", "printf 1"), ("two", "printf 2")):
        for name, script in (("cc", f"cat {choice}"), ("helper", text)):
            (tmp_path / folder).mkdir(exist_ok=True)
            (tmp_path / folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / folder / name).chmod(0o755)
    path = os.environ["PATH"]
    for version, folder, value in (("1", "one", 11), ("2", "one", 21), ("2", "two", 22)):
        choice.write_text(version)
        monkeypatch.setenv("PATH", f"{tmp_path / folder}:{path}")
        assert run() == ({value}, True)


@pytest.mark.slow
def test_an_agent_that_restarts_under_other_variables_keeps_no_build(project, perftui, monkeypatch, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    project.history(2, ("a",), hook=f"if [ $PERFTUI_ROUND = 2 ]; then {barrier.wait}; fi")
    build = {"command": "mkdir built; cp hook built; echo $LEVEL > built/value", "artifacts": ["built/**"]}
    project.configure(harness=HARNESS, build=build)
    monkeypatch.setenv("LEVEL", "1")
    first = perftui.start("run")
    wait_for(lambda: barrier.waiting_pid("local-1"))
    first.kill()
    (lock,) = tmp_path.glob("perftui/local/runs/*/local-1/lock")
    os.kill(int(lock.read_text().split()[0]), signal.SIGKILL)
    barrier.open()

    monkeypatch.setenv("LEVEL", "2")
    perftui("attach")

    assert {row["values"][0] for row in perftui.rows() if row["round"] == 2} == {0.002}


@pytest.mark.slow
def test_hosts_with_their_own_homes_and_the_oldest_python_share_builds(project, perftui, ssh, tmp_path):
    project.history(2, ("a",))
    meet = meeting(tmp_path / "met", "one", "two")
    command = f"echo >> {tmp_path}/builds; mkdir built; cp value /bin/true built"
    hosts = [ssh.host("one"), ssh.host("two", python=oldest_python())]
    build = {"command": command, "artifacts": ["built/**"]}
    project.configure(harness=HARNESS, build=build, fleet={"hosts": hosts, "setup": meet})
    perftui("run")
    perftui("run")
    assert (tmp_path / "builds").read_text() == "\n" * 2


def test_traces_are_kept_apart_by_the_variables_that_may_change_them(project, perftui, monkeypatch):
    project.history(1, hook="echo $MY_FLAG >&2")
    project.configure(measure={"rounds": 1})
    perftui("run")
    (run,) = all_runs()
    TraceCache(run.manifest, run.config).save_batches([["a"]])
    for name, is_kept in (("QZX_UNKNOWN", True), ("MY_FLAG", False), ("PYTHONOPTIMIZE", False)):
        with monkeypatch.context() as patch:
            patch.setenv(name, "1")
            assert bool(TraceCache(run.manifest, run.config).batches()) == is_kept
