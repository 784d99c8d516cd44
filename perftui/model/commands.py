"""What an operator can ask of a run."""

from msgspec import Struct


class BaseCommand(Struct, frozen=True, tag=True, tag_field="type"):
    pass


class Retry(BaseCommand, frozen=True):
    instances: tuple[str, ...] = ()
    """None means every instance with failed or unfinished work."""


class Recover(BaseCommand, frozen=True):
    instances: tuple[str, ...] = ()
    """None means every instance in ERROR."""


class Cancel(BaseCommand, frozen=True):
    instances: tuple[str, ...]


class CancelRun(BaseCommand, frozen=True):
    pass


Command = Retry | Recover | Cancel | CancelRun


class Reply(Struct, frozen=True):
    accepted: bool
    message: str
