"""Choosing the connector, and the provider if any, for each instance of a fleet."""

import warnings
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from perftui.config.host import Host
from perftui.config.providers import Ec2, Gce, Kubernetes, Slurm
from perftui.config.schema import Config
from perftui.config.secrets import withheld_variables
from perftui.fleet.connectors.base import Connector
from perftui.fleet.connectors.cores import agent_cores
from perftui.fleet.connectors.exec import ExecConnector
from perftui.fleet.connectors.host_key_prompt import AskAboutKey
from perftui.fleet.connectors.local import LocalConnector
from perftui.fleet.placement import local_placements, placement_of
from perftui.fleet.providers.base import Provider
from perftui.fleet.providers.connector import ProvidedConnector, RequestJournal
from perftui.fleet.providers.hosts.acquired import CommandProvider
from perftui.fleet.providers.hosts.inventory import HostConnector, InventoryProvider
from perftui.fleet.providers.kubernetes.provider import KubernetesProvider
from perftui.fleet.providers.libraries import require_libraries
from perftui.fleet.providers.slurm.cluster import Cluster
from perftui.fleet.providers.slurm.provider import SlurmProvider

if TYPE_CHECKING:
    from perftui.fleet.connectors.ssh.dialer import Dialer

# On import, asyncssh warns about key types that it still supports, and the warnings would garble the screen.
warnings.filterwarnings("ignore", module="asyncssh")
_SRUN_GRACE_SECONDS = 2.0
"""How long srun gets to exit before it is killed. A killed srun leaves its Slurm job step running."""


class Connectors:
    """Creates the connectors for a run's instances, which share one SSH `Dialer` and the providers."""

    def __init__(self, config: Config, run: str, config_folder: str, ask: AskAboutKey | None) -> None:
        self._fleet, self._secrets = config.fleet, [*config.env.secret, *withheld_variables(config)]
        self._run, self._config_folder = run, config_folder
        self._ask = ask
        self._providers: dict[str, Provider] = {}
        self._local = local_placements(self._fleet)
        cores = agent_cores([each.cpus for each in self._local.values()])
        self._cores = dict(zip(self._local, cores, strict=True))

    @property
    def kinds(self) -> list[str]:
        """The fleet's providers: the names of their tables, and `acquire` for that command."""
        return [*self._fleet.providers, *(["acquire"] if self._fleet.acquire else [])]

    def fixed(self) -> dict[str, Connector]:
        """Return a connector for each instance of the config whose machine exists without a run."""
        hosts = {} if self._fleet.acquire else {host.name: host for host in self._fleet.hosts}
        return {name: self.make(name, host) for name, host in {**dict.fromkeys(self._cores), **hosts}.items()}

    def provided(self, name: str, host: Host | None, journal: RequestJournal) -> Connector:
        """Return the connector for an instance of a provider, or for a host that `fleet.acquire` starts."""
        provider = self.provider("acquire" if host else self._kind_of[name])
        if isinstance(provider, CommandProvider) and host:
            provider.hosts = self.inventory.hosts
            provider.hosts[name] = host
        connector = ProvidedConnector(provider, self._run, name, journal)
        connector.placement = placement_of(self._fleet, host)
        return connector

    def listed(self, host: Host, run: str) -> Connector:
        """Return the connector for a host of a run, which follows the host's address in the inventory."""
        self.inventory.hosts[host.name] = host
        connector = HostConnector(self.inventory, run, host.name)
        connector.placement = placement_of(self._fleet, host)
        return connector

    def provider(self, kind: str) -> Provider:
        """Return one of `kinds`. Raises `UsageError` if its library is not installed."""
        if kind not in self._providers:
            self._providers[kind] = self._new_provider(kind)
        return self._providers[kind]

    def make(self, name: str, host: Host | None) -> Connector:
        """Return the connector for a host, or for a local instance if `host` is None."""
        connector = self._reach_host(host) if host else LocalConnector(self._cores.get(name, ()))
        connector.placement = self._local.get(name, placement_of(self._fleet, host))
        return connector

    def _reach_host(self, host: Host) -> Connector:
        if host.exec:
            return ExecConnector(host, self._config_folder)
        from perftui.fleet.connectors.ssh.connector import SshConnector

        return SshConnector(host, self._dialer)

    def _new_provider(self, kind: str) -> Provider:
        fleet = self._fleet
        require_libraries(fleet)
        match fleet.providers.get(kind):
            case Slurm() as slurm:
                return SlurmProvider(Cluster(slurm, self.slurm_login, self._secrets))
            case Kubernetes() as kubernetes:
                return KubernetesProvider(kubernetes)
            case Gce() as gce:
                from perftui.fleet.providers.cloud.gce import GceProvider

                return GceProvider(gce, self._dialer)
            case Ec2() as ec2:
                from perftui.fleet.providers.cloud.ec2 import Ec2Provider

                return Ec2Provider(ec2, self._dialer)
        return CommandProvider(fleet, Path(self._config_folder), self._reach_host)

    @cached_property
    def inventory(self) -> InventoryProvider:
        """The provider of the hosts that exist without perftui."""
        return InventoryProvider(self._fleet, Path(self._config_folder), self._reach_host)

    @cached_property
    def slurm_login(self) -> Connector:
        """The connector that runs Slurm's commands."""
        login = self._fleet.slurm and self._fleet.slurm.login
        return self.make("", login) if login else LocalConnector(grace_seconds=_SRUN_GRACE_SECONDS)

    @cached_property
    def _kind_of(self) -> dict[str, str]:
        return {name: kind for kind, settings in self._fleet.providers.items() for name in settings.names}

    @cached_property
    def _dialer(self) -> "Dialer":
        from perftui.fleet.connectors.ssh.dialer import Dialer

        return Dialer(self._fleet, self._ask)
