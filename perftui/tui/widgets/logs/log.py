from typing import ClassVar

from rich.cells import cell_len, split_text
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.geometry import Size

from perftui.model.text import count, printable
from perftui.run.state import Instance
from perftui.tui.drawing import caption, hint, plain
from perftui.tui.watch import Watch
from perftui.tui.widgets.lines import Lines

_SIDEWAYS = 20
_TASK_HEADING = "── "


class InstanceLog(Lines):
    """Follows the selected instance. Scrolled up, it holds its lines still and counts the new ones."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("k", "scroll_up"),
        Binding("j", "scroll_down"),
        Binding("left,h", "sideways(-1)"),
        Binding("right,l", "sideways(1)"),
        Binding("end", "follow"),
    ]

    def __init__(self, watch: Watch) -> None:
        super().__init__()
        self.follows = True
        self._watched = watch
        self._source: Instance | None = None
        self._lines: list[str] = []
        self._taken = 0
        self._title = Text()

    def catch_up(self) -> None:
        instance = self._watched.instance
        if instance is not self._source:
            self._source, self._taken, self.follows = instance, -1, True
        if self.follows:
            if instance.logged != self._taken:
                self._lines, self._taken = list(instance.log), instance.logged
                self.virtual_size = Size(max(map(cell_len, self._lines), default=0), len(self._lines))
            self.scroll_to(y=self.max_scroll_y, animate=False, force=True)
        title = plain(instance.name, "bold").append(" log")
        if not self.follows:
            title.append(f" · paused, {count(instance.logged - self._taken, 'new line')} · ", "yellow")
            title.append(hint("end", "follows"))
        if title != self._title:
            self.border_title, self._title = caption(title), title

    def line(self, y: int) -> Text:
        left, top = self.scroll_offset
        if top + y < len(self._lines):
            words = printable(self._lines[top + y]).replace("\n", " ")
            style = "blue" if words.startswith(_TASK_HEADING) else ""
            return Text.assemble((split_text(words, left)[1] if left else words, style))
        return Text.assemble(("Nothing printed yet.", "dim")) if top + y == 0 else Text()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.follows = new_value >= self.max_scroll_y

    def action_sideways(self, direction: int) -> None:
        self.scroll_to(x=self.scroll_x + direction * _SIDEWAYS, animate=False)

    def action_follow(self) -> None:
        self.follows = True
        self.repaint()
