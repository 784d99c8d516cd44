"""Fixtures and settings for all tests."""

import gc
import os

import pytest

from tests.support.cli import Perftui
from tests.support.processes import end_leftovers
from tests.support.projects.project import Project
from tests.support.servers.network import Network
from tests.support.servers.s3 import ACCESS_KEY, REGION, SECRET_KEY, running_minio, running_s3
from tests.support.servers.sshd import SshHosts
from tests.support.servers.webhooks import serving

# Use a machine lock for each workdir, so that tests wait neither for each other nor for the user's runs. The
# setting reaches agents on every host.
os.environ["PERFTUI_TURNS"] = "workdir"


def pytest_collection_finish():
    """Exempt the imported modules and the collected tests from garbage collections, which they would slow."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Turn a skip into a failure in CI, unless the test needs a kernel feature."""
    report = yield
    # CI installs every program that a test needs, but it can't choose its kernel.
    if report.skipped and os.environ.get("CI") == "true" and "needs a kernel" not in report.longrepr[-1]:
        report.outcome = "failed"
        report.longrepr = f"A skip fails in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Keep each test from the user's files, keys and cloud, and fail it if it leaves a process behind."""
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PERFTUI_HOME", str(tmp_path / "perftui"))
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    _isolate_from_aws(tmp_path, monkeypatch)
    for name in (
        "SSH_AUTH_SOCK",
        "GOOGLE_APPLICATION_CREDENTIALS",
        "STORAGE_EMULATOR_HOST",
        "FORCE_COLOR",
        "NO_COLOR",
        "COLORFGBG",
        "PERFTUI_THEME",
    ):
        monkeypatch.delenv(name, raising=False)
    # Otherwise every process would compile perftui again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    yield
    assert not end_leftovers(tmp_path), "the test left these processes behind"


def _isolate_from_aws(tmp_path, monkeypatch):
    """Give AWS's libraries a dummy key and a closed port, so that they search for nothing."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "home" / name.lower()))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def project(tmp_path):
    """An empty git repository to benchmark."""
    return Project(tmp_path / "project")


@pytest.fixture
def perftui(project):
    """The perftui command, run in the folder of `project`."""
    command = Perftui(project.path)
    yield command
    command.end_started()


@pytest.fixture
def ssh(tmp_path):
    """A source of SSH servers on loopback."""
    hosts = SshHosts(tmp_path / "ssh")
    yield hosts
    hosts.stop()


@pytest.fixture(scope="session")
def minio_port(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as port:
        yield port


@pytest.fixture
def s3(minio_port, monkeypatch):
    """A new bucket in a real S3 server, behind the proxy that injects faults."""
    monkeypatch.setenv("AWS_REGION", REGION)
    with running_s3(minio_port) as server:
        yield server


@pytest.fixture
def webhook():
    with serving() as server:
        yield server


@pytest.fixture
def network(tmp_path):
    """A source of SSH hosts in network namespaces. It needs root."""
    network = Network(tmp_path / "network")
    yield network
    network.close()


@pytest.fixture
def controller(project, network):
    """Like `perftui`, but run in the namespace from which the hosts of `network` can be reached."""
    command = Perftui(project.path, network.command)
    yield command
    command.end_started()
