"""The branch that `collect` follows."""

import os
import subprocess

import pygit2

from perftui.config.schema import Versions
from perftui.config.secrets import masked
from perftui.model.errors import PerftuiError
from perftui.model.text import one_line
from perftui.versions.commits import first_parents

_FETCH_SECONDS = 600


def first_parent_line(repository: pygit2.Repository, tip: str) -> list[str]:
    """Oldest first."""
    return [str(commit.id) for commit in first_parents(repository[tip].peel(pygit2.Commit))][::-1]


def reachable_commits(repository: pygit2.Repository, tip: str) -> dict[str, int]:
    """Each with its time."""
    return {str(commit.id): commit.commit_time for commit in repository.walk(repository[tip].id)}


def followed_tip(settings: Versions) -> str:
    """Where the range ends, whichever commits `tags` or `until` leave out."""
    return (settings.range or "").rpartition("..")[2].strip() or "HEAD"


def followed_remote(repository: pygit2.Repository, settings: Versions) -> str | None:
    """The remote in a range like `v1.0..origin/main`."""
    tip = followed_tip(settings).removeprefix("refs/").removeprefix("remotes/")
    return next((name for name in repository.remotes.names() if name and tip.startswith(f"{name}/")), None)


def fetch(repository: pygit2.Repository, remote: str) -> None:
    """By git itself, which knows the user's logins. Under cron, nobody could answer a prompt."""
    try:
        done = subprocess.run(
            ["git", "-C", repository.workdir or repository.path, "fetch", "--quiet", "--", remote],
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_FETCH_SECONDS,
        )
        problem = (
            masked(done.stderr.decode(errors="replace")).strip().partition("\n")[0] or "no reason given"
            if done.returncode
            else ""
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        problem = str(error)
    if problem:
        raise PerftuiError(
            f"`git fetch {remote}` failed ({one_line(problem)}). Mend that, or set collect.fetch = false."
        )
