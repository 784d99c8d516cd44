"""One connection to an agent: feeding it work, and taking in its reports."""

import asyncio
import contextlib
from collections.abc import Coroutine, Iterable
from itertools import islice
from typing import Any, Protocol

from perftui.config.schema import Config
from perftui.fleet.client import AgentClient
from perftui.fleet.runtime import RuntimeCache
from perftui.model import events as ev
from perftui.model.errors import InstanceError, StoreError
from perftui.planning.queue import Item, queue_of
from perftui.run.outbox import STORE_THREADS, Outbox
from perftui.run.signals import Stimulus
from perftui.run.state import RunState
from perftui.run.tasks import TaskWriter
from perftui.store.blobs import BlobCache
from perftui.store.records import RunRecords
from perftui_agent.stubs import agent_pb2 as pb

_HORIZONS = (32, 1024, 20_000)
"""How many tasks the agent gets, step by step: a few to start at once, then enough to go on alone."""
_UPLOAD_SLOTS = 12
_REPORTS_PER_SECOND = 800
_STORE_PATIENCE = 20.0


class Hub(Protocol):
    """What links and visits need of the coordinator."""

    state: RunState
    config: Config
    secrets: dict[str, str]
    runtimes: RuntimeCache
    blobs: BlobCache
    writer: TaskWriter
    records: RunRecords
    outbox: Outbox

    def submit(self, stimulus: Stimulus) -> object: ...

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]: ...

    async def take_report(self, instance: str, report: pb.Report) -> list[str]:
        """Returns the tasks of the report's results."""


class Visit:
    def __init__(self, name: str, agent: AgentClient, introduction: pb.Introduction, hub: Hub) -> None:
        self._name = name
        self._agent = agent
        self._introduction = introduction
        self._hub = hub
        self._held: dict[str, Item] = {}
        """What the agent was last given, less what it has reported."""
        self._is_cut_short = False
        self._to_settle: list[str] = []
        self._queue_changed, self._stored, self._low_on_slots = (
            asyncio.Event(),
            asyncio.Event(),
            asyncio.Event(),
        )
        self._settled: set[str] | None = None
        """Kept only while parting."""
        self.sync()

    def sync(self) -> None:
        self._queue_changed.set()

    def settle(self, tasks: Iterable[str]) -> None:
        self._to_settle += tasks
        self._stored.set()

    async def run(self, parting: asyncio.Future[bool]) -> None:
        """Returns once the agent is sent away."""
        try:
            duties = (self._read(), self._settle(), self._agent.await_silence(), self._serve(parting))
            await _until_first_ends(*duties)
        finally:
            self._hub.outbox.expect_direct(self._name, False)
        await self._agent.exit(wipe=parting.result())

    async def _serve(self, parting: asyncio.Future[bool]) -> None:
        if not parting.done():
            await _until_first_ends(self._feed(), self._issue_slots(), _resolved(parting))
        self._settled = set()
        unsettled = set(await self._agent.halt())
        self._hub.outbox.expect_direct(self._name, False)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_STORE_PATIENCE):
                while unsettled - self._settled:
                    self._hub.outbox.hurry(self._name)
                    await asyncio.sleep(0.02)

    async def _read(self) -> None:
        hub = self._hub
        interval = max(0.05, len(hub.state.instances) / _REPORTS_PER_SECOND)
        async for report in self._agent.watch(interval):
            # Shielded, so that a result is either spooled and journalled, or neither.
            for task in await asyncio.shield(hub.take_report(self._name, report)):
                self._held.pop(task, None)
            if report.trouble and self._settled is None:
                raise InstanceError(f"{report.trouble}. Free some space or mend that, then retry")
            if self._is_cut_short and len(self._held) < _HORIZONS[-1] // 2:
                self._is_cut_short = False
                self.sync()
            if report.upload_slots < _UPLOAD_SLOTS // 2:
                self._low_on_slots.set()

    async def _feed(self) -> None:
        while True:
            await self._queue_changed.wait()
            self._queue_changed.clear()
            for horizon in _HORIZONS:
                if horizon >= len(self._held) and await self._send_queue(horizon) < horizon:
                    break
            else:
                self._is_cut_short = True

    async def _send_queue(self, horizon: int) -> int:
        hub = self._hub
        lane = hub.state.board.lanes[self._name]
        items = {item.id: item for item in islice(queue_of(lane, bool(hub.config.fleet.setup)), horizon)}
        new = [item for item in items.values() if self._held.get(item.id) != item]
        tasks = await asyncio.to_thread(hub.writer.write, new, self._introduction) if new else []
        self._held = dict(items)
        if missing := await self._agent.set_queue(items, tasks):
            hub.submit(ev.Noted(self._name, "receiving sources", connected=True))
            await self._agent.put_blobs([hub.blobs.path(digest) for digest in missing])
            hub.submit(ev.Noted(self._name, "", connected=True))
        return len(items)

    async def _settle(self) -> None:
        while True:
            await self._stored.wait()
            self._stored.clear()
            tasks, self._to_settle = self._to_settle, []
            await self._agent.settle(tasks)
            if self._settled is not None:
                self._settled.update(tasks)

    async def _issue_slots(self) -> None:
        records, issued, loop = self._hub.records, 0, asyncio.get_running_loop()
        while True:
            await self._low_on_slots.wait()
            try:
                for _ in range(_UPLOAD_SLOTS // 2):
                    name = records.new_bundle_name(self._name)
                    if (
                        url := await loop.run_in_executor(STORE_THREADS, records.bucket.upload_url, name)
                    ) is None:
                        await asyncio.Future()  # This kind of store has no upload URLs.
                    await self._agent.settle((), [pb.UploadSlot(object=name, url=url)])
                    if (issued := issued + 1) == 1:
                        self._hub.outbox.expect_direct(self._name, True)
            except StoreError:
                await asyncio.sleep(15.0)  # The outbox shows what is wrong with the store.
            self._low_on_slots.clear()


async def _resolved(future: asyncio.Future[bool]) -> None:
    await asyncio.shield(future)


async def _until_first_ends(*duties: Coroutine[Any, Any, None]) -> None:
    tasks = [asyncio.create_task(duty) for duty in duties]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        if task.cancelled():  # How grpc.aio ends a call whose channel went away.
            raise InstanceError("the connection to the agent broke", passing=True)
        task.result()
