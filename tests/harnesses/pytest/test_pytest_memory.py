"""The peak memory of pytest tests, and the functions that hold it."""

import contextlib
import itertools
import math

import pytest

from perftui.explain.folded import parse_folded
from perftui_runners.python.memory import meter
from tests.support.programs import require
from tests.support.toolchains.python_versions import PythonVersion

MB = 10**6
TESTS = """
    import asyncio, mmap, tracemalloc
    import pytest
    import shop

    kept = [None] * 10**6

    @pytest.fixture
    def data():
        return bytes(50 * 10**6)

    def test_passing(data):
        len(data[: 10**6]) + len(data[: 2 * 10**6])

    def test_nothing():
        pass

    def test_cycles():
        for _ in range(5000):
            cycle = [bytes(1000)]
            cycle.append(cycle)

    def test_growing():
        kept.append(1)
        if tracemalloc.is_tracing() and kept[0] is None:
            kept[0] = bytes(10**6)

    async def test_async():
        await asyncio.sleep(0)
        bytes(10**6)

    def test_dislikes_tracing():
        if tracemalloc.is_tracing():
            pytest.fail("too slow")

    def test_uses_tracemalloc():
        tracemalloc.start()
        bytes(10**6)
        tracemalloc.stop()

    def test_mapped():
        with mmap.mmap(-1, 20 * 10**6) as pages:
            for place in range(0, len(pages), 4096):
                pages[place] = 1

    def test_threaded():
        shop.pool.submit(shop.render).result()

    def test_report():
        shop.report()
"""
SHOP = """
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(1)

    def load():
        return list(map(bytes, [1000] * 1000))

    def render():
        return len("x" * 3 * len(range(10**6)))

    def churn():
        for _ in range(1000):
            bytes(10**5)

    def report():
        churn()
        rows = load()
        return render(), rows
"""


@pytest.fixture
def version(tmp_path):
    files = {"test_a.py": TESTS, "shop.py": SHOP}
    names = map(str, itertools.count())
    return lambda **settings: PythonVersion(tmp_path, files, name=next(names), **settings).borrow_venv()


def peak(version, name):
    return version.memory(f"test_a.py::test_{name}").get("peak_memory")


@pytest.mark.parametrize(
    ("name", "size"), [("passing", 2 * MB), ("nothing", 0), ("growing", 0), ("async", MB)]
)
def test_the_peak_is_that_of_one_call_without_its_fixtures_or_a_rare_growth(version, name, size):
    assert peak(version(), name) == pytest.approx(size, abs=2000)


@pytest.mark.slow
def test_the_peak_repeats_although_the_garbage_collector_runs(version):
    found = [peak(version(samples=samples), "cycles") for samples in (1, 2, 7)]

    assert 10_000 < min(found) <= max(found) < min(found) + 1024


def test_a_test_that_fails_only_when_traced_keeps_its_time(version):
    project = version()

    assert project.measure("test_a.py::test_dislikes_tracing")
    assert peak(project, "dislikes_tracing") is None


def test_a_test_that_stops_tracemalloc_has_no_peak(version):
    assert version().memory("test_a.py::test_uses_tracemalloc").keys() == {"resident_memory"}


def test_memory_from_outside_pythons_allocator_counts_as_resident(version):
    found = version().memory("test_a.py::test_mapped")

    assert found["peak_memory"] < 2000
    assert found["resident_memory"] == pytest.approx(20 * MB, abs=4 * MB)


def test_calls_that_disagree_are_repeated_and_give_their_median(monkeypatch):
    monkeypatch.setattr(meter, "_ENOUGH_SECONDS", math.inf)
    monkeypatch.setattr(meter, "resident_growth", lambda _: contextlib.nullcontext())
    memory, sizes = meter.MemoryMeter(), itertools.cycle([1, 9, 1, 5, 5, 5, 9])

    for measuring in memory.extra_calls():
        with measuring:
            bytes(MB * next(sizes))

    assert memory.values == {"peak_memory": pytest.approx(5 * MB, rel=0.05)}


def test_memory_can_be_left_out(version):
    assert version(memory=False).memory("test_a.py::test_passing") == {}


def test_tests_that_share_a_process_each_get_their_own_peak(version):
    found = version().measure_together(["test_a.py::test_passing", "test_a.py::test_nothing"], "peak_memory")

    assert [each.values[0] for each in found.values()] == pytest.approx([2 * MB, 0], abs=2000)


def test_a_profile_has_what_is_held_at_the_peak_even_if_one_line_frees_it_again(version):
    project = version()

    project.run(project.harness.profile_memory(project.site, "test_a.py::test_report", "peak_memory"))

    shares = {"load": 0.0, "render": 0.0, "churn": 0.0}
    for stack, share in parse_folded((project.folder / "output").read_text()).items():
        if [frame.name for frame in stack[:2]] == ["test_report", "report"] and len(stack) > 2:
            shares[stack[2].name] += share
    assert shares == pytest.approx({"load": 0.26, "render": 0.74, "churn": 0}, abs=0.01)


def test_a_profile_names_the_function_that_a_pool_runs(version):
    project = version()

    project.run(project.harness.profile_memory(project.site, "test_a.py::test_threaded", "peak_memory"))

    shares = parse_folded((project.folder / "output").read_text())
    assert max(shares, key=shares.get)[-1].name == "render"


COMPILED = {
    "setup.py": """
        from setuptools import Extension, setup

        setup(name="fast", version="1", py_modules=[], ext_modules=[Extension("core", ["core.c"])])
    """,
    "core.c": """
        #include <Python.h>
        static PyObject *fill(PyObject *module, PyObject *size) {
            long count = PyLong_AsLong(size);
            volatile char *bytes = malloc(count);
            for (long at = 0; at < count; at += 512) bytes[at] = 1;
            free((char *)bytes);
            Py_RETURN_NONE;
        }
        static PyMethodDef methods[] = {{"fill", fill, METH_O}, {NULL}};
        static struct PyModuleDef core = {PyModuleDef_HEAD_INIT, "core", NULL, -1, methods};
        PyMODINIT_FUNC PyInit_core(void) { return PyModule_Create(&core); }
    """,
    "test_a.py": """
        import core, pytest

        @pytest.mark.benchmark(max_time=0.01)
        def test_malloc(benchmark):
            benchmark(core.fill, 20 * 10**6)

        @pytest.mark.benchmark(max_time=0.01)
        def test_result(benchmark):
            calls = []
            assert benchmark(lambda: calls.append(len(bytes(10**6))) or len(calls)) == len(calls)

        @pytest.mark.parametrize("rounds", [1, 3])
        def test_pedantic(benchmark, rounds):
            events = []
            benchmark.pedantic(
                lambda data: events.append("call") or data[1:],
                setup=lambda: events.append("setup") or ([bytes(10**6)], {}),
                teardown=lambda data: events.append("teardown"),
                rounds=rounds,
            )
            assert events == ["setup", "call", "teardown"] * rounds
            assert benchmark.stats.stats.rounds == rounds
    """,
}


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_the_benchmark_fixture_and_what_compiled_code_allocates(tmp_path):
    require("cc")
    project = PythonVersion(tmp_path, COMPILED)
    project.build()

    native = project.memory("test_a.py::test_malloc")

    assert native["peak_memory"] < 1000
    assert native["resident_memory"] == pytest.approx(20 * MB, abs=4 * MB)
    assert peak(project, "result") == pytest.approx(MB, abs=2000)
    assert peak(project, "pedantic[3]") == pytest.approx(MB, abs=2000)
    assert peak(project, "pedantic[1]") is None
