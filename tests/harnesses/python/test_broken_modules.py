"""Benchmarks that have broken must fail with their cause, and never look absent."""

import subprocess

import pytest

from perftui.harnesses.runner_call import call_runner
from perftui_runners.common.shared_process import may_be_chosen, members_file
from tests.harnesses.command.test_command import SITE
from tests.support.toolchains.compiled import harness_of
from tests.support.toolchains.python_versions import PythonVersion

BROKEN = {"shop/__init__.py": "", "shop/fast.py": "import nowhere"}
ASV = {
    **BROKEN,
    "asv.conf.json": "{}",
    "benchmarks/__init__.py": "",
    "benchmarks/cart.py": "def time_total(): pass",
    "benchmarks/io/__init__.py": "",
    "benchmarks/io/csv.py": "import shop.fast\ndef time_read(): pass",
}


def chosen(version):
    return list(filter(version.harness.selects, version.names()))


def families(version):
    """Return the members of each family, as `share_process` groups them."""
    site, harness = version.site, version.harness
    version.names()
    settings = harness.settings.model_dump(include={"include", "exclude"})
    settings |= {"listing": site.listing, "family": harness.family, "mark": "*"}
    version.run([call_runner("group", site.python, site, "common.shared_process.group", **settings)])
    names = filter(harness.selects, (version.home / "listing").read_text().split())
    return {name: (version.home / members_file(site.home, name)).read_text().split() for name in names}


def asv_suite(folder, files, **settings):
    suite = PythonVersion(folder, files, kind="asv", **settings).add_libraries("lib")
    suite.build()
    return suite


@pytest.mark.parametrize(
    ("include", "exclude", "expected"),
    [
        (["time_read"], [], True),
        ([r"^io\.csv\.Read\.time_a$"], [], True),
        (["^io"], ["time_slow"], True),
        ([r"^cart\.|read"], [], True),
        ([r"^x?io"], [], True),
        ([], [r"^(?!io\.csv\.Read)"], True),
        ([r"^cart\.", r"^io\.json"], [], False),
        (["time_read"], ["csv"], False),
        ([], [r"^io\.csv\."], False),
        ([], [r"^io\.csv$"], False),
    ],
)
def test_a_broken_module_counts_if_it_may_hold_a_chosen_benchmark(include, exclude, expected):
    assert may_be_chosen("io.csv", "io.csv.", include, exclude) == expected


def test_an_asv_module_that_cannot_be_imported_fails_though_only_functions_are_chosen(tmp_path):
    suite = asv_suite(tmp_path, ASV, include=["time_read", "time_total"])

    assert chosen(suite) == ["cart.time_total", "io.csv"]
    log = suite.run([suite.harness.measure(suite.site, "io.csv")], succeeds=False)
    assert 'fast.py", line 1' in log
    assert "No module named 'nowhere'" in log.splitlines()[-1]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"include": "time_read"}, {"io.csv.*": ["io.csv"]}),
        ({"exclude": "csv"}, {"cart.*": ["cart.time_total"]}),
    ],
)
def test_a_broken_module_keeps_the_name_of_its_family(tmp_path, settings, expected):
    assert families(asv_suite(tmp_path, ASV, share_process=True, **settings)) == expected


def test_an_asv_setup_that_skips_because_the_project_is_broken_fails(tmp_path):
    source = """
        import shop

        def setup(cause):
            if cause == "program":
                shop.unfinished()
            try:
                __import__(cause)
            except ImportError:
                raise NotImplementedError

        def time_a(cause): pass
        time_a.params, time_a.param_names = ["optional", "shop.fast", "program"], ["cause"]
    """
    program = "def unfinished(): raise NotImplementedError('to do')"
    files = {**BROKEN, "asv.conf.json": "{}", "benchmarks/__init__.py": "", "benchmarks/a.py": source}
    suite = asv_suite(tmp_path, files | {"shop/__init__.py": program})
    causes = {"a.time_a[cause=shop.fast]": "No module named 'nowhere'", "a.time_a[cause=program]": "to do"}

    assert suite.names() == list(causes)
    for name, cause in causes.items():
        assert cause in suite.run([suite.harness.measure(suite.site, name)], succeeds=False)


@pytest.mark.slow
def test_a_pytest_module_that_skips_because_the_project_is_broken_fails(tmp_path):
    test = "\ndef test_a(): pass"
    guarded = "import pytest\ntry: import {}\nexcept ImportError: pytest.skip(allow_module_level=True)" + test
    files = {
        **BROKEN,
        "pytest.ini": "[pytest]\npythonpath = .",
        "test_asked.py": "import pytest\npytest.importorskip('shop.fast')" + test,
        "test_caught.py": guarded.format("shop.fast"),
        "test_optional.py": guarded.format("optional"),
        "test_unwanted.py": guarded.format("shop.fast"),
        "sub/conftest.py": guarded.format("shop.gone"),
        "sub/test_below.py": test,
    }
    version = PythonVersion(tmp_path, files, include="::test_a", exclude="unwanted").borrow_venv()
    causes = {"sub/": "shop.gone", "test_asked.py::": "nowhere", "test_caught.py::": "nowhere"}

    assert chosen(version) == list(causes)
    for name, cause in causes.items():
        assert f"No module named '{cause}'" in version.failure(name)


@pytest.mark.parametrize(
    ("command", "code", "output"),
    [
        ("sh -c 'echo a; exit 3' | sort", 3, "a\n"),
        ("cd . && sh -c 'echo a; kill -SEGV $$' 2>&1 |\\\n grep -E 'a|b;' # Why", 139, "a\n"),
        (r"echo 'a\nb' $# | sort", 0, "a\nb 0\n"),
        ("yes | sh -c 'read line; echo $line'", 0, "y\n"),
        ("sh -c 'echo a; exit 3' | head -1", 0, "a\n"),
        ("false | true && echo a", 0, "a\n"),
        ("false | true\necho a", 0, "a\n"),
    ],
)
def test_a_command_fails_if_a_stage_of_its_pipeline_does(command, code, output):
    harness = harness_of("command", list=command, run=command)

    for step in (*harness.list_benchmarks(SITE), harness.measure(SITE, "a")):
        done = subprocess.run(step.argv, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (code, output)
