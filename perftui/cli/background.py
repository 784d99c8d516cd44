from pathlib import Path
from typing import Annotated

import typer

from perftui.cli.options import AcceptKeys

_COMMAND_SECONDS = 3.0


def background(
    path: Path,
    lock_descriptor: int,
    accept_keys: AcceptKeys = False,
    await_command: Annotated[bool, typer.Option("--await-command")] = False,
) -> None:
    """Coordinate a run to its end, with no terminal. perftui starts this, and passes the lock."""
    import asyncio
    import os
    import signal

    from perftui.cli.drive import Manner, allow_many_connections
    from perftui.run.folder import RunFolder
    from perftui.run.session import Session

    async def coordinate() -> None:
        os.set_inheritable(lock_descriptor, False)
        lock = os.fdopen(lock_descriptor, "ab")
        session = Session(RunFolder(path), Manner(accept_keys=accept_keys).hosting, lock=lock)
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, session.interrupt)
        session.open()
        await session.wait_until_over()
        if await_command and not session.failure:
            await asyncio.sleep(_COMMAND_SECONDS)
            await session.wait_until_over()
        await session.close()
        if session.failure:
            raise session.failure

    allow_many_connections()
    asyncio.run(coordinate())
