"""The source that defines a JMH benchmark or a JUnit test: its class, and the helpers that the class uses."""

import glob
import re
from pathlib import PurePosixPath

from perftui.harnesses.base import ReadFiles
from perftui.harnesses.jvm import layout as jvm_layout
from perftui.harnesses.source_text import normalised_codes, without_comments
from perftui_runners.common.names import split_params

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_PACKAGE = re.compile(r"^\W*package\s+(?!object\b)([\w.`]+)", re.MULTILINE)
_CLASS = re.compile(r"\b(?:class|object)\s+(\w+)")
_LITERAL = re.compile(r""""{3}(?s:.*?)"{3}|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""")
_IMPORT = re.compile(r"(?m)^\s*import\s.*\.(\w+|\*);?\s*$")
# This is matched against code in which each pair of parentheses has been replaced by a NUL and spaces.
_MEASURED_METHOD = re.compile(
    r"(?:@[\w.]+[\0\s]*)*@(?:Benchmark|Test|ParameterizedTest|RepeatedTest)\b[^;{}=]*?\s(\w+)\s*\0[\w\s.,]*\{"
)


def source_of_class(benchmark: str, read: ReadFiles) -> object:
    """Return the normalised code of a benchmark's class and its helpers, and the resources that they use.

    The class's other benchmarks are removed from the code. Paths are left out, because moving a file to
    another module does not change the benchmark.
    """
    # The name does not show where the package ends and nested classes begin.
    *names, method = re.split(r"[.$]", split_params(benchmark)[0])
    relevant = {path: _without_others(data, method) for path, data in _files_of_class(names, read).items()}
    helpers = jvm_layout.helper_sources(relevant, read)
    data = sorted(helpers.pop(path) for path in list(helpers) if not path.endswith(jvm_layout.LANGUAGES))
    # A base class may hold the benchmark itself.
    codes = [*relevant.values(), *(_without_others(source, method) for source in helpers.values())]
    return normalised_codes(code.decode() for code in codes), data


def _files_of_class(names: list[str], read: ReadFiles) -> dict[str, bytes]:
    """Return the files that may define a class. `names` are the parts of its qualified name."""
    files = read([f"**/{glob.escape(name)}.{kind}" for name in names for kind in jvm_layout.LANGUAGES])
    named = {
        path: data for path, data in files.items() if _outer_class(names, data) == PurePosixPath(path).stem
    }
    # In these languages a file's name may differ from the name of its class.
    return named or {
        path: data
        for path, data in read(["**/*.kt", "**/*.scala"]).items()
        if _outer_class(names, data) in _CLASS.findall(_code(data))
    }


def _without_others(source: bytes, method: str) -> bytes:
    """Return a class's source, reduced to what can affect the benchmark `method`.

    Comments, unused imports, and other benchmark methods that nothing calls are removed.
    """
    code = without_comments(source)
    # Literals are blanked to the same length, so that offsets in the result are offsets in the code.
    blank = _LITERAL.sub(lambda found: " " * len(found[0]), code)
    while (flatter := re.sub(r"\([^()]*\)", lambda found: f"\0{' ' * (len(found[0]) - 1)}", blank)) != blank:
        blank = flatter
    for found in reversed(list(_MEASURED_METHOD.finditer(blank))):
        is_named = len(re.findall(rf"\b{found[1]}\b", code)) > 1
        if found[1] != method and not is_named and "@Group" not in found[0]:
            code = code[: found.start()] + code[_end_of_block(blank, found.end()) :]
    words = set(re.findall(r"\w+", _IMPORT.sub("", code)))
    return _IMPORT.sub(lambda found: found[0] if found[1] in (*words, "*") else "", code).encode()


def _end_of_block(code: str, start: int) -> int:
    depth = 1
    for brace in re.finditer("[{}]", code[start:]):
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            return start + brace.end()
    return start


def _outer_class(names: list[str], source: bytes) -> str:
    """Return the outermost class in a qualified name, given the name's parts and a source file.

    That is the part after the package that the file declares. The result is "" if the packages differ.
    """
    # Scala may give a package in several clauses.
    package = [name for clause in _PACKAGE.findall(_code(source)) for name in clause.split(".")]
    inside = names[: len(package)] == [name.strip("`") for name in package]
    return names[len(package)] if inside and len(names) > len(package) else ""


def _code(source: bytes) -> str:
    return _COMMENT.sub("", source.decode(errors="replace"))
