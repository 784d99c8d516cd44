"""The coordinator, which sends messages to a run's state machine and carries out its instructions."""

import asyncio
import contextlib
import time
from collections.abc import Coroutine
from typing import Any

from perftui.coordinator.agents.supervisors import Supervisors
from perftui.coordinator.computations import Computations
from perftui.coordinator.context import open_caches
from perftui.coordinator.failure import explain_failure
from perftui.coordinator.hooks import CoordinatorHooks, Listener
from perftui.coordinator.inventory import InventorySync
from perftui.coordinator.long_run import can_estimate, long_run_warning
from perftui.coordinator.publisher import EventPublisher
from perftui.coordinator.results.receiver import ResultReceiver
from perftui.coordinator.results.uploader import ResultUploader
from perftui.coordinator.store_retries import while_store_fails
from perftui.coordinator.tasks.builder import TaskBuilder
from perftui.coordinator.tasks.project import Project
from perftui.core import messages as msg
from perftui.core.machine import StateMachine
from perftui.core.state.run import RunState
from perftui.model import events as ev
from perftui.model.commands import CancelRun, Command, ConnectingCommand, Extend, Reply
from perftui.model.errors import PerftuiError, StoreError, SupersededError, UsageError
from perftui.model.status import RunStatus
from perftui.model.text import count
from perftui.runs.caches import caches_in_use, trim_caches
from perftui.runs.create.new_run import read_secrets
from perftui.runs.folder import RunFolder
from perftui.runs.journal import Journal
from perftui.runs.log_files import fold_with_output
from perftui.runs.relocate import prepare_to_work
from perftui.runs.sizing.earlier_runs import save_run
from perftui_agent.stubs import agent_pb2 as pb

_SUPERSEDED_SECONDS = 60.0
"""How long a coordinator that another has replaced waits for its local agents to shut down."""
_FAST_TICK_SECONDS, _SLOW_TICK_SECONDS = 0.25, 1.0
"""The shortest and the longest time between two `Tick` messages. They slow down while nothing happens."""
_PACKED_AHEAD = 20
"""How many of the oldest versions have their sources packed in advance, while the agents are connecting."""


class Coordinator:
    """Drives one run, until `close` is called or an error stops it. It implements `CoordinatorContext`."""

    def __init__(
        self, folder: RunFolder, state: RunState, hooks: CoordinatorHooks, first_command: Command | None
    ) -> None:
        """Prepare to coordinate the run, and claim the next epoch (coordinator number) in the store.

        This call is blocking. `state` must have been read from `folder`, and the caller must hold that
        folder's lock.
        """
        if state.epoch and folder.catch_up(state.epoch):
            state = fold_with_output(folder).state
        has_ended = state.ending is not None and not state.ending.interrupted
        only_stops = isinstance(first_command, CancelRun) or (has_ended and first_command is None)
        if not only_stops:
            with caches_in_use():
                prepare_to_work(folder, state, may_learn_keys=hooks.ask is not None)
        self.folder, self.config = folder, folder.config
        self.state = state = state.with_manifest(folder.manifest)
        self.secrets = {} if only_stops else read_secrets(self.config)
        self.failure: PerftuiError | None = None
        self.stopped = asyncio.Event()
        epoch = folder.records.claim_epoch(state.epoch)
        self.publisher = EventPublisher(folder, state, epoch, self.stopped.is_set, self._fail)
        self.caches = open_caches(folder)
        self.task_builder = TaskBuilder(state, Project(state.manifest, self.config, self.caches.blobs))
        self.uploader = ResultUploader(folder.records, self.publisher.record, self._on_stored)
        self._hooks = hooks
        self._started = msg.Started(epoch, command=first_command)
        self._machine = StateMachine(state)
        self._computations = Computations(folder)
        self._supervisors = Supervisors(self, hooks.ask)
        self._receiver = ResultReceiver(self, self._supervisors.is_idle)
        self._tasks: set[asyncio.Task[None]] = set()
        self._wrapping_up: asyncio.Task[None] | None = None

    @property
    def journal(self) -> Journal:
        return self.publisher.journal

    @property
    def listeners(self) -> list[Listener]:
        """The callbacks that are called with each list of new events. To subscribe, append to this list."""
        return self.publisher.listeners

    async def start(self) -> None:
        """Take the run over, and start its work in the background."""
        self._supervisors.start()
        await self._receiver.start(self._started)
        self._supervisors.finish_releases()
        self.spawn(self.publisher.checkpoints.run())
        self.spawn(self.folder.snapshot.keep_current())
        self.spawn(self._tick())
        if self.config.fleet.inventory:
            self.spawn(InventorySync(self, self._supervisors.inventory).run())
        if self.state.status is RunStatus.RUNNING:
            self.spawn(self._pack_ahead())
        if self._started.epoch == 1:
            self._supervisors.warn_of_crowding()
            self.spawn(self._warn_if_long())

    async def close(self) -> None:
        """Stop coordinating. The agents keep working on the tasks that they were already sent."""
        self.stopped.set()
        try:
            if isinstance(self.failure, SupersededError):
                await self._leave_to_successor()
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
        if not self.failure and not self.uploader.failing_since:
            with contextlib.suppress(StoreError, SupersededError):
                await self.publisher.checkpoints.write()
        self.journal.close()

    def submit(self, message: msg.Message) -> Reply | None:
        """Have the state machine handle a message, and carry out its instructions.

        Return its reply if the message is a command, or else None. Once the coordinator has stopped, do
        nothing and return None.
        """
        if self.stopped.is_set():
            return None
        command = message.command if isinstance(message, msg.Started) else message
        if isinstance(command, ConnectingCommand | Extend) and not self.secrets:
            try:
                self.secrets = read_secrets(self.config)
            except UsageError as error:
                return Reply(False, str(error))
        events, instructions, reply = self._machine.handle(message, time.time())
        self.publisher.publish(events)
        if self._supervisors.add_new():
            self._supervisors.warn_of_crowding()
        if self._wrapping_up and self.state.status is RunStatus.RUNNING:
            self._wrapping_up.cancel()
            self._wrapping_up = None
        # If the events could not be journalled, the coordinator has stopped, and must not act on them.
        if not self.stopped.is_set():
            accepts_keys = isinstance(command, ConnectingCommand) and command.accept_keys
            for instruction in instructions:
                self._carry_out(instruction, accepts_keys)
        return reply

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_task_done)
        return task

    def collect_unjournalled(self, instance: str) -> None:
        # An older coordinator may have stored this agent's results, up to the moment that it connected here.
        if self._started.epoch > 1:
            self.spawn(self._receiver.collect_unjournalled(instance))

    async def receive_report(self, instance: str, report: pb.Report) -> list[str]:
        return await self._receiver.receive_report(instance, report)

    def _carry_out(self, instruction: msg.Instruction, accepts_keys: bool) -> None:
        match instruction:
            case msg.Connect():
                self._supervisors[instruction.instance].connect(instruction.wipe, accepts_keys)
            case msg.Sync():
                self._supervisors[instruction.instance].sync()
            case msg.Release():
                self._supervisors[instruction.instance].release(instruction.wipe)
            case msg.Compute():
                self.spawn(self._compute(instruction.request))
            case msg.WrapUp():
                self._wrapping_up = self.spawn(self._wrap_up())

    async def _compute(self, request: msg.Request) -> None:
        self.submit(await asyncio.to_thread(self._computations.compute, request))

    async def _pack_ahead(self) -> None:
        for version in self.state.plan.timeline[:_PACKED_AHEAD]:
            await self.task_builder.pack_sources(version)

    async def _warn_if_long(self) -> None:
        while not can_estimate(self.state):
            await asyncio.sleep(_SLOW_TICK_SECONDS)
        if self.state.status is RunStatus.RUNNING and (warning := long_run_warning(self.state, self.config)):
            self.publisher.record(ev.Warned(warning))

    async def _tick(self) -> None:
        while True:
            quiet = time.time() - self.state.progress.last_activity
            await asyncio.sleep(min(max(quiet / 4, _FAST_TICK_SECONDS), _SLOW_TICK_SECONDS))
            self.folder.manifest_file.stat()  # This fails if the run's folder was deleted.
            self.submit(msg.Tick())
            if self._store_is_down() and not self.state.progress.open:
                self.submit(msg.Interrupted("the store can't be written"))

    def _on_stored(self, instance: str, tasks: list[str]) -> None:
        self._supervisors[instance].acknowledge(tasks)
        self.submit(ev.Backlog(instance, self.uploader.backlog(instance)))

    def _store_is_down(self) -> bool:
        since = self.uploader.failing_since
        return since is not None and asyncio.get_running_loop().time() - since > self.config.fleet.grace

    async def _await_shutdown(self) -> bool:
        """Wait for the agents to shut down, and return whether the store has all their results."""
        while not (are_gone := self._supervisors.are_all_idle) or self.uploader.backlog():
            if are_gone and self._store_is_down():
                return False
            for name in self.state.instances:
                self.uploader.flush(name)
            await asyncio.sleep(0.02)
        return True

    async def _leave_to_successor(self) -> None:
        self._supervisors.leave_to_successor()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_SUPERSEDED_SECONDS):
                await self._await_shutdown()

    async def _wrap_up(self) -> None:
        if not await self._await_shutdown():
            raise StoreError(
                f"{self.uploader.last_error} {count(self.uploader.backlog(), 'result')} could not be stored. "
                f"The results are kept in {self.folder.spool}. "
                f"To store them, run `perftui attach {self.state.manifest.reference}`."
            )
        await self._receiver.await_results_check()
        async for attempt in while_store_fails(self.config.fleet.grace):
            with attempt:
                await self.publisher.checkpoints.write()
                await asyncio.to_thread(self._hooks.on_end, self.folder)
        save_run(self.config, self.state)
        await asyncio.to_thread(self.caches.artifacts.trim)
        await asyncio.to_thread(trim_caches)
        self._wrapping_up = None
        self.publisher.record(ev.WrappedUp())

    def _on_task_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        self.failure = self.failure or explain_failure(error, self.folder)
        self.stopped.set()
