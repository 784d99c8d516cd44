"""Gates on memory with default settings, and `explain` for a change in memory."""

import json
import sys

import pytest

from tests.support.programs import require
from tests.support.toolchains import maven
from tests.support.toolchains.compiled import TOOLCHAINS
from tests.support.toolchains.junit import JUNIT_4, module_pom

# Time is measured but not gated, as these tests run beside others.
GATE = {
    "rules": [{"metric": "time", "gate": False, "threshold": "900%"}],
    "measure": {"confirm": True, "rounds": None},
}
SHOP = """
def load():
    return bytes(300_000)

def index(data):
    return data[:1]

def work():
    data = load()
    return index(data), data
"""
COPYING_SHOP = SHOP.replace("data[:1]", "data[1:]")
GO = """package shop
var kept [][]byte = make([][]byte, 3)
func load() { kept[0] = make([]byte, 4096) }
func index() { MORE }
func Work() { load(); index() }
"""
GO_BENCHMARK = """package shop
import "testing"
var prepared []byte
func BenchmarkWork(b *testing.B) {
    prepared = make([]byte, 1<<24)
    b.ResetTimer()
    for i := 0; i < b.N; i++ { Work() }
}
"""
JAVA = """package shop;
public class Work {
    static volatile Object kept;
    static void load() { kept = new byte[9984]; }
    static void index() { MORE }
    public static void run() throws Exception { load(); index(); Thread.sleep(1); }
}"""
JMH = "@Benchmark public void work() throws Exception { Work.run(); }"
JUNIT = """package shop;
public class WorkTest { @org.junit.Test public void work() throws Exception { Work.run(); } }"""


def regressions(perftui):
    found = perftui.report()["changes"]
    return {each["metric"] for each in found if each["status"] == "confirmed" and each["metric"] != "time"}


def explanations(perftui, *flags):
    done = perftui("explain", "--json", "--rounds", 2, *flags, timeout=300)
    return {each["metric"]: each for each in json.loads(done.stdout)["explanations"]}


@pytest.mark.slow
def test_a_command_that_needs_twice_the_memory_fails_the_gate(project, perftui):
    base = project.commit({"work.py": "data = b'x' * 30_000_000"})
    project.configure(harness={"run": f"{sys.executable} -S work.py"}, **GATE)
    project.commit({"work.py": "data = b'x' * 30_300_000"})

    perftui("compare", base, "HEAD")
    project.commit({"work.py": "data = b'x' * 70_000_000"})
    done = perftui("compare", base, "HEAD", expect=1)

    assert regressions(perftui) == {"process:peak_memory"}
    assert "(process:peak_memory)" in done.stdout
    assert "profiles explain only time" in perftui.refusal("explain")


def test_negligible_memory_has_no_row_and_missing_memory_is_only_a_remark(project, perftui):
    def results(*sizes):
        lines = [{"unit": "s", "values": [1]}]
        lines += [{"metric": metric, "unit": "B", "values": [size]} for metric, size in sizes]
        return "".join(f"{json.dumps(line)}\n" for line in lines)

    first = results(("peak_memory", 5000), ("resident_memory", 4096))
    project.configure(harness={"run": "sh bench.sh", "format": "lines"}, measure=GATE["measure"])
    base = project.commit({"bench.sh": "cat results", "results": first})
    project.commit({"results": results(("resident_memory", 40960))})

    markdown = perftui("compare", base, "HEAD").stdout

    assert "resident_memory)`" not in markdown
    assert "Not judged (no longer reported" in markdown


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_a_test_that_needs_twice_the_memory_fails_the_gate_and_is_explained(project, perftui, tmp_path):
    base = project.commit({"shop.py": SHOP, "test_a.py": "import shop\ndef test_a(): shop.work()"})
    project.configure(harness={"kind": "pytest"}, **GATE)
    project.commit({"shop.py": COPYING_SHOP})

    perftui("compare", base, "HEAD", expect=1, timeout=500)
    found = explanations(perftui, "--benchmark", "test_a", "--speedscope", tmp_path / "out.json")[
        "peak_memory"
    ]

    assert regressions(perftui) == {"peak_memory"}
    assert (found["suspect"], found["unit"]) == ("index", "B")
    assert found["functions"][0]["change"] == pytest.approx(300_000, rel=0.01)
    assert "Why test_a.py::test_a uses more memory" in perftui.output("report")
    assert "bytes" in {each["unit"] for each in json.loads((tmp_path / "out.json").read_text())["profiles"]}
    assert "peak_memory" not in perftui.output("export", "--format", "hopper")


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_asvs_peak_memory_is_explained(project, perftui):
    suite = "import shop\ndef peakmem_work(): shop.work()"
    files = {
        "asv.conf.json": "{}",
        "benchmarks/__init__.py": "",
        "benchmarks/a.py": suite,
        "setup.py": "import setuptools\nsetuptools.setup(name='shop', py_modules=['shop'])",
    }
    base = project.commit({**files, "shop.py": SHOP.replace("bytes(300_000)", "b'x' * 30_000_000")})
    project.configure(harness={"kind": "asv"}, measure=GATE["measure"])
    project.commit({"shop.py": COPYING_SHOP.replace("bytes(300_000)", "b'x' * 30_000_000")})

    perftui("compare", base, "HEAD", expect=1, timeout=500)
    found = explanations(perftui)["peakmem"]

    assert found["suspect"] == "index"
    assert found["functions"][0]["change"] == pytest.approx(30_000_000, rel=0.01)


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_gos_bytes_and_allocations_are_explained_without_the_set_up(project, perftui):
    require("go")
    files = {"go.mod": "module example.test/shop\n\ngo 1.18\n", "shop_test.go": GO_BENCHMARK}
    base = project.commit({**files, "shop.go": GO.replace("MORE", "")})
    project.configure(harness={"kind": "go", "args": "-benchtime 1000x"}, env={"set": TOOLCHAINS}, **GATE)
    project.commit({"shop.go": GO.replace("MORE", "kept[1], kept[2] = make([]byte, 64), make([]byte, 64)")})

    perftui("compare", base, "HEAD", expect=1, timeout=500)
    found = explanations(perftui, "--benchmark", "Work")

    firsts = [found[metric]["functions"][0] for metric in ("B/op", "allocs/op")]
    assert [each["function"] for each in firsts] == ["index", "index"]
    assert [each["change"] for each in firsts] == pytest.approx([128, 2], rel=0.05)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_jvm_that_allocates_twice_as_much_fails_the_gate_and_is_explained(project, perftui):
    """Both harnesses in one test, so that Maven downloads its plugins once."""
    require("mvn")
    files = {**maven.shop(JMH, shaded=False), "pom.xml": maven.parent_pom("core", "bench", "app")}
    files |= {"app/pom.xml": module_pom("app", JUNIT_4), "app/src/test/java/shop/WorkTest.java": JUNIT}
    base = project.commit({**files, maven.LIBRARY: JAVA.replace("MORE", "")})
    project.commit({maven.LIBRARY: JAVA.replace("MORE", "kept = new byte[9984];")})

    for harness in (
        {"kind": "jmh", "args": "-wi 1 -w 20ms -i 1 -r 20ms"},
        {"kind": "junit", "module": "app", "executions": 2, "warmup": "1ms"},
    ):
        project.configure(harness=harness, measure={"metrics": ["allocated"], "confirm": True})
        perftui("compare", base, "HEAD", expect=1, timeout=500)
        first = explanations(perftui, "--rounds", 1)["allocated"]["functions"][0]

        assert regressions(perftui) == {"allocated"}
        assert (first["function"], first["path"], first["touched"]) == ("Work.index", maven.LIBRARY, True)
        assert first["change"] == pytest.approx(10_000, rel=0.1)
