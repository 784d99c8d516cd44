from rich.text import Text

from perftui.tui.drawing import hint, plain, spread
from perftui.tui.watch import Watch


def key_line(watch: Watch, width: int) -> Text:
    """Names the instance that the keys act on, as not every view shows it."""
    session = watch.session
    steers = not session.read_only
    is_wide = width >= 100
    cancels = steers and watch.state.ending is None
    of_instance = Text("  ").join(
        [
            hint("r", "retry", steers),
            hint("R", "recover", steers),
            hint("c", "cancel", cancels),
            *([hint("D", "drain", cancels)] if is_wide else []),
        ]
    )
    of_run = Text("  ").join(
        [
            *([hint("a", "add", steers)] if is_wide else []),
            hint("C", "cancel run", cancels),
            hint("d", "detach", not session.is_over),
            hint("q", "quit"),
            hint("?", "help"),
        ]
    )
    name = plain(watch.selected, "bold")
    name.truncate(max(1, width - of_instance.cell_len - of_run.cell_len - 4), overflow="ellipsis")
    return spread(Text.assemble(name, ": ", of_instance), of_run, width)
