from rich.text import Text
from textual.app import ComposeResult

from perftui.model.status import InstanceState
from perftui.model.text import printable
from perftui.tui.drawing import hint, plain
from perftui.tui.widgets.fleet.table import FleetTable
from perftui.tui.widgets.logs.log import InstanceLog
from perftui.tui.widgets.view import View
from perftui.tui.widgets.words import Details


class FleetView(View):
    TITLE = "Fleet"

    def compose(self) -> ComposeResult:
        yield FleetTable(self.watched)
        yield Details(id="error")
        yield InstanceLog(self.watched)

    def repaint(self) -> None:
        instance = self.watched.instance
        title = plain(f"✗ {instance.name}", "bold red")
        if self.watched.can_mend:
            title = Text(" · ").join(
                [title, hint("r", "retries"), hint("R", "recovers with a new workspace")]
            )
        reason = printable(instance.reason).rstrip() if instance.state is InstanceState.ERROR else ""
        self.query_one(FleetTable).repaint()
        self.query_one(Details).show(Text(reason), title)
        self.query_one(InstanceLog).repaint()
