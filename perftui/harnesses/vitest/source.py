"""The source that defines a vitest benchmark: the parts of its file that affect it, and its helpers."""

import glob
import posixpath
import re
from typing import TYPE_CHECKING

from perftui.harnesses.base import ReadFiles
from perftui.harnesses.vitest.layout import IN_SOURCE, with_helpers
from perftui.impact.outline import NotUnderstoodError
from perftui.impact.script_outline import SCRIPT_SUFFIXES, parse_script, script_tokens
from perftui.impact.syntax import descendants, field, parts, text

if TYPE_CHECKING:
    from tree_sitter import Node

_PATH = re.compile(r"(?:\[.*?\] )?(.*?) >")
_DEFINERS = re.compile(r"(bench|describe|suite|test|it)(\.(skip|only|todo|concurrent|sequential))*")
_PLAIN_TITLE = re.compile(r"""(["'`])((?:(?!\$\{)[ -\[\]-~])+)\1""")


def source_of_benchmark(name: str, module: str, read: ReadFiles) -> object:
    """Return a benchmark's code without comments and formatting, or None if its file is missing."""
    if not (found := _PATH.match(name)):
        return None
    # The path starts at the root of a vitest project, which may be any folder.
    start = "" if module == "." else glob.escape(module)
    path = re.sub(r"^(\.\./)+", "", found[1])
    exact = {} if name.startswith("[") else read([posixpath.join(start, glob.escape(path))])
    files = exact or read([posixpath.join(start, "**", glob.escape(path))])
    inner = name[found.end() :]
    codes, used = {}, {}
    for path, data in files.items():
        codes[path], used[path] = _own_code(path, data, inner)
    helpers = {path: data for path, data in with_helpers(used, read).items() if path not in files}
    return codes | {path: _helper_code(path, data) for path, data in helpers.items()} or None


def _own_code(path: str, source: bytes, titles: str) -> tuple[object, bytes]:
    """Return the tokens that affect the benchmark with these titles, and its text with its imports."""
    try:
        statements = parts(parse_script(path, source))
    except NotUnderstoodError:
        return source, source
    if IN_SOURCE in source:  # The rest of such a file is the program.
        statements = [each for each in statements if IN_SOURCE.decode() in text(each)]
    others = {node.id for node in descendants(statements) if _defines_another(node, titles)}
    declared = {each.id: _declared_by(each) for each in statements}
    kept = {each.id: script_tokens(each, others) for each in statements if not declared[each.id]}
    while new := [
        each
        for each in statements
        if each.id not in kept and any(declared[each.id].intersection(tokens) for tokens in kept.values())
    ]:
        kept |= {each.id: script_tokens(each, others) for each in new}
    chosen = [each for each in statements if each.id in kept]
    imports = [each for each in chosen if each.type == "import_statement"]
    tokens = [token for each in chosen if each not in imports for token in kept[each.id]]
    return tokens, " ".join([*map(text, imports), *tokens]).encode()


def _defines_another(node: "Node", titles: str) -> bool:
    """Return whether a statement defines a benchmark or a suite whose literal title is not among `titles`."""
    if node.type != "expression_statement" or not (inner := parts(node)):
        return False
    call = inner[0]
    arguments = call.child_by_field_name("arguments") if call.type == "call_expression" else None
    if arguments is None or not _DEFINERS.fullmatch(field(call, "function")) or not parts(arguments):
        return False
    title = _PLAIN_TITLE.fullmatch(text(parts(arguments)[0]))
    # A name without titles is that of a whole file.
    has_titles = any(character.isalnum() for character in titles)
    return bool(title and has_titles and f"> {' '.join(title[2].split())} >" not in f">{titles} >")


def _declared_by(statement: "Node") -> set[str]:
    """Return the names that a top-level statement declares, if it matters only to code that uses them."""
    if statement.type == "import_statement":
        return {text(node) for node in descendants([statement]) if node.type == "identifier"}
    is_variable = statement.type in ("lexical_declaration", "variable_declaration")
    names = [each.child_by_field_name("name") for each in (parts(statement) if is_variable else [statement])]
    leaves = descendants(name for name in names if name is not None)
    return {text(node) for node in leaves if not node.child_count}


def _helper_code(path: str, source: bytes) -> object:
    try:
        return script_tokens(parse_script(path, source)) if path.endswith(SCRIPT_SUFFIXES) else source
    except NotUnderstoodError:
        return source
