from collections.abc import Iterator

from rich.text import Text

from perftui.model.status import RunStatus
from perftui.run.session import Role, Session
from perftui.tui.drawing import hint, plain


def notice(session: Session) -> Text:
    """All that sets this apart from a run that is under way and can be steered."""
    return Text.assemble((" · ", "dim")).join(_parts(session))


def _parts(session: Session) -> Iterator[Text]:
    state = session.state
    if session.role is Role.JOINING:
        yield Text("○ Joining the run…", "yellow")
    elif state.status is RunStatus.UNATTENDED:
        yield Text("○ Unattended: no coordinator is alive, so this is the run as last recorded", "yellow")
    elif ending := state.ending:
        glyph, style = ("✓", "green") if ending.status is RunStatus.FINISHED else ("■", "yellow")
        reason = f": {ending.reason}" if ending.reason else ""
        yield plain(f"{glyph} Run {ending.status}{reason}", f"bold {style}")
        if not session.is_over:
            yield Text("storing the last results…")
        elif not session.read_only and (state.board.open or not state.board.measured):
            yield hint("r", "retries")
        else:
            yield hint("q", "quits and prints the summary")
    if state.warnings and not state.ending:
        yield plain(f"! {state.warnings[-1]}", "yellow")
    if session.read_only:
        yield Text("read-only", "magenta")
