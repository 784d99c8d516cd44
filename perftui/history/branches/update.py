"""Bringing the stored branches of a project up to date with a clone."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from perftui.config.schema import Config
from perftui.history.branches.describe import describe_branch, describe_merged
from perftui.history.branches.lines import Line, Lines
from perftui.history.branches.main_branch import MainLine, find_main_line, read_branches
from perftui.history.branches.records import BranchCommits, BranchRecord, BranchState
from perftui.history.index.branches import read_lines
from perftui.history.indexed import IndexedHistory
from perftui.model.errors import UsageError
from perftui.model.version import is_release, is_worktree
from perftui.versions.branch import former_tips, reachable_from
from perftui.versions.branch_layout import Layout, SideLine


def update_branches(
    indexed: IndexedHistory,
    project: str,
    main: MainLine,
    collected: Mapping[str, str] = {},
    gone: Collection[str] = (),
    planned: Sequence[str] = (),
    imported: Collection[str] = (),
) -> list[str]:
    """Store what the clone shows of the project's branches, if the history differs from it.

    `collected` has the ref of each branch that is being collected, by name, and `gone` names the branches
    that would be if they still existed. `planned` has the commits of a run that is about to start on the main
    line. The commits in `imported` get a line even if no branch or tag has them. Returns a sentence for each
    branch that has lost measured commits.
    """
    layout, known = main.layout, read_lines(indexed.database, project)
    query = "SELECT name FROM versions WHERE project = ? AND is_listed"
    measured = {id for (id,) in indexed.database.execute(query, [project])}
    branches, notices = [], []
    for name, line, ref in _lines_in_clone(indexed, project, layout, known, collected, measured, planned):
        old = known.branches.get(name) or Line()
        if change := _difference(layout, old, describe_branch(layout, name, line), ref, known.off_main):
            branches.append(change)
            lost = measured.intersection(old.commits).difference(line.commits, layout.main_line)
            if lost and (change.commits or change.is_rewound):
                notices.append(f"{name} no longer has {len(lost):,} of its measured commits.")
    placed = known.off_main.union(layout.main_line, known.merged, *(each.commits for each in branches))
    unplaced = {id for id in (*measured, *planned) if not (id in placed or is_release(id) or is_worktree(id))}
    merged = layout.merged(unplaced)
    merged_lines = describe_merged(layout, merged, list(known.branches), measured)
    if unheld := unplaced.intersection(imported) - merged:
        unheld -= _collected_on(indexed, project, layout.main)
        branches += [describe_branch(layout, name, line) for name, line in layout.detached(unheld)]
    for name, old in known.branches.items():
        if name not in collected and (name in gone or name not in layout.branches.refs):
            is_merged = layout.merged(old.commits[-1:])
            state = BranchState.MERGED if is_merged else BranchState.DELETED if name in gone else old.state
            if state is not old.state and all(each.name != name for each in branches):
                branches.append(BranchCommits(name, state=state))
    on_main = tuple(sorted(known.off_main & layout.main_line))
    latest = indexed.stored_history.latest_branch_record(project)
    role = (layout.main, main.is_collected)
    stored_role = (latest.main, latest.is_main_collected) if latest else ("", False)
    if branches or on_main or merged_lines or role != stored_role:
        record = BranchRecord(
            project, time.time(), *role, on_main, tuple(branches), is_complete=True, merged=merged_lines
        )
        indexed.stored_history.add_branch_record(record)
        indexed.catch_up()
    return notices


def place_commits(indexed: IndexedHistory, config: Config) -> None:
    """Move measured commits to the line of the branch on which the project's clone has them.

    This is for the results of earlier releases. It does nothing without a clone.
    """
    try:
        branches = read_branches(config)
    except UsageError:
        return
    latest = indexed.stored_history.latest_branch_record(config.project_name)
    if indexed.history().all_versions(config.project_name):
        update_branches(indexed, config.project_name, find_main_line(config, branches, latest))


def _lines_in_clone(
    indexed: IndexedHistory,
    project: str,
    layout: Layout,
    known: Lines,
    collected: Mapping[str, str],
    measured: Collection[str],
    planned: Sequence[str],
) -> Iterator[tuple[str, SideLine, str]]:
    """Yield the name, the line and the ref of each branch whose stored line may be out of date.

    The ref is "" for a branch that is not collected.
    """
    tips, placed = layout.branches.commits, set(known.off_main)
    for name, ref in collected.items():
        if name != layout.main and ((line := layout.side_line(tips[ref])).commits or name in known.branches):
            placed.update(line.commits)
            yield name, line, ref
    if not layout.main_line:
        return
    seen = set(collected)
    # A branch that was only run by hand keeps its commits, but may have been merged since.
    for name, old in known.branches.items():
        if name not in seen and name in layout.branches.refs and old.state is BranchState.OPEN:
            line = layout.side_line(tips[layout.branches.refs[name][0]])
            if layout.merged(old.commits[-1:]) and line.commits == old.commits:
                seen.add(name)
                yield name, line, ""
    unplaced = [id for id in measured if id not in layout.main_line and id not in placed]
    strays = {id for id in unplaced if not (is_release(id) or is_worktree(id))}
    if strays := strays - layout.merged(strays):
        strays -= _collected_on(indexed, project, layout.main)
    off_main = set(layout.off_main(planned, are_releases=True))
    strays.update(off_main - placed)
    # The releases that the main line has merged stay on it, even if a branch with a stray has them too.
    also_main = {*planned, *unplaced} - off_main - strays
    for name, line in layout.holders(strays, list(known.branches), also_main):
        if line.fork and name not in seen:
            yield name, line, ""


def _collected_on(indexed: IndexedHistory, project: str, branch: str) -> set[str]:
    """Return the commits that `collect` measured on a branch. If it lacks one, it was force-pushed."""
    query = """
        SELECT versions.name FROM runs JOIN listed ON listed.run = runs.id
        JOIN versions ON versions.id = version JOIN run_facts ON run_facts.run = runs.id
        WHERE runs.project = ? AND json_extract(CAST(facts AS TEXT), '$.branch') = ?
    """
    return {id for (id,) in indexed.database.execute(query, (project, branch))}


def _difference(
    layout: Layout, old: Line, new: BranchCommits, ref: str, off_main: Collection[str]
) -> BranchCommits | None:
    """Return what has to be stored to turn a stored line into the clone's, or None if nothing does."""
    commits = list(new.commits)
    if new.fork is None:
        return None if set(commits) <= set(old.commits) else new
    if new.fork != old.fork:
        return new
    pairs = enumerate(zip(old.commits, commits, strict=False))
    same = next(
        (at for at, (a, b) in pairs if a != b or a not in off_main), min(len(old.commits), len(commits))
    )
    is_rewound = False
    if same == len(commits) < len(old.commits):
        repository = layout.branches.repository
        # Only the reflog tells a branch that was reset from a clone that is behind.
        is_rewound = bool(
            ref and reachable_from(repository, former_tips(repository, ref), [old.commits[same]])
        )
    if same == len(commits) and not is_rewound:
        is_current = len(commits) == len(old.commits)
        return BranchCommits(new.name, state=new.state) if is_current and new.state is not old.state else None
    if same:
        return BranchCommits(
            new.name, new.commits[same:], commits[same - 1], state=new.state, is_rewound=is_rewound
        )
    return replace(new, is_rewound=is_rewound)
