"""Supervising one instance's agent: connecting, reconnecting after a break, and releasing it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable

import tenacity

from perftui.coordinator.agents.connection import AgentConnection
from perftui.coordinator.agents.shared_cpus import warn_of_shared_cpus
from perftui.coordinator.context import CoordinatorContext
from perftui.core.messages import Lost, Queued
from perftui.core.state.instance import RECONNECTING
from perftui.fleet.bootstrap import AgentOptions
from perftui.fleet.client import AgentClient, open_agent
from perftui.fleet.connectors.base import AllocationRequest, Connector
from perftui.model import events as ev
from perftui.model.errors import AgentFaultError, InstanceError
from perftui.model.status import InstanceState
from perftui_agent.stubs import agent_pb2 as pb

_FIRST_ATTEMPTS = 3
"""How many attempts a first connection gets. Reconnecting is limited by the time `fleet.grace` instead."""
_SHUTDOWN_SECONDS = 10.0
"""How long to keep trying to connect to an agent when the only purpose is to shut it down."""
_MIN_ATTEMPT_SECONDS = 2.0
"""The minimum time that each attempt to connect gets, even if that overruns the deadline."""


class AgentSupervisor:
    """Connects to an instance's agent, and reconnects after breaks until it is released or lost."""

    def __init__(
        self,
        name: str,
        connector: Connector,
        context: CoordinatorContext,
        give_up_machine: Callable[[bool], Awaitable[None]],
    ) -> None:
        """`give_up_machine` is `release_machine` for this instance, and takes only `is_final`."""
        self._give_up_machine = give_up_machine
        self._name = name
        self._connector = connector
        self._context = context
        self._task: asyncio.Task[None] | None = None
        self._connection: AgentConnection | None = None
        self._shutdown: asyncio.Future[bool] = asyncio.Future()
        """Resolves when the agent is to be shut down. Its value is whether to wipe the workspace."""
        state, instance = context.state, context.state.instances[name]
        is_sleeping = instance.state is InstanceState.SLEEPING
        is_cleaned_up = state.wrapped_up and not instance.unreached and not is_sleeping
        # An earlier coordinator may have died between starting an agent and connecting to it.
        may_be_started = state.epoch > 0 and is_sleeping
        self._has_agent = (state.shares.was_reached(name) or may_be_started) and not is_cleaned_up
        """Whether an agent or its workspace may still exist on the machine, and so need cleaning up."""
        self._wipe = False
        """Whether the next connection is to replace the agent and delete its workspace."""
        self._agent_is_silent = False
        """Whether the last attempt that reached the host got no answer from the agent there."""
        self._has_connected = self._is_queued = False
        self._machine_is_released = instance.released and is_cleaned_up
        self._is_reconnecting = False
        self._deadline: float | None = None
        """When to stop trying to connect, by the event loop's clock."""
        self._failures = 0
        """The number of attempts to connect that have failed in a row."""
        self._restarts = 0
        """How often the agent was found dead on reconnecting."""

    @property
    def is_idle(self) -> bool:
        """Whether the supervisor has nothing under way: no connection, no attempt at one, and no release."""
        return self._task is None or self._task.done()

    def connect(self, wipe: bool, accept_key: bool = False) -> None:
        self._connector.accepts_new_key = accept_key
        previous = self._task
        if previous and not self._shutdown.done():
            previous.cancel()
        self._shutdown, self._machine_is_released = asyncio.Future(), False
        self._task = self._context.spawn(self._supervise(previous, wipe, self._shutdown))

    def release(self, wipe: bool) -> None:
        """Shut the agent down, connecting to it first if necessary, and then release its machine."""
        if self.is_idle:
            self._shutdown = asyncio.Future()
        if self._shutdown.done():
            return
        self._shutdown.set_result(wipe)
        if self._task and (self._is_queued or not self._has_agent):
            self._task.cancel()
        elif self._has_agent and self.is_idle:
            self._task = self._context.spawn(self._supervise(None, False, self._shutdown))
        if not self._machine_is_released or self._context.state.instances[self._name].open_request:
            self._machine_is_released = wipe
            self._task = self._context.spawn(self._release_machine(self._task, self._shutdown, wipe))

    def finish_release(self) -> None:
        """Shut the agent down and release its machine, in case an earlier coordinator did not finish that."""
        if self._task is None and (self._has_agent or self._context.state.instances[self._name].open_request):
            self._shutdown.set_result(True)
            if self._has_agent:
                supervising = self._supervise(None, False, self._shutdown, may_be_gone=True)
                self._task = self._context.spawn(supervising)
            self._machine_is_released = True
            self._task = self._context.spawn(self._release_machine(self._task, self._shutdown, True))

    def leave_to_successor(self) -> None:
        """Disconnect from the agent, because a newer coordinator has taken over the run.

        A local agent is shut down instead, because a coordinator on another machine can't reach it.
        """
        if self._connector.is_controller:
            self.release(wipe=True)
        elif self._task:
            self._task.cancel()

    def sync(self) -> None:
        """Send the agent its queue again, if it is connected.

        Otherwise it gets the queue when it connects.
        """
        if self._connection:
            self._connection.queue_sync.sync()

    def acknowledge(self, tasks: Iterable[str]) -> None:
        """Tell the agent that the store has these tasks' results, so that it can delete its own copies.

        An agent that is not connected is not told, and reports those results again when it reconnects.
        """
        if self._connection:
            self._connection.acknowledge(tasks)

    async def _release_machine(
        self, previous: asyncio.Task[None] | None, shutdown: asyncio.Future[bool], is_final: bool
    ) -> None:
        if previous:
            await asyncio.wait([previous])
        if shutdown is self._shutdown:  # Otherwise the instance is wanted again.
            await self._give_up_machine(is_final)

    async def _supervise(
        self,
        previous: asyncio.Task[None] | None,
        wipe: bool,
        shutdown: asyncio.Future[bool],
        may_be_gone: bool = False,
    ) -> None:
        """Stay connected until the agent is shut down. If connecting fails, report the instance as lost."""
        if previous:
            await asyncio.wait([previous])
        self._wipe, self._restarts = wipe, 0
        self._report_status("recovering" if wipe else "connecting")
        try:
            try:
                await self._stay_connected(shutdown)
            except InstanceError as error:
                if not shutdown.done():
                    self._context.submit(Lost(self._name, str(error)))
                # The loss may itself have ended the run, and so have resolved `shutdown`.
                if not shutdown.done():
                    await self._give_up_machine(False)
                if not (shutdown.done() and (self._agent_is_silent or isinstance(error, AgentFaultError))):
                    raise
                await self._stay_connected(shutdown)
        except InstanceError as error:
            may_be_gone |= error.is_gone
            if shutdown.done() and self._context.state.shares.was_reached(self._name) and not may_be_gone:
                self._context.submit(ev.AgentUnreachable(self._name))
        finally:
            self._report_status("")

    async def _stay_connected(self, shutdown: asyncio.Future[bool]) -> None:
        # The end of a run does not wait long for an instance that was given up before.
        self._deadline = _now() + _SHUTDOWN_SECONDS if shutdown.done() else None
        self._is_reconnecting, self._failures = False, 0
        instance = self._context.state.instances[self._name]
        was_working = instance.state is not InstanceState.SLEEPING and not self._has_connected
        if was_working and instance.open_request and not shutdown.done():
            # Giving up ends the machine, which may hold results from while the run had no coordinator.
            self._is_reconnecting, self._deadline = True, _now() + self._context.config.fleet.grace
        async for attempt in tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(self._should_retry), wait=self._retry_delay, reraise=True
        ):
            with attempt:
                # A frozen agent can't be shut down, only replaced. Its results survive that.
                self._wipe |= shutdown.done() and self._agent_is_silent
                await self._acquire_machine(shutdown)
                await self._run_connection(shutdown)

    def _retry_delay(self, _: object) -> float:
        seconds = min(0.25 * 2.0 ** min(self._failures, 8), 5.0)
        if self._deadline is None:
            return seconds
        return min(seconds, max(self._deadline - _now() - _MIN_ATTEMPT_SECONDS, 0.25))

    def _should_retry(self, error: BaseException) -> bool:
        if not isinstance(error, InstanceError) or not error.is_transient:
            return False
        self._failures += 1
        if self._is_reconnecting:
            self._report_status(f"{error}{RECONNECTING}")
        elif self._failures >= _FIRST_ATTEMPTS or isinstance(error.__cause__, TimeoutError):
            return False  # After a timeout, further attempts would only delay the host's work.
        return self._deadline is None or _now() < self._deadline

    async def _acquire_machine(self, shutdown: asyncio.Future[bool]) -> None:
        def report_wait(reason: str) -> None:
            self._is_queued = True
            self._context.submit(Queued(self._name, reason))

        done = self._context.state.shares.of(self._name).measured
        try:
            if await self._connector.acquire(
                AllocationRequest(lambda: not shutdown.done(), done, report_wait)
            ):
                self._is_reconnecting, self._deadline, self._restarts = False, None, 0
        finally:
            self._is_queued = False

    async def _run_connection(self, shutdown: asyncio.Future[bool]) -> None:
        context = self._context
        async with self._open_agent() as (agent, introduction):
            if agent.is_new and self._is_reconnecting and not self._wipe:
                self._restarts += 1
            self._wipe, self._failures = False, 0
            placement = self._connector.placement
            facts = {**introduction.facts, **placement.facts}
            context.submit(
                ev.AgentConnected(
                    self._name, introduction.workspace_id, introduction.time, facts, agent.is_new
                )
            )
            warn_of_shared_cpus(context, self._name)
            if not self._has_connected:
                self._has_connected = True
                context.collect_unjournalled(self._name)
            self._report_status("", connected=True)
            self._connection = AgentConnection(self._name, agent, introduction, placement, context)
            if self._restarts > 1:
                # The loss is reported while connected, so that the new agent can still be shut down.
                reason = "its agent died twice; check whether the instance ran out of memory, then recover it"
                context.submit(Lost(self._name, reason))
                with contextlib.suppress(asyncio.InvalidStateError):
                    shutdown.set_result(False)
            try:
                await self._connection.run(shutdown)
                self._has_agent = not shutdown.result()
            finally:
                self._connection = None
                self._is_reconnecting, self._deadline = True, _now() + context.config.fleet.grace

    @contextlib.asynccontextmanager
    async def _open_agent(self) -> AsyncIterator[tuple[AgentClient, pb.Introduction]]:
        """Connect to the agent, and yield its client and its introduction.

        The deadline for connecting limits the waits for the host and for a running agent to answer. Starting
        a new agent may take longer.
        """
        context, timeout = self._context, asyncio.timeout_at(self._attempt_deadline())

        def on_host_reached(status: str) -> None:
            if not timeout.expired():
                timeout.reschedule(None)
            self._has_agent = True
            self._report_status(status)

        fleet, run = context.config.fleet, context.state.manifest.reference
        options = AgentOptions(run, self._name, self._wipe, fleet.lease, fleet.cache_size)
        epoch, runtimes = context.state.epoch, context.caches.runtimes
        async with contextlib.AsyncExitStack() as stack:
            try:
                async with timeout:
                    opening = open_agent(self._connector, options, epoch, runtimes, on_host_reached)
                    agent = await stack.enter_async_context(opening)
                    timeout.reschedule(None if agent.is_new else self._attempt_deadline())
                    self._agent_is_silent = True
                    introduction = await agent.hello(context.secrets, context.config)
                    self._agent_is_silent = False
            except TimeoutError as error:
                silent = "the agent" if self._agent_is_silent else "the host"
                raise InstanceError(f"{silent} does not answer", is_transient=True) from error
            yield agent, introduction

    def _attempt_deadline(self) -> float | None:
        return None if self._deadline is None else max(self._deadline, _now() + _MIN_ATTEMPT_SECONDS)

    def _report_status(self, status: str, connected: bool = False) -> None:
        self._context.submit(ev.ConnectionStatus(self._name, status, connected))


def _now() -> float:
    return asyncio.get_running_loop().time()
