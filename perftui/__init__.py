"""perftui finds the commit that changed performance."""

__version__ = "0.1.0"
