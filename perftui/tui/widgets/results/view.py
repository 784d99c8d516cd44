from rich.text import Text
from textual.app import ComposeResult

from perftui.report.summary import gap_lines
from perftui.report.trends import caution, find_trends
from perftui.tui.widgets.results.table import TrendsTable
from perftui.tui.widgets.view import View
from perftui.tui.widgets.words import Details, Strap


class ResultsView(View):
    TITLE = "Results"
    _tasks_seen = -1

    def compose(self) -> ComposeResult:
        yield TrendsTable(self.watched)
        yield Strap(lambda _: Text.assemble((caution(self.watched.state), "dim")))
        yield Details(id="gaps")

    def repaint(self) -> None:
        state, table = self.watched.state, self.query_one(TrendsTable)
        # Both walk every cell, and only a task's result can change them.
        if len(state.tasks) != self._tasks_seen:
            self._tasks_seen = len(state.tasks)
            table.trends = {trend.key: trend for trend in find_trends(state)}
            gaps = Text("\n").join(line for line in gap_lines(state) if line)
            self.query_one(Details).show(gaps or Text.assemble(("Nothing has failed.", "dim")), Text("Gaps"))
        table.repaint()
