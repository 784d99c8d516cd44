"""What the vitest harness reads from a project's files, without running anything."""

import json

import pytest

from perftui.explain.folded import RawFrame
from perftui.explain.sources import FunctionId, Sources, function_diff
from perftui.harnesses.vitest.harness import VitestHarness
from perftui.model.errors import UsageError
from tests.support.toolchains.compiled import harness_of
from tests.support.toolchains.surveys import survey_of
from tests.support.toolchains.vitest import IMPORT, package

BENCH = IMPORT + "import { total } from '../src/cart.js';\nbench('total', () => { total(); });\n"
CART = {"src/cart.ts": "export const total = () => 1;\n"}
BUILDS = {"build": "tsc"}


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({"package.json": package(scripts=BUILDS), "bench/a.bench.ts": BENCH, **CART}, {}),
        ({"package.json": package(), "perf/speed.ts": BENCH}, {}),
        ({"package.json": package(), "a.bench.js": "bench('global', () => {})"}, {}),
        ({"package.json": package(), "a.ts": "const { bench } = import.meta.vitest"}, {}),
        ({"package.json": "{", "a.ts": "import { test } from 'vitest'\ntest('a', ({ bench }) => {})"}, {}),
        ({"package.json": "{}", "web/package.json": package(), "web/b/a.bench.ts": BENCH}, {"module": "web"}),
        ({"package.json": package(scripts=BUILDS), "bench/a.bench.ts": BENCH}, {"script": "build"}),
        (
            {
                "package.json": package(scripts=BUILDS, exports={"./tax": "./dist/tax.js"}),
                "bench/a.bench.ts": BENCH,
                "src/cart.ts": "import 'shop/tax'",
            },
            {"script": "build"},
        ),
        (
            {
                "package.json": package(scripts={"b": "vitest bench --run -c b.config.ts"}),
                "b/a.bench.ts": BENCH,
            },
            {"args": "--config b.config.ts"},
        ),
        (
            {"package.json": package(), "vitest.config.ts": ""}
            | {
                f"{each}/{name}": text
                for each in "ab"
                for name, text in [("package.json", package()), ("b/x.ts", BENCH)]
            },
            {},
        ),
        ({"package.json": "{}", "a.bench.js": "import { bench } from 'mitata'\nbench('a', f)"}, None),
        ({"package.json": package(), "a.test.ts": "import { it } from 'vitest' // no bench"}, None),
        ({"package.json": package(), "examples/a.bench.ts": BENCH, "node_modules/x/a.bench.ts": BENCH}, None),
    ],
)
def test_detection(files, settings):
    found = VitestHarness.detect(survey_of(files))
    assert (found and found.settings) == settings


def test_only_files_that_the_program_does_not_use_are_pinned_or_swapped():
    files = {
        "package.json": package(),
        "src/cart.ts": "import '../bench/shared'; read('../bench/rates.json')",
        "src/cart.bench.ts": IMPORT + "import './cart'",
        "src/inline.ts": "if (import.meta.vitest) { const { bench } = import.meta.vitest }",
        "bench/a.bench.ts": BENCH + "import './util.js'; import './shared'; import './vitest.config'",
        "tiny-bench/a.bench.ts": IMPORT + "import './src/timer'",
        "tiny-bench/src/timer.ts": "import 'lodash'",
        "bench/util.ts": "load('data/orders.json', 'rates.json', 'package.json')",
        "bench/alone.bench.ts": IMPORT + "import './sorts'; import 'node:fs'",
        **dict.fromkeys(["bench/shared.ts", "bench/sorts.ts", "bench/vitest.config.ts"], ""),
        **dict.fromkeys(["bench/data/orders.json", "bench/rates.json", "bench/package.json"], "{}"),
    }
    harness, survey = harness_of("vitest"), survey_of(files)

    swapped = ["bench/a.bench.ts", "bench/data/orders.json", "bench/util.ts", "src/cart.bench.ts"]
    swapped.append("tiny-bench/a.bench.ts")
    assert harness.swappable_files(survey) == swapped
    assert harness.benchmark_files(survey) == sorted([*swapped, "bench/alone.bench.ts", "bench/sorts.ts"])


EDITED = {
    "web/bench/a.bench.ts": IMPORT
    + """import { total, tax } from '../src/cart'
import { orders } from './orders'
import { rates } from './rates'
const SIZE = 10, OTHER = 1
const unused = 2
function prepare(count: number) { return orders(count) }
describe('cart', () => {
  bench('total', () => { total(prepare(SIZE), 'tea', x => x) }, { time: 50 })
  bench('tax', () => { tax(rates, 3) })
  for (const size of [4]) bench(`sized ${size}`, () => {})
})
describe('till', () => { bench('total', () => { total(5) }) })
""",
    "web/bench/orders.ts": "export const orders = () => read('orders.json') // about",
    "web/bench/orders.json": "[6]",
    "web/bench/rates.ts": "export const rates = 7",
    "web/src/cart.ts": "export const total = () => 8",
}


@pytest.mark.parametrize("name", ["bench/a.bench.ts > cart > total", "[shop] a.bench.ts > cart > total"])
@pytest.mark.parametrize(
    ("old", "new", "is_edit"),
    [
        ("SIZE = 10", "SIZE = 20", True),
        ("orders(count)", "orders(count * 2)", True),
        ("'tea'", "'te a'", True),
        ("time: 50", "time: 60", True),
        ("read(", "parse(", True),
        ("[6]", "[66]", True),
        ("'tea', x => x) }, { time: 50 })", '"tea", (x) => x,); /* why */ }, {\n  time: 50,\n});', False),
        ("// about", "// more", False),
        ("unused = 2", "unused = 22", False),
        ("rates, 3", "rates, 33", False),
        ("total(5)", "total(55)", False),
        ("rates = 7", "rates = 77", False),
        ("=> 8", "=> 88", False),
        ("{ total, tax }", "{ total, tax, more }", False),
        ("  bench('tax'", "  bench('new', () => {})\n  bench('tax'", False),
    ],
)
def test_which_edits_change_a_benchmark_itself(name, old, new, is_edit):
    harness = harness_of("vitest", module="web")
    edited = {path: text.replace(old, new) for path, text in EDITED.items()}
    assert edited != EDITED

    before, after = (harness.own_source(name, survey_of(files).read) for files in (EDITED, edited))

    assert (before != after) == is_edit


def test_the_program_around_an_in_source_benchmark_is_not_its_source():
    def source(work, size):
        text = f"function f(n) {{ {work} }}\nif (import.meta.vitest) {{ bench('f', () => f({size})) }}"
        return harness_of("vitest").own_source("a.ts > f", survey_of({"a.ts": text}).read)

    assert source("fast()", 1) == source("slow()", 1) != source("fast()", 2)


def test_a_file_that_fails_to_load_is_measured_only_if_its_benchmarks_might_be():
    assert harness_of("vitest", include="total").selects("a.bench.ts >")
    assert not harness_of("vitest", include=r"^b\.bench").selects("a.bench.ts >")
    assert not harness_of("vitest", exclude=r"^a\.bench\.ts > ").selects("a.bench.ts >")


@pytest.mark.parametrize("flag", ["-t", "--watch", "--outputJson=a.json", "--browser.enabled"])
def test_flags_that_would_get_in_the_way_are_refused(flag):
    with pytest.raises(UsageError, match=f"remove '{flag}'"):
        harness_of("vitest", args=json.dumps(flag))


def test_explain_names_a_typescript_function_and_shows_only_its_diff():
    text = "class Cart {\n  add(n: number) {\n    return [n].map(x => x + 1)\n  }\n}\nconst tax = () => 2\n"
    edits = (text, text.replace("+ 1", "+ 3").replace("=> 2", "=> 4"))
    older, newer = (Sources(survey_of({"src/cart.ts": each})) for each in edits)

    function = older.identify(RawFrame("(anonymous)", "src/cart.ts", 3))

    assert function == FunctionId("Cart.add", "src/cart.ts")
    assert older.identify(RawFrame("tax", "src/cart.ts", 6)).name == "tax"
    assert "+ 3" in function_diff(function, older, newer)
    assert "tax" not in function_diff(function, older, newer)
