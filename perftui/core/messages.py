"""The messages that go into the state machine, and the instructions that come out."""

from typing import NamedTuple

from msgspec import Struct

from perftui.core.hunt.decider import GenerationRequest, GenerationResult
from perftui.core.selection.request import SelectionRequest, SelectionResult
from perftui.core.trials.request import AnalysisRequest, AnalysisResult
from perftui.model.commands import Command, Reply
from perftui.model.events import (
    AgentConnected,
    AgentUnreachable,
    ArtifactLost,
    ArtifactsShared,
    Backlog,
    ConnectionStatus,
    Event,
    Heartbeat,
    RoundEnded,
    Transferred,
    Warned,
    WarningEnded,
)
from perftui.model.inputs import Attempt
from perftui.model.results import LockstepResult, Runtime, Score
from perftui.model.work import Outcome, TaskSubject

Request = AnalysisRequest | SelectionRequest | GenerationRequest
"""A snapshot from which a decision is computed in a thread; see `core/decider.py`."""
Result = AnalysisResult | SelectionResult | GenerationResult
"""What is computed from a `Request`."""


class Delivery(Struct, frozen=True):
    """A task's parsed result."""

    instance: str
    task: str
    about: TaskSubject
    outcome: Outcome
    started: float
    seconds: float
    detail: str = ""
    scores: tuple[Score, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    lockstep: LockstepResult = LockstepResult()
    listing: tuple[str, ...] = ()
    """The benchmarks that a build or an install has found."""
    full_names: dict[str, str] = {}
    """The name that the harness lists, for each name in `listing` that is shortened."""
    qualified_names: dict[str, str] = {}
    """The name with its program or module, for each name in `listing`, if the harness has such names."""
    warnings: tuple[str, ...] = ()
    """What a build or an install wants the report to say."""
    runtime: Runtime | None = None
    left_processes: bool = False
    artifact: str = ""
    platform: str = ""
    cached: dict[int, str] = {}
    """For a setup task, the digests of the cached artifacts that suit the instance's platform, by version."""
    builders: dict[str, str] = {}
    """The builder of each artifact in `cached`, by digest."""


class Started(Struct, frozen=True):
    """A coordinator has started the run, or has taken it over."""

    epoch: int
    unjournalled: tuple[Delivery, ...] = ()
    """Results that were stored or spooled, and may be missing from the journal."""
    command: Command | None = None
    """The command that the coordinator was started for. It is handled before any instance gets work."""
    checks_results: bool = False
    """Whether a `ResultsChecked` message will follow.

    Until it arrives, no `Compute` instruction is issued, and the run can't finish.
    """


class ResultsChecked(Struct, frozen=True):
    """The coordinator has looked for the result of each round that the journal counts."""

    lost: tuple[RoundEnded, ...]
    """The rounds whose results were not found in the store, in the spool or on any agent."""


class Delivered(Struct, frozen=True):
    """Results have arrived. Some of them may have been delivered before."""

    deliveries: tuple[Delivery, ...]


class Computed(Struct, frozen=True):
    """The result of a `Compute` instruction is ready."""

    request: Request
    result: Result


class Lost(Struct, frozen=True):
    """The coordinator has given up on reaching an instance."""

    instance: str
    reason: str


class Queued(Struct, frozen=True):
    """An instance waits to be allocated a machine."""

    instance: str
    reason: str


class Interrupted(Struct, frozen=True):
    """The run must stop, in such a way that `perftui attach` can continue it."""

    reason: str = "interrupted"


class Tick(Struct, frozen=True):
    """A periodic message that lets the state machine check the run's limits and its idle instances."""


Observation = (
    ConnectionStatus
    | Backlog
    | Transferred
    | ArtifactsShared
    | ArtifactLost
    | Warned
    | WarningEnded
    | AgentUnreachable
)
"""An event that the coordinator reports as a fact, and that the state machine only passes on."""
Message = (
    Started
    | AgentConnected
    | Heartbeat
    | Observation
    | Delivered
    | ResultsChecked
    | Computed
    | Lost
    | Queued
    | Interrupted
    | Tick
    | Command
)


class Connect(Struct, frozen=True):
    """Connect to an instance's agent, and start it if necessary. `wipe` first deletes its workspace."""

    instance: str
    wipe: bool = False


class Sync(Struct, frozen=True):
    """Send an instance's agent its current queue."""

    instance: str


class Release(Struct, frozen=True):
    """Stop an agent's work, fetch its results, and shut it down. `wipe` also deletes its workspace."""

    instance: str
    wipe: bool


class Compute(Struct, frozen=True):
    """Compute a request's result in a thread, and bring it back in a `Computed` message."""

    request: Request


class WrapUp(Struct, frozen=True):
    """Finish a run that has ended: wait for the agents to shut down, and store the remaining data."""


Instruction = Connect | Sync | Release | Compute | WrapUp


class Decision(NamedTuple):
    """The state machine's answer to one message."""

    events: list[Event]
    """The events to write to the journal. They have already been applied to the state."""
    instructions: list[Instruction]
    reply: Reply | None
    """The reply to the user's command, or None if the message contained no command."""
