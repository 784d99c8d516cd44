"""Looking at an instance without starting an agent there."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from perftui.config.secrets import masked
from perftui.fleet.bootstrap import ask_python
from perftui.fleet.connector import Connector
from perftui_agent import bridge, checkup, facts

_SCRIPT = """\
import json
scope = {{"__name__": "perftui_checkup"}}
for source in {sources!r}:
    exec(source, scope)
found = scope["check_up"](**json.loads({request!r}))
print("\\n" + {marker!r} + json.dumps({{**found, "facts": scope["machine_facts"]()}}), flush=True)
"""


class Examination(msgspec.Struct, frozen=True):
    facts: dict[str, str]
    tools: list[str | None]
    """The first line that each printed, or None if it failed."""
    load: float
    steal: float
    governors: list[str]
    turbo: bool
    free: int = 0
    unwritable: str = ""


async def examine(
    connector: Connector, tools: Sequence[str], env: Mapping[str, str], withheld: Sequence[str]
) -> Examination:
    """Raises `InstanceError`."""
    script = _SCRIPT.format(
        sources=[Path(str(module.__file__)).read_text(encoding="utf-8") for module in (facts, checkup)],
        request=json.dumps({"workdir": connector.workdir, "tools": tools, "env": env, "withheld": withheld}),
        marker=bridge.MARKER,
    )
    found = msgspec.convert(await ask_python(connector, script.encode()), Examination)
    return msgspec.structs.replace(found, tools=[line and masked(line) for line in found.tools])
