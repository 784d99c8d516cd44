"""The GitHub action, against a stand-in for GitHub. The benchmarks print chosen values."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.action_runner import ACTION, TOP, Runner, open_pull_request
from tests.support.programs import require
from tests.support.projects.verdicts import start_history, values
from tests.support.servers.github import LOGIN, TOKEN, serving_github


@pytest.fixture
def github(project):
    start_history(project, values(parse=10, render=10))
    project.configure(build={"command": "touch built", "artifacts": ["built"]}, measure={"confirm": True})
    project.commit({"perftui.toml": project.config.read_text()})
    project.git("checkout", "-q", "-b", "change")
    with serving_github(project.path / ".git") as server:
        yield server


@pytest.fixture
def runner(tmp_path, github):
    return Runner(tmp_path / "runner", github)


@pytest.mark.slow
def test_one_comment_follows_a_pull_request_and_none_is_made_without_news(project, github, runner):
    def push(files, subject=None):
        project.commit(files, subject)
        return runner.run("pull_request", *open_pull_request(project, github, "change"))

    quiet = push({"README.md": "Docs"})
    assert (quiet.code, quiet.annotations, github.comments) == (0, [], [])
    assert "**Passed: regressions of 10% or more are ruled out.**" in quiet.summary

    for _ in range(120):
        github.add_comment(1, "Looks good", {"login": "reader", "type": "User"})
    slower = push(values(parse=12), "::error::Not an annotation")
    (comment,) = github.bot_comments()
    assert (slower.code, slower.context["steps.compare.outputs.outcome"]) == (1, "failed")
    assert [(level, text[:26]) for level, text in slower.annotations] == [
        ("error", "parse became 20%25 slower ")
    ]
    assert "| `parse` | 10 ms | 12 ms | +20% |" in comment
    assert "  - 10 ms → 12 ms\n" in comment  # The subject of GitHub's merge commit is left out.
    assert "1 of 2 builds from the cache" in slower.summary
    assert json.loads(Path(slower.context["steps.compare.outputs.report"]).read_text())["gate"]

    copied = github.comments[0] | {"body": comment}
    github.comments[0] = dict(copied)
    assert push(values(parse=10)).code == 0
    (comment,) = github.bot_comments()
    assert ("**Passed" in comment, github.comments[0]) == (True, copied)


@pytest.mark.slow
@pytest.mark.parametrize("checks_out_merge", [True, False])
def test_a_shallow_clone_finds_the_base_and_a_distant_trailer(project, github, runner, checks_out_merge):
    fork_point = project.commits[-1]
    project.commit(values(parse=12), "Check more\n\nPerf-Accept: parse 25%")
    for _ in range(40):
        head = project.commit()
    project.git("checkout", "-q", "main")
    tip = project.commit(values(render=99))
    event, merge = open_pull_request(project, github, "change")
    project.commit(values(render=1))

    done = runner.run("pull_request", event, merge if checks_out_merge else head)

    assert (done.code, done.context["steps.prepare.outputs.base"]) == (
        0,
        tip if checks_out_merge else fork_point,
    )
    assert [(level, text.rpartition(", ")[2]) for level, text in done.annotations] == [
        ("notice", "confirmed and accepted")
    ]


@pytest.mark.slow
def test_a_forks_code_gets_no_token_and_a_second_workflow_comments(project, github, runner, tmp_path):
    seen = tmp_path / "seen"
    hook = f'{{ env; cat "$RUNNER_TEMP"/*.config "$RUNNER_TEMP"/../shop/.git/config; }} >> {seen}'
    shadow = f"open({str(tmp_path / 'imported')!r}, 'w')"
    project.commit({**values(parse=12), "hook": hook, "perftui/__init__.py": shadow, "venv.py": shadow})
    event, merge = open_pull_request(project, github, "change", is_fork=True)

    assert runner.run("pull_request", event, merge).code == 1

    assert '[remote "origin"]' in seen.read_text()
    assert not re.search(f"{TOKEN}|{re.escape(LOGIN[6:])}", seen.read_text())
    assert not (tmp_path / "imported").exists()
    assert github.comments == []

    finished = {"workflow_run": {"id": 1, "head_sha": github.heads[1]}}
    (file,) = runner.artifacts.glob("*/comment.json")
    honest = json.loads(file.read_text())
    github.heads[2] = "0" * 40
    file.write_text(json.dumps(honest | {"number": 2}))
    assert (runner.run("workflow_run", finished, mode="comment").code, github.comments) == (0, [])
    file.write_text(json.dumps(honest | {"text": honest["text"] + "@team " * 20_000}))
    assert runner.run("workflow_run", finished, mode="comment").code == 0
    (comment,) = github.bot_comments()
    assert ("**Failed: 1 confirmed regression.**" in comment, "@team" in comment) == (True, False)

    for name, unsafe in {
        "pull_request_target": event,
        "issue_comment": {"issue": {"pull_request": {}}},
    }.items():
        refused = runner.run(name, unsafe, merge, base="main")
        assert (refused.code, "runs no fork's code" in refused.log) == (2, True)


def test_a_comparison_that_cannot_run_fails_even_if_nobody_can_be_told(project, github, runner):
    project.commit({"perftui.toml": "[harness"})
    github.is_read_only = True

    done = runner.run("pull_request", *open_pull_request(project, github, "change"))

    assert (done.code, done.context["steps.compare.outputs.outcome"]) == (2, "error")
    assert [level for level, _ in done.annotations] == ["error", "warning"]
    assert "pull-requests: write" in done.annotations[1][1]


@pytest.mark.slow
def test_a_push_is_compared_with_the_commit_before_it(project, github, runner):
    before, head = project.commits[-1], project.commit(values(parse=12))

    done = runner.run("push", {"before": before}, head, args="--accept 'parse 5%'", name="py 3.13")

    assert (done.code, github.comments) == (1, [])
    assert "(py 3.13)" in done.summary.splitlines()[0]
    assert "Set the input `base`" in runner.run("push", {"before": "0" * 40}, head).log


@pytest.mark.slow
def test_the_action_installs_perftui_from_its_own_checkout(project, github, tmp_path):
    project.commit(values(parse=12))
    runner = Runner(tmp_path / "runner", github, installs=True)

    done = runner.run("pull_request", *open_pull_request(project, github, "change"), python=sys.executable)

    assert (done.code, len(github.bot_comments())) == (1, 1)


def test_actionlint_accepts_the_action_and_the_workflows_of_the_docs(tmp_path):
    """actionlint reads no steps of an action, so they are also given to it as a reusable workflow."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: each["value"] for name, each in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    texts = [yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}})]
    examples = re.findall(r"(?s)```yaml\n(# \.github/.*?)```", (TOP / "docs/guides/ci.md").read_text())
    texts += [re.sub(r"OWNER/perftui@\w+", "./", each) for each in examples]
    (workflows := tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    (tmp_path / "action.yml").write_text((TOP / "action.yml").read_text())
    for number, text in enumerate(texts):
        (workflows / f"{number}.yml").write_text(text)

    command = [require("actionlint"), "-shellcheck", require("shellcheck")]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert (len(examples), done.returncode, done.stdout) == (2, 0, "")
