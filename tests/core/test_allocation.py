"""Instances that queue for a machine, or release it when idle, in simulation."""

import pytest

from perftui.core import messages as msg
from perftui.core.limits import describe_machines
from perftui.core.strategies.registry import STRATEGIES
from perftui.model import events as ev
from perftui.model.commands import Add, CancelRun, Extend, Retry
from tests.support.simulated.noisy_world import NoisyWorld
from tests.support.simulated.simulation import Simulation
from tests.support.simulated.world import World

NAMES = ("i0", "i1", "i2")


class Queueing(Simulation):
    def __init__(self, pending, **plan):
        self.pending, self.asked = set(pending), []
        super().__init__(provided_instances=NAMES, idle_seconds=1.0, **plan)

    def _carry_out(self, instruction):
        self.asked.append(instruction)
        if isinstance(instruction, msg.Connect) and instruction.instance in self.pending:
            self.submit(msg.Queued(instruction.instance, "pending"))
        else:
            super()._carry_out(instruction)

    def instructed(self, kind):
        return {each.instance for each in self.asked if isinstance(each, kind)}


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_job_that_never_starts_holds_nothing_up_and_is_released(strategy):
    run = Queueing(["i0"], strategy=strategy).run()
    run.assert_complete()
    assert run.instructed(msg.Release) == set(NAMES)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("stop", [CancelRun(), msg.Interrupted("Ctrl-C"), None])
def test_a_run_whose_jobs_are_all_pending_can_be_stopped(strategy, stop):
    run = Queueing(NAMES, strategy=strategy, max_time=20.0).run(until=10)
    if stop:
        run.submit(stop)
    assert run.run().state.ending.at_limit == (stop is None)
    assert run.instructed(msg.Release) == set(NAMES)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_new_coordinator_keeps_waiting_for_a_pending_job(strategy):
    run = Queueing(["i0"], strategy=strategy).run(until=8)
    run.asked.clear()
    run.replace_coordinator()
    assert "i0" in run.run(until=9).instructed(msg.Connect)


@pytest.mark.parametrize("kind", [{"provided_instances": NAMES}, {"has_release_hook": True}])
def test_instances_that_were_released_as_idle_take_part_in_an_extension(kind):
    world = World(seconds=lambda name, *_: 30.0 if name == "i0" else 1.0)
    run = Simulation(world, strategy="test", idle_seconds=1.0, **kind)
    run.state.is_local = lambda name: False
    assert [each.reason for each in run.run().state.instances.values()] == ["", "idle", "idle"]
    run.executed.clear()

    run.submit(Extend(rounds=2))

    run.run().assert_complete()
    assert {name for name, _ in run.executed} == set(NAMES)


@pytest.mark.parametrize(("listed", "seconds"), [((), 5), (NAMES, 600)])
def test_a_host_in_error_is_released_soon_unless_it_may_still_be_booting(listed, seconds):
    world = World(is_reachable=lambda name: name != "i0")
    run = Simulation(world, rounds=200, has_release_hook=True, idle_seconds=5.0, inventory_instances=listed)
    run.state.is_local = lambda name: False
    instance = run.state.instances["i0"]

    assert not run.run(until=seconds - 1).state.instances["i0"].released
    run.run(until=seconds + 1)

    assert (instance.state, instance.released, run.state.status) == ("ERROR", True, "running")


class Booting(Simulation):
    """A run in which each machine takes 200 s to start, and a round takes 12 s."""

    def __init__(self, commits):
        world = NoisyWorld(
            0, {("a", 1): 1.2}, ("a",), seconds=lambda _, kind, *__: 12 if kind == "measure" else 1
        )
        plan = {"strategy": "paired", "versions": (0, commits), "rounds": 5, "confirm_rounds": 30}
        super().__init__(world, provided_instances=NAMES, idle_seconds=5.0, **plan)

    def _carry_out(self, instruction):
        if not isinstance(instruction, msg.Connect):
            return super()._carry_out(instruction)
        name = instruction.instance
        self.submit(ev.MachineRequested(name, self.state.instances[name].machine_requests + 1, None))
        self.submit(msg.Queued(name, "starting"))
        return self.at(self.now + 200, super()._carry_out, instruction)


@pytest.mark.parametrize(("commits", "pays"), [(200, True), (2, False)])
def test_machines_go_during_one_long_trial_and_come_back_only_for_a_long_bisection(commits, pays):
    run = Booting(commits).run()

    instances = run.state.instances.values()
    assert run.state.status == "finished"
    assert any(change.reason == "idle" for each in instances for change in each.history)
    assert any(each.machine_requests > 1 for each in instances) == pays


def test_a_run_stops_before_its_machines_expire_and_retry_gives_them_a_new_lifetime():
    run = Simulation(rounds=50, provided_instances=NAMES, lifetime=160.0, price_per_hour=6.0).run()
    assert (run.state.status, round(run.state.ending.time)) == ("incomplete", 130)
    assert "fleet.lifetime" in run.state.ending.reason
    assert all(each.released for each in run.state.instances.values())

    assert "up to 3 machines for at most 2:40, which costs at most $0.9000" in run.submit(Retry()).message
    assert run.state.machines_expire == run.now + 160
    run.run().assert_complete()


def test_the_stated_cost_covers_hosts_that_join_later():
    config = {"fleet": {"inventory": "./hosts", "hosts": [{"name": name} for name in NAMES]}}
    run = Simulation(rounds=50, has_acquire_hook=True, lifetime=3600.0, price_per_hour=2.0)
    run.state.manifest.config.update(config)

    assert "at most $6.0000. Each host that fleet.inventory lists later adds up to $2.0000" in (
        describe_machines(run.state)
    )
    reply = run.run(until=5).submit(Add(({"name": "late", "host": "late"},)))
    assert "up to 4 machines for at most 1:00:00, which costs at most $8.0000" in reply.message
