"""The TUI's app: it opens the session, schedules repaints, and handles quitting and detaching."""

import asyncio
import gc
import signal
import sys
import time
from collections.abc import Callable, Sequence
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.command import CommandPalette

from perftui.coordinator.failure import note_crash
from perftui.fleet.connectors.host_key_prompt import UnknownHost
from perftui.model import events as ev
from perftui.model.commands import CancelRun, Command, Reply
from perftui.model.errors import PerftuiError
from perftui.model.status import RunStatus
from perftui.model.text import one_line
from perftui.model.work import TaskSubject
from perftui.runs.replay import Replay
from perftui.session.session import LeaveReason, Role, Session
from perftui.tui.alerts import Alerts
from perftui.tui.base import BaseApp
from perftui.tui.frame_limiter import FrameLimiter
from perftui.tui.screens import questions
from perftui.tui.screens.palette import Commands
from perftui.tui.screens.run import RunScreen
from perftui.tui.view_model import ViewModel

_REPLAY_STEP = 0.1
"""The seconds between two updates of the screen during a replay."""
_GC_THRESHOLDS = (3000, 10, 1000)
"""The arguments for `gc.set_threshold` once the run is loaded.

They make garbage collections frequent and short, because a long one would delay the response to a key.
"""
_SWITCH_SECONDS = 0.0005
"""How long a thread may keep the interpreter from the event loop, which asks for it many times per key."""


async def run_app(app: "PerftuiApp") -> tuple[LeaveReason, str]:
    """Show a run in the TUI until the user leaves it.

    Returns why the TUI closed, and a warning that is empty unless the TUI crashed. A crash counts as
    detaching, so the run goes on.
    """
    loop = asyncio.get_running_loop()
    # This handler is never removed, as a second hang-up must not kill the process while it detaches.
    loop.add_signal_handler(signal.SIGHUP, app.hang_up)
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, app.interrupt)
    try:
        leaving = await app.run_async() or LeaveReason.DETACH
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.remove_signal_handler(number)
    return leaving, f"The screen {note_crash(app.crash, app.session.folder)}." if app.crash else ""


class PerftuiApp(BaseApp[LeaveReason]):
    """The app that shows one run, and sends the user's commands to it."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(
        self, session: Session, replay_speed: float | None = None, clock: Callable[[], float] = time.time
    ) -> None:
        """Create the app that shows the session's run.

        With a `replay_speed`, the app starts by replaying the run. With 0, the speed is chosen automatically.
        """
        super().__init__()
        self.session = session
        self.was_signalled = False
        """Whether a hang-up, SIGINT or SIGTERM has asked the whole program to end."""
        self.model = ViewModel(session, clock)
        self.model.listeners.append(Alerts(self, self.model).handle_events)
        self._run_screen = RunScreen(self.model, self.send)
        self._frame_limiter = FrameLimiter(self._run_screen.repaint, lambda: self.bytes_written)
        self.model.mark_stale = self._frame_limiter.mark_stale
        self._replay_speed = replay_speed
        self._leaving: LeaveReason | None = None
        """The reason to exit with as soon as the run is over, or None if the app should stay open then."""
        self._asks_to_quit = False
        self._last_tasks: dict[str, TaskSubject | None] = {}

    def get_default_screen(self) -> RunScreen:
        return self._run_screen

    def on_load(self) -> None:
        # Textual makes tasks eager where Python can; the coordinator relies on a task starting later.
        asyncio.get_running_loop().set_task_factory(None)

    def on_mount(self) -> None:
        if self.session.hooks.ask is None:
            self.session.hooks = self.session.hooks._replace(ask=self._ask_about_key)
        self.session.listeners.append(self._on_events)
        self.run_worker(self._frame_limiter.run())

    def on_ready(self) -> None:
        """Connect to the run, now that the first frame is drawn.

        Connecting imports slow modules, which would have delayed that frame.
        """
        self.session.open()
        if self._replay_speed is not None:
            self._play(self._replay_speed)

    def on_unmount(self) -> None:
        if self._on_events in self.session.listeners:
            self.session.listeners.remove(self._on_events)

    async def send(self, command: Command) -> Reply:
        """Send a command to the run, and show the reply as a pop-up notification."""
        if self.model.replay:
            reply = Reply(False, "Commands don't work during a replay. Press P to leave the replay.")
        else:
            reply = await self.session.command(command)
        # Don't wait for the next frame, or the reply could stand beside a verdict that it has outdated.
        self._run_screen.repaint()
        self.notify(
            one_line(reply.message), severity="information" if reply.accepted else "warning", markup=False
        )
        return reply

    def action_palette(self) -> None:
        self.push_screen(CommandPalette([Commands], placeholder="Find a command, an instance or a benchmark"))

    def action_replay(self) -> None:
        if self.model.replay:
            self._show_replay(None)
        elif self.session.is_over or self.session.state.status is RunStatus.UNATTENDED:
            self._play(0)
        else:
            self.notify("A run can be replayed once it has ended.", severity="warning")

    def action_change_speed(self, factor: float) -> None:
        if self.model.replay:
            self.model.replay.change_speed(factor)
            self._run_screen.repaint()

    @work(exclusive=True, group="replay")
    async def _play(self, speed: float) -> None:
        """Replay the run from its journal, until the replay ends or the user leaves it."""
        while self.session.role is Role.JOINING:
            await asyncio.sleep(0.02)
        try:
            replay = Replay(self.session.state, await asyncio.to_thread(self.session.folder.events), speed)
        except PerftuiError as error:
            self.notify(one_line(str(error)), severity="error", markup=False)
            return
        self._show_replay(replay)
        last = time.monotonic()
        while self.model.replay is replay and not replay.is_over:
            before, last = last, time.monotonic()
            self.model.handle_events(replay.advance(last - before))
            self._frame_limiter.mark_stale()
            await asyncio.sleep(_REPLAY_STEP)

    def _show_replay(self, replay: Replay | None) -> None:
        self.model.replay, self.model.listed_names = replay, None
        self.model.marks.clear()
        self._run_screen.action_back()

    def hang_up(self) -> None:
        """Detach from the run, because the terminal has closed."""
        self.was_signalled = True
        if self._leaving is None:
            self._leave(LeaveReason.DETACH)

    def interrupt(self) -> None:
        """Handle SIGINT or SIGTERM.

        The first signal stops the run, and the app exits once the results are stored. A second exits at once.
        """
        self.was_signalled = True
        if self.session.is_over:
            self._leave(LeaveReason.OVER)
        elif self._leaving is not LeaveReason.INTERRUPTED and self.session.interrupt():
            self._leave_when_over(LeaveReason.INTERRUPTED)
        else:
            self._leave(LeaveReason.INTERRUPTED)

    def action_detach(self) -> None:
        if self._leaving is LeaveReason.INTERRUPTED:
            self._leave(LeaveReason.INTERRUPTED)
        else:
            self._leave(LeaveReason.OVER if self.session.is_over else LeaveReason.DETACH)

    async def action_quit(self) -> None:
        if self.session.is_over or self.session.read_only or self._leaving:
            self.action_detach()
        elif self.session.state.ending:
            self._leave_when_over(LeaveReason.OVER)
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
                self._leave_when_over(LeaveReason.OVER)

    async def _ask_about_key(self, host: UnknownHost) -> bool:
        # Wait until no other dialog is open, or this one could take a `y` that was meant for the other.
        while not self.is_running or len(self.screen_stack) > 1:
            await asyncio.sleep(0.1)
        return await questions.trust(host).confirm(self)

    def _leave_when_over(self, leaving: LeaveReason) -> None:
        self._leaving = leaving
        self.notify("perftui will quit once the last results are stored. Press q to quit now.")
        self._on_events([])

    def _leave(self, leaving: LeaveReason) -> None:
        if self.return_value is None:
            self.exit(leaving)

    def _needs_repaint(self, event: ev.Event) -> bool:
        """Return whether an event needs a prompt repaint.

        Every event does, except a heartbeat from an instance that is still running the same task.
        """
        if not isinstance(event, ev.Heartbeat):
            return True
        before, self._last_tasks[event.instance] = self._last_tasks.get(event.instance), event.running
        return event.running != before

    def _on_events(self, events: Sequence[ev.Event]) -> None:
        if not events and self.session.role is not Role.JOINING:
            gc.set_threshold(*_GC_THRESHOLDS)
            sys.setswitchinterval(_SWITCH_SECONDS)
        if not self.model.replay:
            self.model.handle_events(events)
        if not events or any(map(self._needs_repaint, events)):
            self._frame_limiter.mark_stale()
        if self.session.failure or (self._leaving and self.session.is_over):
            self._leave(self._leaving or LeaveReason.OVER)
