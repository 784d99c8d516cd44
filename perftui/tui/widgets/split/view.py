from collections.abc import Iterator

from rich.text import Text
from textual.app import ComposeResult

from perftui.model.text import printable
from perftui.tui.drawing import fit, plain
from perftui.tui.widgets.split.cells import Fate
from perftui.tui.widgets.split.map import SEVERAL, SplitMap
from perftui.tui.widgets.view import View
from perftui.tui.widgets.words import Details, Strap

_MOST_NAMED = 40


class SplitView(View):
    TITLE = "Split"

    def compose(self) -> ComposeResult:
        self._map = SplitMap(self.watched)
        yield self._map
        yield Strap(lambda _: Text("  ").join(map(_badge, Fate)), id="legend")
        yield Strap(self._instance_legend)
        yield Details(id="cell")

    def repaint(self) -> None:
        self._map.repaint()
        state = self.watched.state
        if names := state.board.catalogue.names:
            title = plain(f"{names[self._map.benchmark]} at {state.history[self._map.version].short}", "bold")
            self.query_one(Details).show(Text("\n").join(self._describe()), title)

    def _instance_legend(self, width: int) -> Text:
        named = map(self._named, list(self.watched.state.instances)[:_MOST_NAMED])
        return fit(Text("  ").join([Text(f"{SEVERAL} several"), *named]), width)

    def _named(self, instance: str) -> Text:
        return Text.assemble(self._map.mark(instance), " ", plain(instance))

    def _describe(self) -> Iterator[Text]:
        cell = self._map.cell_at(self._map.version, self._map.benchmark)
        version = self.watched.state.history[self._map.version]
        yield Text.assemble(
            _badge(cell.fate), "  ", plain(version.subject), " ", plain(f"· {version.author}", "dim")
        )
        shares = []
        for name, share in sorted(cell.shares.items()):
            counts = ((share.measured, "measured"), (share.failed, "failed"), (share.open, "waiting"))
            rounds = ", ".join(f"{number} {word}" for number, word in counts if number)
            shares.append(plain(name, "bold").append(f" {rounds}"))
        if shares:
            yield Text.assemble(("Rounds: ", "dim"), Text(" · ").join(shares))
        if cell.cause:
            yield Text(printable(cell.cause).rstrip())


def _badge(fate: Fate) -> Text:
    return Text.assemble((fate.glyph, fate.style), f" {fate.word}")
