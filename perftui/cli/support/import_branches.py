"""Putting the versions of imported files on their branches, and telling the user."""

import time
from collections import defaultdict
from collections.abc import Collection

from perftui.cli.support.output import print_stderr
from perftui.config.schema import Config
from perftui.history.branches.main_branch import MainLine
from perftui.history.branches.of_import import (
    main_line_in_clone,
    name_imported,
    place_imported,
    without_remote,
)
from perftui.history.importing.import_source import Import
from perftui.history.indexed import IndexedHistory
from perftui.model.text import count, one_line
from perftui.model.version import Version


class ImportedVersions:
    """The versions of the files that one command imports."""

    def __init__(self, indexed: IndexedHistory, config: Config | None) -> None:
        self._indexed, self._config, self._began = indexed, config, time.time()
        self._main_lines: dict[tuple[str, str | None], MainLine | None] = {}
        self._ids: defaultdict[tuple[str, str | None], set[str]] = defaultdict(set)
        """By project and repository."""
        self._named: defaultdict[str, set[str]] = defaultdict(set)
        """The ids that `--branch` puts on another line than the main one, by project."""

    def add(self, parsed: Import, repo: str | None) -> None:
        """Note a file's versions, and record the branch that `--branch` names.

        Call this before the file is stored, so that its results are never on the wrong line.
        """
        indexed, branch, when = self._indexed, parsed.record.options.branch, parsed.record.time
        versions: defaultdict[str, list[Version]] = defaultdict(list)
        for project, _, version in parsed.record.versions:
            versions[project].append(version)
            self._ids[project, repo].add(version.id)
        if not branch:
            return
        if indexed.has(parsed.name):  # The versions that only this file brought may still move.
            when = indexed.stored_history.read_import(parsed.name)[0].time
        for project, of_project in versions.items():
            ids = [each.id for each in of_project]
            main = self._main_line(project, ids, repo)
            name = name_imported(indexed, project, without_remote(branch, repo), of_project, when, main)
            if name != indexed.history().branch(project).name:
                self._named[project].update(ids)

    def place(self) -> dict[str, list[str]]:
        """Move commits to the lines that their clone shows. Return the lines with any, by project."""
        ids: defaultdict[str, set[str]] = defaultdict(set)
        for (project, repo), imported in self._ids.items():
            ids[project] |= imported
            if main := self._main_line(project, imported, repo):
                place_imported(self._indexed, project, imported, main, self._began)
        history, lines = self._indexed.history(), defaultdict[str, list[str]](list)
        for project, imported in ids.items():
            for branch in history.branches(project):
                own = imported.intersection(
                    each.id for each in history.versions(project, branch.name)[branch.shared :]
                )
                if own:
                    lines[project].append(branch.name)
                if own and not branch.is_main:
                    _say(f"The history keeps the results on {branch.name} apart from the main line.")
                elif stayed := own & self._named[project]:
                    _say(
                        f"--branch does not move {count(len(stayed), 'version')} that the main line, "
                        f"{branch.name}, has. A branch shares those with it."
                    )
        return lines

    def _main_line(self, project: str, ids: Collection[str], repo: str | None) -> MainLine | None:
        if not self._main_lines.get(key := (project, repo)):
            self._main_lines[key] = main_line_in_clone(self._indexed, project, ids, repo, self._config)
        return self._main_lines[key]


def _say(text: str) -> None:
    print_stderr(one_line(text))
