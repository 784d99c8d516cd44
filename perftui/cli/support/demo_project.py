"""The demo's repository: a tiny shop, with one slowdown of about 5% and one commit that doesn't build."""

import json
import shlex
import sys
from importlib.resources import files
from pathlib import Path

import pygit2
from pygit2.enums import CheckoutStrategy, FileMode

from perftui.fleet.connectors.cores import usable_cpus
from perftui.store.files import write_atomically

_SHOP = '''\
"""A tiny shop."""


def parse_orders(text):
    lines, orders = text.splitlines(), {}
    for line in lines:
        number, item, cents = line.split(",")
        orders[number] = (int(number), item, int(cents))
    return list(orders.values())


def total(orders):
    return sum(cents for _, _, cents in orders)


def render_table(orders):
    return "\\n".join(f"{number:>6} {item:<12} {cents / 100:8.2f}" for number, item, cents in orders)
'''

_BENCH = """\
import collections
import signal
import sys
import time

import shop
from emit import measure

TEXT = "\\n".join(f"{number},item-{number % 17},{number * 37 % 5000}" for number in range(200))
ORDERS = shop.parse_orders(TEXT)
BENCHMARKS = {
    "Parse.large": lambda: shop.parse_orders(TEXT),
    "Cart.total": lambda: shop.total(ORDERS),
    "Render.table": lambda: shop.render_table(ORDERS),
}
STACKS = collections.Counter()


def sample(_, frame):
    if frame.f_code is profile.__code__:
        return  # It is between two calls.
    stack = []
    while frame:
        code, frame = frame.f_code, frame.f_back
        stack.insert(0, f"{code.co_name} ({code.co_filename}:{code.co_firstlineno})")
    STACKS[";".join(stack)] += 1


def profile(work):
    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
    end = time.monotonic() + 0.3
    while time.monotonic() < end:
        work()
    signal.setitimer(signal.ITIMER_REAL, 0)
    print("\\n".join(f"{stack} {count}" for stack, count in STACKS.items()))


if sys.argv[1] == "--list":
    print("\\n".join(BENCHMARKS))
elif sys.argv[1] == "--profile":
    profile(BENCHMARKS[sys.argv[2]])
else:
    measure(sys.argv[1], BENCHMARKS[sys.argv[1]])
"""

_CONFIG = """\
[project]
name = "{name}"

[versions]
range = "v1.0..main"

[build]
command = {build}
artifacts = ["__pycache__"]

[harness]
list = {list}
run = {run}
profile = {profile}
format = "lines"

[fleet]
local = {local}
"""

# Each commit's subject, and the replacements that it makes in shop.py.
_HISTORY: tuple[tuple[str, dict[str, str]], ...] = (
    ("Open the shop", {}),
    ("Say what the shop does", {"A tiny shop.": "Reads, sums and prints orders."}),
    ("Add a discount", {"def total": "def discount(cents):\n    return cents * 9 // 10\n\n\ndef total"}),
    ("Double-check the newest orders", {"in lines:": "in lines + lines[-12:]:"}),
    ("Make the discount a little larger", {"cents * 9 // 10": "cents * 85 // 100"}),
    ("Add a tax", {"def total": "def tax(cents:\n    return cents // 5\n\n\ndef total"}),
    ("Close the bracket", {"tax(cents:": "tax(cents):"}),
    ("Explain the total", {"    return sum(": '    """In cents."""\n    return sum('}),
)


def create_demo(folder: Path, name: str = "shop") -> Path:
    """Create the demo's repository and return its config's path. The commits are the same every time."""
    repository = pygit2.init_repository(str(folder), initial_head="main")
    source, emitter = _SHOP, (files("perftui") / "emit.py").read_text(encoding="utf-8")
    parents: list[pygit2.Oid] = []
    for day, (subject, replacements) in enumerate(_HISTORY):
        for old, new in replacements.items():
            source = source.replace(old, new)
        tree = repository.TreeBuilder()
        for file, text in (("shop.py", source), ("bench.py", _BENCH), ("emit.py", emitter)):
            tree.insert(file, repository.create_blob(text.encode()), FileMode.BLOB)
        author = pygit2.Signature("perftui demo", "demo@example.invalid", 1_767_268_800 + day * 86_400, 0)
        parents = [repository.create_commit(None, author, author, subject, tree.write(), parents)]
        repository.references.create("refs/heads/main" if day else "refs/tags/v1.0", parents[0], force=True)
    repository.checkout_head(strategy=CheckoutStrategy.FORCE)  # type: ignore[no-untyped-call]
    python = f"{shlex.quote(sys.executable)} -E -S"
    commands = {
        "build": f"{python} -m compileall -q --invalidation-mode checked-hash shop.py emit.py",
        "list": f"{python} bench.py --list",
        "run": f"{python} bench.py {{benchmark}}",
        "profile": f"{python} bench.py --profile {{benchmark}}",
    }
    quoted = {key: json.dumps(command, ensure_ascii=False) for key, command in commands.items()}
    write_atomically(
        folder / "perftui.toml",
        _CONFIG.format(**quoted, name=name, local=min(3, len(usable_cpus()))).encode(),
    )
    return folder / "perftui.toml"
