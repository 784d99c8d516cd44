"""A small .git folder for a checkout, so that builds can ask git for the commit and its description.

It is a shallow repository of one commit, with its trees and index but without file contents.
"""

import hashlib
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import pygit2

from perftui.model.version import Version
from perftui.store.blobs import Member

_CONFIG = b"[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n"


def tree_ids(tree: pygit2.Tree) -> set[pygit2.Oid]:
    return {tree.id}.union(*(tree_ids(entry) for entry in tree if isinstance(entry, pygit2.Tree)))


def tree_objects(repository: pygit2.Repository, ids: set[pygit2.Oid]) -> Iterator[Member]:
    return (_loose(b"tree", repository[tree].read_raw())[1] for tree in sorted(ids, key=str))


def head_files(repository: pygit2.Repository, version: Version) -> Iterator[Member]:
    commit = repository[version.id].peel(pygit2.Commit)
    line = f"{version.id}\n".encode()
    yield Member(".git/config", _CONFIG)
    yield Member(".git/HEAD", line)
    yield Member(".git/shallow", line)
    yield Member(".git/refs/heads/perftui", line)
    yield Member(".git/index", _index(commit.tree))
    yield _loose(b"commit", commit.read_raw())[1]
    if version.describe:
        # A tag named as the description makes `git describe` answer as it does in the full history.
        tagger = f"tagger perftui <> {version.time} +0000"
        body = f"object {version.id}\ntype commit\ntag {version.describe}\n{tagger}\n\n"
        tag_id, tag = _loose(b"tag", body.encode())
        yield tag
        yield Member(f".git/refs/tags/{version.describe}", f"{tag_id}\n".encode())


def _loose(kind: bytes, body: bytes) -> tuple[str, Member]:
    raw = b"%s %d\0%s" % (kind, len(body), body)
    name = hashlib.sha1(raw, usedforsecurity=False).hexdigest()
    return name, Member(f".git/objects/{name[:2]}/{name[2:]}", zlib.compress(raw))


def _index(tree: pygit2.Tree) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "index")
        index = pygit2.Index(str(path))
        index.read_tree(tree)
        index.write()
        return path.read_bytes()
