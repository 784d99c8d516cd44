"""What perftui needs of a store. Calls block, so the coordinator makes them in threads."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple, Protocol

Progress = Callable[[int], object]
"""Hears how many bytes have arrived, after each part of an object that goes in several."""


class Checksum(NamedTuple):
    size: int
    md5: str
    """In hex. MD5 is the one checksum that both GCS and an agent's standard library offer."""

    @classmethod
    def of(cls, data: bytes) -> "Checksum":
        return cls(len(data), hashlib.md5(data, usedforsecurity=False).hexdigest())


class Bucket(Protocol):
    """Immutable objects with `/` in their names. Every failure is a `StoreError`."""

    url: str

    def create(self, name: str, data: bytes, progress: Progress | None = None) -> bool:
        """Write an object unless one of that name exists. True if the object now holds `data`."""

    def read(self, name: str) -> bytes | None: ...

    def names(self, prefix: str) -> list[str]:
        """The sorted names of all objects below a prefix that ends in `/`."""

    def folders(self, prefix: str) -> list[str]:
        """The sorted, bare names of the folders directly below such a prefix. Their objects aren't listed."""

    def checksum(self, name: str) -> Checksum | None: ...

    def upload_url(self, name: str) -> str | None:
        """A secret URL to which one plain PUT creates the object, if this kind of bucket has those."""
