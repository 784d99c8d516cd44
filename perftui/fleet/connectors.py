import warnings
from functools import cached_property
from typing import TYPE_CHECKING

from perftui.config.schema import Fleet, Host
from perftui.fleet.connector import Connector
from perftui.fleet.cores import share_cores
from perftui.fleet.local import LocalConnector
from perftui.fleet.trust import AskAboutKey

if TYPE_CHECKING:
    from perftui.fleet.ssh import Dialer

# asyncssh's import warns of key types that it still supports, which would spoil the screen.
warnings.filterwarnings("ignore", module="asyncssh")


class Connectors:
    def __init__(self, fleet: Fleet, ask: AskAboutKey | None) -> None:
        self._fleet = fleet
        self._ask = ask
        self._cores = dict(zip(fleet.local_names, share_cores(len(fleet.local_names)), strict=True))

    def configured(self) -> dict[str, Connector]:
        hosts = {**dict.fromkeys(self._cores), **{host.name: host for host in self._fleet.hosts}}
        return {name: self.make(name, host) for name, host in hosts.items()}

    def make(self, name: str, host: Host | None) -> Connector:
        """Without a host, a local instance."""
        if host is None:
            return LocalConnector(self._cores.get(name, ()))
        from perftui.fleet.ssh import SshConnector

        return SshConnector(host, self._dialer)

    @cached_property
    def _dialer(self) -> "Dialer":
        from perftui.fleet.ssh import Dialer

        return Dialer(self._fleet, self._ask)
