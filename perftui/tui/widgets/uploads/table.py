from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from perftui.model.status import UploadState
from perftui.model.text import one_line, quantity
from perftui.tui.drawing import plain
from perftui.tui.widgets.table import Column, Table

_LOOKS = {
    UploadState.SENDING: ("↑", "blue"),
    UploadState.RETRYING: ("↻", "yellow"),
    UploadState.STORED: ("✓", "green"),
    UploadState.FAILED: ("✗", "red"),
}
_WIDE = 120
"""From here on there is room for errors beside the rows."""


class UploadsTable(Table[str]):
    """Newest first. A cursor on the top row stays there, so that new objects are in sight."""

    EMPTY = "Nothing has been uploaded yet."
    _object_width = 0

    def catch_up(self) -> None:
        if self._place == 0 and self._keys and self.cursor == self._keys[0]:
            self.cursor = None
        super().catch_up()

    def keys(self) -> Sequence[str]:
        return list(reversed(self.watched.state.uploads))

    def columns(self) -> Sequence[Column]:
        width, names = self.room.width, self.watched.state.instances
        fixed = [
            Column("INSTANCE", max(8, min(width // 6, max(map(cell_len, names))))),
            Column("SIZE", 8, right=True),
            Column("RESULTS", 7, right=True),
            Column("ROUTE", 7),
            Column("TRIES", 5, right=True),
            Column("STATE", 10),
        ]
        spare = width - sum((column.width or 0) + 2 for column in fixed) - 2
        self._object_width = spare if width < _WIDE else spare * 3 // 5
        return [Column("OBJECT", self._object_width), *fixed, *([] if width < _WIDE else [Column("ERROR")])]

    def cells(self, key: str) -> Sequence[Text]:
        upload = self.watched.state.uploads[key]
        glyph, style = _LOOKS[upload.state]
        name = one_line(key)
        if len(name) > self._object_width:  # Names differ at their ends.
            name = "…" + name[len(name) - self._object_width + 1 :]
        return [
            Text(name),
            plain(upload.instance),
            Text(quantity(upload.size, "B")),
            Text(f"{upload.results:,}"),
            Text("direct" if upload.direct else "relayed"),
            Text(str(upload.attempts)),
            Text(f"{glyph} {upload.state}", style),
            plain(upload.error, "red"),
        ]
