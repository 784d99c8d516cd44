"""The one way to reach an instance: run a command there, and hold its stdin and stdout."""

from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol


class Reader(Protocol):
    async def read(self, n: int = -1) -> bytes: ...

    async def readline(self) -> bytes: ...


class Writer(Protocol):
    def write(self, data: bytes) -> None: ...

    async def drain(self) -> None: ...


class Pipes(NamedTuple):
    stdin: Writer
    stdout: Reader
    """With stderr mixed in, which only a command that fails to start writes to."""


class Connector(Protocol):
    python: str
    workdir: str
    accepts_new_key: bool
    """Whether to trust an unknown host key without asking."""
    cpus: list[int]
    """Those that the agent and its commands are bound to; none means any."""
    is_controller: bool
    """Whether the agent can run from the controller's own packages."""

    def run(self, argv: list[str]) -> AbstractAsyncContextManager[Pipes]:
        """Leaving the context ends the command. Every failure is an `InstanceError`."""
