"""The app: it opens the session, paces the painting, and decides how the viewer parts from the run."""

import asyncio
import signal
from collections.abc import Sequence
from typing import ClassVar

from textual import work
from textual.app import App
from textual.binding import Binding, BindingType

from perftui.fleet.trust import UnknownHost
from perftui.model import events as ev
from perftui.model.commands import CancelRun, Command, Reply
from perftui.model.text import one_line
from perftui.run.session import Leaving, Session
from perftui.tui.pacer import Pacer
from perftui.tui.screens import questions
from perftui.tui.screens.run import RunScreen
from perftui.tui.terminal import TerminalDriver
from perftui.tui.theme import PALETTE, THEME


async def run_app(session: Session) -> Leaving:
    app = PerftuiApp(session)
    loop = asyncio.get_running_loop()
    # This one stays, as a second hang-up must not kill the process while it hands the run over.
    loop.add_signal_handler(signal.SIGHUP, app.hang_up)
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, app.interrupt)
    try:
        # An app that crashed has no answer, and is no reason to stop measuring.
        return await app.run_async() or Leaving.DETACH
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.remove_signal_handler(number)


class PerftuiApp(App[Leaving]):
    TITLE = "perftui"
    CSS_PATH = "perftui.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, session: Session) -> None:
        super().__init__(driver_class=TerminalDriver)
        self.session = session
        self._run_screen = RunScreen(session, self.send)
        self._pacer = Pacer(self._run_screen.repaint)
        self._leaving: Leaving | None = None
        """How to leave as soon as the run is over."""
        self._asks_to_quit = False
        self.register_theme(THEME)
        self.theme = THEME.name
        self.ansi_theme_dark = PALETTE
        self.animation_level = "none"

    def get_default_screen(self) -> RunScreen:
        return self._run_screen

    def on_load(self) -> None:
        # Textual makes tasks eager where Python can; the coordinator counts on a task starting later.
        asyncio.get_running_loop().set_task_factory(None)

    def on_mount(self) -> None:
        if self.session.hosting.ask is None:
            self.session.hosting = self.session.hosting._replace(ask=self._ask_about_key)
        self.session.listeners.append(self._on_events)
        self.session.open()
        self.run_worker(self._pacer.run())

    def on_unmount(self) -> None:
        if self._on_events in self.session.listeners:
            self.session.listeners.remove(self._on_events)

    async def send(self, command: Command) -> Reply:
        reply = await self.session.command(command)
        self.notify(
            one_line(reply.message), severity="information" if reply.accepted else "warning", markup=False
        )
        return reply

    def hang_up(self) -> None:
        """The terminal is gone."""
        if self._leaving is None:
            self._leave(Leaving.DETACH)

    def interrupt(self) -> None:
        if self.session.is_over:
            self._leave(Leaving.OVER)
        elif self._leaving is not Leaving.INTERRUPTED and self.session.interrupt():
            self._leave_when_over(Leaving.INTERRUPTED)
        else:
            self._leave(Leaving.INTERRUPTED)

    def action_detach(self) -> None:
        if self._leaving is Leaving.INTERRUPTED:
            self._leave(Leaving.INTERRUPTED)
        else:
            self._leave(Leaving.OVER if self.session.is_over else Leaving.DETACH)

    async def action_quit(self) -> None:
        if self.session.is_over or self.session.read_only or self._leaving:
            self.action_detach()
        elif self.session.state.ending:
            self._leave_when_over(Leaving.OVER)
        elif not self._asks_to_quit:
            self._asks_to_quit = True
            self._ask_how_to_quit()

    @work
    async def _ask_how_to_quit(self) -> None:
        answer = await questions.how_to_quit().ask(self)
        self._asks_to_quit = False
        if answer == questions.DETACH:
            self.action_detach()
        elif answer == questions.CANCEL_RUN:
            reply = await self.send(CancelRun())
            if reply.accepted or self.session.state.ending:
                self._leave_when_over(Leaving.OVER)

    async def _ask_about_key(self, host: UnknownHost) -> bool:
        # Never over another dialog, where it would catch a `y` that was meant for that.
        while not self.is_running or len(self.screen_stack) > 1:
            await asyncio.sleep(0.1)
        return await questions.trust(host).confirm(self)

    def _leave_when_over(self, leaving: Leaving) -> None:
        self._leaving = leaving
        self.notify("Leaving once the last results are stored. Press q to leave now.")
        self._on_events([])

    def _leave(self, leaving: Leaving) -> None:
        if self.return_value is None:
            self.exit(leaving)

    def _on_events(self, _: Sequence[ev.Event]) -> None:
        self._pacer.nudge()
        if self.session.failure or (self._leaving and self.session.is_over):
            self._leave(self._leaving or Leaving.OVER)
