"""When an instance changes its state, is connected to, or is released."""

import math

from perftui.core.other_runs import OtherRuns
from perftui.core.progress.time_left import time_left
from perftui.core.scheduling.build_failures import toolchain_fault
from perftui.core.scheduling.instance_health import measuring_fault, reopen_streak
from perftui.core.scheduling.planner import Planner
from perftui.core.state.eta import provision_seconds
from perftui.core.state.instance import DRAINED, IDLE, SPARE
from perftui.core.transition import ERROR, FINISHED, HELLO, HOPPING, PREPARING, SLEEPING, Transition
from perftui.core.trials.request import is_plan_done
from perftui.model import events as ev
from perftui.model.work import Outcome, TaskKind

_BOOT_SECONDS = 600.0
"""How long a host from the inventory may take to boot before it is released as failed."""
_LEAST_TRIAL_WAIT = 60.0
"""How long a machine at least waits for a trial. A new one would be billed for that long anyway."""
_ENTERED_FROM = {PREPARING: (HELLO, FINISHED), HOPPING: (HELLO, PREPARING, FINISHED)}
"""The states from which an instance may enter PREPARING or HOPPING when its agent runs a task."""


class InstanceLifecycle:
    """The part of the state machine that moves instances between their six states."""

    def __init__(self, transition: Transition, planner: Planner) -> None:
        self._transition = transition
        self._planner = planner
        self._state = transition.state
        self._work = transition.state.work
        self._other_runs = OtherRuns(transition.state)
        self._called_back: set[str] = set()
        self._idle_since: dict[str, float] = {}

    def on_queued(self, name: str, reason: str) -> None:
        """Note that an instance waits to be allocated a machine."""
        instance = self._state.instances[name]
        if (instance.state, instance.reason) != (SLEEPING, reason):
            self._transition.emit(ev.InstanceChanged(name, SLEEPING, reason))
            self._transition.reconcile_all()

    def on_connected(self, event: ev.AgentConnected) -> None:
        transition, instance = self._transition, self._state.instances[event.instance]
        transition.emit(event)
        if self._work.workers[event.instance].host.replaced_at == event.agent_time != 0:
            transition.emit_all(self._planner.split_begun_blocks(event.instance))
        if instance.state is SLEEPING and instance.name in transition.supervised:
            transition.change(instance, HELLO, event.agent_time)
            transition.emit_all(self._planner.return_work(instance.name))

    def on_heartbeat(self, heartbeat: ev.Heartbeat) -> None:
        self._transition.emit(heartbeat)
        if heartbeat.running:
            self.on_task_seen(heartbeat.instance, heartbeat.running.kind, heartbeat.started)
        self._transition.emit_all(self._other_runs.on_heartbeat(heartbeat, self._transition.now))

    def on_task_seen(self, name: str, kind: TaskKind, agent_time: float) -> None:
        """Update an instance's state when its agent reports a task.

        A measuring task makes it HOPPING, and any other task PREPARING.
        """
        instance = self._state.instances[name]
        state = HOPPING if kind is TaskKind.MEASURE else PREPARING
        is_in_use = name in self._transition.supervised and (
            self._work.workers[name].has_work or instance.state is HELLO
        )
        if is_in_use and instance.state in _ENTERED_FROM[state]:
            self._transition.change(instance, state, agent_time)

    def check_setup(self, name: str, detail: str) -> None:
        """Put an instance in ERROR if its setup has failed. `detail` is the cause to show."""
        instance = self._state.instances[name]
        if self._work.workers[name].host.setup not in (None, Outcome.OK) and instance.is_usable:
            self._transition.release(instance, ERROR, f"fleet.setup failed: {detail}")

    def check_toolchains(self) -> None:
        """Put an instance in ERROR if builds or benchmarks fail on it that work on other instances."""
        work, transition = self._work, self._transition
        if not (work.builds.failures or work.failed):
            return
        for name in list(transition.usable):
            instance, worker = self._state.instances[name], work.workers[name]
            if build := toolchain_fault(work, worker):
                cause = (
                    f"this instance fails to build versions that other instances can build; "
                    f"fix its toolchain: {build.detail}"
                )
                transition.release(instance, ERROR, cause)
            elif failure := measuring_fault(work, worker):
                cause = (
                    f"benchmarks that work on other instances fail on this one; "
                    f"fix its toolchain: {failure.detail}"
                )
                transition.release(instance, ERROR, cause)
                transition.emit_all(reopen_streak(work, worker))

    def reconnect_all(self) -> None:
        """Connect to the instances that an earlier coordinator was using or waiting for."""
        transition = self._transition
        transition.reconcile_all()
        for instance in self._state.instances.values():
            was_connected = instance.is_usable and not instance.released and instance.state is not SLEEPING
            if (was_connected or instance.is_queued) and instance.name not in transition.supervised:
                transition.connect(instance)

    def reconcile(self, name: str) -> None:
        """Connect to an instance, release it or change its state, depending on whether it has work."""
        transition, work = self._transition, self._work
        instance, worker = self._state.instances[name], work.workers[name]
        if not instance.is_usable:
            return
        is_dynamic, is_supervised = self._planner.strategy.dynamic, name in transition.supervised
        expects_work = not work.planned.benchmarks or (work.manifest.has_setup and worker.host.setup is None)
        if worker.host.is_draining and not worker.has_work:
            transition.release(instance, FINISHED, DRAINED, excluded=True)
        elif not is_supervised and (worker.has_work or (is_dynamic and not instance.released)):
            transition.connect(instance)
        elif worker.has_work:
            if instance.state is FINISHED:
                transition.change(instance, HOPPING if worker.measured else PREPARING)
        elif not (is_dynamic or worker.assigned or worker.total or instance.released):
            if work.planned.benchmarks or not is_supervised:
                transition.release(instance, FINISHED, SPARE)
        elif instance.state in (HELLO, PREPARING, HOPPING) and not (instance.backlog or expects_work):
            if work.awaits_verdict and is_plan_done(work):
                return  # A trial may need the instance at any moment.
            clock_offset = (instance.agent_time or instance.since) - instance.since
            transition.change(instance, FINISHED, transition.now + clock_offset)

    def release_idle(self) -> None:
        """Release the instances that cost money while they wait, once they have been idle long enough."""
        state, transition, manifest = self._state, self._transition, self._state.manifest
        # Between a hunt's generations, all instances are idle for a moment.
        if not manifest.idle_seconds or self._work.is_paused or self._work.hunt.continues:
            return
        for name in list(transition.usable):
            instance, has_release_hook = state.instances[name], state.releases(name)
            costs_money = has_release_hook or state.is_provided(name)
            is_idle = instance.state is FINISHED and transition.now - instance.since >= manifest.idle_seconds
            is_idle |= self._has_waited_for_trials(name)
            if is_idle and costs_money and name in transition.supervised and len(transition.usable) > 1:
                transition.release(instance, FINISHED, IDLE, excluded=has_release_hook)

    def _has_waited_for_trials(self, name: str) -> bool:
        """Return whether a provider's machine has waited for a trial for longer than a new one would take."""
        instance, work, now = self._state.instances[name], self._work, self._transition.now
        is_waiting = instance.open_request and instance.state is HOPPING and work.evidence.open_in_pairs
        if work.workers[name].has_work or instance.backlog or instance.state is not HOPPING:
            self._idle_since.pop(name, None)
        elif is_waiting:
            waited = now - self._idle_since.setdefault(name, now)
            return waited >= max(work.manifest.idle_seconds, _LEAST_TRIAL_WAIT, self._seconds_to_rejoin(name))
        return False

    def _seconds_to_rejoin(self, name: str) -> float:
        """Return how long a new machine would take until it can measure a pair."""
        return self._state.instances[name].startup_seconds + 2 * provision_seconds(self._work)

    def call_back_idle(self) -> None:
        """Get new machines for instances that were released as idle, if the trials would end sooner by that.

        It pays if a machine would work for at least as long as it takes to start. An instance is called back
        only once, so that a wrong estimate can't create one machine after another.
        """
        state, transition, work = self._state, self._transition, self._work
        if work.is_paused or not state.manifest.idle_seconds:
            return
        # One trial's pairs can't be shared out, as it asks for a few at a time.
        if (wanted := work.evidence.open_pair_sets - len(transition.supervised)) <= 0:
            return
        idle = [each for each in state.instances.values() if each.reason == IDLE and each.is_usable]
        idle = [each for each in idle if each.name not in self._called_back]
        if not idle or (left := time_left(state, transition.now)) is None:
            return
        for instance in idle[:wanted]:
            if left.least > 2 * self._seconds_to_rejoin(instance.name):
                self._called_back.add(instance.name)
                transition.connect(instance)

    def release_failed(self) -> None:
        """Release the hosts that have been in ERROR for too long, because they still cost money."""
        state, transition, manifest = self._state, self._transition, self._state.manifest
        if not manifest.idle_seconds:
            return
        for name, instance in state.instances.items():
            costs_money = instance.state is ERROR and (instance.open_request or state.releases(name))
            if costs_money and not instance.released:
                was_added = name in manifest.inventory_instances or name in state.added_hosts
                was_added &= not state.is_provided(name)
                may_be_booting = was_added and not self._work.workers[name].host.workspace
                booted_by = instance.history[0].time + _BOOT_SECONDS if may_be_booting else -math.inf
                if transition.now >= max(instance.since + manifest.idle_seconds, booted_by):
                    transition.release(instance, ERROR, instance.reason)
