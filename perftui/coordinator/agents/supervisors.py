"""The supervisors of all of a run's instances."""

from functools import partial

from perftui.config.host import Host
from perftui.config.validation import validate
from perftui.coordinator.agents.machine_journal import MachineJournal
from perftui.coordinator.agents.release import release_machine
from perftui.coordinator.agents.supervisor import AgentSupervisor
from perftui.coordinator.context import CoordinatorContext
from perftui.fleet.connectors.cores import crowding_warning
from perftui.fleet.connectors.host_key_prompt import AskAboutKey
from perftui.fleet.connectors.registry import Connectors
from perftui.model import events as ev
from perftui.model.status import InstanceState, WarningTopic


class Supervisors:
    """Holds an `AgentSupervisor` for each instance, by its name."""

    def __init__(self, context: CoordinatorContext, ask: AskAboutKey | None) -> None:
        manifest = context.folder.manifest
        self._context = context
        self._connectors = Connectors(context.config, manifest.reference, manifest.config_folder, ask)
        self.inventory = self._connectors.inventory
        self._by_name: dict[str, AgentSupervisor] = {}

    def __getitem__(self, instance: str) -> AgentSupervisor:
        return self._by_name[instance]

    @property
    def are_all_idle(self) -> bool:
        return all(each.is_idle for each in self._by_name.values())

    def is_idle(self, instance: str) -> bool:
        return self._by_name[instance].is_idle

    def start(self) -> None:
        """Make a supervisor for each instance that the run has so far."""
        fleet = self._context.config.fleet
        hosts = {host.name: host for host in fleet.hosts}
        for name in fleet.names:
            self._add(name, hosts.get(name))
        self.add_new()

    def add_new(self) -> bool:
        """Make a supervisor for each newly added instance, and return whether there were any."""
        context = self._context
        if len(self._by_name) >= len(context.state.instances):
            return False
        for name, host in context.state.added_hosts.items():
            if name not in self._by_name:
                self._add(name, validate(Host, host) if host else None)
                context.spawn(context.uploader.run(name))
        return True

    def _add(self, name: str, host: Host | None) -> None:
        context, connectors = self._context, self._connectors
        if context.state.is_provided(name):
            connector = connectors.provided(name, host, MachineJournal(context, name))
        elif host:
            connector = connectors.listed(host, context.state.manifest.id)
        else:
            connector = connectors.make(name, None)
        release = partial(release_machine, name, connector, self.inventory, context)
        self._by_name[name] = AgentSupervisor(name, connector, context, release)

    def finish_releases(self) -> None:
        """End the agents and the machines that an earlier coordinator gave up, but left running."""
        for name, instance in self._context.state.instances.items():
            if instance.released and instance.state is not InstanceState.SLEEPING:
                self._by_name[name].finish_release()
            elif instance.released and instance.open_request:
                self._by_name[name].release(wipe=False)

    def leave_to_successor(self) -> None:
        for supervisor in self._by_name.values():
            supervisor.leave_to_successor()

    def warn_of_crowding(self) -> None:
        """Warn if the run has more local instances than the controller has usable cores."""
        state = self._context.state
        local = sum(each.is_usable and state.is_local(name) for name, each in state.instances.items())
        if (warning := crowding_warning(local)) and warning not in state.warnings:
            self._context.publisher.record(ev.Warned(warning, WarningTopic.CROWDING))
