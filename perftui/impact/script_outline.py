"""Parsing JavaScript and TypeScript into functions and tokens.

This serves `explain` and the vitest harness. It is no full `Outline`, so selection does not use it.
"""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from perftui.impact.outline import Kind, NotUnderstoodError, Unit, digest_of
from perftui.impact.syntax import field, parse, span, text, tokens_of

if TYPE_CHECKING:
    from tree_sitter import Node

SCRIPT_SUFFIXES = (".ts", ".js", ".mts", ".mjs", ".cts", ".cjs", ".tsx", ".jsx")
_FUNCTIONS = {"function_declaration", "generator_function_declaration", "method_definition"}
_VALUES = {"arrow_function", "function_expression", "generator_function"}
_CLASSES = {"class_declaration", "abstract_class_declaration", "class"}
_HOLDERS = {"variable_declarator": "name", "public_field_definition": "name", "pair": "key"}
"""For each type of node that gives its `value` a name, the field with that name."""


def parse_script(path: str, source: bytes) -> "Node":
    """Return the root of a script's syntax tree, or raise `NotUnderstoodError` if it has a syntax error."""
    return parse("typescript", source, "typescript" if path.endswith("ts") else "tsx")


def script_tokens(node: "Node", without: Collection[int] = ()) -> list[str]:
    """Return a node's tokens, in a form that no formatter changes. `without` has ids of nodes to skip."""

    def spell(each: "Node", kind: str) -> str | None:
        is_last_comma = kind == "," and text(each.next_sibling) in (")", "]", "}")
        if each.id in without or kind == ";" or is_last_comma:
            return ""
        if kind == "formal_parameters" and text(each)[1:-1].isidentifier():
            return text(each)[1:-1]
        return f'"{text(each)[1:-1]}"' if kind == "string" else None

    # Statements are marked, as `a; -b` would otherwise equal `a - b`.
    return tokens_of([node], spell, lambda kind: kind.endswith("_statement")).tokens


def script_functions(path: str, source: bytes) -> list[Unit]:
    """Return a script's named functions, such as `Cart.add`, or [] if it can't be parsed."""
    try:
        return list(_functions(parse_script(path, source)))
    except NotUnderstoodError:
        return []


def _functions(root: "Node") -> Iterator[Unit]:
    waiting = [(root, "")]
    while waiting:
        node, prefix = waiting.pop()
        value = node.child_by_field_name("value") if node.type in _HOLDERS else None
        name = field(node, _HOLDERS.get(node.type, "name")).strip("'\"#")
        is_function = node.type in _FUNCTIONS or (value is not None and value.type in _VALUES)
        if is_function:
            yield Unit(prefix + name, Kind.FUNCTION, span(node), digest_of(script_tokens(node)))
        # Named functions inside another are kept apart, as a whole module often lies in one.
        is_scope = is_function or node.type in _CLASSES or (value is not None and value.type == "object")
        waiting += (
            (child, f"{prefix}{name}." if is_scope and name else prefix) for child in node.named_children
        )
