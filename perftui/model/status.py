from enum import StrEnum


class InstanceState(StrEnum):
    SLEEPING = "SLEEPING"
    HELLO = "HELLO"
    PREPARING = "PREPARING"
    HOPPING = "HOPPING"
    FINISHED = "FINISHED"
    ERROR = "ERROR"


class RunStatus(StrEnum):
    RUNNING = "running"
    UNATTENDED = "unattended"
    """Never journalled: a running run shows as this when no coordinator is alive."""
    FINISHED = "finished"
    INCOMPLETE = "incomplete"
    CANCELLED = "cancelled"


class UploadState(StrEnum):
    SENDING = "sending"
    RETRYING = "retrying"
    STORED = "stored"
    FAILED = "failed"
    """An agent's own upload; the coordinator relays its results in another object."""
