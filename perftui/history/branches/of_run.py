"""Recording which branches a run measures, for runs that `collect` did not start. This needs no index."""

from collections.abc import Sequence

from perftui.config.schema import Config
from perftui.history.branches.describe import describe_branch, describe_merged, lines_of
from perftui.history.branches.main_branch import find_main_line, read_branches
from perftui.history.branches.records import BranchRecord
from perftui.history.stored import StoredHistory
from perftui.model.manifest import Manifest
from perftui.model.version import Version, is_release, is_worktree
from perftui.versions.branch import followed_branch


def record_run(
    stored_history: StoredHistory,
    config: Config,
    manifest: Manifest,
    versions: Sequence[Version],
    is_range_configured: bool,
) -> list[str]:
    """Store which lines of the history a run's versions are on. Return the names of all but the main one."""
    if not (ids := [each.id for each in versions if not (is_release(each.id) or is_worktree(each.id))]):
        return []
    branches, latest = read_branches(config), stored_history.latest_branch_record(manifest.project)
    layout, is_collected = find_main_line(config, branches, latest, (), is_range_configured)
    ids = [id for id in ids if id in branches.repository]
    branch = followed_branch(branches.repository, config.versions)
    followed = [branch.name] if branch and branch.name != layout.main else []
    off_main = set(layout.off_main(ids, bool(config.versions.tags or config.versions.commits)))
    if branch and followed:
        # These are the branch's own commits even if it has been merged.
        off_main.update(set(layout.side_line(branch.tip).commits).intersection(ids))
    kept = set(ids) - off_main
    lines = lines_of(layout, off_main, followed, kept)
    merged = describe_merged(layout, kept - layout.main_line, followed)
    described = tuple(describe_branch(layout, name, line) for name, line in lines.items())
    on_main = tuple(id for id in ids if id in layout.main_line)
    about = (manifest.project, manifest.created, layout.main, is_collected)
    stored_history.add_branch_record(BranchRecord(*about, on_main, described, merged=merged))
    return list(lines)
