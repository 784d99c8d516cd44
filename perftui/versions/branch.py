"""Finding and fetching the branch that `perftui collect` follows."""

import contextlib
import os
import re
import subprocess
from collections.abc import Collection, Iterable
from typing import NamedTuple

import pygit2

from perftui.config.schema import Versions
from perftui.config.secrets import masked
from perftui.model.errors import PerftuiError
from perftui.model.text import one_line
from perftui.model.version import is_release
from perftui.versions.git.commits import first_parents, missing_parents

_FETCH_SECONDS = 600
_BRANCH = re.compile(r"refs/(?:heads|remotes/[^/]+)/(.+)")


class Branch(NamedTuple):
    """A local or remote branch of the clone."""

    name: str
    """The name without any remote's prefix, so that it is the same in every clone."""
    tip: pygit2.Oid
    former_tips: list[pygit2.Oid]
    """The commits that the branch has pointed to, according to this clone's reflog."""
    ref: str


def first_parent_line(repository: pygit2.Repository, tip: str) -> list[str]:
    """Return the ids of `tip` and all its first parents, oldest first."""
    return [str(commit.id) for commit in first_parents(repository[tip].peel(pygit2.Commit))][::-1]


def branch_name(ref: str) -> str:
    """Return a ref's branch, such as "main" for refs/remotes/origin/main, or "" if it is not a branch."""
    return found[1] if (found := _BRANCH.fullmatch(ref)) else ""


def named_commits(repository: pygit2.Repository) -> dict[str, pygit2.Oid]:
    """Return the commits of all branches and tags, by ref."""
    commits = {}
    for ref in repository.references:
        if ref.startswith("refs/tags/") or branch_name(ref) not in ("", "HEAD"):
            with contextlib.suppress(KeyError, ValueError, pygit2.GitError):  # A tag may point at a file.
                commits[ref] = repository.references[ref].peel(pygit2.Commit).id
    return commits


def reachable_from(
    repository: pygit2.Repository, tips: Iterable[pygit2.Oid], commits: Collection[str]
) -> set[str]:
    """Return those of the commits that are one of the tips, or an ancestor of one. A label is neither."""
    wanted = {id for id in commits if not is_release(id) and id in repository}
    if not wanted:
        return set()
    lacking, walker = set(wanted), repository.walk(None)
    for tip in tips:
        if tip in repository:
            walker.push(tip)
    for commit in walker:
        lacking.discard(str(commit.id))
        if not lacking:
            break
    return wanted - lacking


def shallow_horizon(repository: pygit2.Repository, tip: pygit2.Oid) -> int:
    """Return the Unix time of the newest commit whose parents a shallow clone lacks, or -1 if none is.

    Only `tip` and its ancestors are considered.
    """
    if not repository.is_shallow:
        return -1
    commits = repository.walk(tip)
    return max((each.commit_time for each in commits if missing_parents(repository, each)), default=-1)


def followed_branch(repository: pygit2.Repository, settings: Versions) -> Branch | None:
    """Return the branch at which `versions.range` ends, or None if it does not end at a branch."""
    if settings.releases or settings.commits:
        return None
    end = re.split("[~^]", followed_tip(settings))[0]
    try:
        reference = repository.lookup_reference_dwim(end).resolve()
    except (KeyError, ValueError, pygit2.GitError):
        return None
    if reference.name == "HEAD":  # CI checks out a detached HEAD at the tip of the branch that it builds.
        tips = named_commits(repository)
        refs = [ref for ref, id in tips.items() if id == reference.target and branch_name(ref)]
        if len(set(map(branch_name, refs))) != 1:
            return None
        reference = repository.references[refs[0]]
    if not (name := branch_name(reference.name)):
        return None
    return Branch(
        name, reference.peel(pygit2.Commit).id, former_tips(repository, reference.name), reference.name
    )


def former_tips(repository: pygit2.Repository, ref: str) -> list[pygit2.Oid]:
    """Return the commits that a ref has pointed to, according to the clone's reflog."""
    return [id for entry in repository.references[ref].log() for id in (entry.oid_old, entry.oid_new)]


def followed_tip(settings: Versions) -> str:
    """Return the ref at which `versions.range` ends, such as `main` for `v1..main`. The default is HEAD."""
    return (settings.range or "").rpartition("..")[2].strip() or "HEAD"


def followed_remote(repository: pygit2.Repository, settings: Versions) -> str | None:
    """Return the remote at the end of `versions.range`, such as `origin` for `v1..origin/main`, or None."""
    tip = followed_tip(settings).removeprefix("refs/").removeprefix("remotes/")
    return next((name for name in repository.remotes.names() if name and tip.startswith(f"{name}/")), None)


def fetch(repository: pygit2.Repository, remote: str, prune: bool = False) -> None:
    """Fetch from a remote with the git program, which knows the user's credentials.

    Prompts are turned off, as nobody could answer one under cron. With `prune`, the clone forgets the
    branches that the remote has deleted.
    """
    flags = ["--quiet", "--prune", "--no-prune-tags"] if prune else ["--quiet"]
    try:
        done = subprocess.run(
            ["git", "-C", repository.workdir or repository.path, "fetch", *flags, "--", remote],
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_FETCH_SECONDS,
        )
        problem = ""
        if done.returncode:
            first_line = masked(done.stderr.decode(errors="replace")).strip().partition("\n")[0]
            problem = first_line or "no reason given"
    except (OSError, subprocess.TimeoutExpired) as error:
        problem = str(error)
    if problem:
        raise PerftuiError(
            f"`git fetch {remote}` failed ({one_line(problem)}). Fix that, or set collect.fetch = false."
        )
