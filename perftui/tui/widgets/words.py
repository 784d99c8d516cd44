"""Widgets that show a short text."""

from collections.abc import Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from perftui.tui.drawing import caption


class Strap(Widget):
    """One line, made for the width that it gets."""

    def __init__(self, draw: Callable[[int], Text], id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw
        self._shown = Text()

    def repaint(self) -> None:
        if self._draw(self.size.width) != self._shown:
            self.refresh()

    def render(self) -> Text:
        self._shown = self._draw(self.size.width)
        return self._shown


class Details(VerticalScroll):
    """A titled text that wraps and scrolls, and takes no room while there is none."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._body = Static(markup=False)
        self._shown = (Text(), Text())
        self.display = False

    def compose(self) -> ComposeResult:
        yield self._body

    def show(self, body: Text, title: Text | None = None) -> None:
        shown = (body, title or Text())
        if shown != self._shown:
            self._shown = shown
            self.display = bool(body)
            self.border_title = caption(shown[1])
            self._body.update(body)
