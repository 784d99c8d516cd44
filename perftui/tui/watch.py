from dataclasses import dataclass

from perftui.model.status import RunStatus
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

    @property
    def can_mend(self) -> bool:
        """Whether to suggest keys for an instance in ERROR; after a finished run it has nothing to do."""
        return not self.session.read_only and self.state.status is not RunStatus.FINISHED

    def select_next(self, step: int) -> None:
        names = list(self.state.instances)
        self.selected = names[(names.index(self.selected) + step) % len(names)]
