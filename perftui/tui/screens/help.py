from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from perftui.tui.drawing import KEY

_KEYS = {
    "Look": (
        ("1 … 5", "Fleet, Split, Results, Uploads, Logs"),
        ("arrows", "Move or scroll; also h j k l, page up and down, home, end"),
        ("[ ]", "Select the previous or the next instance"),
        ("tab", "Go to the next pane, to scroll it"),
    ),
    "The selected instance": (
        ("r", "Retry: run its failed and unfinished work again"),
        ("R", "Recover: rescue its results, wipe it, start a new agent"),
        ("c", "Cancel: stop it, and give its work to the others"),
        ("D", "Drain: let it finish its block, then take it out"),
    ),
    "The run": (
        ("a", "Add an instance"),
        ("C", "Cancel it; the results so far are kept"),
        ("d", "Detach: leave it running in the background"),
        ("q ctrl+c", "Quit; asks first while the run is under way"),
    ),
}


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,question_mark,q", "dismiss")]

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="box") as box:
            box.border_subtitle = "esc closes"
            yield Static(Text("\n\n").join(_section(title, keys) for title, keys in _KEYS.items()))


def _section(title: str, keys: tuple[tuple[str, str], ...]) -> Text:
    rows = (Text.assemble((f"{key:10}", KEY), words) for key, words in keys)
    return Text("\n").join([Text(title, "bold"), *rows])
