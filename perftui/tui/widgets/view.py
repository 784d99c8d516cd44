from abc import abstractmethod
from typing import ClassVar

from textual.containers import Vertical

from perftui.tui.watch import Watch


class View(Vertical):
    """What one of the number keys shows."""

    TITLE: ClassVar[str]

    def __init__(self, watch: Watch) -> None:
        super().__init__(id=self.TITLE.lower())
        self.watched = watch

    @abstractmethod
    def repaint(self) -> None:
        """Catch up with the run. Called only while the view is shown."""
