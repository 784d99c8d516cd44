import time
from collections import Counter
from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from perftui.model.money import dollars
from perftui.model.status import InstanceState, RunStatus
from perftui.model.text import clock
from perftui.report.status import STATE_LOOKS, state_badge
from perftui.run.state import RunState
from perftui.tui.drawing import KEY, bar, plain, spread
from perftui.tui.watch import Watch
from perftui.tui.widgets.header.notice import notice
from perftui.tui.widgets.words import Details, Strap


class Header(Vertical):
    def __init__(self, watch: Watch, titles: Sequence[str]) -> None:
        super().__init__()
        self.current = titles[0]
        self._watched = watch
        self._titles = titles
        self._straps = (Strap(self._run_line), Strap(self._views_line))
        self._notice = Details(id="notice")
        self._notice.can_focus = False

    def compose(self) -> ComposeResult:
        yield from self._straps
        yield self._notice

    def repaint(self) -> None:
        for strap in self._straps:
            strap.repaint()
        self._notice.show(notice(self._watched.session))

    def _run_line(self, width: int) -> Text:
        state = self._watched.state
        manifest = state.manifest
        progress = _progress(state, max(8, min(30, width - 72)))
        run = Text.assemble((" · ", "dim"), manifest.strategy, (" · run ", "dim"), manifest.id)
        subject = Text.assemble(plain(manifest.project, "bold"), (" · ", "dim"), plain(state.range))
        subject.truncate(max(8, width - progress.cell_len - run.cell_len - 2), overflow="ellipsis")
        return spread(subject + run, progress, width)

    def _views_line(self, width: int) -> Text:
        tabs = Text()
        for number, title in enumerate(self._titles, 1):
            tab = Text.assemble((str(number), KEY), f" {title}")
            tab.stylize("bold underline" if title == self.current else "dim")
            tab.stylize(Style(meta={"@click": f"screen.show('{title}')"}))
            tabs.append(tab).append("  ")
        tabs.rstrip()
        return spread(tabs, _counts(self._watched.state, width - tabs.cell_len - 2), width)


def _progress(state: RunState, bar_width: int) -> Text:
    board = state.board
    percent = (board.total - board.open) * 100 // board.total if board.total else 0
    now = state.ending.time if state.ending else time.time()
    left = state.seconds_left() if state.status is RunStatus.RUNNING else None
    return Text.assemble(
        bar(board.measured, board.failed, board.total, bar_width),
        (f" {percent}%  ", "bold"),
        clock(sum(state.accounts.running.read(now))),
        "" if left is None else f", ~{clock(left)} left",
        f"  {dollars(state.cost(now))}" if state.manifest.price_per_hour else "",
    )


def _counts(state: RunState, room: int) -> Text:
    counts = Counter(instance.state for instance in state.instances.values())
    present = [each for each in InstanceState if counts[each]]
    badges = [state_badge(each, f"{counts[each]} ") for each in present]
    # Words give way one by one, and ERROR comes last.
    for place, each in enumerate(present):
        if Text("  ").join(badges).cell_len > room:
            glyph, style = STATE_LOOKS[each]
            badges[place] = Text(f"{glyph} {counts[each]}", style)
    return Text("  ").join(badges)
