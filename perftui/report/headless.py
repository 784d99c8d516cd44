"""Following a run without the TUI."""

import contextlib
import json
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from perftui.model import events as ev
from perftui.model.status import InstanceState
from perftui.model.text import clock, one_line
from perftui.model.work import Outcome
from perftui.report.public_events import public_event
from perftui.report.status import state_badge
from perftui.run.narration import narrate
from perftui.run.session import Session
from perftui.run.state import RunState

_MAX_INSTANCES_SHOWN = 12


@contextlib.contextmanager
def following(session: Session, as_json: bool) -> Iterator[None]:
    """Progress goes to stderr: a live display on a terminal, plain lines otherwise. JSON goes to stdout."""
    console = Console(stderr=True, highlight=False)
    is_live = sys.stderr.isatty() and console.is_interactive and not (as_json and sys.stdout.isatty())
    live = (
        Live(console=console, transient=True, refresh_per_second=4, redirect_stdout=False)
        if is_live
        else None
    )

    def show(events: Sequence[ev.Event]) -> None:
        state = session.state
        if as_json:
            documents = filter(None, (public_event(event, state) for event in events))
            _write(sys.stdout, [json.dumps(document) for document in documents])
        lines = list(
            filter(None, (narrate(event, state) for event in events if not live or _is_notable(event)))
        )
        if live is None:
            _write(sys.stderr, lines)
            return
        with contextlib.suppress(OSError):  # The terminal was closed.
            for line in lines:
                console.print(Text(line))
            live.update(_progress(state))

    session.listeners.append(show)
    try:
        if live:
            live.start()
        yield
    finally:
        session.listeners.remove(show)
        if live:
            with contextlib.suppress(OSError):
                live.stop()


def _write(stream: TextIO, lines: Sequence[str]) -> None:
    try:
        stream.writelines(f"{line}\n" for line in lines)
        stream.flush()
    except OSError:
        # Its reader is gone, which must not end the run.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _is_notable(event: ev.Event) -> bool:
    match event:
        case ev.TaskEnded():
            return event.outcome is not Outcome.OK
        case ev.InstanceChanged():
            return event.state is InstanceState.ERROR and not event.released
        case ev.UploadChanged():
            return bool(event.error)
    return isinstance(event, ev.Warned)


def _progress(state: RunState) -> RenderableType:
    board, left = state.board, state.seconds_left()
    done = board.total - board.open
    times = clock(state.updated - state.manifest.created) + (f", ~{clock(left)} left" if left else "")
    whole = Table.grid(padding=(0, 1))
    whole.add_row(
        f"run {state.manifest.id}", ProgressBar(board.total or 1, done, 24), f"{done}/{board.total}", times
    )
    if len(state.instances) > _MAX_INSTANCES_SHOWN:
        counts = Counter(instance.state for instance in state.instances.values())
        return Group(
            whole,
            Text("  ").join(state_badge(each, f"{counts[each]} ") for each in InstanceState if counts[each]),
        )
    fleet = Table.grid(padding=(0, 2))
    for name, instance in state.instances.items():
        lane = board.lanes[name]
        doing = Text(
            one_line(str(instance.running or instance.note or instance.reason)),
            no_wrap=True,
            overflow="ellipsis",
        )
        doing.truncate(44, overflow="ellipsis")
        fleet.add_row(
            Text(f"  {name}"), state_badge(instance.state), f"{lane.total - lane.open}/{lane.total}", doing
        )
    return Group(whole, fleet)
