"""The colours. Widgets name ANSI colours, as the headless output does, and the palette gives their shades."""

from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import Theme

_BACKGROUND, _FOREGROUND, _TRACK = "#14171f", "#d5dae5", "#3a4154"
_RED, _GREEN, _YELLOW = "#f7768e", "#9ece6a", "#e0af68"
_BLUE, _MAGENTA, _CYAN = "#7aa2f7", "#bb9af7", "#6fd3d8"
_NORMAL = (_BACKGROUND, _RED, _GREEN, _YELLOW, _BLUE, _MAGENTA, _CYAN, _FOREGROUND)

THEME = Theme(
    name="perftui",
    primary=_BLUE,
    accent=_CYAN,
    success=_GREEN,
    warning=_YELLOW,
    error=_RED,
    foreground=_FOREGROUND,
    background=_BACKGROUND,
    surface="#1d212d",
    panel="#272d3d",
    variables={"border-blurred": _TRACK},
)

PALETTE = TerminalTheme(
    Color.parse(_BACKGROUND).rgb,
    Color.parse(_FOREGROUND).rgb,
    [Color.parse(shade).rgb for shade in _NORMAL],
    [Color.parse(shade).rgb for shade in (_TRACK, *_NORMAL[1:])],
)
