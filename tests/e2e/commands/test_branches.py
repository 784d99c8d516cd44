"""The lines of a history with several branches, filled by real runs of `collect` and `run`."""

import contextlib
import csv
import json
import shutil

import pytest

from perftui.config.home import home
from perftui.runs.lookup import all_runs
from tests.support.projects.result_files import points_of, series_of

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def in_project(project):
    with contextlib.chdir(project.path):
        yield


def commit_to(project, branch, value, start=None, **files):
    project.git("switch", "-q", *(["-c", branch, start] if start else [branch]))
    return project.commit({"value": str(value), **files})


def measured():
    return [[version.id for version in run.manifest.versions] for run in reversed(all_runs())]


def line(perftui, *flags):
    return [id for id, _ in points_of(perftui, *flags)]


def changes(perftui, *flags):
    found = json.loads(perftui.output("history", "--changes", "--json", *flags))["changes"]
    return sorted((each["branch"], each["version"], each["direction"]) for each in found)


def branches(perftui):
    found = json.loads(perftui.output("history", "--branches", "--json"))["branches"]
    return {each["branch"]: (each["state"], each["fork"], each["own"]) for each in found}


def test_each_branch_has_its_line_and_a_shared_commit_is_measured_and_alerted_once(
    project, perftui, tmp_path
):
    (root,) = project.history(1, ["a"])
    fork = commit_to(project, "main", 2)
    shared = commit_to(project, "release/1.x", 4, fork)
    hotfix = commit_to(project, "release/1.y", 4, shared, note="y")
    commit_to(project, "ignored", 9, fork)
    tip = commit_to(project, "main", 2, note="main")
    heard = tmp_path / "heard"
    collect = {"branches": ["release/*"], "hook": f"cat >> {heard}"}
    project.configure(collect=collect, measure={"confirm": True}, fleet={"local": 1})

    planned = map(json.loads, perftui.output("collect", "--dry-run", "--json").splitlines())
    assert [(each["branch"], each["missing"]) for each in planned] == [
        ("main", [root, fork, tip]),
        ("release/1.x", [shared]),
        ("release/1.y", [hotfix]),
    ]
    perftui("collect")
    objects = sorted(home().glob("store/history/**/*.gz"))
    perftui("collect")

    assert sorted(home().glob("store/history/**/*.gz")) == objects
    assert measured() == [[root, fork, tip], [fork, shared], [shared, hotfix]]
    assert points_of(perftui) == [(root, 0.001), (fork, 0.002), (tip, 0.002)]
    assert line(perftui, "--branch", "release/1.y") == [root, fork, shared, hotfix]
    assert changes(perftui) == [("main", fork, "regression")]
    assert changes(perftui, "--branch", "*") == [
        ("main", fork, "regression"),
        ("release/1.x", shared, "regression"),
    ]
    alerts = [json.loads(each) for each in heard.read_text().splitlines()]
    assert [(each["branch"], each["version"]) for each in alerts] == [("main", fork), ("release/1.x", shared)]
    assert alerts[1]["text"].startswith("project (default) on release/1.x: a became")
    rows = csv.DictReader(
        perftui.output("history", "--branch", "release/1.x", "--format", "csv").splitlines()
    )
    assert [(each["branch"], each["shared"]) for each in rows] == [
        ("release/1.x", each) for each in ("True", "True", "False")
    ]
    assert f"└ release/1.x, left main at {fork[:7]}" in perftui.output(
        "history", "a", "--branch", "release/1.x"
    )
    assert "Did you mean 'release/1." in perftui.refusal("history", "--branch", "release/1.z")
    assert "no branch of this clone matches 'nope'" in perftui("collect", "--branch", "nope", expect=2).stderr
    assert "accepted" in perftui.output("accept", "a", shared, "--note", "Wanted")

    whole = series_of(perftui, "--branch", "*")
    shutil.rmtree(home() / "history")
    shutil.rmtree(project.path / ".git")
    project.config.unlink()
    assert series_of(perftui, "--branch", "*", "--rebuild") == whole


def test_remote_branches_are_followed_through_force_pushes_merges_and_deletion(project, perftui, tmp_path):
    (root,) = project.history(1, ["a"])
    kept = commit_to(project, "pushed", 2, root)
    commit_to(project, "pushed", 3)
    commit_to(project, "deleted", 4, root)
    forwarded = commit_to(project, "forwarded", 5, root)
    project.git("switch", "-q", "-c", "merged", root)
    project.commit({"other": ""})
    project.git("switch", "-q", "main")
    project.git("clone", "-q", ".", tmp_path / "clone")
    project.configure(
        project={"repo": tmp_path / "clone"},
        versions={"range": f"{root}..origin/main"},
        collect={"branches": ["*"]},
        fleet={"local": 1},
    )
    perftui("collect")
    assert line(perftui) == [root]

    project.git("branch", "-f", "pushed", kept)
    new = commit_to(project, "pushed", 6)
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--ff-only", "forwarded")
    project.git("merge", "-q", "--no-edit", "merged")
    merge = project.git("rev-parse", "HEAD")
    project.git("branch", "-D", "deleted", "merged", "forwarded")
    assert "pushed no longer has 1 of its measured commits" in perftui("collect").stderr

    assert measured()[5:] == [[forwarded, merge], [kept, new]]
    assert line(perftui) == [root, forwarded, merge]
    assert line(perftui, "--branch", "pushed") == [root, kept, new]
    assert branches(perftui) == {
        "main": ("open", None, 3),
        "deleted": ("deleted", root, 1),
        "merged": ("merged", root, 1),
        "pushed": ("open", root, 2),
    }


def test_a_run_by_hand_counts_for_its_branch(project, perftui):
    commits = project.history(2, ["a"])[:]
    own = [commit_to(project, "feature", 7, "main")]
    project.configure(fleet={"local": 1})
    assert "results on feature apart" in perftui("run").stderr
    own.append(commit_to(project, "feature", 8))
    project.git("switch", "-q", "main")
    perftui("extend", all_runs()[0].manifest.id, "--range", "main..feature")

    assert (line(perftui), line(perftui, "--branch", "feature")) == (commits, commits + own)
    assert "on feature: no commit is left" in perftui("collect", "--branch", "feature").stderr
    assert len(measured()) == 1


def test_a_broken_branch_raises_one_alert_and_main_does_not_clear_it(project, perftui, tmp_path):
    (root,) = project.history(1, ["a"])
    broken = commit_to(project, "release/1", 1, root, broken="")
    project.git("branch", "release/2")
    project.git("switch", "-q", "main")
    heard = tmp_path / "heard"
    collect = {"branches": ["release/*"], "hook": f"cat >> {heard}"}
    project.configure(build={"command": "test ! -e broken"}, collect=collect, fleet={"local": 1})
    perftui("collect", expect=3)
    project.commit()
    assert "on release/1: the build has failed" in perftui("collect", expect=3).stderr

    (alert,) = map(json.loads, heard.read_text().splitlines())
    assert (alert["kind"], alert["branch"], alert["version"]) == ("build-failed", "release/1", broken)


@pytest.mark.parametrize("command", ["run", "collect"])
def test_a_fix_on_a_merged_release_branch_is_no_regression_of_the_next_release(project, perftui, command):
    (root,) = project.history(1, ["a"])
    first = commit_to(project, "main", 4)
    patch = commit_to(project, "1.x", 2, first)
    unmerged = commit_to(project, "0.x", 1, root, note="")
    project.git("switch", "-q", "main")
    project.commit()
    second = project.commit()
    project.git("merge", "-q", "--no-edit", "1.x")
    merge, third = project.git("rev-parse", "HEAD"), project.commit()
    for tag, id in {"v0.1": unmerged, "v1": first, "v1.1": patch, "v2": second, "v3": third}.items():
        project.git("tag", tag, id)
    project.configure(versions={"tags": "v*"}, measure={"confirm": True}, fleet={"local": 1})

    assert "leaves out 1 tag that HEAD does not contain (v0.1)" in perftui(command).stderr

    assert measured() == [[first, patch, second, third]]
    findings = json.loads(perftui.output("report", "--format", "json"))["changes"]
    assert {(each["version"], each["direction"]) for each in findings if each["status"] != "dismissed"} == {
        (patch, "improvement"),
        (merge, "improvement"),
    }
    assert line(perftui) == [first, second, third]
    assert line(perftui, "--branch", "1.x") == [first, patch]
    assert changes(perftui, "--branch", "*") == [
        ("1.x", patch, "improvement"),
        ("main", merge, "improvement"),
    ]


@pytest.mark.parametrize(("merged", "is_fork_tagged"), [(8, True), (6, True), (8, False)])
def test_a_change_after_a_merged_tag_is_reported_once_at_its_commit(project, perftui, merged, is_fork_tagged):
    project.history(1, ["a"])
    first = commit_to(project, "main", 4)
    patch = commit_to(project, "1.x", 2, first if is_fork_tagged else project.commit())
    commit_to(project, "main", 4, note="")
    slow = commit_to(project, "main", 8)
    project.git("merge", "-q", "--no-commit", "-s", "ours", "1.x")
    merge, second = project.commit({"value": str(merged)}), project.commit()
    for tag, id in {"v1": first, "v1.1": patch, "v2": second}.items():
        project.git("tag", tag, id)
    project.configure(versions={"tags": "v*"}, measure={"confirm": True}, fleet={"local": 1})

    perftui("run")

    found = [each for each in perftui.report()["changes"] if each["status"] != "dismissed"]
    expected = {patch: 0.5, slow: 2} | ({merge: 0.75} if merged == 6 else {})
    assert {each["version"]: each["ratio"] for each in found} == pytest.approx(expected)
    assert [each["exact"] for each in found] == [True] * len(expected)
    assert perftui.report()["benchmarks"][0]["values"] == pytest.approx([0.004, 0.002, merged / 1000])


@pytest.mark.parametrize(
    "command",
    ["bisect 1.x main", "bisect 1.x main --fail-on-regression", "run --range 1.x..main --fail-on-regression"],
)
@pytest.mark.parametrize("is_fix_lost", [True, False])
def test_a_gate_or_a_bisection_from_a_merged_branch_sees_if_its_fix_was_lost(
    project, perftui, command, is_fix_lost
):
    project.history(1, ["a"])
    patch = commit_to(project, "1.x", 2, commit_to(project, "main", 4))
    commit_to(project, "main", 4, note="")
    project.git("merge", "-q", "--no-edit", *["-s", "ours"] * is_fix_lost, "1.x")
    project.commit()
    project.configure(measure={"confirm": True}, fleet={"local": 1})

    perftui(*command.split(), expect=int(is_fix_lost and "--fail-on-regression" in command))

    found = [each for each in perftui.report()["changes"] if each["status"] == "confirmed"]
    slower = [(each["previous"], each["kind"]) for each in found if each["direction"] == "regression"]
    assert slower == [(patch, "step")] * is_fix_lost


@pytest.mark.parametrize("commands", [("collect", "run"), ("collect", "collect"), ("run", "collect")])
def test_a_slow_merged_tag_is_no_step_among_the_commits_of_main(project, perftui, commands):
    (root,) = project.history(1, ["a"])
    fork = commit_to(project, "main", 1, note="fork")
    tagged = commit_to(project, "1.x", 3, fork)
    commit_to(project, "1.x", 1)
    project.git("switch", "-q", "main")
    main = [root, fork, project.commit()]
    project.git("merge", "-q", "--no-edit", "1.x")
    main += [project.git("rev-parse", "HEAD"), project.commit()]
    for tag, id in {"v1": root, "v1.1": tagged, "v2": main[-1]}.items():
        project.git("tag", tag, id)
    selections = [{"range": f"{root}..main"}, {"tags": "v*"}]
    for command, versions in zip(commands, selections[:: -1 if commands[0] == "run" else 1], strict=True):
        project.configure(versions=versions, measure={"confirm": True}, fleet={"local": 1})
        perftui(command)

    assert points_of(perftui) == [(id, 0.001) for id in main]
    assert changes(perftui) == []
    assert changes(perftui, "--branch", "1.x") == [("1.x", tagged, "regression")]
