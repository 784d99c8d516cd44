"""Starting the members of a group, and getting each one ready to be timed."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

from perftui_agent.execution import INPUT_ERRORS, unpack_inputs
from perftui_agent.lockstep.command import Command
from perftui_agent.lockstep.conflicts import ConflictFinder
from perftui_agent.lockstep.cores import reserve_capacity
from perftui_agent.lockstep.errors import MemberEndedError, UnsuitedError
from perftui_agent.lockstep.history import BenchmarkHistory, version_of
from perftui_agent.lockstep.layout import HASH_SEED_VARIABLE, layout_variables, new_seed
from perftui_agent.lockstep.member import GroupState, Member
from perftui_agent.lockstep.memory import has_room
from perftui_agent.lockstep.timing.interrupted import warm_up_with_runs
from perftui_agent.lockstep.timing.warm_up import Behaviour, take_turns_alone, warm_up
from perftui_agent.machine import cgroups
from perftui_agent.stubs.agent_pb2 import Task

_FIRST_WARMUP = 0.04
"""The seconds for which the first two members of a benchmark warm up, so that conflicts have time to show."""
_LONGEST_GROUP = 600.0
"""The seconds that a group of more than two may take. Its results come at its end, so a halt loses all."""


class MemberStarter:
    """Starts a member for each task of a group, and warms it up.

    Its methods raise `UnsuitedError` if the members conflict, or need too much memory or time together.
    """

    def __init__(
        self,
        tasks: Sequence[Task],
        state: GroupState,
        history: BenchmarkHistory,
        conflicts: ConflictFinder,
        env: dict[str, str],
        lock_folder: Path,
    ) -> None:
        self._tasks, self._state, self._history = tasks, state, history
        self._conflicts, self._env, self._lock_folder = conflicts, env, lock_folder
        self.behaviours: dict[Member, Behaviour] = {}
        """What the warm-up has shown of each member that waits to be timed."""
        self.has_overlapped = False
        """Whether some members have warmed themselves up at the same time."""
        self._has_new_version = len(tasks) > 1 and not history.watched.issuperset(map(version_of, tasks))
        """Whether some version has never run with another. A conflict takes two, so all are then watched."""
        self._peak = 0
        """The most bytes that a member has needed when it asked for turns."""
        self._memory_groups = cgroups.recent_memory_groups()

    def start_all(self) -> None:
        """Start the members one after another, and warm them up.

        Only members that warm themselves up can do so at the same time, and only on cores that are free.
        """
        state, seed = self._state, new_seed()
        # Until the program has taken turns, this may be an ordinary round, which is left as it is.
        env = {**layout_variables(seed), **self._env} if self._history.timed else self._env
        env = {**env, HASH_SEED_VARIABLE: str(seed)}

        def start_server(task: Task) -> Command:
            (step,) = task.steps
            return Command(step, {**self._env, **task.env, **step.env}, state.workspace, seed)

        if not self._history.most_versions:
            state.servers.start_ahead(self._tasks, start_server, lambda: state.is_halted)
        left = list(self._tasks)
        while left and not state.is_halted:
            self._check_memory()
            with contextlib.ExitStack() as stack:
                together = [self._start_member(left.pop(0), env, seed)]
                while (
                    left
                    and self._can_join(together)
                    and reserve_capacity(left[0].steps[0].cpus, self._lock_folder, stack)
                ):
                    together.append(self._start_member(left.pop(0), env, seed))
                    self.has_overlapped = True
                for member in together:
                    member.await_request()
            if not all(map(self._prepare, together)):
                return

    def _start_member(self, task: Task, env: dict[str, str], seed: int) -> Member:
        state = self._state
        state.log.add([f"── {task.title}"])
        member = Member(task, state)
        try:
            unpack_inputs(task, state.workspace)
        except INPUT_ERRORS as error:
            member.result.fail("failed", str(error))
            state.members.append(member)
        else:
            member.start(env, seed)
        return member

    def _can_join(self, warming: list[Member]) -> bool:
        """Return whether another task may start while these members warm up, provided that a core is free."""
        history, count = self._history, len(warming) + 1
        return (
            warming[-1].is_warming
            and not self._has_new_version
            and not (history.warms_up_alone or self._state.is_halted)
            and count <= (self._cpu_quota or count)
            and has_room(count * history.peak_memory, self._memory_groups)
        )

    @cached_property
    def _cpu_quota(self) -> float | None:
        return cgroups.cpu_quota()

    def _check_memory(self) -> None:
        """Raise `UnsuitedError` if there is no memory for one more member."""
        if self._peak and not has_room(self._peak, self._memory_groups):
            self._state.servers.clear()
            if not has_room(self._peak, self._memory_groups):
                fitting = sum(bool(member.request) for member in self._state.members)
                raise UnsuitedError(f"the instance's memory is too small for {fitting + 1} versions", fitting)

    def _prepare(self, member: Member) -> bool:
        """Warm up a member that has started, and return whether the remaining tasks should start too."""
        members, history = self._state.members, self._history
        self.warm_up(member)
        if member.request:
            self._peak = max(self._peak, member.tree.memory(b"VmHWM:"))
            history.peak_memory = max(history.peak_memory, self._peak)
            self._check_length(member)
        elif member.result.is_ok and not (member.has_taken_turns or member.task.lockstep.server):
            # It takes no turns, so the versions that wait for theirs get ordinary rounds too.
            for waiting in [each for each in members if each.request]:
                waiting.close()
                members.remove(waiting)
        # If no member is waiting, this result need not wait for the other tasks.
        return any(each.request for each in members)

    def _check_length(self, member: Member) -> None:
        """Raise `UnsuitedError` if the group would take too long with all its members as slow as this one."""
        assert member.request is not None
        timed = max(member.request.max_time, member.request.min_calls * self.behaviours[member].cost)
        if len(self._tasks) > (fitting := max(2, int(_LONGEST_GROUP / (member.spent + timed)))):
            raise UnsuitedError(f"its rounds are too long for more than {fitting} versions at once", fitting)

    def warm_up(self, member: Member) -> None:
        """Warm up a member that waits for turns, unless that is done, and add it to `behaviours`."""
        if member.request is None or member in self.behaviours:
            return
        conflicts, history, is_new = self._conflicts, self._history, self._has_new_version
        conflicts.look_at(member)
        conflicts.check()
        if member.request.fixed and not is_new:
            self.behaviours[member] = Behaviour(0.0, 0.0, False)
            return
        at_least = _FIRST_WARMUP if is_new and not history.watched and len(self.behaviours) < 2 else 0.0
        with contextlib.suppress(MemberEndedError):
            watch = partial(conflicts.glance_at, member) if is_new else None
            if member.request.interrupted:
                self.behaviours[member] = warm_up_with_runs(member, conflicts, is_new)
            elif member.request.fixed:
                self.behaviours[member] = take_turns_alone(member, watch)
            else:
                self.behaviours[member] = warm_up(member, at_least, is_new, watch)
            conflicts.look_at(member)
        conflicts.check()
