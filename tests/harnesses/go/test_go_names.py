"""Go benchmarks with addresses in their names, with the real toolchain."""

import pytest

from perftui.formats.traces import parse_traces
from perftui.harnesses.base import Tracing
from tests.support.programs import require
from tests.support.toolchains.compiled import CompiledVersion, harness_of

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

TESTS = """package shop
import ("fmt"; "testing"; "time")
type cart struct { rows *int }
func nap() { time.Sleep(time.Millisecond) }
func BenchmarkA(b *testing.B) {
	for rows := 1; rows <= 2; rows++ {
		each := cart{new(int)}
		*each.rows = rows
		b.Run(fmt.Sprint(each), func(b *testing.B) { b.ReportMetric(float64(*each.rows), "rows/op") })
	}
	b.Run(fmt.Sprintf("%p", nap), func(b *testing.B) { for i := 0; i < b.N; i++ { nap() } })
	b.Run("{0xdeadbeef 0x400000 0xff0000000000 0x}", func(b *testing.B) {})
}
"""


def test_a_name_has_no_address_when_it_is_listed_measured_traced_or_profiled(tmp_path):
    require("go")
    files = {"go.mod": "module shop\ngo 1.18\n", "shop_test.go": TESTS}
    version = CompiledVersion(tmp_path / "v", harness_of("go", args="-benchtime 100x -count 1"), files)
    version.build()

    first, second, function, constants = version.names()
    assert (first, second, function) == ("BenchmarkA/{0x}", "BenchmarkA/{0x}#01", "BenchmarkA/0x")
    assert constants == "BenchmarkA/{0xdeadbeef_0x400000_0xff0000000000_0x}"
    assert [version.measure(name)[name, "rows/op"].values for name in (first, second)] == [(1,), (2,)]

    (version.home / "output").unlink()
    (version.home / "names").write_text(function)
    version.run(version.harness.trace(version.site, Tracing(str(version.home / "names"), 60, 0)))
    assert list(parse_traces((version.home / "output").read_text())) == [function]

    version.run(version.harness.profile(version.site, function))
    assert "shop.nap" in (version.home / "output").read_text()
