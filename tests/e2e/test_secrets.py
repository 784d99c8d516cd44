"""Commands that print their whole environment, on every way by which the controller's can reach them."""

import gzip
import json

import pytest

from perftui.config.fleet import Fleet
from perftui.config.home import home
from perftui.config.load import load_config
from perftui.config.secrets import withheld_variables
from perftui.fleet.providers.hosts.commands import read_inventory, run_release_hook
from perftui.history.collect.alerts import open_channels
from perftui.model.errors import UsageError
from tests.support.projects.project import HARNESS, Project, meeting
from tests.support.waiting import wait_for

MARK = "Zq81vLx0"
INHERITED = {
    "ALERTS": f"http://127.0.0.1:9/{MARK}/a",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN": f"{MARK}-identity",
    "GITHUB_TOKEN": f"{MARK}-of-the-job",
    "PIP_INDEX_URL": f"http://me:{MARK}%40index@127.0.0.1:9/simple",
}


@pytest.fixture(autouse=True)
def inherited(monkeypatch):
    for name, value in INHERITED.items():
        monkeypatch.setenv(name, value)


def everything_kept():
    files = [path for path in home().rglob("*") if path.is_file()]
    texts = ((gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()) for path in files)
    return b"\n".join(texts).decode(errors="replace")


@pytest.mark.slow
@pytest.mark.parametrize("artifacts", [[], ["value"]])
def test_inherited_credentials_are_withheld_or_masked(project, perftui, tmp_path, artifacts):
    tell = f"env | tee -a {tmp_path}/seen >&2"
    project.history(1, benchmarks=["a"], hook=f"env; {tell}")
    project.configure(
        collect={"webhook": "$ALERTS"},
        build={"command": tell, "artifacts": artifacts},
        harness={**HARNESS, "list": f"{tell}; cat names"},
        measure={"rounds": 1, "before": tell, "after": tell},
        fleet={
            "local": 1,
            "hosts": [{"name": "box", "exec": "env", "workdir": tmp_path / "box"}],
            "setup": f"{tell}; {meeting(tmp_path / 'met', 'local-1', 'box')}",
            "release": "env >&2; env | grep ALERTS >&2; false",
        },
    )
    said = perftui("run", "--strict", "--name", "loud")
    wait_for(lambda: not any((home() / "local" / "runs").iterdir()), "the agent to leave")
    perftui("extend", "loud", "--rounds", 1)  # This coordinator has only the manifest.
    perftui.output("report", "--format", "html", "-o", home() / "report.html")

    seen, kept = (tmp_path / "seen").read_text(), everything_kept() + said.stdout + said.stderr
    assert {name for name, value in INHERITED.items() if value in seen} == {"GITHUB_TOKEN", "PIP_INDEX_URL"}
    assert "PERFTUI_INSTANCE=box" in seen
    assert MARK not in kept
    assert all(text in kept for text in ("GITHUB_TOKEN=***", "http://***@127.0.0.1:9/simple", "(ALERTS=***)"))
    assert {row["values"][0] for row in perftui.rows()} == {0.001}


@pytest.mark.slow
def test_one_projects_webhook_is_kept_from_anothers_builds(project, perftui, tmp_path):
    other = Project(tmp_path / "other")
    for each in (project, other):
        each.history(1, benchmarks=["a"])
    project.configure(build={"command": "env"})
    perftui("collect", project.config, other.configure(collect={"webhook": "$ALERTS"}))
    assert "GITHUB_TOKEN=***" in (kept := everything_kept())
    assert "ALERTS=" not in kept


@pytest.mark.slow
def test_a_webhook_that_the_project_got_after_a_run_began_is_withheld_from_it(project, perftui, monkeypatch):
    project.history(1, benchmarks=["a"])
    project.configure(build={"command": "env"})
    with monkeypatch.context() as patch:
        patch.delenv("ALERTS")
        perftui("run", "--name", "old")
    project.configure(collect={"webhook": "$ALERTS"})

    perftui("extend", "old", "--rounds", 1)

    assert len(perftui.rows()) == 3
    assert MARK not in everything_kept()


@pytest.mark.parametrize(
    "command", ["env | grep ^GITHUB_TOKEN", "env | grep ^PIP_INDEX_URL", 'echo "$GITHUB_TOKEN" >&2; false']
)
def test_errors_of_an_inventory_are_masked(tmp_path, command):
    with pytest.raises(UsageError, match=r"\*\*\*") as refused:
        read_inventory(Fleet(inventory=command), tmp_path)
    assert MARK not in str(refused.value)


def test_a_release_command_gets_credentials_and_shows_none(tmp_path):
    with pytest.raises(UsageError, match=r"\(has 19: \*\*\*\)"):
        run_release_hook('echo "has ${#GITHUB_TOKEN}: $GITHUB_TOKEN" >&2; false', tmp_path, {})


def test_an_alerts_hook_gets_the_webhook_and_shows_no_credential(project, capsys):
    hook = 'set -x; test -n "$ALERTS"; echo "$GITHUB_TOKEN"'
    config = load_config(project.configure(collect={"hook": hook, "webhook": "$ALERTS"}))
    open_channels(config.collect, project.path)["hook"](dict.fromkeys(("benchmark", "version", "text"), ""))
    assert capsys.readouterr().err.replace("'", "") == "+ test -n ***\n+ echo ***\n***\n"


@pytest.mark.slow
def test_doctor_masks_what_an_exec_command_says(project, perftui):
    project.history(1)
    project.configure(fleet={"hosts": [{"name": "box", "exec": "sh -c 'echo $GITHUB_TOKEN >&2'"}]})
    said = perftui("doctor", expect=None).stdout
    assert "***" in said
    assert MARK not in said


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("GOOGLE_APPLICATION_CREDENTIALS", "gs://results"),
        ("AWS_SESSION_TOKEN", "s3://results"),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "s3://results"),
    ],
)
def test_the_stores_key_is_withheld_unless_the_config_asks_for_it(project, monkeypatch, name, url):
    bucket = {"url": url}
    monkeypatch.setenv(name, "key.json")

    def is_withheld(**tables):
        return name in withheld_variables(load_config(project.configure(**tables)))

    assert is_withheld(store=bucket)
    assert not is_withheld()
    assert not is_withheld(store=bucket, build={"command": f'fetch --key "${name}"'})


@pytest.mark.slow
def test_a_key_in_the_working_tree_stays_on_the_controller(project, perftui, monkeypatch):
    project.history(1, benchmarks=["a"])
    (key := project.path / "gha-creds.json").write_text(json.dumps({"refresh_token": MARK}))
    (project.path / "untracked").touch()
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(key))
    project.configure(build={"command": "test -e value -a ! -e gha-creds.json"})
    perftui("compare", "HEAD", "--strict")
