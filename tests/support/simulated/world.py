"""A simulated project, its machines, and the manifest of a run on them."""

import math

from perftui.core.strategies.registry import load_strategy
from perftui.model.manifest import FORMAT, Manifest
from perftui.model.results import Better
from perftui.model.version import Version
from perftui.model.work import Outcome, TaskKind


def make_version(number):
    """Return a commit of a history without branches."""
    return Version(_commit_id(number), parent=_commit_id(number - 1) if number else "")


def commit_of(version):
    """Return the number that `make_version` made a version from."""
    return int(version.id[:7], 16)


def _commit_id(number):
    return f"{number:07x}".ljust(40, "f")


def make_manifest(
    versions=4,
    instances=3,
    strategy="rmit",
    rounds=2,
    seed=1,
    shares=True,
    window=20,
    has_setup=False,
    **more,
):
    """Return a manifest. `versions` is a number of commits, or the commits' numbers."""
    is_dynamic = load_strategy(strategy).dynamic
    return Manifest(
        format=FORMAT,
        id="simulated",
        name="",
        created=0.0,
        release="",
        project="simulated",
        range="",
        versions=tuple(map(make_version, range(versions) if isinstance(versions, int) else versions)),
        instances=tuple(f"i{number}" for number in range(instances)),
        strategy=strategy,
        rounds=rounds,
        seed=seed,
        config={},
        config_folder="",
        has_setup=has_setup or (is_dynamic and shares),
        shares_builds=is_dynamic and shares,
        window=window if is_dynamic else 0,
        **more,
    )


class World:
    """The simulated project and machines. Keyword arguments replace its methods and attributes.

    Its methods take a version as the number of its commit. It is also the analyser's `Repository`.
    """

    better = Better.LOWER

    def __init__(self, benchmarks=("a", "b", "c"), **overrides):
        self.benchmarks = benchmarks
        vars(self).update(overrides)

    def listing(self, version):
        return self.benchmarks

    def outcome(self, instance, kind, version, benchmark):
        return Outcome.OK

    def seconds(self, instance, kind, version, benchmark):
        return {TaskKind.BUILD: 5.0, TaskKind.MEASURE: 1.0}.get(kind, 0.02)

    def value(self, instance, version, benchmark, now):
        return 1.0

    def is_selected(self, version, benchmark):
        return True

    def is_reachable(self, instance):
        return True

    def platform(self, instance):
        return "usual"

    def takes_turns(self, benchmark):
        """Return whether a benchmark's program takes turns, in a run in which lockstep is only POSSIBLE."""
        return False

    def why_no_lockstep(self, instance, benchmark):
        """Return why an instance measures a benchmark one at a time although it takes turns, or ""."""
        return ""

    def most_versions(self, instance, benchmark):
        """Return how many versions of a benchmark fit in an instance's memory together."""
        return math.inf

    def between(self, older, newer):
        return [make_version(number) for number in range(commit_of(older) + 1, commit_of(newer))]

    def fork(self, older, newer):
        return None

    def branches(self, merge):
        return []

    def benchmark_changed(self, benchmark, older, newer):
        return False

    def build_factor(self, builder, version):
        """Return what the values of one instance's build are multiplied by, wherever that build runs."""
        return 1.0

    def block_factor(self, block):
        """Return what all values of the block with this id are multiplied by."""
        return 1.0
