"""The names that other packages may import; docs/scheduling.md describes them."""

from perftui.planning.strategy import Draft, Scope, Strategy

__all__ = ["Draft", "Scope", "Strategy"]
