import warnings

from perftui.config.schema import Fleet
from perftui.fleet.connector import Connector
from perftui.fleet.local import LocalConnector
from perftui.fleet.trust import AskAboutKey


def connectors_for(fleet: Fleet, ask: AskAboutKey | None) -> dict[str, Connector]:
    connectors: dict[str, Connector] = {name: LocalConnector() for name in fleet.local_names}
    if fleet.hosts:
        # asyncssh's import warns of key types that it still supports, which would spoil the screen.
        warnings.filterwarnings("ignore", module="asyncssh")
        from perftui.fleet.ssh import Dialer, SshConnector

        dialer = Dialer(fleet, ask)
        connectors |= {host.name: SshConnector(host, dialer) for host in fleet.hosts}
    return connectors
