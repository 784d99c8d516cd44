"""A group's members and servers: failures, halts, and what each process is used for."""

import contextlib
from statistics import median

import pytest

from tests.support.agent_rig import queue, results_until
from tests.support.processes import is_alive
from tests.support.toolchains.lockstep import ratio_of, values_of
from tests.support.waiting import until

pytestmark = pytest.mark.slow

NOTING = """
print(os.getpid(), file=open(f"{NOTES}/imports", "a"))
state = []
def {prefix}_a(): state.append(0); state[1:] = []
def {prefix}_b(): assert not state
"""


@pytest.mark.parametrize(("kind", "prefix"), [("pytest", "test"), ("asv", "time")])
async def test_a_round_imports_once_and_no_benchmark_gets_a_process_twice(versions, kind, prefix):
    project = versions(NOTING.replace("{prefix}", prefix), kind=kind)
    (project.notes / "imports").write_text("")

    imports = []
    for benchmark in "abab":
        ratio_of(await project.measure(f"{prefix}_{benchmark}"))
        imports.append(len(project.noted("imports")))

    assert imports == [2, 2, 4, 4]


async def test_a_file_whose_import_starts_a_thread_is_not_forked(versions):
    source = """
    from concurrent.futures import ThreadPoolExecutor
    pool = ThreadPoolExecutor(1)
    pool.submit(int).result()
    def test_a(): pool.submit(int).result()
    """

    assert ratio_of(await versions(source).measure("test_a")) > 0


async def test_the_session_ends_once_for_each_server_and_its_files_last_until_then(versions, rig, agent):
    conftest = """
    def pytest_configure(): open("made", "w").close()
    def pytest_unconfigure(): __import__("os").remove("made")
    """
    source = "def test_a(): os.stat('made')\ndef test_b(): os.stat('made')"
    project = versions(source, files={"conftest.py": conftest})
    made = [version.checkout / "made" for version in project.versions]

    for test in ("test_a", "test_b"):
        ratio_of(await project.measure(test))
    assert all(file.exists() for file in made)
    await queue(agent, rig.task("other", "true"))

    await until(lambda: not any(file.exists() for file in made), "the servers to clean up")


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("assert N != 2", "assert 2 != 2"),
        ("calls.append(0); assert N != 2 or len(calls) < 50, 'late'", "late"),
        ("N == 2 and os._exit(7)", ""),
    ],
)
async def test_a_version_that_fails_costs_the_others_nothing(versions, failure, cause):
    project = versions(f"calls = []\ndef test_a(): sum(range(10**4)); {failure}", numbers=(1, 2, 3))

    for _ in range(2):
        first, failed, third = await project.measure("test_a")

        assert (failed["outcome"], failed["files"]) == ("failed", {})
        assert cause in failed["log"]
        assert ratio_of([first, third]) > 0


async def test_a_version_that_hangs_times_out(versions):
    project = versions("def test_a():\n    while N == 1: pass", numbers=(1, 2, 3))

    timed_out, *results = await project.measure("test_a", first_timeout=2)

    assert (timed_out["outcome"], timed_out["detail"]) == ("timeout", "benchmark was stopped after 2 s")
    assert ratio_of(results) > 0


async def test_a_halt_ends_all_members_and_leaves_no_result(versions, agent):
    source = """
    def test_a():
        print(os.getpid(), os.getppid(), file=open(f"{NOTES}/{N}", "a"))
        time.sleep(0.01 if N == 1 else 600)
    """
    project = versions(source)
    await queue(agent, *project.tasks("test_a"))
    await until(lambda: (project.notes / "2").exists() and project.noted("2"), "the second member")

    assert list(await agent.halt()) == []
    assert not any(is_alive(int(pid)) for version in "12" for pid in project.noted(version)[0])


ASV = """
import sys
def track_size(): return N
def peakmem_list(): return [0] * 10**6
def timeraw_start(): return "import time; time.sleep(0.001)"
def time_plain(): sum(range(1000))
class Fresh:
    def setup(self): self.items = [1]
    def time_pop(self): self.items.pop()
class Counted:
    number, repeat, warmup_time = 3, 4, 0
    def time_note(self): print(N, file=open(f"{NOTES}/calls", "a"))
"""


async def test_each_kind_of_asv_benchmark(versions):
    project = versions(ASV, kind="asv")

    for name in ("time_plain", "timeraw_start", "Fresh.time_pop", "Counted.time_note"):
        assert ratio_of(await project.measure(name)) > 0
    tracked, peaks = await project.measure("track_size"), await project.measure("peakmem_list")

    assert len(project.noted("calls")) == 2 * 3 * (1 + 4)
    assert list(map(values_of, tracked)) == [[1], [2]]
    assert all(values_of(each)[0] > 8e6 for each in peaks)
    assert all("not timed" in each["lockstep"]["reason"] for each in (*tracked, *peaks))


FIXTURES = """
import pytest
def test_called(benchmark): assert benchmark(time.sleep, 0.002 * N) is None
def test_pedantic(benchmark):
    items = list(range(12))
    assert benchmark.pedantic(lambda: time.sleep(0.002 * N) or items.pop(), rounds=10, warmup_rounds=2) == 0
@pytest.mark.benchmark(max_rounds=4)
def test_limited(codspeed_benchmark): codspeed_benchmark(time.sleep, 0.002 * N)
now = 0
@pytest.mark.benchmark(timer=lambda: now)
def test_own_timer(benchmark):
    @benchmark
    def _():
        global now
        now += 0.002 * N
"""


async def test_the_benchmark_fixtures(versions):
    project = versions(FIXTURES, numbers=(1, 10), requirements="pytest-benchmark")

    for test in ("test_called", "test_pedantic", "test_limited"):
        ratio_of(results := await project.measure(test))
        short, long = (values_of(each) for each in results)
        assert 0.0018 < min(short) < 0.01
        assert 0.018 < median(long) < 0.04
    assert len(values_of(results[1])) == 4
    assert ratio_of(await project.measure("test_own_timer")) == pytest.approx(10)


async def test_a_group_that_would_take_very_long_is_not_begun(versions, agent):
    project = versions("def test_a(): pass", numbers=(1, 2, 3), sample_time="50s")
    await queue(agent, *project.tasks("test_a"))

    async with contextlib.aclosing(agent.watch(0.01)) as reports:
        async for report in reports:
            if any("too long for more than 2 versions at once" in line for line in report.log):
                break
            assert not report.results


async def test_a_daemon_of_the_setup_is_not_taken_for_a_members(versions, rig, agent):
    """Stopping or killing an orphan's process group would hit the daemon that has left the orphan."""
    daemon = "(while :; do (sleep 0.1 &); sleep 0.01; done) & echo $! > pid"
    await queue(agent, rig.task("setup", daemon, keep_processes=True, collect={"pid": "pid"}))
    pid = int((await results_until(agent, "setup"))["setup"]["files"]["pid"])

    ratio_of(await versions("def test_a(): pass").measure("test_a"))

    assert is_alive(pid)


IMPORTED_STATE = {
    "a file": ("open(path := f'{NOTES}/{os.getpid()}', 'w').close()", "os.remove(path)"),
    "an open file": ("file = open(__file__)", "assert file.read()"),
    "a seed": ("import random; random.seed(1)", "assert random.randrange(10**6) == 140891"),
}


@pytest.mark.parametrize("kind", ["pytest", "asv"])
@pytest.mark.parametrize("state", IMPORTED_STATE)
async def test_each_benchmark_finds_what_its_imports_have_made(versions, state, kind):
    at_import, once = IMPORTED_STATE[state]
    prefix = "test" if kind == "pytest" else "time"
    source = f"""
    {at_import}
    done = []
    def use():
        if not done:
            {once}
            done.append(True)
    def {prefix}_a(): use()
    def {prefix}_b(): use()
    """
    project = versions(source, kind=kind)
    for version in project.versions:
        version.names()

    for name in "ab":
        assert ratio_of(await project.measure(f"{prefix}_{name}")) > 0


async def test_a_fork_leaves_no_temporary_file(versions):
    source = """
    import tempfile, weakref
    weakref.finalize(tempfile, int)
    class Files:
        def setup(self):
            global kept
            kept, self.file = tempfile.TemporaryDirectory(dir=NOTES), tempfile.NamedTemporaryFile(dir=NOTES)
        def time_a(self): pass
    """
    project = versions(source, kind="asv")

    ratio_of(await project.measure("Files.time_a"))

    assert list(project.notes.iterdir()) == []


async def test_a_version_that_has_failed_is_back_in_lockstep_once_it_works(versions):
    project = versions("def test_a(): assert N == 1 or os.listdir(NOTES)")
    assert [result["outcome"] for result in await project.measure("test_a")] == ["ok", "failed"]
    (project.notes / "fixed").touch()

    assert ratio_of(await project.measure("test_a")) > 0
