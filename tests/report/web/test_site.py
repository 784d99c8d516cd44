"""`publish` and `serve`."""

import base64
import http.client
import re
import socket

import numpy as np
import pytest

from perftui.report.web.chunks import packed
from perftui.report.web.site import publish_site
from perftui.report.web.tracks import noise
from tests.report.web.histories import crowded, hostile, shop
from tests.support.cli import await_output


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def port_of(server):
    await_output(server, "Ctrl+C")
    return int(re.search(r"http://127\.0\.0\.1:(\d+)/", server.output.read_text())[1])


def get(port, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", path, headers=headers)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()
    finally:
        connection.close()


def test_publishing_again_removes_only_its_own_stale_files(tmp_path):
    site, fresh = tmp_path / "site", tmp_path / "fresh"
    publish_site(shop(), site)
    for name in ("CNAME", "data/mine.js"):
        (site / name).write_text("mine")
    for folder in (site, fresh):
        publish_site(crowded(), folder)
    assert files_in(site) == files_in(fresh) | {"CNAME", "data/mine.js"}
    assert (site / "index.html").read_text() == (fresh / "index.html").read_text()


def test_no_name_reaches_a_path(tmp_path):
    publish_site(hostile(), tmp_path / "out/a/b")
    names = {re.sub("[0-9a-f]{20}", "KEY", name) for name in files_in(tmp_path / "out")}
    assert names == {"a/b/.perftui-site", "a/b/index.html", "a/b/data/KEY.js"}


@pytest.mark.slow
def test_a_run_is_published_and_served(project, perftui):
    project.history(2)
    project.configure()
    perftui("run")
    done = perftui("publish")
    assert (done.stdout, done.stderr) == (
        "perftui-site/index.html\n",
        "Published 2 benchmarks of 1 project.\n",
    )
    site = project.path / "perftui-site"
    (site / "notes.txt").write_text("private")

    port = port_of(perftui.start("serve", site, "--port", 0))
    assert get(port, "/") == (200, (site / "index.html").read_text())
    chunk = next((site / "data").iterdir())
    assert get(port, f"/data/{chunk.name}", Host="localhost:9000") == (200, chunk.read_text())
    assert get(port, "/", Host=f"localhost.example.invalid:{port}")[0] == 403
    for path in ("/notes.txt", "/../perftui.toml", "/data/", f"/data/{'0' * 20}.js"):
        assert get(port, path)[0] == 404


def test_serve_publishes_to_a_temporary_folder_and_removes_it(perftui, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    server = perftui.start("serve", "--port", 0)
    assert "<title>Performance</title>" in get(port_of(server), "/")[1]
    assert list(temporary.glob("*/index.html"))
    server.terminate()
    assert server.wait(30) == 130
    assert not list(temporary.iterdir())


def test_refusals(project, perftui):
    (project.path / "file").write_text("mine")
    assert "has files that perftui did not write" in perftui.refusal("publish", "-o", ".")
    assert "is not a folder" in perftui.refusal("publish", "-o", "file")
    assert "Can't use file/site" in perftui("publish", "-o", "file/site", expect=3).stderr
    assert "is not a published site" in perftui.refusal("serve", "missing")
    assert "not both" in perftui.refusal("serve", ".", "--store", "elsewhere")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "it is taken" in perftui.refusal("serve", "--port", taken.getsockname()[1])


@pytest.mark.parametrize(
    ("values", "width"), [([0.1, 0.2, None], 4), ([1e9, 1e9 + 1], 8), ([1.0, 1e300], 8), ([1e-60, 2e-60], 8)]
)
def test_values_get_single_precision_only_where_no_chart_shows_it(values, width):
    size, text = packed(values)
    assert size == width
    assert np.frombuffer(base64.b64decode(text), f"<f{size}")[:2] == pytest.approx(
        values[:2], rel=1e-6, abs=0
    )


def test_noise_is_relative_and_skips_rounds_around_zero():
    assert noise([(0, [9e300, 10e300, 11e300]), (1, [-9, -10, -11]), (2, [0, 0])]) == pytest.approx(0.1)
    assert noise([(0, [-1, 1])]) is None
