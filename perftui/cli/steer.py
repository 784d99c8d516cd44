"""retry, recover and cancel: the TUI's keys as commands."""

from typing import TYPE_CHECKING

from perftui.cli.options import ACCEPT_KEYS, AcceptKeys, Instances, Run

if TYPE_CHECKING:
    from perftui.model.commands import Command


def retry(run: Run, instances: Instances = None, accept_keys: AcceptKeys = False) -> None:
    """Run failed and unfinished work again.

    Without INSTANCE, on every instance that has some. A run that has ended goes on in the background.
    """
    from perftui.model.commands import Retry

    _send(run, Retry(tuple(instances or ())), accept_keys)


def recover(run: Run, instances: Instances = None, accept_keys: AcceptKeys = False) -> None:
    """Start an instance afresh, keeping its results.

    Ends the run's processes there, wipes its workspace, restarts its agent, and lets it rejoin. Without
    INSTANCE, every instance in ERROR.
    """
    from perftui.model.commands import Recover

    _send(run, Recover(tuple(instances or ())), accept_keys)


def cancel(run: Run, instances: Instances = None, accept_keys: AcceptKeys = False) -> None:
    """Stop instances, or the whole run.

    The work of a cancelled instance goes to the others. Without INSTANCE, the run stops. Results are kept.
    """
    from perftui.model.commands import Cancel, CancelRun

    _send(run, Cancel(tuple(instances)) if instances else CancelRun(), accept_keys)


def _send(run: str, command: "Command", accept_keys: bool) -> None:
    import asyncio

    from perftui.cli.output import tell
    from perftui.model.errors import UsageError
    from perftui.run.background import send_command
    from perftui.run.lookup import find_run

    reply = asyncio.run(send_command(find_run(run), command, [ACCEPT_KEYS] if accept_keys else []))
    if not reply.accepted:
        raise UsageError(reply.message)
    tell(reply.message)
