"""Helpers for tree-sitter's syntax trees, which the outliners share."""

import importlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from perftui.impact.outline import Names, NotUnderstoodError

if TYPE_CHECKING:
    from tree_sitter import Language, Node

COMMENTS = frozenset(["comment", "line_comment", "block_comment"])
_STRINGS = frozenset(["string_literal", "interpreted_string_literal", "raw_string_literal"])


class Tokens(NamedTuple):
    """Some code without its comments and white space, and the names that it mentions."""

    tokens: list[str]
    names: Names


def parse(language: str, source: bytes, dialect: str = "") -> "Node":
    """Return the root of a file's syntax tree, or raise `NotUnderstoodError` if it has a syntax error.

    `dialect` chooses the grammar, if the language has several.
    """
    from tree_sitter import Parser

    root = Parser(_grammar(language, dialect)).parse(source).root_node
    if root.has_error:
        raise NotUnderstoodError
    return root


def tokens_of(
    nodes: Iterable["Node"],
    spell: Callable[["Node", str], str | None],
    marked: Callable[[str], bool] = lambda _: False,
) -> Tokens:
    """Return the tokens of some nodes.

    `spell` is called with each node and its type. It returns a text to replace the whole node, "" to drop the
    node, or None to keep it. An empty token is added where a node of a `marked` type begins.
    """
    tokens, names = [], set[str]()
    waiting = list(nodes)[::-1]
    while waiting:
        node = waiting.pop()
        if (kind := node.type) in COMMENTS:
            continue
        if (spelt := spell(node, kind)) is not None:
            if spelt:
                tokens.append(spelt)
        elif kind in _STRINGS or not node.child_count:
            tokens.append(text(node))
            if node.is_named and (tokens[-1].isidentifier() or kind in ("identifier", "type_identifier")):
                names.add(tokens[-1])
        else:
            if marked(kind):
                tokens.append("")
            waiting += node.children[::-1]
    return Tokens(tokens, Names(names))


def descendants(nodes: Iterable["Node"], closed: str = "") -> Iterator["Node"]:
    """Yield the nodes and all their descendants, but nothing inside a node of the type `closed`."""
    waiting = list(nodes)
    while waiting:
        yield (node := waiting.pop())
        if node.type != closed:
            waiting += node.named_children


def parts(node: "Node") -> list["Node"]:
    """Return a node's named children, without comments."""
    return [each for each in node.named_children if each.type not in COMMENTS]


def text(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="backslashreplace") if node else ""


def field(node: "Node", name: str) -> str:
    """Return the text of a node's field, or "" if it has none."""
    return text(node.child_by_field_name(name))


def span(node: "Node") -> tuple[int, int]:
    """Return a node's first and last line, counting from 1."""
    return node.start_point[0] + 1, node.end_point[0] + 1


@cache
def _grammar(language: str, dialect: str) -> "Language":
    from tree_sitter import Language

    module = importlib.import_module(f"tree_sitter_{language}")
    return Language(getattr(module, f"language_{dialect}" if dialect else "language")())
