from perftui.model.errors import UsageError
from perftui.model.text import suggestion
from perftui.planning.classic import ByTest, RandomVersion, Rmit, VersionRange
from perftui.planning.strategy import Strategy

STRATEGIES: dict[str, type[Strategy]] = {
    "version-range": VersionRange,
    "random-version": RandomVersion,
    "test": ByTest,
    "rmit": Rmit,
}


def load_strategy(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise UsageError(f"measure.strategy: there is no strategy '{name}'. {suggestion(name, STRATEGIES)}")
    return STRATEGIES[name]()
