"""Small pieces of a line. All are `Text`, so that nothing in them is ever read as markup."""

from rich.text import Text

from perftui.model.text import one_line

KEY = "bold cyan"


def plain(outside: str, style: str = "") -> Text:
    """Text that a user, a repository or an instance chose."""
    return Text.assemble((one_line(outside), style))


def hint(key: str, words: str, applies: bool = True) -> Text:
    return Text.assemble((key, KEY if applies else "dim"), (f" {words}", "" if applies else "dim"))


def caption(title: Text) -> Text:
    """For a pane's top border."""
    return Text.assemble(" ", title, " ")


def fit(text: Text, width: int, right: bool = False) -> Text:
    """Exactly so wide."""
    if width <= 0:
        return Text()
    fitted = Text.assemble(text)
    fitted.truncate(width, overflow="ellipsis")
    padding = " " * (width - fitted.cell_len)
    return Text.assemble(padding, fitted) if right else fitted.append(padding)


def spread(left: Text, right: Text, width: int) -> Text:
    """One at each end; the left one gives way."""
    return Text.assemble(fit(left, width - right.cell_len - 2), "  ", right)


def bar(done: int, failed: int, total: int, width: int) -> Text:
    """Full only when nothing is open, and a single failure shows."""
    filled = (done + failed) * width // total if total else 0
    red = min(filled, max(1, failed * width // total)) if failed else 0
    return Text.assemble(
        ("━" * (filled - red), "green" if filled == width else "blue"),
        ("━" * red, "red"),
        ("─" * (width - filled), "bright_black"),
    )
