"""The screen of one run: the header, one of the views, and the keys that steer."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import ContentSwitcher

from perftui.model.commands import Add, Cancel, CancelRun, Command, Drain, Recover, Reply, Retry
from perftui.run.session import Session
from perftui.tui.screens import questions
from perftui.tui.screens.add import AddScreen
from perftui.tui.screens.dialog import Dialog
from perftui.tui.screens.help import HelpScreen
from perftui.tui.watch import Watch
from perftui.tui.widgets.fleet.view import FleetView
from perftui.tui.widgets.header.header import Header
from perftui.tui.widgets.header.keys import key_line
from perftui.tui.widgets.logs.view import LogsView
from perftui.tui.widgets.results.view import ResultsView
from perftui.tui.widgets.split.view import SplitView
from perftui.tui.widgets.uploads.view import UploadsView
from perftui.tui.widgets.words import Strap

_VIEWS = (FleetView, SplitView, ResultsView, UploadsView, LogsView)


class RunScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(number), f"show('{view.TITLE}')") for number, view in enumerate(_VIEWS, 1)),
        Binding("left_square_bracket", "select(-1)"),
        Binding("right_square_bracket", "select(1)"),
        Binding("r", "retry"),
        Binding("R", "recover"),
        Binding("c", "cancel_instance"),
        Binding("D", "drain"),
        Binding("a", "add"),
        Binding("C", "cancel_run"),
        Binding("d", "app.detach"),
        Binding("q", "app.quit"),
        Binding("question_mark", "help"),
    ]

    def __init__(self, session: Session, send: Callable[[Command], Awaitable[Reply]]) -> None:
        super().__init__()
        self.watched = Watch(session, session.state.manifest.instances[0])
        self._send = send
        self._views = {view.TITLE: view(self.watched) for view in _VIEWS}
        self._header = Header(self.watched, list(self._views))
        self._key_line = Strap(partial(key_line, self.watched), id="keys")

    def compose(self) -> ComposeResult:
        yield self._header
        yield ContentSwitcher(*self._views.values(), initial=self._views[self._header.current].id)
        yield self._key_line

    def repaint(self) -> None:
        if self.is_mounted and self.app.is_running:
            self._header.repaint()
            self._views[self._header.current].repaint()
            self._key_line.repaint()

    def on_moved(self) -> None:
        self.repaint()

    def action_show(self, title: str) -> None:
        view = self._views[title]
        self._header.current = title
        self.query_one(ContentSwitcher).current = view.id
        self.set_focus(view.query("Lines").first())
        self.repaint()

    def action_select(self, step: int) -> None:
        self.watched.select_next(step)
        self.repaint()

    def action_help(self) -> None:
        self.app.push_screen(HelpScreen())

    def action_retry(self) -> None:
        self._steer(Retry((self.watched.selected,)))

    def action_recover(self) -> None:
        self._steer(Recover((self.watched.selected,)), questions.recover(self.watched.selected))

    def action_cancel_instance(self) -> None:
        self._steer(Cancel((self.watched.selected,)), questions.cancel_instance(self.watched.selected))

    def action_drain(self) -> None:
        self._steer(Drain((self.watched.selected,)), questions.drain(self.watched.selected))

    def action_add(self) -> None:
        if self.watched.session.read_only:
            self._steer(Add())
        else:
            self.app.push_screen(AddScreen(), self._add)

    def _add(self, command: Add | None) -> None:
        if command:
            self._steer(command)

    def action_cancel_run(self) -> None:
        self._steer(CancelRun(), questions.cancel_run())

    @work
    async def _steer(self, command: Command, question: Dialog | None = None) -> None:
        # What is sure to be refused needs no question; the reply says why.
        has_ended = self.watched.state.ending is not None
        is_futile = self.watched.session.read_only or (
            has_ended and isinstance(command, Cancel | Drain | CancelRun)
        )
        if question is None or is_futile or await question.confirm(self.app):
            await self._send(command)
