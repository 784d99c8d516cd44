from msgspec import Struct


class Version(Struct, frozen=True):
    id: str
    """The full commit id."""
    subject: str = ""
    author: str = ""
    time: int = 0
    describe: str = ""
    """What `git describe --tags` prints, or nothing if no tag precedes the commit."""

    @property
    def short(self) -> str:
        return self.id[:7]
