"""What short turns could hide or distort, with real programs. The margins allow for a busy machine."""

import contextlib
import os
import subprocess
from itertools import groupby, pairwise
from statistics import fmean, median

import pytest

from tests.support.toolchains.lockstep import ratio_of, values_of, why_alone

pytestmark = pytest.mark.slow

SPIN = """
    def spin(seconds):
        end = time.thread_time() + seconds
        while time.thread_time() < end:
            pass
"""


@contextlib.contextmanager
def busy_cores():
    with contextlib.ExitStack() as stack:
        for _ in range(2 * len(os.sched_getaffinity(0))):
            busy = stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
            stack.callback(busy.kill)
        yield


async def test_the_versions_take_many_turns_in_a_changing_order(versions):
    source = """
    log = os.open(f"{NOTES}/calls", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    def test_a():
        os.write(log, b"%d\\n" % N)
        sum(range(10_000))
    """
    project = versions(source, numbers=(1, 2, 3))

    results = await project.measure("test_a")

    order = [version for version, _ in groupby(project.noted("calls"))]
    assert len(order) > 30
    assert len({(a[0], b[0]) for a, b in pairwise(order)}) == 6
    assert [(each["lockstep"], len(values_of(each))) for each in results] == [({"versions": 3}, 5)] * 3


async def test_a_rare_slow_call_counts(versions):
    source = """
    calls = 0
    def test_a():
        global calls
        calls += 1
        spin(0.02 if N == 2 and calls % 100 == 0 else 1e-4)
    """
    project = versions(SPIN + source, samples=10, sample_time="30ms")

    assert ratio_of(await project.measure("test_a")) == pytest.approx(3, rel=0.35)


async def test_the_cost_of_a_busy_thread_counts(versions):
    """A call needs 0.1 ms of CPU time, but the second version has the GIL only a part of the time."""
    source = """
    import pytest, threading
    @pytest.fixture
    def busy():
        def work():
            while not done:
                sum(range(100))
        done = []
        for _ in range(3 if N == 2 else 0):
            threading.Thread(target=work).start()
        yield
        done.append(True)
    def test_a(busy): spin(1e-4)
    """

    _, with_threads = await versions(SPIN + source, samples=30).measure("test_a")

    assert with_threads["lockstep"] == {"versions": 2}
    assert fmean(values_of(with_threads)) > 1.5e-4


async def test_a_waiting_versions_daemon_is_stopped(versions):
    source = """
    import pytest, signal, subprocess
    @pytest.fixture
    def daemon():
        subprocess.run(f"setsid sh -c 'while :; do :; done' & echo $! > {NOTES}/{N}", shell=True)
    def state(version):
        with open(f"/proc/{int(open(f'{NOTES}/{version}').read())}/status") as file:
            status = dict(line.split()[:2] for line in file if line.startswith(("State", "ShdPnd")))
        # A process that is told to stop does so once it gets a core, and runs none of its code before that.
        return "T" if int(status["ShdPnd:"], 16) >> (signal.SIGSTOP - 1) & 1 else status["State:"]
    def test_a(daemon):
        time.sleep(0.001)
        if os.path.exists(f"{NOTES}/{3 - N}"):
            print(state(N), state(3 - N), file=open(f"{NOTES}/states", "a"))
    """
    project = versions(source)

    ratio_of(await project.measure("test_a"))

    own, other = zip(*project.noted("states"), strict=True)
    assert "T" not in own
    assert other.count("T") > len(other) / 2


WORK = {
    "nothing": "pass",
    "a pool of threads": "list(pool.map(hashlib.sha256, [DATA] * 2))",
    "new threads": "list(ThreadPoolExecutor(2).map(hashlib.sha256, [DATA] * 2))",
    "programs": "os.system('true')",
}


@pytest.mark.parametrize("work", WORK)
async def test_both_versions_get_all_cores_if_one_uses_several(versions, work):
    source = f"""
    import hashlib
    from concurrent.futures import ThreadPoolExecutor
    DATA, pool = bytes(500_000), ThreadPoolExecutor(2)
    def test_a():
        print(*os.sched_getaffinity(0), file=open(f"{{NOTES}}/{{N}}", "a"))
        if N == 2:
            {WORK[work]}
    """
    project = versions(source)

    ratio_of(await project.measure("test_a"))

    first, second = (project.noted(version)[-1] for version in "12")
    assert first == second
    assert len(first) == (1 if work == "nothing" else len(os.sched_getaffinity(0)))


async def test_idle_threads_are_not_taken_for_parallel_work(versions):
    """Each of them wakes briefly whenever its version is stopped or resumed."""
    source = """
    import pytest, threading
    @pytest.fixture
    def idle():
        done = threading.Event()
        for _ in range(20):
            threading.Thread(target=done.wait).start()
        yield
        done.set()
    def test_a(idle):
        print(*os.sched_getaffinity(0), file=open(f"{NOTES}/{N}", "a"))
    """
    project = versions(source)

    ratio_of(await project.measure("test_a"))

    assert [len(project.noted(version)[-1]) for version in "12"] == [1, 1]


@pytest.mark.parametrize("work", ["a pool of threads", "new threads", "programs"])
async def test_parallel_work_that_the_warm_up_has_missed_gets_all_cores_too(versions, work):
    source = f"""
    import hashlib
    from concurrent.futures import ThreadPoolExecutor
    DATA, pool, calls = bytes(15_000_000), ThreadPoolExecutor(2), 0
    def test_a():
        global calls
        calls += 1
        spin(0.002)
        if calls % 10 == 0 and calls > 20:
            print(*os.sched_getaffinity(0), file=open(f"{{NOTES}}/{{N}}", "a"))
            if N == 2:
                {WORK[work]}
    """
    project = versions(SPIN + source, sample_time="80ms")  # Each round must get well past its 30th call.

    ratio_of(await project.measure("test_a"))

    for version in "12":
        assert len(project.noted(version)[0]) == 1
        assert len(project.noted(version)[-1]) == len(os.sched_getaffinity(0))


async def test_the_cost_of_coming_back_after_another_version_does_not_count(versions):
    """The first call after the other version's turn stands for one that has to refill the caches."""
    source = """
    import mmap
    file = os.open(f"{NOTES}/last", os.O_RDWR | os.O_CREAT)
    os.ftruncate(file, 1)
    last = mmap.mmap(file, 1)
    def test_a():
        is_cold, last[0] = last[0] != N, N
        spin(0.003 if is_cold and N == 2 else 1e-4)
    """
    project = versions(SPIN + source)

    assert ratio_of(await project.measure("test_a")) == pytest.approx(1, rel=0.3)


async def test_a_rounds_versions_share_a_layout_that_changes_with_each_round(versions):
    source = """
    size = len(open("/proc/self/environ").read()) + len(open("/proc/self/cmdline").read())
    print(N, hash("text"), size, file=open(f"{NOTES}/layouts", "a"))
    def test_a(): pass
    """
    project = versions(source)

    for _ in range(2):
        ratio_of(await project.measure("test_a"))

    first, second, third, fourth = (layout for _, *layout in project.noted("layouts"))
    assert (first, third) == (second, fourth)
    assert first != third


async def test_memory_is_measured_only_once_all_versions_have_been_timed(versions):
    source = """
    import tracemalloc
    def test_a():
        print(N, tracemalloc.is_tracing(), file=open(f"{NOTES}/calls", "a"))
    """
    project = versions(source, memory=True)

    ratio_of(await project.measure("test_a"))

    calls = project.noted("calls")
    traced = [place for place, (_, is_traced) in enumerate(calls) if is_traced == "True"]
    assert {calls[place][0] for place in traced} == {"1", "2"}
    assert len(list(groupby(version for version, _ in calls[traced[0] :]))) == 2  # They take no more turns.


async def test_sleeping_counts_and_waiting_for_a_turn_does_not(versions):
    results = await versions("def test_a(): time.sleep(N)", numbers=(0.01, 0.1)).measure("test_a")

    short, long = (median(values_of(each)) for each in results)
    assert 0.009 < short < 0.03
    assert long > 0.09


async def test_time_limits_leave_out_the_other_versions_turns(versions):
    source = """
    def time_a(): time.sleep(0.01 if N == 1 else 0.8)
    time_a.timeout, time_a.number, time_a.repeat = (1 if N == 1 else 60), 1, 5
    """

    assert ratio_of(await versions(source, kind="asv").measure("time_a", first_timeout=3.5)) > 10


async def test_a_benchmark_that_keeps_to_a_timetable_is_measured_alone(versions):
    """Its deadlines pass during the other version's turns, so in lockstep it would hardly wait at all."""
    source = """
    due = None
    def test_a():
        global due
        due = (due or time.monotonic()) + 0.005 * N
        time.sleep(max(0, due - time.monotonic()))
    """
    results = await versions(source, warmup="100ms").measure("test_a")

    assert "runs on during other versions' turns" in why_alone(results)
    first, second = (fmean(values_of(each)) for each in results)
    assert first > 0.005 / 2
    assert second > 0.01 / 2


async def test_slow_and_fast_calls_that_alternate_count_alike(versions):
    source = """
    calls = 0
    def test_a():
        global calls
        calls += 1
        spin(0.003 if calls % 2 else 0.0005)
    """
    results = await versions(SPIN + source, samples=10, sample_time="30ms").measure("test_a")

    assert fmean(fmean(values_of(each)) for each in results) == pytest.approx(0.00175, rel=0.2)


async def test_a_timetable_is_recognised_if_each_call_starts_a_thread(versions):
    source = """
    import threading
    due = None
    def test_a():
        global due
        thread = threading.Thread(target=sum, args=[range(20_000)])
        thread.start()
        thread.join()
        due = (due or time.monotonic()) + 0.05
        time.sleep(max(0, due - time.monotonic()))
    """
    results = await versions(source, warmup="500ms").measure("test_a")

    assert "runs on during other versions' turns" in why_alone(results)


async def test_a_timetable_is_recognised_if_the_waits_are_the_smaller_part(versions):
    """The work ends by the wall clock. On a busy machine, a fixed amount would leave no time to wait."""
    source = """
    due = 0
    def test_a():
        global due
        end = time.monotonic() + 0.04
        while time.monotonic() < end:
            pass
        time.sleep(max(0, due - time.monotonic()))
        due = time.monotonic() + 0.04 + 0.03 * N
    """
    results = await versions(source, numbers=(1, 1, 2), warmup="500ms").measure("test_a")

    assert "runs on during other versions' turns" in why_alone(results)


async def test_a_timetable_is_recognised_if_the_benchmark_fixes_its_calls(versions):
    source = """
    due = None
    def time_a():
        global due
        due = (due or time.monotonic()) + 0.02 * N
        time.sleep(max(0, due - time.monotonic()))
    time_a.number, time_a.repeat = 1, 10
    """
    results = await versions(source, numbers=(1, 3), kind="asv").measure("time_a")

    assert "runs on during other versions' turns" in why_alone(results)
    first, second = (fmean(values_of(each)) for each in results)
    assert first > 0.02 / 2
    assert second > 0.06 / 2


async def test_sleep_counts_if_another_thread_does_the_work(versions):
    source = """
    from concurrent.futures import ThreadPoolExecutor
    pool = ThreadPoolExecutor(1)
    def test_a():
        work = pool.submit(spin, 0.005)
        time.sleep(0.02)
        work.result()
    """
    results = await versions(SPIN + source, warmup="50ms").measure("test_a")

    assert min(value for each in results for value in values_of(each)) > 0.0199


async def test_waits_for_a_core_during_the_set_up_are_not_taken_off_the_sleep(versions):
    source = """
    def time_a(): time.sleep(0.02)
    time_a.setup = lambda: spin(0.005)
    """
    project = versions(SPIN + source, kind="asv", samples=20, sample_time="20ms", warmup="100ms")

    with busy_cores():
        results = await project.measure("time_a")

    ratio_of(results)
    assert min(value for each in results for value in values_of(each)) > 0.0199


async def test_a_longer_set_up_does_not_make_a_version_slower_on_busy_cores(versions):
    source = """
    def time_a(): spin(0.0005)
    time_a.setup = lambda: spin(0.001 * (N - 1))
    """
    project = versions(SPIN + source, kind="asv", samples=10, sample_time="10ms")

    with busy_cores():
        results = await project.measure("time_a")

    assert ratio_of(results) < 1.3


async def test_a_long_wait_for_a_core_in_the_first_turn_is_not_taken_for_sleep(versions):
    source = """
    calls = 0
    def waited():
        return int(open("/proc/thread-self/schedstat").read().split()[1]) / 1e9
    def test_a():
        global calls
        calls += 1
        end = waited() + 1.2
        while calls == 2 and N == 1 and waited() < end:  # The first call comes before the turns.
            pass
        spin(0.001)
    """
    project = versions(SPIN + source)

    with busy_cores(), busy_cores():
        results = await project.measure("test_a")

    assert [each["lockstep"] for each in results] == [{"versions": 2}] * 2
