"""One version's process in lockstep: starting it, giving it turns, and collecting its result."""

from __future__ import annotations

import contextlib
import json
import math
import os
import time
from collections.abc import Callable, Mapping, Sequence, Set

from perftui_agent import processes
from perftui_agent.lockstep.channel import Channel, Request
from perftui_agent.lockstep.command import Command
from perftui_agent.lockstep.errors import MemberEndedError, UnsuitedError
from perftui_agent.lockstep.process_tree import Orphans, ProcessTree
from perftui_agent.lockstep.servers import Server, ServerPool
from perftui_agent.lockstep.timing.turn import Split, Turn, TurnClock
from perftui_agent.machine import resource_checks
from perftui_agent.output import LiveLog
from perftui_agent.stubs.agent_pb2 import Task
from perftui_agent.task_result import TaskResult, describe_exit, has_printed_too_much
from perftui_agent.workspace import Workspace

_CHECK_SECONDS = 0.25
"""The time between two checks of the limits, while the agent waits for a member."""
_SHORTEST_WAIT = 0.001
_REAP_SECONDS = 0.02
"""How often orphans are reaped until a member's first turn. An ordinary round reaps them at once."""
_IDLE_SECONDS, _IDLE_FACTOR = 2.0, 3
"""A member counts as blocked once it is idle for these seconds plus this multiple of the longest wait."""
_IDLE_CPU_SHARE = 0.05
"""The share of a core below which a member is idle, although it may be polling for a lock."""


class GroupState:
    """What the members of one group share."""

    def __init__(
        self, workspace: Workspace, log: LiveLog, servers: ServerPool, kept_sessions: Set[int]
    ) -> None:
        self.workspace, self.log, self.servers = workspace, log, servers
        self.orphans = Orphans(kept_sessions)
        self.is_halted = False
        self.longest_wait = 0.0
        """The longest time that any member has taken to answer."""
        self.members: list[Member] = []
        """The members that have been started."""


class Member:
    """A task whose command takes turns with those of the other versions."""

    def __init__(self, task: Task, group: GroupState) -> None:
        self.task = task
        (self._step,) = task.steps
        self.result = TaskResult(task, group.workspace, group.log)
        self.request: Request | None = None
        """What the member is waiting to have timed, or None if it has ended."""
        self.is_warming = False
        """Whether it is running unattended, to warm itself up. `await_request` ends that."""
        self.has_taken_turns = False
        self.usage: processes.Usage | None = None
        """The exit code and the usage of its step, once that has exited."""
        self.why_alone = ""
        """Why the command takes no turns, if it has said so."""
        self.spent = 0.0
        """The seconds for which it has run, not counting its waits for a turn."""
        self.is_pinned = False
        self.sometimes_sleeps = False
        """Whether its warm-up has shown that it sleeps or waits for input for a tenth of its time."""
        self.was_blocked = False
        """Whether it was killed early because it seemed to wait for another member."""
        self.may_fail_from_lockstep = False
        """Whether a failure might not have happened in an ordinary round."""
        self._group = group
        self._checks = 0.0
        self._clock = TurnClock()
        self._next_memory_check = time.monotonic() + resource_checks.MEMORY_CHECK_SECONDS
        self._command: Command | None = None
        self._server: Server | None = None

    @property
    def tree(self) -> ProcessTree:
        assert self._command is not None
        return self._command.tree

    @property
    def channel(self) -> Channel:
        assert self._command is not None
        return self._command.channel

    @property
    def _has_company(self) -> bool:
        return any(each.request or each.is_warming for each in self._group.members if each is not self)

    def start(self, env: Mapping[str, str], seed: int) -> None:
        """Run the member's step until it asks for turns, begins to warm itself up, or ends."""
        task, step, group = self.task, self._step, self._group
        group.members.append(self)
        key, began = task.lockstep.server, time.perf_counter()
        self._server = group.servers.take(key, task.lockstep.benchmark) if key else None
        if self._server:
            self._command = self._server.command
            os.truncate(self._command.log_file, 0)
            self._send_step()
        else:
            try:
                self._command = Command(
                    step, {**env, **task.env, **step.env}, group.workspace, seed if key else None
                )
            except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
                self.result.fail_to_start(step, error)
                return
            except ValueError as error:
                self.result.fail("failed", str(error))
                return
            self._server = Server(key, self._command) if key else None
        stdout = group.workspace.inside(step.stdout) if step.stdout else None
        self.result.transcript.follow(self._command.log_file, stdout)
        self.spent = time.perf_counter() - began
        self.may_fail_from_lockstep = bool(key) or self._has_company
        self._advance(stops_at_warm_up=True)

    def await_request(self) -> None:
        """If the member is warming itself up, let it run until it asks for turns, or ends."""
        if self.is_warming:
            self.is_warming = False
            self.may_fail_from_lockstep |= self._has_company
            self._advance()

    def take_turn(
        self, calls: int, while_waiting: Callable[[], None] | None = None, *, counts: bool = True
    ) -> Turn:
        """Let the member make about this many calls. Raises `MemberEndedError` if it fails instead.

        If `while_waiting` is given, it is called again and again until the turn ends. The member is told
        whether the turn `counts`, for any figures that it keeps itself.
        """
        assert self._command is not None
        assert self.request is not None
        self.has_taken_turns = self.may_fail_from_lockstep = True
        self._clock.start(self.tree)
        self._command.channel.send(f"run {calls}" if counts else f"run {calls} uncounted")
        message = self._await_message(while_waiting)
        used = self._clock.stop(self.tree)
        self._pause()
        made, seconds = self.read_turn(message)
        split = Split()
        if self.request.wall_clock and seconds <= used.wall:
            # If another thread ends the turns, the timing thread sleeps between them, but only there.
            is_awake = self.request.by_time and not self.sometimes_sleeps
            split = self._clock.split(used, seconds, is_awake, _whole_seconds(message))
        # CPU times are exact only for a member that shares the agent's core, and so is not running now.
        seconds -= split.lost if self.is_pinned else 0.0
        elapsed = max(used.wall - max(used.delay, split.lost), 0.0)
        return Turn(made, seconds, elapsed, split.asleep, message[:4] == "last", split.surely_asleep)

    def read_turn(self, message: str) -> tuple[int, float]:
        """Return the numbers of a `ran` or `last` message. Raises `MemberEndedError` for any other."""
        word, *numbers = message.split()
        with contextlib.suppress(ValueError, IndexError):
            made, seconds = int(numbers[0]), float(numbers[1])
            if word in ("ran", "last") and made > 0 and math.isfinite(seconds):
                return made, seconds
        self._end_with(message)
        raise MemberEndedError

    def ask(self, message: str) -> str:
        """Send a message, let the member run until it answers, and return the answer."""
        self.has_taken_turns = self.may_fail_from_lockstep = True
        self.channel.send(message)
        self.tree.resume()
        answer = self._await_message()
        self.tree.refresh()
        self._pause()
        return answer

    def listen(
        self, seconds: float, may_end: Callable[[], bool], while_waiting: Callable[[], None] | None
    ) -> str:
        """Return the running member's next message, or "" as soon after `seconds` as `may_end` allows."""
        checks, end = self.spent // _CHECK_SECONDS, time.perf_counter() + seconds
        if checks > self._checks:  # No single turn is long enough for a check.
            self._checks = checks
            self._enforce_limits(0.0, 0.0)
        return self._await_message(while_waiting, end, may_end)

    def finish(self, calls: int, values: Sequence[float]) -> None:
        """Give the member its seconds per call, and run it until it asks for turns again, or ends."""
        assert self._command is not None
        self._command.channel.send(" ".join(["done", str(calls), *(f"{value:.9g}" for value in values)]))
        self._advance()

    def kill(self) -> None:
        """Kill the member's command. Any thread may call this."""
        if command := self._command:
            command.kill()

    def close(self) -> None:
        """Kill what is left of the member's command."""
        command, self._command, self.request = self._command, None, None
        if command:
            self.result.transcript.poll(final=True)
            command.close()

    def _send_step(self) -> None:
        assert self._command is not None
        step = {"argv": list(self._step.argv), "env": dict(self.task.env)}
        self._command.channel.send(f"serve {json.dumps(step)}")

    def _advance(self, stops_at_warm_up: bool = False) -> None:
        self.request, self._clock = None, TurnClock()
        self.tree.close()
        self.tree.resume()
        if (message := self._await_message()) == "serving":
            self._group.servers.note_start(self.task.lockstep.server, self.tree.memory(b"VmHWM:"))
            self._send_step()
            message = self._await_message()
        if message == "warming" and stops_at_warm_up:
            self.is_warming = True
            self._adopt_orphans()
            return
        while message == "warming" or message.startswith("alone "):
            self.why_alone = message.partition(" ")[2] or self.why_alone
            message = self._await_message()
        if message.startswith("unsuited "):
            raise UnsuitedError(message.removeprefix("unsuited "))
        self.tree.refresh()
        try:
            self.request = Request.from_json(message[6:]) if message.startswith("ready ") else None
        except (ValueError, TypeError):
            self.request = None
        if self.request:
            self._pause()
        else:
            self._end_with(message)

    def _pause(self) -> None:
        self._adopt_orphans()
        self.tree.stop()

    def _adopt_orphans(self) -> None:
        if orphans := self._group.orphans.take_new():
            self.tree.adopt(orphans)

    def _await_message(
        self,
        while_waiting: Callable[[], None] | None = None,
        end: float = math.inf,
        may_end: Callable[[], bool] = bool,
    ) -> str:
        """Return the command's next message, or "ended" if it has exited or has been killed.

        After the `perf_counter` time `end`, it returns "" as soon as `may_end` allows that.
        """
        command, group = self._command, self._group
        assert command is not None
        began = checked = busy_at = time.perf_counter()
        longest = _CHECK_SECONDS if self.has_taken_turns else _REAP_SECONDS
        cpu, timeout = None, 0 if while_waiting else min(max(end - began, _SHORTEST_WAIT), longest)
        while (message := command.receive(timeout)) is None:
            if command.usage:
                break
            if time.perf_counter() >= end and may_end():
                self.spent += time.perf_counter() - began
                return ""
            if while_waiting:
                while_waiting()
            else:
                group.orphans.reap()
            if (now := time.perf_counter()) - checked >= _CHECK_SECONDS or group.is_halted:
                self._adopt_orphans()
                command.tree.refresh()
                earlier, cpu = cpu, command.tree.cpu_seconds()
                if earlier is None or abs(cpu - earlier) > _IDLE_CPU_SHARE * (now - checked):
                    busy_at = now
                checked = now
                self._enforce_limits(now - began, now - busy_at)
        waited = time.perf_counter() - began
        self.spent += waited
        group.longest_wait = max(group.longest_wait, waited)
        return (message or "").strip() or "ended"

    def _enforce_limits(self, waited: float, idle: float) -> None:
        step, group, result = self._step, self._group, self.result
        has_company = self._has_company
        if step.timeout and self.spent + waited > step.timeout:
            result.fail_for_time(step, step.timeout)
            self.may_fail_from_lockstep = has_company  # Trying again costs another timeout.
        elif has_company and idle > _IDLE_SECONDS + _IDLE_FACTOR * group.longest_wait:
            result.fail("failed", f"{step.name} did not go on while another version was stopped")
            self.may_fail_from_lockstep = self.was_blocked = True
        elif has_printed_too_much(step):
            result.fail_for_output(step)
        elif step.memory and self._exceeds_memory():
            self.fail_for_memory(step.memory)
        if group.is_halted or not result.is_ok:
            self.kill()

    def _exceeds_memory(self) -> bool:
        """Return whether the step uses more than its memory limit. It looks only about once a second."""
        if time.monotonic() < self._next_memory_check:
            return False
        self._next_memory_check = time.monotonic() + resource_checks.MEMORY_CHECK_SECONDS
        if self._server or len(self._group.members) > 1:
            return self.tree.memory(b"RssAnon:") > self._step.memory
        return bool(resource_checks.exceeded_memory(self._step.memory))

    def fail_for_memory(self, allowed: int, cgroup_limit: int = 0) -> None:
        """Kill the command because memory use has exceeded `allowed` bytes. Any thread may call this."""
        self.result.fail_for_memory(self._step, allowed, cgroup_limit)
        self.kill()

    def _end_with(self, message: str) -> None:
        """Record how the step has ended. `message` is its last one, in place of the expected message."""
        command, name, server = self._command, self._step.name, self._server
        assert command is not None
        was_waiting, self.request = self.request is not None, None
        usage = command.usage
        word, *numbers = message.split()
        if word == "exited" and server:
            usage = processes.Usage(int(numbers[0]), 0.0, float(numbers[1]), int(numbers[2]), False)
        if usage is None:
            self.result.fail("failed", f"{name} sent a message that lockstep does not know: {message[:80]}")
        else:
            self.usage = usage._replace(wall=self.spent)
            self.result.add_step(name, self.usage)
            if usage.exit_code:
                self.result.fail("failed", f"{name} {describe_exit(usage.exit_code)}")
            elif was_waiting:
                self.result.fail("failed", f"{name} exited before the timing was finished")
        self._adopt_orphans()
        command.tree.refresh()
        if server and word == "exited" and self.result.is_ok and command.tree.pids == [command.session]:
            self.result.transcript.poll(final=True)
            server.served.add(self.task.lockstep.benchmark)
            command.tree.close()
            self._group.servers.put_back(server)
            self._command = None
        else:
            command.tree.kill()
            self.close()
        self.result.collect_files()


def _whole_seconds(message: str) -> float:
    """Return the optional third number of a `ran` or `last` message, or 0."""
    with contextlib.suppress(ValueError, IndexError):
        if 0 < (seconds := float(message.split()[3])) < math.inf:
            return seconds
    return 0.0
