"""Recording which branches a run measures, for runs that `collect` did not start. This needs no index."""

from collections.abc import Sequence

from perftui.config.schema import Config
from perftui.history.branches.describe import describe_branch
from perftui.history.branches.main_branch import find_main_line, read_branches
from perftui.history.branches.records import BranchRecord
from perftui.history.stored import StoredHistory
from perftui.model.manifest import Manifest
from perftui.model.version import Version, is_release, is_worktree, short_id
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
    lines = dict(layout.holders(off_main, followed, set(ids) - off_main))
    unheld = off_main.difference(*(line.commits for line in lines.values()))
    # A clone that has no ref of the main branch, as in some CI jobs, can't tell that a commit is off it.
    for id in reversed(ids if layout.main_line else ()):
        if id in unheld and (line := layout.side_line(id)).fork:
            lines[f"detached-{short_id(line.commits[0])}"] = line
            unheld.difference_update(line.commits)
    described = tuple(describe_branch(layout, name, line) for name, line in lines.items())
    on_main = tuple(id for id in ids if id in layout.main_line)
    stored_history.add_branch_record(
        BranchRecord(manifest.project, manifest.created, layout.main, is_collected, on_main, described)
    )
    return list(lines)
