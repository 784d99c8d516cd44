"""The run's state machine: a stimulus in, events and instructions out. It has no I/O and no clock.

The rules:
- An instance climbs SLEEPING → HELLO → PREPARING → HOPPING as its agent reports, and is FINISHED once it has
  no work and the store has its results. New work makes it climb again.
- An instance that is lost, or whose setup fails, is in ERROR until the operator retries or recovers it.
- The run ends when no instance that can work has any left.
"""

from collections.abc import Iterable, Sequence

import msgspec

from perftui.model import events as ev
from perftui.model.commands import Cancel, CancelRun, Command, Recover, Reply, Retry
from perftui.model.status import InstanceState, RunStatus
from perftui.model.text import count, suggestion
from perftui.model.work import Outcome, TaskKind
from perftui.planning.planner import Planner
from perftui.run import signals as sg
from perftui.run.intake import take_in
from perftui.run.state import Instance, RunState

SLEEPING, HELLO, PREPARING, HOPPING, FINISHED, ERROR = InstanceState
CANCELLED, SPARE = "cancelled", "spare"
_CLIMBS_FROM = {
    PREPARING: (HELLO, FINISHED),
    HOPPING: (HELLO, PREPARING, FINISHED),
}


class Machine:
    def __init__(self, state: RunState) -> None:
        self.state = state
        self._planner = Planner(state.manifest, state.board)
        self._now = 0.0
        self._events: list[ev.Event] = []
        self._instructions: list[sg.Instruction] = []
        self._to_review: set[str] = set()
        self._linked: set[str] = set()
        """Instances that the coordinator was told to connect to, and not to release."""
        self._usable = self._find_usable()

    def handle(self, stimulus: sg.Stimulus, now: float) -> sg.Decision:
        self._now, self._events, self._instructions = now, [], []
        reply = None
        match stimulus:
            case ev.Pulse():
                self._emit(stimulus)
                if stimulus.running:
                    self._saw_work(stimulus.instance, stimulus.running.kind, stimulus.started)
                return sg.Decision(self._events, [], None)
            case ev.Noted() | ev.Backlog():
                self._emit(stimulus)
                self._to_review.add(stimulus.instance)
            case sg.Delivered():
                for delivery in stimulus.deliveries:
                    self._take_in(delivery)
            case ev.AgentMet():
                self._meet(stimulus)
            case sg.Lost() if stimulus.instance in self._linked:
                self._linked.discard(stimulus.instance)
                self._change(self.state.instances[stimulus.instance], ERROR, stimulus.reason)
            case sg.Started():
                self._start(stimulus)
            case sg.Interrupted() if self._is_running:
                self._end(RunStatus.INCOMPLETE, stimulus.reason, interrupted=True)
            case Retry() | Recover() | Cancel() | CancelRun():
                reply = self._obey(stimulus)
        if self._is_running:
            self._advance()
        return sg.Decision(self._events, self._instructions, reply)

    @property
    def _is_running(self) -> bool:
        return self.state.status is RunStatus.RUNNING

    def _find_usable(self) -> list[str]:
        return [name for name, instance in self.state.instances.items() if instance.is_usable]

    def _emit(self, event: ev.Event) -> None:
        event = msgspec.structs.replace(event, time=self._now)
        self.state.apply(event)
        self._events.append(event)

    def _emit_all(self, events: Iterable[ev.Event]) -> None:
        for event in events:
            self._emit(event)

    def _change(
        self,
        instance: Instance,
        state: InstanceState,
        reason: str = "",
        agent_time: float | None = None,
        *,
        released: bool = False,
        excluded: bool = False,
    ) -> None:
        was_usable = instance.is_usable
        self._emit(ev.InstanceChanged(instance.name, state, reason, agent_time, released, excluded))
        if instance.is_usable != was_usable:
            self._usable = self._find_usable()

    def _start(self, start: sg.Started) -> None:
        state = self.state
        self._emit(ev.CoordinatorStarted(epoch=start.epoch))
        for delivery in start.strays:
            self._take_in(delivery)
            if state.board.catalogue:
                self._emit_all(self._planner.decide(self._usable))
        if state.ending and state.ending.interrupted:
            self._emit(ev.RunResumed())
        elif state.ending and not state.wrapped_up:
            self._instructions += [*(sg.Release(name, wipe=True) for name in state.instances), sg.WrapUp()]
        if self._is_running:
            self._to_review.update(state.instances)
            for instance in state.instances.values():
                if instance.is_usable and not instance.released and instance.state is not SLEEPING:
                    self._connect(instance)

    def _connect(self, instance: Instance, wipe: bool = False) -> None:
        if wipe or instance.released or not instance.is_usable:
            self._change(instance, SLEEPING)
        self._linked.add(instance.name)
        self._instructions.append(sg.Connect(instance.name, wipe))

    def _release(self, instance: Instance, state: InstanceState, reason: str, excluded: bool = False) -> None:
        """Only an instance that is put to SLEEPING keeps its builds."""
        self._change(instance, state, reason, released=True, excluded=excluded)
        self._linked.discard(instance.name)
        self._instructions.append(sg.Release(instance.name, wipe=state is not SLEEPING))

    def _meet(self, event: ev.AgentMet) -> None:
        self._emit(event)
        instance = self.state.instances[event.instance]
        if instance.state is SLEEPING and instance.name in self._linked:
            self._change(instance, HELLO, agent_time=event.agent_time)
            self._emit_all(self._planner.take_back(instance.name))
        self.state.board.rearranged.add(instance.name)

    def _saw_work(self, name: str, kind: TaskKind, agent_time: float) -> None:
        instance, state = self.state.instances[name], HOPPING if kind is TaskKind.MEASURE else PREPARING
        is_wanted = name in self._linked and self.state.board.lanes[name].has_work
        if is_wanted and instance.state in _CLIMBS_FROM[state]:
            self._change(instance, state, agent_time=agent_time)

    def _take_in(self, delivery: sg.Delivery) -> None:
        if delivery.instance not in self.state.instances:
            return
        self._saw_work(delivery.instance, delivery.about.kind, delivery.started)
        self._emit_all(take_in(self.state, delivery))
        self._to_review.add(delivery.instance)
        instance, lane = self.state.instances[delivery.instance], self.state.board.lanes[delivery.instance]
        if lane.setup not in (None, Outcome.OK) and instance.is_usable:
            self._release(instance, ERROR, f"fleet.setup failed: {delivery.detail}")

    def _advance(self) -> None:
        board = self.state.board
        self._emit_all(self._planner.decide(self._usable))
        for name in sorted(self._to_review | board.rearranged):
            self._review(self.state.instances[name])
        self._instructions += [sg.Sync(name) for name in sorted(board.rearranged & self._linked)]
        self._to_review.clear()
        board.rearranged.clear()
        instances = self.state.instances
        if not any(board.lanes[name].has_work or instances[name].backlog for name in self._usable):
            self._end(*self._outcome())

    def _review(self, instance: Instance) -> None:
        lane = self.state.board.lanes[instance.name]
        if not instance.is_usable:
            return
        if lane.has_work:
            if instance.name not in self._linked:
                self._connect(instance)
            elif instance.state is FINISHED:
                self._change(instance, HOPPING if lane.measured else PREPARING)
        elif not (lane.dealt or lane.total or lane.scouting or instance.released):
            self._release(instance, FINISHED, SPARE)
        elif instance.state in (HELLO, PREPARING, HOPPING) and not instance.backlog:
            clock_offset = (instance.agent_time or instance.since) - instance.since
            self._change(instance, FINISHED, agent_time=self._now + clock_offset)

    def _outcome(self) -> tuple[RunStatus, str]:
        board = self.state.board
        if not self._usable and (board.open or not board.catalogue):
            return RunStatus.INCOMPLETE, "no instance is left to do the work"
        if board.measured:
            return RunStatus.FINISHED, ""
        if not board.built:
            return RunStatus.INCOMPLETE, "nothing was measured, as no version builds"
        if not board.catalogue:
            return RunStatus.INCOMPLETE, "no benchmark was found; check the [harness] settings"
        return RunStatus.INCOMPLETE, "nothing was measured, as every benchmark failed"

    def _end(self, status: RunStatus, reason: str, interrupted: bool = False) -> None:
        self._emit(ev.RunEnded(status, reason, interrupted))
        for instance in self.state.instances.values():
            if instance.released:
                continue
            has_work = self.state.board.lanes[instance.name].has_work
            if instance.state is ERROR:
                self._release(instance, ERROR, instance.reason)
            elif interrupted and has_work:
                self._release(instance, SLEEPING, reason)
            else:
                self._release(instance, FINISHED, CANCELLED if has_work else "")
        self._instructions.append(sg.WrapUp())

    def _obey(self, command: Command) -> Reply:
        if isinstance(command, CancelRun):
            if not self._is_running:
                return Reply(False, f"The run has already ended ({self.state.status}).")
            self._end(RunStatus.CANCELLED, "cancelled by the operator")
            return Reply(True, "Cancelling the run. Its results so far are kept.")
        known = self.state.instances
        if unknown := [name for name in command.instances if name not in known]:
            return Reply(False, f"The run has no instance '{unknown[0]}'. {suggestion(unknown[0], known)}")
        chosen = [known[name] for name in dict.fromkeys(command.instances)]
        if isinstance(command, Cancel):
            return self._cancel(chosen)
        if isinstance(command, Recover):
            chosen = chosen or [instance for instance in known.values() if instance.state is ERROR]
            return self._redo(chosen, wipe=True) if chosen else Reply(False, "No instance is in ERROR.")
        chosen = chosen or [each for each in known.values() if not (each.excluded and self._is_running)]
        return self._redo([instance for instance in chosen if self._can_retry(instance)], wipe=False)

    def _cancel(self, chosen: Sequence[Instance]) -> Reply:
        if not self._is_running:
            return Reply(False, f"The run has already ended ({self.state.status}).")
        if not (chosen := [instance for instance in chosen if not instance.excluded]):
            return Reply(False, "That is cancelled already.")
        for instance in chosen:
            self._release(instance, FINISHED, CANCELLED, excluded=True)
        fate = "The others take the work." if self._usable else "No instance is left, so the run ends."
        return Reply(True, f"Cancelled {_names(chosen)}. {fate}")

    def _can_retry(self, instance: Instance) -> bool:
        board = self.state.board
        if board.lanes[instance.name].has_failures:
            return True
        work_is_left = bool(board.open) or not (board.catalogue or board.built)
        return work_is_left and not (instance.is_usable and self._is_running)

    def _redo(self, chosen: Sequence[Instance], wipe: bool) -> Reply:
        if not self._is_running and not any(map(self._can_retry, chosen)):
            chosen = []
        if not chosen and self._is_running:
            return Reply(True, "Nothing there has failed, and the rest of the work is under way.")
        if not chosen:
            return Reply(False, "There is no failed or unfinished work to run again.")
        if not self._is_running:
            self._emit(ev.RunResumed())
            self._to_review.update(self.state.instances)
        for instance in chosen:
            self._emit_all(self._planner.redo_failures(instance.name))
            if wipe or instance.name not in self._linked:
                self._connect(instance, wipe)
        return Reply(True, f"{'Recovering' if wipe else 'Retrying'} {_names(chosen)}.")


def _names(instances: Sequence[Instance]) -> str:
    return (
        ", ".join(each.name for each in instances)
        if len(instances) < 5
        else count(len(instances), "instance")
    )
