"""Comparing the branches that `collect` follows with the history: what they have lost, and what is new."""

from collections.abc import Iterator, Sequence

from perftui.config.schema import Config
from perftui.history.branches.update import update_branches
from perftui.history.collect.branches import Target, Targets, ending_at, is_wanted
from perftui.history.collect.force_pushes import abandoned_commits
from perftui.history.collect.uncollected import Coverage, Uncollected, find_uncollected, find_uncollected_on
from perftui.history.indexed import IndexedHistory
from perftui.history.projects.describe import describe_project
from perftui.model.errors import UsageError
from perftui.model.text import count
from perftui.versions.branch_layout import Layout
from perftui.versions.select import skipped_tags


def record_targets(
    indexed: IndexedHistory, config: Config, targets: Targets, patterns: Sequence[str]
) -> Iterator[str]:
    """Store which commits the branches have now, and the project's settings. Yield notices of lost commits.

    `patterns` are the names and globs that chose the branches.
    """
    project, of_main = config.project_name, config
    if targets.main:
        layout = targets.main.layout
        clone, known = layout.branches, (each.name for each in indexed.history().branches(project))
        gone = {
            name
            for name in known
            if is_wanted(clone.repository, name, patterns)
            and name not in targets.refs
            and f"refs/tags/{name}" not in clone.commits
        }
        yield from update_branches(indexed, project, targets.main, targets.refs, gone)
        if not any(each.ref == "" and not each.is_side for each in targets.targets) and layout.main_line:
            of_main = _following(config, layout, clone.refs[layout.main][0])
    before = set(indexed.history().project(project).abandoned)
    try:
        abandoned = abandoned_commits(indexed, of_main)
    except UsageError:
        return  # Each configuration will hit the same error, and send an alert.
    if lost := len(set(abandoned) - before):
        yield f"the branch no longer has {count(lost, 'measured commit')}."
    indexed.save_project(describe_project(config), abandoned)


def uncollected_of(
    targets: Targets, target: Target, config: Config, coverage: Coverage, retry_failed: bool
) -> tuple[Uncollected, list[str]]:
    """Return what to measure on one of the branches, and a warning if matching tags are on none of them."""
    if not targets.main:
        return find_uncollected(config, coverage, retry_failed), []
    layout = targets.main.layout
    if target.ref and target.is_side:
        return find_uncollected_on(layout, target.ref, config, coverage, retry_failed), []
    if target.ref:
        config = _following(config, layout, target.ref)
    uncollected = find_uncollected(config, coverage, retry_failed)
    tips = [layout.branches.commits[ref] for ref in targets.refs.values()]
    return uncollected, skipped_tags(layout.branches.repository, config.versions, tips)


def _following(config: Config, layout: Layout, ref: str) -> Config:
    return config.model_copy(update={"versions": ending_at(layout.branches.repository, config.versions, ref)})
