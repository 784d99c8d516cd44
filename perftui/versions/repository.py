from pathlib import Path

import pygit2

from perftui.model.errors import UsageError


def open_repository(folder: str) -> pygit2.Repository:
    """The repository that holds a folder. perftui only ever reads it."""
    if not Path(folder).is_dir():
        raise UsageError(f"project.repo: {folder} is not a folder. Point it at a clone of the project.")
    try:
        found = pygit2.discover_repository(folder)
        if found is None:
            raise UsageError(f"project.repo: {folder} is not in a git repository. Point it at a clone.")
        return pygit2.Repository(found)
    except (pygit2.GitError, OSError, ValueError) as error:
        raise UsageError(
            f"project.repo: can't open the repository at {folder} ({error}). "
            "Use a clone that you own, with SHA-1 ids and plain refs."
        ) from error


def project_subfolder(repository: pygit2.Repository, folder: str) -> str:
    """Where a folder lies in the working tree: "" at its top, or if it lies outside."""
    if repository.workdir is None:
        return ""
    top, inner = Path(repository.workdir).resolve(), Path(folder).resolve()
    return inner.relative_to(top).as_posix() if top in inner.parents else ""
