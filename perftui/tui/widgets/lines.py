"""The base of tables, maps and logs: only the lines in sight are made, and only changed ones are sent."""

from abc import abstractmethod

from rich.text import Text
from textual.geometry import Region
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip


class Moved(Message):
    """A cursor has moved, so what depends on it should not wait for the next repaint."""


class Lines(ScrollView, can_focus=True):
    def __init__(self) -> None:
        super().__init__()
        self._shown: dict[int, Text] = {}

    @property
    def room(self) -> Region:
        return self.scrollable_content_region

    @abstractmethod
    def line(self, y: int) -> Text:
        """Counted from the top of what is in sight."""

    @abstractmethod
    def catch_up(self) -> None:
        """Read the run's state, and set `virtual_size`."""

    def repaint(self) -> None:
        self.catch_up()
        width, height = self.size
        for y in range(height):
            if self.line(y) != self._shown.get(y):
                self.refresh(Region(0, y, width, 1))

    def on_resize(self) -> None:
        self.repaint()

    def render_line(self, y: int) -> Strip:
        text = self._shown[y] = self.line(y)
        strip = Strip(text.render(self.app.console)).adjust_cell_length(self.room.width)
        return strip.apply_style(self.rich_style)
