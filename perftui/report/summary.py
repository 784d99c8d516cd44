"""What the terminal shows when a run has ended."""

from collections import defaultdict
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from perftui.model.results import Gap, GapReason
from perftui.model.status import InstanceState, RunStatus
from perftui.model.text import clock, count, one_line, printable, quantity
from perftui.report.charts import sparkline
from perftui.report.gaps import find_gaps
from perftui.report.tables import plain_table
from perftui.report.trends import caution, find_trends
from perftui.report.usage import usage
from perftui.run.folder import RunFolder
from perftui.run.state import RunState

_MAX_ROWS = 40
_MAX_GAPS = 8
_TAIL_LINES = 4


def summary(state: RunState, folder: RunFolder) -> RenderableType:
    parts = [
        headline(state),
        *_trends(state),
        *gap_lines(state),
        *_errors(state),
        *usage(state),
        *_warnings(state),
        Text(),
        *_places(state, folder),
    ]
    return Group(*parts)


def headline(state: RunState) -> Text:
    manifest, board, ending = state.manifest, state.board, state.ending
    style = "bold green" if state.status is RunStatus.FINISHED else "bold yellow"
    took = clock(sum(state.accounts.running.read(state.updated)))
    line = Text.assemble((f"Run {manifest.id} {state.status}", style), f" after {took}")
    if ending and ending.reason:
        line.append(f": {one_line(ending.reason)}")
    size = f"{count(len(state.versions), 'version')} × {count(len(board.catalogue), 'benchmark')}"
    line.append(f"\n{one_line(manifest.project)} {one_line(state.range)}: {size}, {manifest.strategy}, ")
    line.append(count(board.measured, "measurement"))
    if board.open:
        line.append(f", {board.open:,} not run", "yellow")
    return line


def _trends(state: RunState) -> Iterator[RenderableType]:
    if not (trends := find_trends(state)):
        return
    table = plain_table()
    table.add_column("BENCHMARK", overflow="fold")
    table.add_column("TREND", no_wrap=True)
    for title in ("OLDEST", "NEWEST"):
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column("LARGEST STEP", no_wrap=True)
    for trend in trends[:_MAX_ROWS]:
        ends = (Text(quantity(trend.known[place][1], one_line(trend.key.unit))) for place in (0, -1))
        step = trend.largest_step()
        moved = f"{step[1] - 1:+z.0%} at {state.history[step[0]].short}" if step else ""
        table.add_row(Text(one_line(trend.title)), sparkline(trend.medians), *ends, moved)
    yield Padding(table, (1, 0, 0, 0), expand=False)
    if len(trends) > _MAX_ROWS:
        yield Text(f"… and {len(trends) - _MAX_ROWS:,} more in the CSV", "dim")
    yield Text(caution(state), "dim")


def gap_lines(state: RunState) -> Iterator[Text]:
    groups: defaultdict[tuple[GapReason, str], list[Gap]] = defaultdict(list)
    for gap in find_gaps(state):
        if gap.reason is not GapReason.NOT_RUN:
            groups[gap.reason, gap.benchmark or gap.version].append(gap)
    failures_first = sorted(groups.values(), key=lambda gaps: gaps[0].reason is GapReason.ABSENT)
    if groups:
        yield Text()
    for gaps in failures_first[:_MAX_GAPS]:
        yield from _describe(gaps, state)
    if len(groups) > _MAX_GAPS:
        yield Text(f"… and {len(groups) - _MAX_GAPS:,} more gaps; `perftui status --json` lists all", "dim")
    flaky = [cell.failure for cell in state.board.cells.values() if cell.failure and cell.measured]
    if flaky and state.board.failed:
        yield Text(f"{count(len(flaky), 'cell')} lost some rounds to failures; `perftui logs` has the causes")


def _describe(gaps: list[Gap], state: RunState) -> Iterator[Text]:
    first, last = gaps[0], gaps[-1]
    where = first.version[:7]
    if len(gaps) > 1:
        where = f"{len(gaps)} versions from {where} to {last.version[:7]}"
    if first.benchmark is None:
        what = f'{where} "{state.versions[state.version_numbers[first.version]].subject}"'
    else:
        what = f"{one_line(first.benchmark)} at {where}"
    cause, *tail = printable(last.detail).splitlines() or [""]
    style = "dim" if first.reason is GapReason.ABSENT else "red"
    yield Text.assemble((f"{first.reason}", style), f" {what}", f": {cause}" if cause else "")
    for line in tail[-_TAIL_LINES:]:
        yield Text(f"    | {line}", "dim")


def _errors(state: RunState) -> Iterator[Text]:
    failed = [instance for instance in state.instances.values() if instance.state is InstanceState.ERROR]
    if failed:
        yield Text()
    for instance in failed[:_MAX_GAPS]:
        reason = printable(instance.reason).replace("\n", "\n    | ")
        yield Text.assemble(("ERROR", "red"), f" {instance.name}: {reason}")
    if len(failed) > _MAX_GAPS:
        yield Text(f"… and {len(failed) - _MAX_GAPS} more; `perftui status` lists all", "dim")


def _warnings(state: RunState) -> Iterator[Text]:
    warnings = list(state.warnings)
    if unreached := [name for name, instance in state.instances.items() if instance.unreached]:
        warnings.append(
            f"{', '.join(unreached)} could not be reached, and may still be at work. "
            f"`perftui cancel {state.manifest.id}` tries again."
        )
    for warning in warnings:
        yield Text.assemble(("warning", "yellow"), f": {one_line(warning)}")


def _places(state: RunState, folder: RunFolder) -> Iterator[Text]:
    rows = [("Store", folder.store_url), ("Log", str(folder.log))]
    if state.board.measured and folder.csv.exists():
        rows.insert(0, ("CSV", str(folder.csv)))
    if state.ending is None or state.ending.interrupted:
        rows.append(("Next", f"perftui attach {state.manifest.id}"))
    elif state.board.open:
        rows.append(("Next", f"perftui retry {state.manifest.id}"))
    for name, value in rows:
        yield Text.assemble((f"{name:6}", "dim"), printable(value), no_wrap=True, overflow="ignore")
