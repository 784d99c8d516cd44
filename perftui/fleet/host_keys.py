"""Which host keys to trust: those in the user's known_hosts files, and those that the operator accepts."""

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path

import asyncssh

from perftui.fleet.trust import AskAboutKey, UnknownHost
from perftui.model.errors import InstanceError


class KnownHosts:
    """The entries for one host."""

    def __init__(self, host: str, port: int, files: Sequence[Path]) -> None:
        """Accepted keys go to the first file."""
        self.files = files
        self.name = host if port == 22 else f"[{host}]:{port}"

    def load(self) -> asyncssh.SSHKnownHosts:
        return _read(self.files)

    def file_with_entry(self) -> Path | None:
        # Asked by its full name, since a key for port 22 says nothing about another port.
        return next((file for file in self.files if any(_read([file]).match(self.name, "", None)[:2])), None)

    def add(self, key: asyncssh.SSHKey) -> None:
        algorithm, data = key.export_public_key().decode().split()[:2]
        file = self.files[0]
        try:
            unfinished = file.exists() and not file.read_bytes().endswith(b"\n") and file.stat().st_size
            with file.open("a") as entries:
                entries.write("\n" * bool(unfinished) + f"{self.name} {algorithm} {data}\n")
        except OSError as error:
            raise InstanceError(f"can't save the host key in {file}: {error.strerror}") from error


class KeyJudge:
    def __init__(self, ask: AskAboutKey | None) -> None:
        self._ask = ask
        self._one_question = asyncio.Lock()
        self._answered_no: dict[str, float] = {}

    async def admit(self, known: KnownHosts, offered: asyncssh.SSHKey | None, accept: bool = False) -> None:
        """Make a key that failed verification trusted, or say why not."""
        asked_at = asyncio.get_running_loop().time()
        async with self._one_question:
            if offered is not None and offered in known.load().match(known.name, "", None)[0]:
                return  # Accepted meanwhile, for another instance on this host.
            if file := known.file_with_entry():
                raise InstanceError(
                    f"the host key of {known.name} has changed, so this may be another machine. If that "
                    f"is expected, run `ssh-keygen -R '{known.name}' -f '{file}'` and retry"
                )
            if offered is None:
                raise InstanceError(f"the host key of {known.name} is revoked or can't be verified")
            if accept:
                known.add(offered)
                return
            question = UnknownHost(known.name, offered.get_algorithm(), offered.get_fingerprint())
            if self._ask is None:
                raise InstanceError(
                    f"the host key of {known.name} is unknown ({question.fingerprint}). Log in once with "
                    "ssh, or pass --accept-new-host-keys to `perftui run` or `perftui retry`"
                )
            if self._answered_no.get(known.name, -1.0) > asked_at or not await self._ask(question):
                self._answered_no[known.name] = asyncio.get_running_loop().time()
                raise InstanceError(f"the host key of {known.name} was not accepted; retry to be asked again")
            known.add(offered)


def _read(files: Sequence[Path]) -> asyncssh.SSHKnownHosts:
    entries = asyncssh.SSHKnownHosts()
    for file in files:
        with contextlib.suppress(OSError):
            for line in file.read_text(errors="replace").splitlines():
                with contextlib.suppress(ValueError):  # ssh skips a damaged line too.
                    entries.load(line)
    return entries
