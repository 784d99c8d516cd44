"""The types for results that `perftui import` reads from other tools' files."""

from msgspec import Struct

from perftui.model.results import Series


class Origin(Struct, frozen=True, array_like=True, omit_defaults=True):
    """The version, time, project and configuration that a result file states.

    Unstated ones are "" or None.
    """

    version: str = ""
    """The version as the file spells it: a full or short commit id, or any label."""
    time: float | None = None
    """The version's timestamp if the file gives one, or else the time of the measurement."""
    project: str = ""
    configuration: str = ""
    plain_configuration: str | None = None
    """The configuration without what the results ran on, such as the interpreter. None if it is the same."""
    subject: str = ""
    """The first line of the commit's message."""


class Entry(Struct, frozen=True, gc=False):
    """One imported round: the values of one metric that one process measured."""

    origin: Origin
    series: Series
    identity: str = ""
    """The benchmark's name with all that tells it from others, if its usual name leaves something out.

    An example is the path of a Go module. It becomes the name if another benchmark has the usual one.
    """
    plain_name: str = ""
    """The name that a harness gives the benchmark or, in a stored import of format 1, the one that it had.

    It is "" if that is its usual name.
    """
    code: str = ""
    """A hash of the benchmark's own source, if the file has one."""
