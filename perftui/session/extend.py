"""Checking what `perftui extend` asks for, before any instance is contacted."""

from typing import IO

import tenacity

from perftui.core.state.run import RunState
from perftui.model.commands import Extend
from perftui.model.errors import UsageError
from perftui.model.manifest import Mode
from perftui.model.version import Version, is_release
from perftui.runs.create.new_run import read_secrets
from perftui.runs.folder import RunFolder
from perftui.runs.relocate import prepare_to_work
from perftui.session.background import dry_run_command
from perftui.versions.git.repository import open_repository
from perftui.versions.select import extended_versions

_WRAP_UP_SECONDS = 10.0


def open_extension(
    folder: RunFolder, rounds: int, range_: str | None, max_time: float | None, max_cost: float | None
) -> tuple[IO[bytes], Extend, str]:
    """Take a run's lock, and check that the rounds or the range of commits can be added to it.

    Returns the lock, the `Extend` command for the run's next coordinator, and the reply that the command will
    get.
    """
    if rounds < 0 or not (rounds or range_):
        raise UsageError("Say what to add: --rounds N, with N above zero, or --range R.")
    if not (mode := folder.manifest.mode).times_benchmarks:
        raise UsageError(f"A run of `perftui {mode}` can't be extended. Start a new one.")
    if range_ and mode is Mode.COMPARE:
        raise UsageError(
            "--range: versions can't be added to a comparison. Add rounds with --rounds, or start a new run."
        )
    if range_ and is_release(folder.manifest.versions[0].id):
        raise UsageError(
            "--range: this run measures releases, not commits. Give --rounds, or start a new run."
        )
    read_secrets(folder.config)
    # A background process keeps the lock for a moment after the run has ended.
    timeout = _WRAP_UP_SECONDS if folder.read_state().ending else 0
    trying = tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda lock: lock is None),
        stop=tenacity.stop_after_delay(timeout),
        wait=tenacity.wait_fixed(0.1),
        retry_error_callback=lambda _: None,
    )
    if (lock := trying(folder.try_lock)) is None:
        raise UsageError(
            "The run still has a coordinator, so it can't be extended yet. "
            "Wait until the run ends, and quit any TUI that still shows it."
        )
    try:
        state = folder.snapshot.fold().state
        command = Extend(rounds, _history(folder, state, range_) if range_ else (), max_time, max_cost)
        if not (reply := dry_run_command(state, command)).accepted:
            raise UsageError(reply.message)
        # This may move the run to another clone, so it comes last. The dry run has changed `state`.
        prepare_to_work(folder, folder.read_state(), may_learn_keys=True)
    except BaseException:
        lock.close()
        raise
    return lock, command, reply.message


def _history(folder: RunFolder, state: RunState, range_: str) -> tuple[Version, ...]:
    """Return the run's versions together with those in the git range `range_`, oldest first."""
    repository = open_repository(folder.config.project.repo)
    return tuple(extended_versions(repository, folder.config.versions, state.history, range_))
