from dataclasses import dataclass

from perftui.run.session import Session
from perftui.run.state import Instance, RunState


@dataclass
class Watch:
    """What every widget draws from: the run as it is now, and the instance that the keys act on."""

    session: Session
    selected: str

    @property
    def state(self) -> RunState:
        return self.session.state

    @property
    def instance(self) -> Instance:
        return self.state.instances[self.selected]

    def select_next(self, step: int) -> None:
        names = self.state.manifest.instances
        self.selected = names[(names.index(self.selected) + step) % len(names)]
