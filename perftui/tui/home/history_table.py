"""The home screen's table of the history."""

from collections.abc import Sequence

from perftui.history.model import Change
from perftui.model.text import one_line, quantity
from perftui.model.version import short_id
from perftui.report.terminal.charts import sparkline
from perftui.runs.finding_text import describe_span
from perftui.tui.home.change_marks import brief_size, look_of
from perftui.tui.home.track_list import TrackKey, TrackList, Trend
from perftui.tui.short_names import ShortNames
from perftui.tui.spans import Line, plain, text_width
from perftui.tui.widgets.table import Column, Table

_VALUE_WIDTH = 11
_CHANGE_WIDTH = 24


class HistoryTable(Table[TrackKey]):
    """A table with a row for each track: a sparkline, its newest value, and its most important change."""

    def __init__(self, tracks: TrackList) -> None:
        super().__init__()
        self.filter = ""
        self._tracks = tracks
        self._made_from: tuple[object, str] = (None, "")
        self._trends: dict[TrackKey, Trend] = {}
        self._names = ShortNames()
        self._longest = {"BENCHMARK": 0, "PROJECT": 0, "TREND": 0}
        self._widths: dict[str, int] = {}

    @property
    def selected(self) -> Trend | None:
        return self._trends.get(self.cursor or ())

    def listed(self) -> Sequence[TrackKey]:
        trends, words = self._tracks.trends, self.filter.casefold()
        if trends is not None and (trends is not self._made_from[0] or words != self._made_from[1]):
            self._made_from, everything = (trends, words), trends.values()
            self._trends = {
                key: each for key, each in trends.items() if words in f"{each.title} {each.place}".casefold()
            }
            self._names.add(each.title for each in everything)
            places = {each.place for each in everything}
            self._longest = {
                "BENCHMARK": max((text_width(each.title) for each in everything), default=0),
                "PROJECT": max(map(text_width, ["PROJECT", *places])) if len(places) > 1 else 0,
                "TREND": max((len(each.values) for each in everything), default=0),
            }
        return list(self._trends)

    def empty_message(self) -> Line:
        if self._tracks.trends is None:
            return [(f"Reading the history… {self._tracks.progress}", "dim")]
        if self._tracks.trends:
            return [("No benchmark matches.", "dim")]
        if self._tracks.problems:
            return [("✗ The history can't be read: ", "red"), *plain(self._tracks.problems[0])]
        if self._tracks.branches:
            return [("This line has no results. Press b for the next branch.", "dim")]
        return [("The history is empty. `perftui run`, `collect` and `import` fill it.", "dim")]

    def columns(self, width: int) -> Sequence[Column]:
        place = min(self._longest["PROJECT"], width // 7)
        spare = width - _VALUE_WIDTH - _CHANGE_WIDTH - 9 - (place + 2 if place else 0)
        name = max(9, min(self._longest["BENCHMARK"], spare * 2 // 3))
        trend = max(5, min(spare - name, width // 4, 3 * self._longest["TREND"]))
        columns = [
            Column("BENCHMARK", name),
            *([Column("PROJECT", place)] if place else []),
            Column("TREND", trend),
            Column("NEWEST", _VALUE_WIDTH, right=True),
        ]
        self._widths = {each.title: each.width or 0 for each in columns}
        self._widths["CHANGE"] = width - 3 - sum(each + 2 for each in self._widths.values())
        return [*columns, Column("CHANGE")]

    def cells(self, row: TrackKey) -> Sequence[Line]:
        trend, widths = self._trends[row], self._widths
        cells = [[(self._names.shorten(trend.title, widths["BENCHMARK"]), "")]]
        if "PROJECT" in widths:
            cells.append([(trend.place, "dim")])
        if trend.problem:
            return [*cells, [], [], [("✗ unreadable", "red")]]
        return [
            *cells,
            _marked_sparkline(trend, widths["TREND"]),
            plain(quantity(trend.values[-1], one_line(trend.track.unit))),
            _top_change(trend, widths["CHANGE"]),
        ]


def _marked_sparkline(trend: Trend, width: int) -> Line:
    """Return a track's sparkline, in which the bar at each change has that change's colour."""
    # A full-height bar would merge with the row above.
    bars = sparkline(trend.values, width, trend.noise).replace("█", "▇")
    styles = {
        ((place + 1) * len(bars) - 1) // len(trend.values): look_of(change)[1]
        for place, change, _ in reversed(trend.changes)
    }
    return [(bar * min(3, width // len(bars)), styles.get(x, "blue")) for x, bar in enumerate(bars)]


def _top_change(trend: Trend, width: int) -> Line:
    if not trend.changes:
        return [("! no value at the newest version", "yellow")] if trend.is_behind else []
    (_, change, _), others = trend.changes[0], len(trend.changes) - 1
    glyph, style = look_of(change)
    size, status = f"{glyph} {brief_size(change)}", "accepted" if change.is_accepted else change.status
    more = f" and {others:,} more" if others else ""
    wordings = (f"{size} {_where(change)}, {status}{more}", f"{size} {status}{more}", f"{size} {status}")
    return plain(next((each for each in wordings if text_width(each) <= width), wordings[-1]), style)


def _where(change: Change) -> str:
    return describe_span(short_id(change.previous), short_id(change.version), change.kind, change.is_exact)
