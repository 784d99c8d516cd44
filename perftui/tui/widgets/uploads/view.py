from rich.text import Text
from textual.app import ComposeResult

from perftui.model.text import count, printable, quantity
from perftui.tui.drawing import plain
from perftui.tui.widgets.uploads.table import UploadsTable
from perftui.tui.widgets.view import View
from perftui.tui.widgets.words import Details, Strap


class UploadsView(View):
    TITLE = "Uploads"

    def compose(self) -> ComposeResult:
        yield Strap(self._totals)
        yield UploadsTable(self.watched)
        yield Details()

    def repaint(self) -> None:
        table = self.query_one(UploadsTable)
        table.repaint()
        self.query_one(Strap).repaint()
        if upload := self.watched.state.uploads.get(table.cursor or ""):
            error = f"\n{printable(upload.error)}" if upload.error else ""
            body = plain(upload.object).append(error, "red")
            self.query_one(Details).show(body, Text("Object"))

    def _totals(self, _: int) -> Text:
        instances = self.watched.state.instances.values()
        objects = count(sum(each.stored_objects for each in instances), "object")
        size = quantity(sum(each.stored_bytes for each in instances), "B")
        backlog = sum(each.backlog for each in instances)
        return Text.assemble(
            ("✓ ", "green"),
            f"{objects} stored, {size}   ",
            (f"↑ {count(backlog, 'result')} waiting", "yellow" if backlog else "dim"),
        )
