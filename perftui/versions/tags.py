"""Finding the tags that are not on a branch's first parents: those that it has merged, and those it lacks."""

from collections.abc import Iterator, Sequence

import pygit2

from perftui.model.text import count, one_line
from perftui.versions.branch import reachable_from
from perftui.versions.git.commits import reaches
from perftui.versions.git.descriptions import matching_tags

_MAX_NAMED = 5


def with_merged(repository: pygit2.Repository, line: Sequence[pygit2.Commit]) -> list[pygit2.Commit]:
    """Return the commits of `line`, which are oldest first, and those that its later commits have merged.

    A merged commit comes right after the newest commit of `line` that it contains, because its code is
    closest to that one's. Every commit comes after its ancestors, whatever their dates.
    """
    # For each commit, the position of the newest commit of `line` that it contains.
    bases = {commit.id: -1 for commit in repository.walk(line[0].id)}
    bases[line[0].id] = 0
    found = [line[0]]
    for position, commit in enumerate(line[1:], 1):
        waiting = [commit]
        while waiting:
            newest = waiting[-1]
            if unseen := [id for id in newest.parent_ids if id not in bases]:
                waiting.append(repository[unseen[0]].peel(pygit2.Commit))
            else:
                bases[newest.id] = max((bases[id] for id in newest.parent_ids), default=-1)
                found.append(waiting.pop())
        bases[commit.id] = position
    return sorted(found, key=lambda commit: bases[commit.id])


def unmerged_tags(
    repository: pygit2.Repository,
    pattern: str,
    start: pygit2.Oid | None,
    ends: Sequence[pygit2.Oid],
    is_end_fixed: bool,
) -> Iterator[str]:
    """Yield the names of the matching tags that come after `start`, but that none of `ends` contains.

    With `is_end_fixed`, the tags that come after the first of `ends` are left out.
    """
    tags = matching_tags(repository, pattern)
    contained = reachable_from(repository, ends, [str(id) for id in tags.values()])
    for name, id in sorted(tags.items()):
        is_excluded = str(id) in contained or (is_end_fixed and reaches(repository, id, ends[0]))
        if not is_excluded and (start is None or reaches(repository, id, start)):
            yield name


def unmerged_warning(names: Sequence[str], end: str) -> str:
    """Return a warning that these tags are not measured, because the ref `end` does not contain them."""
    more = f" and {len(names) - _MAX_NAMED:,} more" if names[_MAX_NAMED:] else ""
    return one_line(
        f"versions.tags leaves out {count(len(names), 'tag')} that {end} does not contain "
        f"({', '.join(names[:_MAX_NAMED])}{more}). To measure a branch's tags, end a range at that branch, "
        "or list it in collect.branches."
    )
