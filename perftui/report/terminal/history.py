"""What `perftui history` prints as text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from rich.text import Text

from perftui.history.change_text import change_sentence, displayed_ratio, fork_text
from perftui.history.index.query import History
from perftui.history.model import Branch, Change, Track
from perftui.model.findings import Status
from perftui.model.text import count, one_line, quantity
from perftui.model.version import Version, short_id
from perftui.report.export.history import Excerpt
from perftui.report.sections.findings import change_look
from perftui.report.terminal.charts import line_chart
from perftui.runs.finding_text import percent

FORK_MARK = "└"
"""The mark of the last version that a branch shares with the main line."""


def change_lines(changes: Iterable[Change], history: History) -> Iterator[Text]:
    for change in changes:
        glyph, style = _look(change)
        yield Text(f"{glyph} {change_sentence(change)}", style)
        subject = history.version(change.project, change.version).subject
        ends = " → ".join(
            quantity(each, change.unit) for each in (change.before, change.after) if each is not None
        )
        side = "" if change.branch == history.branch(change.project).name else f"on {change.branch}"
        facts = (change.project, change.configuration, side, subject and f'"{subject}"', ends)
        yield Text("  " + one_line(" · ".join(filter(None, facts))))
        if change.acceptance:
            yield Text(f"  {one_line(change.acceptance)}")
        if change.command:
            yield Text(f"  To confirm it: {one_line(change.command)}", "dim")


def track_lines(tracks: Sequence[Track], history: History) -> Iterator[Text]:
    """Yield the lines of a table of tracks.

    The benchmark's name is the last column, so that even a long name stays on one line and grep finds it.
    """
    groups: defaultdict[tuple[str, str, str], list[list[str]]] = defaultdict(list)
    for track in tracks:
        name = f"{track.benchmark} (retired)" if track.is_retired else track.benchmark
        ends = short_id(track.first), short_id(track.last), quantity(history.latest(track), track.unit)
        place = track.project, track.configuration, _branch_words(track, history)
        groups[place].append(list(map(one_line, (*ends, track.metric, name))))
    for number, (place, rows) in enumerate(sorted(groups.items())):
        rows.insert(0, ["FIRST", "LAST", "LATEST", "METRIC", "BENCHMARK"])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        if number:
            yield Text()
        yield Text(one_line(" · ".join(filter(None, place))), "bold")
        for at, (first, last, latest, metric, name) in enumerate(rows):
            cells = f"{first:{widths[0]}}  {last:{widths[1]}}  {latest:>{widths[2]}}  {metric:{widths[3]}}"
            yield Text(f"{cells}  {name}", "" if at else "dim")


def branch_lines(branches: Sequence[tuple[str, Branch]], history: History) -> Iterator[Text]:
    """Yield the lines of a table of branches, each given after its project's name."""
    rows = [["PROJECT", "BRANCH", "STATE", "OWN VERSIONS", "LAST", "FORK"]]
    for project, branch in branches:
        last = "".join(each.short for each in history.versions(project, branch.name)[-1:])
        fork = "" if branch.is_main else "unknown"
        if branch.fork:
            fork = f"{branch.fork.short} {branch.fork.subject}"
        state = "main line" if branch.is_main else branch.state
        rows.append(list(map(one_line, (project, branch.name, state, f"{branch.own:,}", last, fork))))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for at, row in enumerate(rows):
        yield Text("  ".join(map(str.ljust, row, widths)).rstrip(), "" if at else "dim")


def point_lines(excerpt: Excerpt, history: History, columns: int) -> Iterator[Text]:
    """Yield the lines of a table of a track's points, with commit subjects cut to fit the width `columns`.

    The text is aligned with spaces here, because Rich's tables are slow with thousands of rows.
    """
    unit, changes = one_line(excerpt.track.unit), {each.version: each for each in excerpt.changes}
    versions = [excerpt.versions[point.position] for point in excerpt.points]
    width = max(7, *(len(each.short) for each in versions))
    yield _heading(excerpt, history)
    yield Text(f"{'VERSION':{width}}  {'DATE':10}  {'VALUE':>12}  {'±':>6}  {'CHANGE':8}  SUBJECT", "dim")
    first_own = excerpt.first_own
    for place, (point, version) in enumerate(zip(excerpt.points, versions, strict=True)):
        if place and place == first_own:
            yield Text(f"{FORK_MARK} {_branch_words(excerpt.track, history)}", "cyan")
        margin = ""
        if point.low is not None and point.high is not None and point.value:
            margin = percent(abs((point.high - point.low) / 2 / point.value))
        mark, style = "", ""
        if change := changes.get(version.id):
            glyph, style = _look(change)
            ratio = displayed_ratio(change)
            mark = f"{glyph} {percent(ratio - 1, '+') if ratio else ''}"
        cells = f"{one_line(version.short):{width}}  {_day(version):10}  {quantity(point.value, unit):>12}"
        cells += f"  {margin:>6}  {mark:8}  "
        line = Text((cells + one_line(version.subject)).rstrip(), style)
        line.truncate(max(columns, len(cells)), overflow="ellipsis")
        yield line


def chart_lines(excerpt: Excerpt, history: History, width: int) -> Iterator[Text]:
    """Yield a line chart of a track, and then the changes that are marked in it."""
    versions = [excerpt.versions[point.position] for point in excerpt.points]
    placed = excerpt.placed_changes()
    marks = {
        place: _look(each) for place, each in sorted(placed, key=lambda at: at[1].status is Status.CONFIRMED)
    }
    ends = one_line(versions[0].short), one_line(versions[-1].short)
    if excerpt.first_own:
        marks = {excerpt.first_own - 1: (FORK_MARK, "cyan")} | marks
    yield _heading(excerpt, history)
    yield from line_chart(
        [point.value for point in excerpt.points], one_line(excerpt.track.unit), marks, ends, width
    )
    yield from change_lines((each for _, each in placed), history)


def _look(change: Change) -> tuple[str, str]:
    return change_look(change.status, change.is_regression, change.is_accepted)


def _branch_words(track: Track, history: History) -> str:
    """Return words like "release/1.x, left main at 3f24981", or "" for the main line."""
    fork = fork_text(history, track.project, history.branch(track.project, track.branch))
    return fork and one_line(f"{track.branch}, {fork}")


def _heading(excerpt: Excerpt, history: History) -> Text:
    track = excerpt.track
    facts = (
        track.metric,
        f"{track.better} is better",
        track.project,
        track.configuration,
        _branch_words(track, history),
        count(len(excerpt.points), "version"),
    )
    return Text.assemble(
        (one_line(track.benchmark), "bold"), "  ", (one_line(" · ".join(filter(None, facts))), "dim")
    )


def _day(version: Version) -> str:
    try:
        return datetime.fromtimestamp(version.time, UTC).date().isoformat() if version.time else ""
    except (OverflowError, OSError, ValueError):
        return ""
