"""Distinguishing the files of a JavaScript project's benchmarks from those of its program."""

import glob
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property

from perftui.harnesses.base import ReadFiles, Survey
from perftui.harnesses.benchmark_files import benchmark_folders
from perftui.impact.script_outline import SCRIPT_SUFFIXES

BENCHMARK_NAME = re.compile(r".*\.bench(mark)?\.[cm]?[jt]sx?")
"""Vitest's default pattern for benchmark files."""
IN_SOURCE = b"import.meta.vitest"
_IMPORT = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["'`]([^"'`\n]+)["'`]""")
_FILE_NAME = re.compile(r"""["'`/]([\w.-]+\.[A-Za-z]\w*)["'`?]""")
_FROM_VITEST = re.compile(rb"""\bfrom\s*["']vitest["']|import\.meta\.vitest""")
_TAKES_BENCH = re.compile(rb"\{[^{}]*\bbench\b[^{}]*\}\s*(from\b|\)|=\s*import\.meta)")
_FOREIGN = re.compile(r"(^|/)(node_modules|\.[^/]+)/")
_SETTINGS = re.compile(
    r"(?x) (.*/)? ( package(-lock)?\.json | npm-shrinkwrap\.json | pnpm-[\w-]+\.yaml | [^/]*\.lockb?"
    r" | [jt]sconfig[^/]*\.json | [^/]*\.(config|workspace)\.[^/]+ | \.[^/]* )"
)


def imports_of(source: bytes) -> list[str]:
    """Return the specifiers that a script imports, such as `./cart`."""
    return [found.partition("?")[0] for found in _IMPORT.findall(source.decode(errors="replace"))]


def candidates_for(importer: str, specifier: str) -> list[str]:
    """Return the paths that a relative import may mean, the preferred first."""
    if not specifier.startswith("."):
        return []
    path = posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier))
    # TypeScript's files are imported under the names of what they compile to.
    stems = (path, re.sub(r"\.[cm]?jsx?$", "", path), posixpath.normpath(f"{path}/index"))
    return [path, *(stem + suffix for stem in stems for suffix in (*SCRIPT_SUFFIXES, ".json"))]


def is_helper(path: str) -> bool:
    """Return whether a file's name or folder marks it as part of the benchmarks, and it is no config."""
    # A package whose own name ends in `bench` has its program in such a folder.
    folders = [each for each in benchmark_folders(path) if not re.search(r"/(src|lib)/", path[len(each) :])]
    is_marked = folders or re.search(r"(^|/)__(bench|test)\w*__/|\.bench(mark)?\.", path)
    return bool(is_marked) and not (_SETTINGS.fullmatch(path) or _FOREIGN.search(path))


def with_helpers(sources: dict[str, bytes], read: ReadFiles) -> dict[str, bytes]:
    """Return some scripts with the helpers that they import, directly or not, and the data that they name."""
    found, waiting = dict(sources), sources
    while waiting:
        globs = set()
        for path, data in waiting.items():
            if path.endswith(SCRIPT_SUFFIXES):
                imported = (each for name in imports_of(data) for each in candidates_for(path, name))
                globs |= {glob.escape(each) for each in imported if not each.startswith("..")}
                folder = glob.escape(next(iter(benchmark_folders(path)), posixpath.dirname(path)))
                names = _FILE_NAME.findall(data.decode(errors="replace"))
                data_names = (name for name in names if not name.endswith(SCRIPT_SUFFIXES))
                globs |= {posixpath.join(folder, "**", glob.escape(name)) for name in data_names}
        files = read(sorted(globs)) if globs else {}
        waiting = {path: data for path, data in files.items() if is_helper(path) and path not in found}
        found |= waiting
    return found


class Layout:
    """The scripts of one version. `module` is the folder in which vitest runs, or "" for the project's."""

    def __init__(self, project: Survey, module: str) -> None:
        self._project = project
        self._start = "" if posixpath.normpath(module) == "." else f"{posixpath.normpath(module)}/"

    @cached_property
    def scripts(self) -> dict[str, bytes]:
        files = self._project.read([f"**/*{suffix}" for suffix in SCRIPT_SUFFIXES])
        return {path: data for path, data in files.items() if not _FOREIGN.search(path)}

    @cached_property
    def benchmarks(self) -> dict[str, bytes]:
        """The files that define benchmarks, including the program's files with in-source ones."""
        return {
            path: data
            for path, data in self.scripts.items()
            if path.startswith(self._start) and (BENCHMARK_NAME.fullmatch(path) or imports_bench(data))
        }

    def pinned(self) -> set[str]:
        """Return the benchmark files with their helpers and data, without any file that the program uses."""
        own = {path: data for path, data in self.benchmarks.items() if IN_SOURCE not in data}
        files = with_helpers(own, self._project.read)
        program = [path for path in self.scripts if path not in files and not _is_test(path)]
        used = self.used_by(program).keys()
        names = {name for path in used for name in _FILE_NAME.findall(self._text(path))}
        is_data = {path: not path.endswith(SCRIPT_SUFFIXES) for path in files}
        return {
            path for path in files.keys() - used if not (is_data[path] and posixpath.basename(path) in names)
        }

    def swappable(self) -> set[str]:
        """Return the pinned files, without those of benchmarks that import no other code.

        Such a benchmark's own files hold the code that it measures.
        """
        files = self.pinned()
        kept: set[str] = set()
        for path in self.benchmarks.keys() & files:
            own = self._reachable([path], files.__contains__)
            if not any(self._imports_program(each, files) for each in own):
                kept |= own
        return files - kept

    def used_by(self, paths: Iterable[str]) -> dict[str, bytes]:
        """Return some scripts, and all those that they reach through relative imports."""
        return {path: self.scripts.get(path, b"") for path in self._reachable(paths, lambda path: True)}

    def _text(self, path: str) -> str:
        return self.scripts.get(path, b"").decode(errors="replace")

    def _imports_program(self, path: str, files: Collection[str]) -> bool:
        return any(
            self._resolve(path, name) not in files and not re.match(r"vitest$|node:", name)
            for name in imports_of(self.scripts.get(path, b""))
        )

    @cached_property
    def _paths(self) -> set[str]:
        return set(self._project.paths)

    def _resolve(self, importer: str, specifier: str) -> str:
        return next((path for path in candidates_for(importer, specifier) if path in self._paths), "")

    def _imported_by(self, path: str) -> Iterator[str]:
        return filter(None, (self._resolve(path, name) for name in imports_of(self.scripts.get(path, b""))))

    def _reachable(self, paths: Iterable[str], may_enter: Callable[[str], bool]) -> set[str]:
        """Return some files, and those that they import through files for which `may_enter` is true."""
        found, waiting = set(paths), list(paths)
        while waiting:
            new = set(filter(may_enter, self._imported_by(waiting.pop()))) - found
            found |= new
            waiting += new
        return found


def imports_bench(source: bytes) -> bool:
    """Return whether a script gets `bench` from vitest, as an import or as a test's fixture."""
    return b"bench" in source and bool(_FROM_VITEST.search(source) and _TAKES_BENCH.search(source))


def _is_test(path: str) -> bool:
    return is_helper(path) or bool(re.search(r"\.(test|spec|config)\.", path))
