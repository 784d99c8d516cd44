"""Finding a project's pytest benchmarks or, if it has none, its tests."""

import glob
import posixpath
import re
from pathlib import PurePosixPath

from perftui.harnesses.base import Detection, Survey
from perftui.harnesses.python.base import project_paths

_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_BENCH_FILE = re.compile(r"(^|/)[^/]*bench.*\.py$")
_BENCH_FOLDER = re.compile(r"(?:.*?/)??(?:[^/]*bench[^/]*|perf|performance)(?=/)")
_TEST_FOLDER = re.compile(r"(^|/)(tests?|testing|[^/]*bench[^/]*|perf|performance)(/|$)")
_TEST = re.compile(rb"(?m)^\s*(async\s+)?def test")
_BENCHMARK = re.compile(
    rb"(?m)^\s*(async\s+)?def (test|bench)\w*\((?:[^)]*[\s,])?(codspeed_)?benchmark\s*[,:)]"
    rb"|^\s*(@|pytestmark\b.*)pytest\.mark\.benchmark\b"
)
_PLUGIN = re.compile(rb"pytest[-_](benchmark|codspeed)")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "*requirements*.txt")


def detect_tests(project: Survey) -> Detection | None:
    """Return the settings for the project's benchmarks, or else its tests, or None if it has neither."""
    paths = [path for path in project_paths(project) if _TEST_FILE.search(path) or _BENCH_FILE.search(path)]
    sources = project.read([glob.escape(path) for path in paths]) if paths else {}
    tests = [path for path, source in sources.items() if _TEST_FILE.search(path) and _TEST.search(source)]
    benchmarks = [path for path, source in sources.items() if _BENCHMARK.search(source)]
    settings = project.read(_PROJECT_FILES)
    if not benchmarks and any(map(_PLUGIN.search, settings.values())):
        benchmarks = list(filter(_BENCH_FOLDER.match, tests))  # CodSpeed can time tests without a mark.
    if benchmarks:
        places = sorted({_place_of(path, tests, benchmarks) for path in benchmarks})
        places = [path for path in places if not any(path.startswith(f"{other}/") for other in places)]
        where = places[0] + (f" and {len(places) - 1} more places" if places[1:] else "")
        return Detection(f"pytest benchmarks in {where}", {"tests": places if places[1:] else places[0]})
    folder = next((name for name in ("tests", "test") if any(p.startswith(f"{name}/") for p in tests)), None)
    if not (folder or settings):
        folder = next((found[0] for found in map(_BENCH_FOLDER.match, tests) if found), None)
    if folder:
        return Detection(f"pytest tests in {folder}", {"tests": folder}, are_tests=True)
    return Detection("pytest tests", are_tests=True) if tests and settings else None


def files_of_tests(project: Survey, chosen: list[str]) -> list[str]:
    """Return globs for the tests in the chosen paths, and for the conftest.py files above them.

    If a chosen folder is not named for tests or benchmarks, it may also hold the program. The globs then
    match only the test files in it.
    """
    globs = []
    for path in map(posixpath.normpath, chosen or ["."]):
        start = "" if path == "." else f"{glob.escape(path)}/"
        if path in project.paths or _TEST_FOLDER.search(path):
            globs.append(glob.escape(path) if path in project.paths else f"{start}**")
        else:
            inner = ("test_*.py", "*_test.py", "conftest.py", "tests/**")
            globs += [f"{start}**/{pattern}" for pattern in inner]
        globs += [glob.escape(str(folder / "conftest.py")) for folder in PurePosixPath(path).parents]
    return list(dict.fromkeys(globs))


def modules_of_tests(project: Survey, chosen: list[str]) -> set[str]:
    """Return the modules that hold the chosen tests, and the conftest.py files above them."""
    places = list(map(posixpath.normpath, chosen or ["."]))
    sources = project.read([f"{glob.escape(place)}/**/*.py" for place in places])
    candidates = set(project_paths(project)) if "." in places else set(sources)
    modules = {place for place in places if place in project.paths}
    modules |= {
        path
        for path in candidates & sources.keys()
        if _TEST_FILE.search(path) or _BENCHMARK.search(sources[path])
    }
    above = {str(folder / "conftest.py") for path in modules for folder in PurePosixPath(path).parents}
    return modules | above.intersection(project.paths)


def _place_of(path: str, tests: list[str], benchmarks: list[str]) -> str:
    """Return the path to list in `harness.tests` for a benchmark file.

    That is a folder if pytest would collect the file from it, and the folder is named for benchmarks or holds
    no ordinary tests. Otherwise it is the file itself.
    """
    if not _TEST_FILE.search(path):
        return path
    if folder := _BENCH_FOLDER.match(path):
        return folder[0]
    parent = posixpath.dirname(path)
    is_pure = parent and all(test in benchmarks for test in tests if test.startswith(f"{parent}/"))
    return parent if is_pure else path
