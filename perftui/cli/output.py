"""Printing. Data goes to stdout, and all else to stderr."""

import contextlib
import sys
from typing import TYPE_CHECKING

from perftui.model.text import printable

if TYPE_CHECKING:
    from rich.console import RenderableType

_PIPE_WIDTH = 160


def show(renderable: "RenderableType", to_stderr: bool = False) -> None:
    from rich.console import Console

    stream = sys.stderr if to_stderr else sys.stdout
    with contextlib.suppress(OSError):
        width = None if stream.isatty() else _PIPE_WIDTH
        Console(file=stream, highlight=False, width=width).print(renderable, crop=False)


def tell(message: str) -> None:
    with contextlib.suppress(OSError):  # The terminal may be gone.
        print(printable(message), file=sys.stderr, flush=True)
