"""The real tracers and batches of pytest and asv."""

import json
from statistics import median

import pytest

from benchmarks.slowdowns import edited
from benchmarks.slowdowns.python import KINDS, slowdown, suite
from perftui.formats.readers.lines import parse_lines
from perftui.formats.traces import parse_traces
from perftui.harnesses.base import Tracing
from tests.support.impact import selection_reasons
from tests.support.toolchains.python_versions import PythonVersion

TESTS = """
import functools, os, time, unittest, pytest

@functools.cache
def cached():
    return 1

@pytest.fixture
def plain():
    return 2

@pytest.fixture
def closing():
    yield 3

def test_first(): cached()
def test_second(plain): cached()
@pytest.mark.parametrize("size", [1])
def test_sized(size): pass
def test_closing(closing): pass
def test_slow(): time.sleep(0.05)
async def test_async(): pass
def test_fails(): assert 0
def test_hangs(): time.sleep(600)
def test_exits(): os._exit(0)
def test_tires(calls=[]):
    calls.append(1)
    assert len(calls) < 3

MODE = {}
@pytest.fixture
def mode(size): MODE["size"] = size
@pytest.mark.parametrize("size", [1, 2])
def test_modal(mode):
    for _ in range(MODE["size"]): pass

class Plain(unittest.TestCase):
    def test_it(self): pass

class Closing(Plain):
    def tearDown(self): pass
"""
HANDWRITTEN = """
import pytest

def work(): pass

@pytest.fixture
def wrapper(benchmark): return lambda function: benchmark(function)

def test_called(benchmark): benchmark(work)
def test_pedantic(benchmark): benchmark.pedantic(work)
def test_wrapped(wrapper): wrapper(work)
"""
ASV = """
def work(size=1):
    return sum(range(size))

def time_plain(): work()
def time_sized(size): work(size)
time_sized.params = [20]
def timeraw_import(): return "pass"

class Prepared:
    def setup(self): pass
    def time_it(self): pass
"""


def with_names(version, names):
    (version.folder / "output").unlink(missing_ok=True)
    (version.folder / "names").write_text("".join(f"{name}\n" for name in names))
    return str(version.folder / "names")


def trace(version, names, timeout=60):
    version.run(version.harness.trace(version.site, Tracing(with_names(version, names), timeout, 1e-4)))
    return parse_traces((version.folder / "output").read_text())


def batch(version, names, succeeds=True):
    log = version.run([version.harness.measure_batch(version.site, with_names(version, names))], succeeds)
    return parse_lines((version.folder / "output").read_text(), "batch", nest=False) if succeeds else log


@pytest.fixture
def tests(tmp_path):
    return PythonVersion(tmp_path, {"t.py": TESTS}).borrow_venv()


@pytest.mark.slow
def test_each_kind_of_slowdown_selects_its_test_and_most_select_no_other(tmp_path):
    slowdowns = [slowdown(name, 2) for name in KINDS]
    before = suite()._replace(slowdowns=slowdowns).baseline()
    version = PythonVersion(tmp_path, before, args=["-o", "pythonpath=."]).borrow_venv()
    traces = trace(version, [each.benchmark for each in slowdowns])
    assert len(traces) == len(slowdowns)

    selected = {
        each.kind: set(selection_reasons(before, edited(before, each.edits), traces, ".py"))
        for each in slowdowns
    }

    assert [each.kind for each in slowdowns if each.benchmark not in selected[each.kind]] == []
    assert [kind for kind, names in selected.items() if len(names) > 4] == ["pytest's config", "dependency"]
    # One test starts a process, so every change selects it.
    assert median(map(len, selected.values())) == 2


@pytest.mark.slow
def test_a_cache_hides_no_line_and_an_unfinished_test_has_no_trace(tests):
    names = [f"t.py::test_{name}" for name in ("fails", "exits", "first", "second", "gone")]

    traces = trace(tests, names)

    assert list(traces) == names[2:4]
    assert all(6 in each.own.lines["t.py"] and each.startup.loaded == ("t.py",) for each in traces.values())
    assert not trace(tests, ["t.py::test_hangs"], timeout=0.2)


@pytest.mark.slow
def test_only_tests_that_outlive_their_tear_down_are_timed_for_batches(tests):
    fit = [*(f"t.py::test_{name}" for name in ("first", "second", "sized[1]")), "t.py::Plain::test_it"]
    unfit = [
        *(f"t.py::test_{name}" for name in ("closing", "slow", "async", "tires")),
        "t.py::Closing::test_it",
    ]

    traces = trace(tests, [*fit, *unfit])

    assert {name: bool(each.own.seconds) for name, each in traces.items()} == {
        n: n in fit for n in fit + unfit
    }
    whole, *shares = batch(tests, fit)
    assert (whole.benchmark, whole.unit, len(whole.values)) == ("batch", "s", 3)
    assert [(each.benchmark, each.metric) for each in shares] == [(name, "time:share") for name in fit]


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        ("fails", "failed"),
        ("gone", "can't find it now"),
        ("closing", "can't be part"),
        ("tires", "when it was repeated"),
    ],
)
def test_a_member_that_fails_or_vanishes_fails_its_batch(tests, member, cause):
    assert (
        cause in batch(tests, ["t.py::test_first", f"t.py::test_{member}"], succeeds=False).splitlines()[-1]
    )
    assert not (tests.folder / "output").exists()


def test_a_member_that_is_affected_by_anothers_set_up_fails_its_batch(tests):
    log = batch(tests, ["t.py::test_modal[1]", "t.py::test_modal[2]"], succeeds=False)

    assert "test_modal[1] runs different code in a batch" in log.splitlines()[-1]


@pytest.mark.slow
def test_tests_that_use_pytest_benchmark_are_traced_and_batched(tmp_path):
    version = PythonVersion(tmp_path, {"test_it.py": HANDWRITTEN})
    version.build()
    (version.checkout / ".git").mkdir()  # So that the plugin runs git.

    whole = trace(version, version.names())

    assert not any(each.startup.opaque for each in whole.values())
    traces = {name: each.own for name, each in whole.items()}
    assert [name.partition("test_it.py::test_")[2] for name in traces] == ["called", "pedantic", "wrapped"]
    assert all(4 in each.lines["test_it.py"] and not each.opaque for each in traces.values())
    fit = [name for name, each in traces.items() if each.seconds]
    assert [each.benchmark for each in batch(version, fit)] == ["batch", "test_it.py::test_called"]


def test_asv_benchmarks_are_traced_and_batched(tmp_path):
    files = {
        "asv.conf.json": json.dumps({"version": 1}),
        "benchmarks/__init__.py": "",
        "benchmarks/a.py": ASV,
    }
    version = PythonVersion(tmp_path, files, kind="asv").add_libraries("lib")
    version.build()

    traces = {name: each.own for name, each in trace(version, version.names()).items()}

    fit = ["a.time_plain", "a.time_sized[param1=20]"]
    assert sorted(name for name, each in traces.items() if each.seconds) == fit
    assert [name for name, each in traces.items() if each.opaque] == ["a.timeraw_import"]
    assert {2, 3, 5} == set(traces[fit[0]].lines["benchmarks/a.py"])
    assert [each.benchmark for each in batch(version, fit)] == ["batch", *fit]
    assert "no longer exists" in batch(version, [*fit, "a.time_gone"], succeeds=False)


@pytest.mark.slow
def test_a_long_test_is_followed_to_its_end_and_into_its_threads(tmp_path):
    long = """
    import threading
    def early(): pass
    def late(): import other
    def threaded(): pass
    def never(): pass
    def test_it():
        for _ in range(50_000): early()
        late()
        (thread := threading.Thread(target=lambda: threaded())).start()
        thread.join()
    """
    version = PythonVersion(tmp_path, {"t.py": long, "other.py": ""}).borrow_venv()

    (found,) = (each.own for each in trace(version, ["t.py::test_it"]).values())

    assert set(found.lines["t.py"]) & {3, 4, 5, 6} == {3, 4, 5}
    assert ("other.py" in found.loaded, found.opaque) == (True, False)
