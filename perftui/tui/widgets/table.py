"""A table whose cursor stays with its row, wherever the row moves."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Generic, NamedTuple, TypeVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size

from perftui.tui.drawing import fit
from perftui.tui.watch import Watch
from perftui.tui.widgets.lines import Lines, Moved

Key = TypeVar("Key")
_GAP = "  "


class Column(NamedTuple):
    title: str
    width: int | None = None
    """None takes what the others leave."""
    right: bool = False


class Table(Lines, Generic[Key]):
    EMPTY: ClassVar[str] = ""
    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home", "jump(-1)"),
        Binding("end", "jump(1)"),
    ]

    def __init__(self, watch: Watch) -> None:
        super().__init__()
        self.watched = watch
        self.cursor: Key | None = None
        self._keys: Sequence[Key] = ()
        self._columns: Sequence[Column] = ()
        self._place = self._height = 0

    @abstractmethod
    def keys(self) -> Sequence[Key]: ...

    @abstractmethod
    def columns(self) -> Sequence[Column]: ...

    @abstractmethod
    def cells(self, key: Key) -> Sequence[Text]: ...

    def choose(self, key: Key) -> None:
        self.cursor = key

    def catch_up(self) -> None:
        self._keys, self._columns = self.keys(), self.columns()
        self.virtual_size = Size(0, max(1, len(self._keys)) + 1)
        if self._keys and self.cursor not in self._keys:
            self.cursor = self._keys[0]
        place = self._keys.index(self.cursor) if self._keys else 0
        if (place, self.room.height) != (self._place, self._height):
            self._place, self._height = place, self.room.height
            top = min(place, max(self.scroll_offset.y, place - self.room.height + 2))
            self.scroll_to(y=top, animate=False, force=True)

    def line(self, y: int) -> Text:
        if y == 0:
            return self._row(" ", [Text(column.title, "dim") for column in self._columns])
        place = self.scroll_offset.y + y - 1
        if place >= len(self._keys):
            return Text.assemble((f" {self.EMPTY}", "dim")) if place == 0 else Text()
        row = self._row("▸" if place == self._place else " ", self.cells(self._keys[place]))
        if place == self._place:
            row.stylize_before(self.get_component_rich_style("table--cursor"))
        return row

    def _row(self, mark: str, cells: Sequence[Text]) -> Text:
        spare = self.room.width - sum((column.width or 0) + len(_GAP) for column in self._columns)
        fitted = (
            fit(cell, spare if column.width is None else column.width, column.right)
            for column, cell in zip(self._columns, cells, strict=False)
        )
        return Text.assemble(mark, Text(_GAP).join(fitted), " ")

    def action_move(self, rows: int) -> None:
        if self._keys:
            self.choose(self._keys[max(0, min(self._place + rows, len(self._keys) - 1))])
            self.repaint()
            self.post_message(Moved())

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.room.height - 1))

    def action_jump(self, direction: int) -> None:
        self.action_move(direction * len(self._keys))

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and offset.y:
            self.action_move(self.scroll_offset.y + offset.y - 1 - self._place)
