"""The thread that works through the queue, one task at a time."""

from __future__ import annotations

import collections
import contextlib
import itertools
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from perftui_agent import processes
from perftui_agent.archives import blob_path
from perftui_agent.caches.eviction import mark_used
from perftui_agent.execution import Execution
from perftui_agent.listing import QUALIFIED_SUFFIX, listed_names, qualified_names
from perftui_agent.lockstep.group import GroupExecution
from perftui_agent.lockstep.history import BenchmarkHistory
from perftui_agent.lockstep.member import GroupState
from perftui_agent.lockstep.repeats import RepeatedExecution
from perftui_agent.lockstep.servers import ServerPool
from perftui_agent.machine.errors import SettingError
from perftui_agent.machine_lock import MachineLock
from perftui_agent.output import LiveLog, read_output
from perftui_agent.placement import PlacementCheck
from perftui_agent.result_store import ResultStore
from perftui_agent.stubs.agent_pb2 import Input, Task
from perftui_agent.uploads.uploader import Uploader
from perftui_agent.workspace import Workspace

_FETCH_WAIT_SECONDS = 5.0
"""How long timed tasks wait for the coordinator to start fetching a new artifact."""
_IDLE_SERVER_SECONDS = 5.0
"""How long lockstep's servers keep their memory while the agent has nothing to do."""
_LOCK_POLL_SECONDS, _CONTENDED_POLL_SECONDS = 0.002, 0.05
"""The time between tries for the machine lock: normally, and while another run is known to hold it."""


class Executor:
    """The task queue, and the thread that runs it. The public methods may be called from other threads."""

    def __init__(
        self,
        workspace: Workspace,
        result_store: ResultStore,
        machine_lock: MachineLock,
        on_change: Callable[[], None],
    ) -> None:
        self.log = LiveLog()
        self.uploader = Uploader(result_store, on_change)
        self.machine_lock = machine_lock
        self.env: dict[str, str] = {}
        self.secrets: dict[str, str] = {}
        self.execution: Execution | GroupExecution | RepeatedExecution | None = None
        """The execution of the task that is running now, or None."""
        self.has_coordinator = False
        """Whether a coordinator is connected and receiving the agent's reports."""
        self.fatal_error = ""
        """Why the agent can't work, such as a full disk, or "" if it can."""
        self.idle_since: float | None = time.monotonic()
        """The monotonic time since which no task could be started, or None while there is work."""
        self._workspace = workspace
        self._result_store = result_store
        self._on_change = on_change
        self._changed = threading.Condition()
        self._queue: collections.deque[Task] = collections.deque()
        self._transfers = 0
        self._deadline = math.inf
        self._awaits_fetch_until = 0.0
        self._stopping = False
        self._kept_sessions: set[int] = set()
        """The Unix session ids of the processes that a setup task has left running on purpose."""
        self._placement = PlacementCheck()
        self._used_blobs: set[str] = set()
        self._listings: dict[str, tuple[tuple[str, ...], set[str]]] = {}
        """A cache of the files that list benchmarks: by path, the tasks that wrote it and the names in it."""
        self._servers = ServerPool()
        self._histories: dict[str, BenchmarkHistory] = collections.defaultdict(BenchmarkHistory)
        self._thread = threading.Thread(target=self._work, name="worker", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def set_queue(self, order: Sequence[str], tasks: Iterable[Task], seconds_allowed: float) -> list[str]:
        """Replace the queue, and return the digests of the blobs that it needs and the instance lacks.

        The blob that is needed first comes first. `order` has the ids of all the tasks to queue, and `tasks`
        only has to hold those that are new or changed.
        """
        with self._changed:
            known = {task.id: task for task in itertools.chain(self._queue, tasks)}
            execution = self.execution
            running = execution.task.id if isinstance(execution, Execution) and not execution.halted else None
            wanted = (name for name in order if name != running and name not in self._result_store.outcomes)
            self._queue = collections.deque(known[name] for name in wanted if name in known)
            self._deadline = time.monotonic() + seconds_allowed if seconds_allowed else math.inf
            needed = {layer.digest: layer for task in self._queue for layer in task.inputs}
            in_use = {layer.digest for layer in self.execution.task.inputs} if self.execution else set()
            for blob in self._workspace.inbox.glob("[!.]*"):
                if blob.name not in needed and blob.name not in in_use:
                    blob.unlink()
            self._changed.notify_all()
        return [digest for digest, layer in needed.items() if not self.reserve_blob(digest, layer.transient)]

    def reserve_blob(self, digest: str, transient: bool = False) -> bool:
        """Return whether the instance has a blob, and protect it from eviction while this agent runs."""
        path = blob_path(self._workspace.blob_folder(transient), digest)
        if digest in self._used_blobs:
            return path.exists()
        self._used_blobs.add(digest)
        return mark_used(path)

    def enforce_deadline(self) -> None:
        """Drop all work if the queue's time limit has passed and no coordinator is connected."""
        if not self.has_coordinator and time.monotonic() > self._deadline:
            with self._changed:
                self._queue.clear()
                if self.execution is not None:
                    self.execution.halt()

    def wake(self) -> None:
        """Make the thread check again whether a task can start."""
        with self._changed:
            self._changed.notify_all()

    def halt(self) -> None:
        """Empty the queue and stop the running task. The call returns once that task has ended."""
        with self._changed:
            self._queue.clear()
            if (execution := self.execution) is not None:
                execution.halt()
                self._changed.wait_for(lambda: self.execution is not execution)

    def stop(self) -> None:
        """Stop all work, and wait until the executor's thread has ended."""
        self._stopping = True
        self.uploader.stop()
        self.halt()
        self.wake()
        self._thread.join()

    @contextlib.contextmanager
    def transfer(self, is_fetch: bool = False) -> Iterator[None]:
        """Keep timed tasks from starting while a file is transferred.

        A timed task may already be running, so call `wait_for_timed_task` next.
        """
        with self._changed:
            self._transfers += 1
            if is_fetch:
                self._awaits_fetch_until = 0.0
        try:
            yield
        finally:
            with self._changed:
                self._transfers -= 1
                self._changed.notify_all()

    def wait_for_timed_task(self, timeout: float) -> bool:
        """Wait until no timed task is running. Returns False if the timeout comes first."""
        with self._changed:
            return self._changed.wait_for(lambda: not (self.execution and self.execution.task.timed), timeout)

    def _work(self) -> None:
        while not self._stopping:
            try:
                self._step()
            except SettingError as error:
                self._fail(error.cause, error.cure)
            except OSError as error:
                path = error.filename or self._workspace.folder
                self._fail(f"can't write or read {path}: {error.strerror}")
            except Exception as error:
                self._fail(f"the agent failed: {error!r}")
        with contextlib.suppress(OSError):
            self._servers.clear()
        processes.end_descendants(frozenset())

    def _fail(self, cause: str, cure: str = "Free some space or fix the cause, then retry") -> None:
        """Drop all work, and report to the coordinator why the agent can't continue."""
        with self._changed:
            self.fatal_error = self.log.masker.log(f"{cause}. {cure}")
            self._queue.clear()
            self.execution = None
            self._changed.notify_all()
        self._on_change()

    def _step(self) -> None:
        """Upload results if that is due, and then run the next task, or wait briefly if none can start."""
        self.uploader.upload_if_due(not self._queue, self.has_coordinator)
        if self.idle_since and time.monotonic() - self.idle_since > _IDLE_SERVER_SECONDS:
            self._servers.clear()
        with self._changed:
            index, task = self._find_next()
            if task is None:
                self.machine_lock.release()
                self.idle_since = self.idle_since or time.monotonic()
                self._changed.wait(1.0)
                return
            self.idle_since = None
            if self._should_drop(task):
                del self._queue[index]
                return
            if not self.machine_lock.try_acquire():
                self._changed.wait(
                    _CONTENDED_POLL_SECONDS if self.machine_lock.waits_for else _LOCK_POLL_SECONDS
                )
                return
            execution: Execution | GroupExecution | RepeatedExecution
            if group := self._lockstep_group(index, task):
                # Its tasks stay in the queue, because it may leave some of them to be measured on their own.
                self.execution = execution = self._group_execution(group)
            else:
                del self._queue[index]
                self.execution = execution = self._ordinary_execution(task)
        self._on_change()
        try:
            self._placement.run_before(task, {**self.env, **self.secrets})
            if isinstance(execution, Execution):
                results = self._run_ordinary(execution)
            else:
                results = execution.run(self._kept_sessions)
        finally:
            self.machine_lock.release()
        for result in results:
            self.uploader.expect_result()
            self._result_store.record(result)
        with self._changed:
            self.execution = None
            self._changed.notify_all()
        self._on_change()

    def _ordinary_execution(self, task: Task) -> Execution:
        return Execution(task, self._workspace, self.log, self.env, self.secrets)

    def _run_ordinary(self, execution: Execution) -> list[dict[str, Any]]:
        """Run a single task, and return its result, or nothing if it was halted."""
        # The task may replace a version that a server has imported, and its memory limit would count theirs.
        self._servers.clear()
        task, result = execution.task, execution.run(self._kept_sessions)
        if result["artifact"]:
            self._awaits_fetch_until = time.monotonic() + _FETCH_WAIT_SECONDS
        if task.keep_processes:
            self._kept_sessions = processes.live_sessions()
            result["left_processes"] = bool(self._kept_sessions)
        if task.lockstep.group and result["outcome"] == "ok":
            history = self._histories[task.lockstep.benchmark]
            result.update(history.describe_alone(task))
        # A task that finished before the halt reached it still counts.
        return [result] if not execution.halted or execution.completed else []

    def _lockstep_group(self, index: int, task: Task) -> list[Task]:
        """Return the tasks to measure in lockstep, from `task` at this index on, or [] if it runs alone."""
        if not (name := task.lockstep.group):
            return []
        history = self._histories[task.lockstep.benchmark]
        following = itertools.islice(self._queue, index, None)
        block = list(itertools.takewhile(lambda each: each.lockstep.group == name, following))
        history.note_group(block)
        if history.excludes(task):
            return []
        group = [
            each
            for each in block
            if each.id not in self._result_store.outcomes
            and self._can_start(each)
            and not self._should_drop(each)
        ]
        return group if group and group[0] is task and history.allows(name, len(group)) else []

    def _group_execution(self, group: list[Task]) -> GroupExecution | RepeatedExecution:
        history, env = self._histories[group[0].lockstep.benchmark], {**self.env, **self.secrets}
        if group[0].lockstep.is_timed_outside:
            return RepeatedExecution(group, self._workspace, self.log, history, env, self.machine_lock.folder)
        state = GroupState(self._workspace, self.log, self._servers, self._kept_sessions)
        return GroupExecution(group, state, history, self._ordinary_execution, env, self.machine_lock.folder)

    def _find_next(self) -> tuple[int, Task | None]:
        """Return the next task to run, as (index in the queue, task), or (0, None) if none can start.

        With a coordinator, tasks run strictly in order, because the coordinator can send any archive that the
        first task lacks. Without one, the first task that can start is taken. If a task can't start, the
        substitute in its `fallback` field may run in its place.
        """
        while self._queue and self._queue[0].id in self._result_store.outcomes:
            self._queue.popleft()
        for index, task in enumerate(itertools.islice(self._queue, 1 if self.has_coordinator else None)):
            candidates = [task]
            if task.fallback.id and not self.has_coordinator:
                candidates.append(task.fallback)
            for candidate in candidates:
                if candidate.id not in self._result_store.outcomes and self._can_start(candidate):
                    return index, candidate
        return 0, None

    def _can_start(self, task: Task) -> bool:
        # Other instances are waiting for a new artifact, and a timed task would delay its transfer until the
        # task ends.
        awaits_fetch = self.has_coordinator and time.monotonic() < self._awaits_fetch_until
        return (
            not (task.timed and (self._transfers or awaits_fetch))
            and not (task.only_alone and self.has_coordinator)
            and all(need in self._result_store.outcomes for need in task.needs)
            and all(self._has_blob(layer) for layer in task.inputs)
        )

    def _has_blob(self, layer: Input) -> bool:
        return blob_path(self._workspace.blob_folder(layer.transient), layer.digest).exists()

    def _should_drop(self, task: Task) -> bool:
        """Return whether to drop a task from the queue without running it.

        It is dropped if the task `unless` has run, if a task that it needs has failed, or if its version
        does not list its benchmark.

        A dropped task leaves no result, as the coordinator reaches the same conclusion from the earlier
        results.
        """
        outcomes = self._result_store.outcomes
        if task.unless in outcomes or any(outcomes[need] != "ok" for need in task.needs):
            return True
        return bool(task.listed_in) and self._listing(task).isdisjoint(task.listed_as.split("\n"))

    def _listing(self, task: Task) -> set[str]:
        """Return the benchmark names in the file `task.listed_in`, and any qualified names beside it.

        Secrets are masked in them, so that they equal the names that the coordinator received.
        """
        file = task.listed_in
        made_by, names = self._listings.get(file, (None, set()))
        if made_by != tuple(task.needs):
            text = read_output(self._workspace.inside(file))
            names = set(listed_names(self.log.masker.result(text, is_listing=True)))
            if (qualified := self._workspace.inside(file + QUALIFIED_SUFFIX)).is_file():
                text = self.log.masker.result(read_output(qualified), is_listing=True)
                names.update(qualified_names(text).values())
            if len(self._listings) >= 64:
                self._listings.clear()
            self._listings[file] = (tuple(task.needs), names)
        return names
