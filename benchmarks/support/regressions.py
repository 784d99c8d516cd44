"""Generated projects with ten benchmarks, and a commit that slows one function of each, chosen at random.

A benchmark is a tree of eight functions that compute, the largest of which may take ten times the smallest's
time. The commit also edits a second function of each benchmark, harmlessly. In the templates, `SIZE` is the
amount of work, and `x` the value that a function returns.
"""

import random
from typing import NamedTuple

from benchmarks.support.npm import PACKAGE
from benchmarks.support.sandbox import Files

BENCHMARKS, FUNCTIONS = 10, 8
_POM = """<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version><properties>
<maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>org.openjdk.jmh</groupId><artifactId>jmh-core</artifactId>
<version>1.37</version></dependency></dependencies><build><plugins><plugin>
<artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version><configuration>
<annotationProcessorPaths><path><groupId>org.openjdk.jmh</groupId>
<artifactId>jmh-generator-annprocess</artifactId><version>1.37</version></path></annotationProcessorPaths>
</configuration></plugin></plugins></build></project>
"""


class Language(NamedTuple):
    """The templates from which a project in one language is generated."""

    config: str
    files: Files
    library: tuple[str, str]
    """A library file's path and text, with `@@` for the benchmark's number and `BODY` for its functions."""
    benchmark: tuple[str, str]
    function: str
    call: str
    work: tuple[str, float]
    """A statement, and roughly the `SIZE` with which it takes a millisecond."""
    harmless: str
    slowdowns: dict[str, tuple[str, float]]


PYTHON = Language(
    '[harness]\nkind = "pytest"\n',
    {"shop/__init__.py": ""},
    ("shop/part@@.py", "import time\n\nDATA = [n * 7919 % 100_003 for n in range(400_000)]\nBODY"),
    ("tests/test_part@@.py", "from shop.part@@ import step0\n\ndef test_it():\n    step0(1)\n"),
    "\ndef NAME(x):\n    BODY\n    return x\n",
    "x = NAME(x)",
    ("for i in range(SIZE): x = (x * 31 + i) % 1009", 16_000),
    "x += 1",
    {
        "loop": ("for j in range(SIZE): x = (x * 17 + j) % 1013", 16_000),
        "sort": ("x += sorted(DATA[:SIZE])[0]", 8_000),
        "allocation": ("x += len([[x, j] for j in range(SIZE)])", 10_000),
        "search": ("x += -1 in DATA[:SIZE]", 50_000),
        "sleep": ("time.sleep(SIZE / 1e6)", 1_000),
    },
)
JAVA = Language(
    '[harness]\nkind = "jmh"\nargs = "-wi 2 -w 200ms -i 2 -r 200ms -bm avgt"\n',
    {"pom.xml": _POM},
    (
        "src/main/java/shop/Part@@.java",
        "package shop;\nimport java.util.*;\nclass Part@@ {\nstatic Object kept;\n"
        "static final int[] DATA = new Random(1).ints(400_000).toArray();\n"
        "static final List<Integer> LIST = new ArrayList<>();\n"
        "static { for (int each : DATA) LIST.add(each); }\nBODY}\n",
    ),
    (
        "src/main/java/shop/Bench@@.java",
        "package shop;\npublic class Bench@@ {\n@org.openjdk.jmh.annotations.Benchmark\n"
        "public long it() throws Exception { return Part@@.step0(1); }\n}\n",
    ),
    "\nstatic long NAME(long x) throws Exception {\n    BODY\n    return x;\n}\n",
    "x = NAME(x);",
    ("for (int i = 0; i < SIZE; i++) x = (x * 31 + i) % 1009;", 250_000),
    "x += 1;",
    {
        "loop": ("for (int j = 0; j < SIZE; j++) x = (x * 17 + j) % 1013;", 250_000),
        "sort": ("int[] copy = Arrays.copyOf(DATA, SIZE); Arrays.sort(copy); x += copy[0] & 7;", 16_000),
        "allocation": ("for (int j = 0; j < SIZE; j++) kept = new ArrayList<Integer>(12);", 80_000),
        "search": ("for (int j = 0; j < 4; j++) x += LIST.subList(0, SIZE).indexOf(j) + 1;", 150_000),
        "sleep": ("java.util.concurrent.locks.LockSupport.parkNanos(SIZE);", 1_000_000),
    },
)
GO = Language(
    '[harness]\nkind = "go"\nargs = "-benchtime 100ms"\n',
    {"go.mod": "module shop\n\ngo 1.21\n"},
    (
        "part@@/part.go",
        'package part\n\nimport ("math/rand"; "slices"; "sort"; "time")\n\n'
        "var data, kept = rand.New(rand.NewSource(1)).Perm(400_000), []int{}\n"
        "var _, _, _ = slices.Index[[]int], sort.Ints, time.Sleep\nBODY",
    ),
    (
        "part@@/part_test.go",
        'package part\n\nimport "testing"\n\nvar sum int\n\n'
        "func BenchmarkIt(b *testing.B) {\n\tfor i := 0; i < b.N; i++ {\n\t\tsum += step0(1)\n\t}\n}\n",
    ),
    "\nfunc NAME(x int) int {\n    BODY\n    return x\n}\n",
    "x = NAME(x)",
    ("for i := 0; i < SIZE; i++ { x = (x*31 + i) % 1009 }", 250_000),
    "x += 1",
    {
        "loop": ("for j := 0; j < SIZE; j++ { x = (x*17 + j) % 1013 }", 250_000),
        "sort": ("own := slices.Clone(data[:SIZE]); sort.Ints(own); x += own[0]", 14_000),
        "allocation": ("for j := 0; j < SIZE; j++ { kept = make([]int, 12) }", 25_000),
        "search": ("for j := 0; j < 16; j++ { x += slices.Index(data[:SIZE], -1) + 1 }", 150_000),
        "sleep": ("time.Sleep(SIZE)", 1_000_000),
    },
)
TYPESCRIPT = Language(
    '[harness]\nkind = "vitest"\n',
    {"package.json": PACKAGE},
    (
        "src/part@@.ts",
        # With a float in it, `x` would become one too, and slow down the functions that it is passed to.
        "const DATA = Array.from({ length: 400_000 }, (_, n) => ((n * 7919) % 100_003) | 0);\n"
        "const CELL = new Int32Array(new SharedArrayBuffer(4));\nlet kept: number[] = [];\nBODY",
    ),
    (
        "part@@.bench.ts",
        "import { bench } from 'vitest';\nimport { step0 } from './src/part@@';\n\n"
        "bench('it', () => { step0(1); });\n",
    ),
    "\nexport function NAME(x: number): number {\n    BODY\n    return x;\n}\n",
    "x = NAME(x);",
    ("for (let i = 0; i < SIZE; i++) x = (x * 31 + i) % 1009;", 250_000),
    "x += 1;",
    {
        "loop": ("for (let j = 0; j < SIZE; j++) x = (x * 17 + j) % 1013;", 250_000),
        "sort": ("x += DATA.slice(0, SIZE).sort((a, b) => a - b)[0];", 5_000),
        "allocation": ("for (let j = 0; j < SIZE; j++) kept = new Array(12).fill(j);", 20_000),
        "search": ("for (let j = 0; j < 8; j++) x += DATA.slice(0, SIZE).lastIndexOf(-1) + 1;", 30_000),
        "sleep": ("Atomics.wait(CELL, 0, 0, SIZE / 1000);", 1_000),
    },
)
LANGUAGES = {"python": PYTHON, "java": JAVA, "go": GO, "typescript": TYPESCRIPT}


class Planted(NamedTuple):
    """The kind of slowdown that a benchmark got, and the function that has it."""

    kind: str
    function: str


def generate(language: Language, seed: int) -> tuple[list[Files], list[Planted]]:
    """Return the files of the two versions, and the slowdown that was planted in each benchmark."""
    rng, trees, planted = random.Random(seed), [dict(language.files), dict(language.files)], []
    for number in range(BENCHMARKS):
        milliseconds = [rng.uniform(0.05, 0.5) for _ in range(FUNCTIONS)]
        bodies = [[_sized(language.work, each)] for each in milliseconds]
        for callee in range(1, FUNCTIONS):
            bodies[rng.randrange(callee)].append(language.call.replace("NAME", f"step{callee}"))
        kind = list(language.slowdowns)[number % len(language.slowdowns)]
        slowed, edited = rng.sample(range(FUNCTIONS), 2)
        changed = [list(body) for body in bodies]
        added = _sized(language.slowdowns[kind], rng.uniform(0.25, 0.75) * sum(milliseconds))
        changed[slowed].insert(rng.randint(0, len(bodies[slowed])), added)
        changed[edited].append(language.harmless)
        for files, own in zip(trees, (bodies, changed), strict=True):
            functions = "".join(
                language.function.replace("NAME", f"step{at}").replace("BODY", "\n    ".join(body))
                for at, body in enumerate(own)
            )
            for path, text in (language.library, language.benchmark):
                files[path.replace("@@", str(number))] = text.replace("@@", str(number)).replace(
                    "BODY", functions
                )
        planted.append(Planted(kind, f"step{slowed}"))
    return trees, planted


def _sized(statement: tuple[str, float], milliseconds: float) -> str:
    return statement[0].replace("SIZE", str(round(statement[1] * milliseconds)))
