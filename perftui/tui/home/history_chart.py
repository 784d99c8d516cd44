"""The home screen's chart of one track of the history, with its changes in words."""

from collections.abc import Callable, Iterator

from perftui.model.text import count, one_line
from perftui.report.terminal.charts import line_chart
from perftui.tui.home.change_marks import brief_size, look_of
from perftui.tui.home.track_list import MAX_VERSIONS, TrackList, Trend
from perftui.tui.spans import DOT, Line, from_text, join, plain, rule, wrap
from perftui.tui.widgets.lines import Lines

_FRAME_ROWS = 3
"""The rows of the title, the axis and the versions' names."""
_LEAST_PLOT_ROWS, _MOST_PLOT_ROWS = 4, 12


class HistoryChart(Lines):
    """The chart of the selected track. Without one, it shows why the history can't be read, if so."""

    def __init__(self, tracks: TrackList, selected: Callable[[], Trend | None]) -> None:
        super().__init__()
        self._tracks = tracks
        self._selected = selected

    def revision(self) -> object:
        return self._selected(), self._tracks.problems

    def draw(self, width: int, height: int) -> list[Line]:
        trend, problems = self._selected(), [plain(f"! {each}", "yellow") for each in self._tracks.problems]
        if trend is None:
            return [rule([("Chart", "bold")], width, False), *_wrapped(problems, width)]
        title = rule(_title(trend), width, False)
        if trend.problem:
            return [title, *_wrapped([plain(trend.problem, "red")], width)]
        text = _wrapped([*_change_lines(trend), *problems], width)
        rows = max(_LEAST_PLOT_ROWS, min(height - _FRAME_ROWS - len(text), _MOST_PLOT_ROWS), height // 2 - 1)
        if len(text) > (room := height - _FRAME_ROWS - rows) > 2:
            text[room - 1 :] = [[(" … `perftui history --changes` lists all changes.", "dim")]]
        marks: dict[int, tuple[str, str]] = {}
        if trend.first_own:
            marks[trend.first_own - 1] = "└ fork", "cyan"
        for place, change, _ in reversed(trend.changes):
            glyph, style = look_of(change)
            marks.pop(place, None)  # Of the marks that share a column, the last one is drawn.
            marks[place] = f"{glyph} {brief_size(change)}{' accepted' if change.is_accepted else ''}", style
        unit = one_line(trend.track.unit)
        chart = line_chart(trend.values, unit, marks, trend.ends, width - 1, rows, fills_width=True)
        return [title, *map(from_text, chart), *text]


def _title(trend: Trend) -> Line:
    versions = count(len(trend.values), "version")
    extent = f"newest {versions}" if len(trend.values) == MAX_VERSIONS else versions
    branch = trend.fork and one_line(f"{trend.track.branch}, {trend.fork}")
    facts = (trend.place, branch, f"{trend.track.better} is better", extent if trend.values else "")
    return join([[(trend.title, "bold")], *([(each, "dim")] for each in facts if each)], DOT)


def _change_lines(trend: Trend) -> Iterator[Line]:
    from perftui.history.change_text import change_sentence  # It would delay the first frame.

    if trend.is_behind:
        yield [(f"! The {'branch' if trend.fork else 'project'}'s newest version has no value.", "yellow")]
    if not trend.changes:
        yield [("No change was found in these versions.", "dim")]
    for _, change, version in trend.changes:
        glyph, style = look_of(change)
        yield [(f"{glyph} {change_sentence(change)}", style)]
        commit = version.subject and f'{"" if change.is_exact else "up to "}"{version.subject}"'
        notes = (commit, change.acceptance, change.command and f"To confirm it: {change.command}")
        if any(notes):
            yield [("  ", ""), *join((plain(each) for each in notes if each), DOT)]


def _wrapped(lines: list[Line], width: int) -> list[Line]:
    return [[(" ", ""), *row] for line in lines for row in wrap(line, width - 2)]
