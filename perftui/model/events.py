"""Everything that happens in a run. Folding the journalled events gives its state."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from perftui.model.results import Score
from perftui.model.status import InstanceState, RunStatus, UploadState
from perftui.model.work import Block, Outcome, Subject


class BaseEvent(Struct, frozen=True, kw_only=True, omit_defaults=True, tag=True, tag_field="type"):
    time: float = 0.0
    """By the coordinator's clock."""


class CoordinatorStarted(BaseEvent, frozen=True):
    epoch: int


class RunEnded(BaseEvent, frozen=True):
    status: RunStatus
    reason: str = ""
    interrupted: bool = False
    """Stopped by a signal, so `attach` goes on with it."""


class RunResumed(BaseEvent, frozen=True):
    pass


class InstanceChanged(BaseEvent, frozen=True):
    instance: str
    state: InstanceState
    reason: str = ""
    agent_time: float | None = None
    released: bool = False
    """Its agent is sent away."""
    excluded: bool = False
    """It gets no work until the operator says so."""


class AgentMet(BaseEvent, frozen=True):
    instance: str
    workspace_id: str
    agent_time: float
    facts: dict[str, str] = {}


class BuildsAssigned(BaseEvent, frozen=True):
    """Builds that come before an instance's blocks, which bring about the rest."""

    instance: str
    versions: tuple[int, ...]


class Planned(BaseEvent, frozen=True):
    """The blocks of the oldest unplanned scope were just assigned."""


class Assigned(BaseEvent, frozen=True):
    instance: str
    blocks: tuple[Block, ...]
    home: str = ""
    """The instance that they were first meant for, if another."""
    replaces: tuple[int, ...] = ()
    """Blocks whose unfinished measurements these take over."""


class Retried(BaseEvent, frozen=True):
    """An instance's failures are forgotten, and their work is open again."""

    instance: str


class Listed(BaseEvent, frozen=True):
    """A version's benchmarks, told against those known so far."""

    version: int
    added: tuple[str, ...] = ()
    absent: tuple[int, ...] = ()


class TaskEnded(BaseEvent, frozen=True):
    instance: str
    task: str
    outcome: Outcome
    started: float
    """By the agent's clock."""
    seconds: float


class SetupEnded(TaskEnded, frozen=True):
    detail: str = ""


class BuildEnded(TaskEnded, frozen=True):
    version: int
    detail: str = ""


class RoundEnded(TaskEnded, frozen=True):
    block: int
    version: int
    benchmark: int
    round: int
    scores: tuple[Score, ...] = ()
    detail: str = ""


class UploadChanged(BaseEvent, frozen=True):
    """Journalled only once stored."""

    instance: str
    object: str
    state: UploadState
    size: int
    results: int
    direct: bool = False
    """Sent by the agent itself, not through the coordinator."""
    attempts: int = 1
    error: str = ""


class Pulse(BaseEvent, frozen=True):
    """An agent's sign of life, with what it is doing."""

    instance: str
    running: Subject | None = None
    started: float = 0.0
    """By the agent's clock, as is `agent_time`."""
    agent_time: float = 0.0
    load: float = 0.0


class Noted(BaseEvent, frozen=True):
    """What the coordinator is doing about an instance, such as installing its agent or reconnecting."""

    instance: str
    note: str
    connected: bool = False


class Backlog(BaseEvent, frozen=True):
    """How many of an instance's results the store still lacks."""

    instance: str
    results: int


class Logged(BaseEvent, frozen=True):
    instance: str
    lines: tuple[str, ...]


Event = (
    CoordinatorStarted
    | RunEnded
    | RunResumed
    | InstanceChanged
    | AgentMet
    | BuildsAssigned
    | Planned
    | Assigned
    | Retried
    | Listed
    | SetupEnded
    | BuildEnded
    | RoundEnded
    | UploadChanged
    | Pulse
    | Noted
    | Backlog
    | Logged
)

_ENCODER = msgspec.json.Encoder()
_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


def is_journalled(event: Event) -> bool:
    if isinstance(event, UploadChanged):
        return event.state is UploadState.STORED
    return not isinstance(event, Pulse | Noted | Backlog | Logged)


def encode_events(events: Iterable[Event]) -> bytes:
    return _ENCODER.encode_lines(events)


def decode_events(lines: bytes) -> list[Event]:
    return _DECODER.decode_lines(lines)
