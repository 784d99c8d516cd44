"""What the user's commands, such as retry, cancel and extend, do to a run."""

import math
from collections.abc import Sequence
from itertools import count as numbers

from perftui.core.accept import accept
from perftui.core.limits import cost_to_resume, describe_limits, describe_machines
from perftui.core.scheduling.planner import Planner
from perftui.core.scheduling.unplanned import has_unplanned
from perftui.core.state.instance import CANCELLED, Instance
from perftui.core.transition import ERROR, FINISHED, Transition
from perftui.core.trials.manual import remeasure
from perftui.model import commands as cmd
from perftui.model import events as ev
from perftui.model.commands import Reply
from perftui.model.money import cost_of, dollars
from perftui.model.status import RunStatus
from perftui.model.text import count, suggestion

_MAX_ROUNDS = 10_000
_MAX_NAMED = 4
"""The most instances that a reply lists by name. Above this, it says only how many there are."""


class _OverBudgetError(Exception):
    """A command would exceed the cost limit. It is raised before the command has changed anything."""


class CommandHandler:
    """The part of the state machine that accepts or refuses commands, and carries them out."""

    def __init__(self, transition: Transition, planner: Planner) -> None:
        self._transition = transition
        self._state = transition.state
        self._planner = planner
        self._max_cost: float | None = None
        """The cost limit that applies to the command which is being handled."""

    def handle(self, command: cmd.Command) -> Reply:
        """Carry out a command. If it sets a limit or resumes the run, the reply also states the limits."""
        state, now = self._state, self._transition.now
        max_time, max_cost = (getattr(command, name, None) for name in ("max_time", "max_cost"))
        if max_cost and not state.manifest.price_per_hour:
            return Reply(
                False,
                "--max-cost needs fleet.price_per_hour, which was not set when this run began. "
                "Leave the flag out.",
            )
        was_running, self._max_cost = self._transition.is_running, max_cost or state.max_cost
        try:
            reply = self._carry_out(command)
        except _OverBudgetError as error:
            return Reply(False, str(error))
        if reply.accepted and (max_time or max_cost):
            self._transition.emit(ev.LimitsSet(max_time, max_cost))
        elif was_running or not self._transition.is_running:
            return reply
        machines = "" if was_running else describe_machines(state)
        return Reply(True, " ".join(filter(None, [reply.message, describe_limits(state, now), machines])))

    def _resume(self, added: int = 0) -> None:
        """Continue a run that has ended, or raise `_OverBudgetError` if its cost limit forbids that.

        `added` is the number of instances that are about to join, whose cost counts too.
        """
        state, now = self._state, self._transition.now
        if self._max_cost and (needed := cost_to_resume(state, now, added)) > self._max_cost:
            raise _OverBudgetError(
                f"The run has cost {dollars(state.cost(now))}, and its next minute would take that to "
                f"{dollars(needed)}, over the limit of {dollars(self._max_cost)}. "
                "Give `perftui retry` or `perftui extend` a higher --max-cost."
            )
        self._transition.resume()

    def _carry_out(self, command: cmd.Command) -> Reply:
        known, is_running = self._state.instances, self._transition.is_running
        names = getattr(command, "instances", ())
        if unknown := [name for name in names if name not in known]:
            return Reply(False, f"The run has no instance '{unknown[0]}'. {suggestion(unknown[0], known)}")
        chosen = [known[name] for name in dict.fromkeys(names)]
        match command:
            case cmd.Retry():
                if command.lost and not is_running:
                    self._resume()
                    self.redo_lost_rounds(command.lost)
                # A cancelled or drained instance stays out, unless it is named or no other is left.
                chosen = (
                    chosen or [each for each in known.values() if not each.excluded] or list(known.values())
                )
                reply = self._redo([each for each in chosen if self._can_retry(each)], wipe=False)
                return (
                    Reply(True, _lost_rounds_message(command.lost))
                    if command.lost and not is_running
                    else reply
                )
            case cmd.Recover():
                chosen = chosen or [instance for instance in known.values() if instance.state is ERROR]
                return self._redo(chosen, wipe=True) if chosen else Reply(False, "No instance is in ERROR.")
            case cmd.Extend():
                return self._extend(command)
            case cmd.Add() if is_running or self._has_work_left():
                return self._add(command)
            case cmd.Remeasure():
                return remeasure(self._transition, command.suspect, self._resume)
            case cmd.Accept():
                return accept(self._transition, command.acceptance, self._resume)
            case cmd.Pause() if is_running:
                return self._pause()
            case cmd.Resume() if is_running:
                return self._unpause()
            case cmd.Resume() if self._state.ending and self._state.ending.interrupted:
                self._resume()
                return Reply(True, "The run continues.")
            case cmd.Cancel() if is_running:
                return self._cancel(chosen)
            case cmd.Drain() if is_running:
                return self._drain(chosen)
            case cmd.CancelRun() if is_running or (self._state.ending and self._state.ending.interrupted):
                self._transition.end(ev.RunEnded(RunStatus.CANCELLED, "cancelled by the operator"))
                return Reply(True, "Cancelling the run. Its results so far are kept.")
            case cmd.CancelRun() if unreached := [each for each in known.values() if each.unreached]:
                assert self._state.ending is not None
                self._transition.end(self._state.ending)
                return Reply(True, f"Trying again to stop {_names(unreached)}.")
        return Reply(False, f"The run has already ended ({self._state.status}).")

    def redo_lost_rounds(self, rounds: Sequence[ev.RoundEnded]) -> None:
        """Stop counting these rounds, whose results were lost, and schedule them to be measured again."""
        self._transition.emit_all(self._planner.redo_lost_rounds(rounds))
        self._transition.emit(ev.Warned(_lost_rounds_message(rounds)))
        self._transition.reconcile_all()

    def _pause(self) -> Reply:
        if self._state.work.is_paused:
            return Reply(True, "The run is paused already.")
        self._transition.emit(ev.Paused())
        return Reply(True, "Pausing. Each instance finishes its current task first.")

    def _unpause(self) -> Reply:
        if not self._state.work.is_paused:
            return Reply(True, "The run is not paused.")
        self._transition.emit(ev.Unpaused())
        for name in self._transition.usable:
            self._transition.emit_all(self._planner.split_begun_blocks(name))
        self._transition.reconcile_all()
        return Reply(True, "The run continues.")

    def _cancel(self, named: Sequence[Instance]) -> Reply:
        if not (chosen := [instance for instance in named if not instance.excluded]):
            return Reply(False, f"{_names(named)} {_has(named)} already left the run.")
        for instance in chosen:
            self._transition.release(instance, FINISHED, CANCELLED, excluded=True)
        if self._transition.usable:
            return Reply(True, f"Cancelled {_names(chosen)}. The other instances take over the work.")
        return Reply(True, f"Cancelled {_names(chosen)}. No instance is left, so the run ends.")

    def _drain(self, named: Sequence[Instance]) -> Reply:
        usable = self._transition.usable
        # An instance that still waits for its machine has no block to finish.
        if queued := [each for each in named if each.is_queued and each.name not in usable]:
            reply = self._cancel(queued)
            if len(queued) == len(named):
                return reply
        if not (chosen := [instance for instance in named if instance.name in usable]):
            return Reply(False, f"{_names(named)} {_has(named)} already stopped taking work.")
        if len(chosen) == len(usable):
            return Reply(False, "No instance would be left. Add another first, or cancel the run.")
        for instance in chosen:
            self._transition.emit(ev.Draining(instance.name))
        self._transition.reconcile_all()
        return Reply(
            True,
            f"Draining {_names(chosen)}. Once the current block of measurements is finished, "
            "other instances take the remaining work.",
        )

    def _add(self, command: cmd.Add) -> Reply:
        known, names = self._state.instances, [str(host["name"]) for host in command.hosts]
        if taken := [name for name in names if name in known or names.count(name) > 1]:
            return Reply(
                False,
                f"The run already has an instance '{taken[0]}'. Retry that one, or choose another name.",
            )
        free = (name for number in numbers(1) if (name := f"local-{number}") not in (*known, *names))
        added = [ev.InstanceAdded(name, host) for name, host in zip(names, command.hosts, strict=True)]
        added += [ev.InstanceAdded(next(free)) for _ in range(command.local)]
        manifest = self._state.manifest
        cost = self._state.cost(self._transition.now) + cost_of([1] * len(added), manifest.price_per_hour)
        if self._transition.is_running and cost > (self._state.max_cost or math.inf):
            return Reply(
                False,
                f"No instance was added, because their first minute would raise the run's cost to "
                f"{dollars(cost)}, which is over --max-cost.",
            )
        if not (was_running := self._transition.is_running):
            self._resume(len(added))
        self._transition.emit_all(added)
        self._transition.reconcile_all()
        message = f"Added {_names([known[event.instance] for event in added])}."
        if was_running and any(self._state.is_provided(event.instance) for event in added):
            message += f" {describe_machines(self._state)}"
        if not self._planner.strategy.dynamic:
            message += (
                " This run's strategy splits the work in advance, "
                "so a new instance gets work only if another fails or leaves."
            )
        return Reply(True, message)

    def _extend(self, command: cmd.Extend) -> Reply:
        state = self._state
        if self._transition.is_running:
            return Reply(False, "The run has not ended yet. Wait until it ends, then extend it.")
        new = tuple(version for version in command.history if version.id not in state.version_numbers)
        number_of = state.version_numbers | {each.id: n for n, each in enumerate(new, len(state.versions))}
        timeline = tuple(number_of[version.id] for version in command.history) or state.work.timeline
        if timeline == state.work.timeline and not command.rounds:
            return Reply(
                False,
                "The run already has all those versions. Give a wider --range, or add rounds with --rounds.",
            )
        if not set(timeline).issuperset(state.work.timeline):
            return Reply(False, "Another command has just extended the run. Try again.")
        if state.manifest.selects and timeline[: len(state.work.timeline)] != state.work.timeline:
            return Reply(
                False,
                "This run uses measure.select, so only commits after its newest one can be added. "
                "To measure the others, start a new run.",
            )
        if (rounds := state.work.rounds + command.rounds) > _MAX_ROUNDS:
            return Reply(False, f"A run can have at most {_MAX_ROUNDS:,} rounds. Give a smaller --rounds.")
        self._resume()
        self._transition.emit(ev.Extended(new, timeline, rounds))
        # Failed instances may work again by now. A cancelled or drained one stays out, unless all are.
        stay_out = {name for name, instance in state.instances.items() if instance.excluded}
        for name, instance in state.instances.items():
            if instance.state is ERROR or len(stay_out) == len(state.instances):
                self._transition.emit(ev.Retried(name))
                self._transition.connect(instance)
        return Reply(True, f"Extended to {count(len(timeline), 'version')} and {count(rounds, 'round')}.")

    def _has_work_left(self) -> bool:
        work = self._state.work
        has_started = bool(work.catalogue or work.builds.succeeded)
        return bool(work.open) or has_unplanned(work) or work.awaits_verdict or not has_started

    def _can_retry(self, instance: Instance) -> bool:
        is_at_work = instance.is_usable and self._transition.is_running
        return self._state.work.workers[instance.name].has_failures or (
            self._has_work_left() and not is_at_work
        )

    def _redo(self, chosen: Sequence[Instance], wipe: bool) -> Reply:
        """Retry the failed work of these instances. `wipe` first replaces their agents and workspaces."""
        transition = self._transition
        if not chosen and transition.is_running:
            return Reply(
                True, "Nothing to retry: no task of these instances has failed, and the run continues."
            )
        if not transition.is_running:
            if not any(map(self._can_retry, chosen)):
                return Reply(False, "There is no failed or unfinished work to run again.")
            self._resume()
        for instance in chosen:
            transition.emit_all(self._planner.redo_failures(instance.name))
            if wipe or instance.name not in transition.supervised:
                transition.connect(instance, wipe)
        return Reply(True, f"{'Recovering' if wipe else 'Retrying'} {_names(chosen)}.")


def _lost_rounds_message(rounds: Sequence[ev.RoundEnded]) -> str:
    return f"The results of {count(len(rounds), 'round')} were lost, so that work will be done again."


def _names(instances: Sequence[Instance]) -> str:
    if len(instances) > _MAX_NAMED:
        return count(len(instances), "instance")
    return ", ".join(each.name for each in instances)


def _has(instances: Sequence[Instance]) -> str:
    return "has" if len(instances) == 1 else "have"
