"""`hunt` with real agents and targets. The targets sleep, so that the order is the same on any machine."""

import json
import os
import sys

import pytest

from tests.support.projects.project import Barrier
from tests.support.waiting import wait_for

API = """\
import os, time

def always():
    time.sleep(0.02)

def rebuild_index(size):
    time.sleep(0.03 * size)

def handle(size, mode):
    always()
    if mode == "rare":
        rebuild_index(size)
    if (size, mode) == (1, "broken"):
        raise KeyError(size)
    if (size, mode) == (2, "broken"):
        os.abort()
    if (size, mode) == (3, "broken"):
        time.sleep(600)
"""
SERVER = """\
import os, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

def search():
    time.sleep(0.05)

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        with open(os.environ["HEARD"], "a") as file:
            print(self.path, self.headers["Cookie"], file=file)
        if self.path.startswith("/search"):
            search()
        if self.path == "/exit":
            os._exit(7)
        self.send_response({"/bug": 500, "/away": 302}.get(self.path, 200))
        self.send_header("Location", "/followed")
        self.send_header("Set-Cookie", "user=1; Path=/")
        self.end_headers()

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
SHORT = {"generations": 2, "winners": 2, "repeats": 3}


def configure(project, fleet=None, env=None, **hunt):
    project.configure(harness={}, hunt={**SHORT, **hunt}, fleet=fleet or {}, env={"set": env or {}})


@pytest.mark.slow
def test_a_callable_gives_its_slow_inputs_its_failures_and_a_benchmark(project, perftui):
    project.commit({"src/shop/api.py": API})
    inputs = {"size": {"min": 1, "max": 3}, "mode": {"choices": ["usual", "rare", "broken"]}}
    configure(project, {"local": 2}, target="shop.api:handle", inputs=inputs, timeout="1500ms")

    found = json.loads(perftui("hunt", "--json").stdout)

    assert (found["schema"], found["state"], found["tried"], found["remeasured"]) == (1, "finished", 9, True)
    assert found["slowest"][0]["input"] == {"size": 3, "mode": "rare"}
    assert found["slowest"][0]["attempts"] >= 3
    assert found["bottlenecks"][0]["function"] == "src/shop/api.py:rebuild_index"
    failures = {each["input"]["size"]: (each["outcome"], each["detail"]) for each in found["failures"]}
    assert failures == {
        1: ("crash", "KeyError: 1 (api.py:14)"),
        2: ("crash", "it was ended by Aborted"),
        3: ("timeout", "it took more than 1.5 s"),
    }
    assert perftui.report()["hunt"]["slowest"] == found["slowest"]
    for format_ in ("text", "markdown"):
        assert "size=3 mode=rare" in perftui.output("report", "--format", format_)
    assert "can't be extended" in perftui.refusal("extend", found["id"], "--rounds", 1)
    assert "no [harness]" in perftui.refusal("run")

    perftui("hunt", "--save", "worst")
    assert "already" in perftui.refusal("hunt", "--save", "worst")
    perftui("run")
    assert [(row["benchmark"], row["values"][0] > 0.11) for row in perftui.rows()] == [
        ("hunt/worst", True)
    ] * 2


@pytest.mark.slow
def test_a_saved_input_is_measured_beside_the_harness_s_benchmarks(project, perftui):
    project.history(1, ["a"])
    saved = {"fine": {"code": 0}, "broken": {"code": 1}}
    project.configure(hunt={"command": "grep -q 0 {input}", "inputs": {"code": "bool"}, "saved": saved})
    perftui("run")
    assert {row["benchmark"] for row in perftui.rows()} == {"a", "hunt/fine"}
    assert {gap[1:] for gap in perftui.gaps()} == {("hunt/broken", "failed")}


@pytest.mark.slow
def test_a_saved_input_that_became_slow_fails_the_gate(project, perftui):
    project.commit({"work": "sleep 0.02\n"})
    project.commit({"work": 'sleep 0.02\nif grep -q odd "$1"; then sleep 0.2; fi\n'})
    inputs = {"text": {"choices": ["even", "odd"]}}
    hunt = {"command": "sh work {input}", "inputs": inputs, "saved": {"odd": {"text": "odd"}}}
    project.configure(harness={}, hunt=hunt, measure={"rounds": 5, "confirm": True})

    done = perftui("compare", "main~1", "main", "-o", "-", expect=1)

    assert "▲ `hunt/odd` became" in done.stdout
    assert "Failed: 1 confirmed regression." in done.stderr.splitlines()[-2:]


@pytest.mark.slow
def test_against_a_base_it_finds_the_input_that_became_slow(project, perftui):
    script = 'grep -q large "$1" && sleep 0.3\nsleep 0.02\necho "main;sort 20000" >> "$PERFTUI_PROFILE"\n'
    base = project.commit({"work": script})
    slower = 'grep -q odd "$1" && sleep 0.15 && echo "main;escape 150000" >> "$PERFTUI_PROFILE"\n'
    project.commit({"work": slower + script})
    configure(project, command="sh work {input}", inputs={"text": {"choices": ["small", "large", "odd"]}})

    found = json.loads(perftui("hunt", "--against", "main~1", "--json").stdout)

    first = found["slowest"][0]
    assert (found["base"], first["input"]) == (base, {"text": "odd"})
    assert first["ratio"] > 1.5
    assert first["seconds"] > first["base_seconds"]
    assert [each["function"] for each in found["bottlenecks"]] == ["escape"]


@pytest.mark.slow
def test_a_web_application_is_started_and_browsed_by_several_users(project, perftui, tmp_path):
    project.commit({"app.py": SERVER})
    urls = {"choices": ["/away", "/search?q={word}", "/bug", "/exit"], "length": 2}
    inputs = {"urls": urls, "word": {"choices": ["a b"]}}
    env = {"HEARD": tmp_path / "heard", "http_proxy": "http://127.0.0.1:9"}
    rule = "urls[0] not in ('/bug', '/exit')"
    configure(project, env=env, server=f"{sys.executable} app.py", users=3, inputs=inputs, constraints=rule)

    found = json.loads(perftui("hunt", "--json").stdout)

    assert found["slowest"][0]["input"]["urls"] == ["/search?q={word}"] * 2
    first = found["bottlenecks"][0]
    assert first["function"] == "app.py:search"
    assert first["slow"] > 3 * 0.05
    details = sorted(each["detail"] for each in found["failures"])
    assert details[0] == "GET /bug answered with HTTP 500"
    assert all("the server exited with code 7" in each for each in details[1:])
    assert details[1:]
    heard = set(env["HEARD"].read_text().splitlines())
    assert {"/search?q=a%20b None", "/search?q=a%20b user=1"} <= heard
    assert "/followed" not in " ".join(heard)


@pytest.mark.slow
def test_a_target_that_can_not_start_ends_the_hunt_until_it_is_retried(project, perftui, tmp_path):
    project.commit({"shop.py": f"open({str(tmp_path / 'ready')!r})\ndef handle(size): pass\n"})
    configure(project, target="shop:handle", inputs={"size": {"min": 1, "max": 4}})

    done = perftui("hunt", "--name", "first", expect=3)
    assert "the hunt's target could not be run" in done.stdout
    assert "can't load shop:handle (FileNotFoundError" in done.stdout
    (tmp_path / "ready").touch()
    perftui("retry", "first")
    assert len(json.loads(perftui("attach", "--json").stdout)["slowest"]) == 2

    configure(project, target="shop:handle", inputs={"other": "bool"})
    assert "unexpected keyword argument 'other'" in perftui("hunt", expect=3).stdout
    configure(project, target="shop:handle", inputs={"size": "bool"}, constraints="size > 1")
    assert "rule out all" in perftui.refusal("hunt")


@pytest.mark.slow
def test_a_hunt_outlives_its_coordinator_and_an_instance(project, perftui, tmp_path):
    barrier = Barrier(tmp_path / "barrier")
    project.commit({"work": barrier.wait})
    configure(project, {"local": 2}, command="sh work", inputs={"size": {"min": 1, "max": 999}}, population=8)
    first = perftui.start("hunt", "--name", "long")
    wait_for(lambda: barrier.waiting_pid("local-1") and barrier.waiting_pid("local-2"), "both to be at work")
    perftui("cancel", "long", "local-2")
    first.kill()
    first.wait()
    barrier.open()

    found = json.loads(perftui("attach", "--json").stdout)

    assert (found["state"], found["remeasured"]) == ("finished", True)
    assert found["generations"][0]["inputs"] == 8


@pytest.mark.parametrize("target", [{"target": "shop:handle"}, {"command": f"{sys.executable} shop.py"}])
def test_a_long_failure_keeps_its_input_and_shows_no_part_of_a_secret(project, perftui, monkeypatch, target):
    monkeypatch.setenv("TOKEN", "Q" * 40)
    code = "import os, sys\ndef handle(size): sys.exit(f'{os.environ[\"TOKEN\"]} ' * size)\n"
    project.commit({"shop.py": code + "if __name__ == '__main__': handle(int(input()[9:-1]))\n"})
    hunt = {**SHORT, **target, "inputs": {"size": {"choices": [20, 100]}}}
    project.configure(harness={}, hunt=hunt, env={"secret": ["TOKEN"]})

    said = perftui("hunt", expect=3).stdout

    assert "***" in said
    assert "size=20" in said
    assert "Q" * 2 not in json.dumps(perftui.report()["hunt"])


@pytest.mark.slow
def test_functions_are_ranked_in_a_workdir_behind_a_link_and_prints_are_kept(project, perftui, tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "disk")
    project.commit(
        {"shop.py": "import time\ndef handle(size):\n    print('hello'); time.sleep(0.05 * size)\n"}
    )
    host = {"name": "far", "exec": "env", "python": os.path.realpath(sys.executable)}
    fleet = {"hosts": [{**host, "workdir": tmp_path / "link"}]}
    configure(project, fleet, target="shop:handle", inputs={"size": {"choices": [1, 4]}}, repeats=1)

    found = json.loads(perftui("hunt", "--json").stdout)

    assert [each["function"] for each in found["bottlenecks"]] == ["shop.py:handle"]
    assert "hello" in perftui.output("logs", found["id"], "far")
