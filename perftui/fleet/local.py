import asyncio
import contextlib
import os
import signal
import sys
from collections.abc import AsyncIterator, Sequence

from perftui.config.home import private_folder
from perftui.fleet import OWN_VARIABLES
from perftui.fleet.connector import Pipes
from perftui.model.errors import InstanceError


class LocalConnector:
    """An instance on the controller itself."""

    is_controller = True
    accepts_new_key = False

    def __init__(self, cpus: Sequence[int] = ()) -> None:
        self.cpus = list(cpus)
        self.python = sys.executable
        self.workdir = str(private_folder("local"))

    @contextlib.asynccontextmanager
    async def run(self, argv: list[str]) -> AsyncIterator[Pipes]:
        try:
            process = await asyncio.create_subprocess_exec(
                *argv,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                limit=2**20,
                env={name: value for name, value in os.environ.items() if name not in OWN_VARIABLES},
                # Ctrl-C must reach only the coordinator, which needs this to stop the agent.
                start_new_session=True,
            )
        except OSError as error:
            raise InstanceError(f"can't start {argv[0]}: {error.strerror}") from error
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            yield Pipes(process.stdin, process.stdout)
        finally:
            process.stdin.close()
            # Not `process.kill`: that may reap the process behind asyncio's back.
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGKILL)
            await process.stdout.read()
            await process.wait()
