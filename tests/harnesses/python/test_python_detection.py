"""What the pytest and asv harnesses detect in a project's files."""

import re

import pytest

from perftui.harnesses.asv.harness import AsvHarness, AsvSettings
from perftui.harnesses.pytest.harness import PytestHarness, PytestSettings
from perftui.versions.checkout.globs import matching
from tests.support.toolchains.surveys import survey_of

PLAIN = "def test_a(): pass"
TIMED = "def test_a(\n    size, benchmark: Fixture\n): pass"
SUITE = {"benchmarks/__init__.py": "", "setup.py": ""}


@pytest.mark.parametrize(
    ("files", "tests", "are_tests"),
    [
        ({"tests/test_a.py": PLAIN, "bench/deep/test_b.py": TIMED}, "bench", False),
        ({"tests/test_a.py": PLAIN, "tests/test_b.py": TIMED}, "tests/test_b.py", False),
        ({"speed/test_a.py": "@pytest.mark.benchmark\n" + PLAIN}, "speed", False),
        ({"bench/a.py": TIMED, "bench/b.py": TIMED}, ["bench/a.py", "bench/b.py"], False),
        ({"bench/test_a.py": PLAIN, "pyproject.toml": "pytest-codspeed"}, "bench", False),
        ({"bench/test_a.py": PLAIN}, "bench", True),
        ({"tests/test_a.py": "def test_benchmark(my_benchmark): pass"}, "tests", True),
        ({"shop/test_a.py": PLAIN, "examples/test_b.py": TIMED, "setup.py": ""}, None, True),
    ],
)
def test_pytest_benchmarks_are_preferred_to_plain_tests(files, tests, are_tests):
    found = PytestHarness.detect(survey_of(files))

    assert (found.settings.get("tests"), found.are_tests) == (tests, are_tests)


@pytest.mark.parametrize(
    "files", [{"vendor/a/test_a.py": TIMED, "setup.py": ""}, {"ci/test_a.py": PLAIN}, {}]
)
def test_vendored_or_isolated_tests_are_not_a_pytest_suite(files):
    assert PytestHarness.detect(survey_of(files)) is None


@pytest.mark.parametrize(
    ("tests", "pinned"),
    [("bench", {"bench/data.csv", "bench/test_a.py"}), ("shop", {"shop/test_b.py"})],
)
def test_pinning_tests_leaves_the_projects_code_alone(tests, pinned):
    files = dict.fromkeys(
        ["bench/data.csv", "bench/test_a.py", "shop/cart.py", "shop/test_b.py", "conftest.py"], ""
    )

    globs = PytestHarness(PytestSettings(tests=tests), None).benchmark_files(survey_of(files))

    assert set(matching(files, globs)) == {*pinned, "conftest.py"}


def test_an_asv_suite_in_a_subfolder_is_found_and_pinned():
    conf = "{ // The suite\n 'benchmark_dir': '../speed', }"
    project = survey_of({"asv_bench/asv.conf.jsonc": conf, "speed/a.py": "", **SUITE})

    found = AsvHarness.detect(project)

    assert (found.settings, found.pins) == ({"config": "asv_bench/asv.conf.jsonc"}, True)
    harness = AsvHarness(AsvSettings(**found.settings), None)
    assert harness.benchmark_files(project) == ["asv_bench/asv.conf.jsonc", "speed/**"]


@pytest.mark.parametrize(
    "files",
    [
        {"asv.conf.json": "{}", "setup.py": ""},
        {"examples/a/asv.conf.json": "{}", "examples/a/benchmarks/a.py": "", **SUITE},
        {"asv.conf.json": '{"repo": "https://example.invalid/other"}', "benchmarks/a.py": ""},
    ],
)
def test_a_config_without_a_suite_of_this_project_is_ignored(files):
    assert AsvHarness.detect(survey_of(files)) is None


def test_an_asv_benchmark_changes_with_its_setup_and_not_with_its_neighbours():
    def source(setup="1", other="1"):
        code = f"class Cart:\n def setup(self): f({setup})\n def time_a(_): 1\n def mem_b(_): f({other})"
        project = survey_of({"asv.conf.json": "{}", "benchmarks/deep/cart.py": code})
        return AsvHarness(AsvSettings(), None).own_source("deep.cart.Cart.time_a[n=1.5]", project.read)

    assert source() == source(other="2") != source(setup="2")


@pytest.mark.parametrize(
    ("harness", "name", "family"),
    [
        (AsvHarness, "io.csv.Read.time_a[sep=a.b]", "io.csv."),
        (AsvHarness, "cart.time_a[n=1.5]", "cart."),
        (PytestHarness, "bench/test_a.py::Case::test_a[b::c]", "bench/test_a.py::"),
    ],
)
def test_a_family_is_a_file(harness, name, family):
    assert re.match(harness.family, name)[0] == family


def test_the_tools_are_the_chosen_python_and_the_compilers_of_the_project():
    project = survey_of({"setup.py": "", "shop/fast.pyx": "", "tests/a.cpp": "", "vendor/a.rs": ""})

    tools = PytestHarness(PytestSettings(python="python3.12"), None).tools(project)

    assert [tool.name for tool in tools] == ["python3.12", "cc"]
